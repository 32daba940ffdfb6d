import { Command, CommanderError, InvalidArgumentError, Option } from 'commander';
import { leftovers } from './clean-up.js';
import { messageOf } from './outcome.js';
import { policyFor } from './permissions.js';
import { ASSUMPTIONS, EXIT, exitCodeOf, runChecks } from './run.js';
import { openScratch, type Place } from './scratch.js';
import { intentText, leftoverText, listText, oneLine, resultText, summaryText } from './text.js';

export interface Terminal {
  print(text: string): void;
  warn(text: string): void;
  confirm(question: string): Promise<boolean>;
  sleep(ms: number): Promise<void>;
  /** Called before the first write. From then on an interrupt aborts the signal, and a second one prints `lastWords`. */
  catchInterrupts(lastWords: () => string): AbortSignal;
}

interface Flags extends Omit<Place, 'cluster'> {
  only?: string[];
  wait: number;
  yes?: boolean;
  list?: boolean;
  policy?: boolean;
}

const matching = (form: RegExp, advice: string) => (text: string) => {
  if (!form.test(text)) throw new InvalidArgumentError(advice);
  return text;
};

function parse(args: string[], { print, warn }: Terminal) {
  const seconds = matching(/^[1-9]\d{0,3}$/, 'Give a whole number from 1 to 9999.');
  return new Command('npm run conformance --')
    .description("Checks what access-drift's writes assume of EKS, EC2 and IAM, in your own account.")
    .argument('[cluster]', 'a scratch EKS cluster', matching(/^[0-9A-Za-z][\w-]*$/, "Give the cluster's name."))
    .option('--endpoint <id>', 'an unused Client VPN endpoint', matching(/^cvpn-endpoint-\w+$/, 'Give its ID.'))
    .option('--region <name>', 'their region')
    .option('--profile <name>', 'an AWS profile')
    .addOption(new Option('--only <id...>', 'check only these').choices(ASSUMPTIONS.map(({ id }) => id)))
    .option('--wait <seconds>', 'how long a change may take; 15 times that for a rule', (s) => Number(seconds(s)), 60)
    .option('--yes', 'do not ask first')
    .option('--list', 'print the assumptions, and call nothing')
    .option('--policy', 'print the IAM policy that the run needs, and call nothing')
    .configureOutput({ writeOut: (text) => print(text.trimEnd()), writeErr: (text) => warn(text.trimEnd()) })
    .exitOverride()
    .parse(args, { from: 'user' });
}

async function confirmAndRun(place: Place, { only, wait, yes }: Flags, terminal: Terminal): Promise<number> {
  const { print, sleep } = terminal;
  const scratch = await openScratch(place, { sleep, waitMs: wait * 1000 });
  print(intentText(scratch));
  if (!yes && !(await terminal.confirm('Go ahead?'))) {
    throw new Error('Nothing was made. Answer y, or give --yes, to go ahead.');
  }
  const run = await runChecks(scratch, {
    only,
    signal: terminal.catchInterrupts(() => leftoverText(leftovers(scratch))),
    onResult: (result) => print(resultText(result)),
    onCleanUp: () => print('\nCleaning up.'),
  });
  print(summaryText(run));
  return exitCodeOf(run);
}

/** Gives the exit code. */
export async function conformance(args: string[], terminal: Terminal): Promise<number> {
  try {
    const command = parse(args, terminal);
    const flags = command.opts<Flags>();
    const [cluster] = command.args;
    if (flags.list) terminal.print(listText());
    else if (!cluster) throw new Error('Name a scratch cluster, as in: npm run conformance -- scratch');
    else if (flags.policy) terminal.print(JSON.stringify(policyFor({ ...flags, cluster }), undefined, 2));
    else return await confirmAndRun({ ...flags, cluster }, flags, terminal);
    return 0;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode;
    terminal.warn(`error: ${oneLine(messageOf(error))}`);
    return EXIT.notBegun;
  }
}
