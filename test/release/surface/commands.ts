import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { constants } from 'node:os';
import { join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { DESIRED, INSIDE_DESIRED, INSIDE_SEED, INTERN } from './account.js';
import { fieldsOf } from './fields.js';

const CLI = resolve('dist/cli/main.js');

function start(args: string[], cwd?: string) {
  const env = { ...process.env, FORCE_COLOR: undefined, NO_COLOR: '1' };
  const child = spawn(process.execPath, [CLI, ...args], { cwd, env, timeout: 60_000, killSignal: 'SIGKILL' });
  const result = Promise.all([once(child, 'close'), text(child.stdout), text(child.stderr)]).then(
    // As a shell reports it.
    ([[code, signal], stdout, stderr]) => ({ code: code ?? 128 + constants.signals[signal], stdout, stderr }),
  );
  return { child, result };
}

/** Each command, argument and flag that `--help` lists, with its choices and whether it takes a value or several. */
export async function commandsAndFlags(): Promise<string[]> {
  const helpOf = async (...command) => (await start([...command, '--help']).result).stdout;
  const overview = await helpOf();
  const commands = [...overview.matchAll(/^ {2}(?!help )([a-z][\w-]*) /gm)].map(([, name]) => name);
  const facts = flagsIn('access-drift', overview);
  for (const command of commands) {
    const help = await helpOf(command);
    const required = /^Usage: .*/.exec(help)[0].split('<').length - 1;
    facts.push(`${command} requires ${required} arguments`, ...flagsIn(command, help));
    const [, positionals = ''] = /^Arguments:(.*?)\n\n/ms.exec(help) ?? [];
    facts.push(...choicesIn(positionals).map((choice) => `${command} ${choice}`));
  }
  return facts;
}

function choicesIn(description: string): string[] {
  return /\(choices:([^)]*?)(?:default:|\))/.exec(description)?.[1].match(/(?<=")[\w-]+(?=")/g) ?? [];
}

function flagsIn(command: string, help: string): string[] {
  const items = help.replaceAll(/\n {3,}/g, '  ').matchAll(/^ {2}(?:(-\w), )?(--[\w-]+)(?: [<[](\S+)[>\]])?(.*)/gm);
  return [...items].flatMap(([, short, flag, value, description]) => {
    const [, byDefault] = /default:\s+"(.*?)"/.exec(description) ?? [];
    return [
      value ? `${flag} VALUE` : flag,
      short && `${short} is ${flag}`,
      value?.endsWith('...') && `${flag} VALUE VALUE`,
      byDefault && `${flag} defaults to ${byDefault}`,
      ...choicesIn(description).map((choice) => `${flag} ${choice}`),
    ].flatMap((fact) => (fact ? `${command} ${fact}` : []));
  });
}

/** Runs the commands on the drifted account, as a script would. */
export async function runCommands(sandbox, cwd: string) {
  const exitCodes = [];
  const fields = [];
  writeFileSync(join(cwd, 'access.yaml'), DESIRED);

  async function run(line: string, { when = '', args = [] } = {}) {
    const { code, stdout, stderr } = await start([...line.split(' '), ...args], cwd).result;
    exitCodes.push(`${line}${when && `, ${when},`} exits ${code}`);
    return { stdout, stderr };
  }

  async function json(line: string, ...args: string[]) {
    const { stdout, stderr } = await run(line, { args: [...args, '--format', 'json'] });
    if (!stdout) throw new Error(`${line} printed no JSON: ${stderr}`);
    const output = JSON.parse(stdout);
    fields.push(...fieldsOf(line.split(' ')[0], output));
    return output;
  }

  await run('validate');
  await run('validate absent.yaml');
  await run('scan --cluster staging');
  await run('scan --fail-on never');
  await run('init --region eu-west-1 --out baseline.yaml');
  const { findings } = await json('scan --state .access-drift');
  await json('plan');
  // A name that matches nothing, beside one that does, gives a warning.
  writeFileSync(join(cwd, 'misspelt.yaml'), DESIRED.replace('"name":"staging"', '"name":["staging","stagign"]'));
  await json('scan --desired misspelt.yaml');
  await json('snooze --for 1h --reason audit', findings.find(({ kind }) => kind === 'rule-missing').id);
  await json('snooze --principal deploy --cluster prod --for 1h');
  await json('pause --for 1h --reason upgrade');
  await json('status');
  await json('resume');
  await json('remediate --approve 000000000000');
  const intern = findings.find(({ subject }) => subject === INTERN.principalArn);
  const { runId } = await json('remediate --yes --finding', intern.id);
  await json('history');
  const [columns] = (await run('history --format csv')).stdout.split(/\r?\n/);
  fields.push(...columns.split(',').map((name, index) => `history CSV column ${index + 1}: ${name}`));
  await json('undo --allow grants-admin --yes', runId);

  const mend = sandbox.fail({ operation: 'ListAccessEntries', error: 'denied' });
  await json('scan --cluster prod --fail-on never');
  await run('init --region eu-west-1 --out -', { when: 'denied' });
  mend();

  for (const signal of ['SIGINT', 'SIGTERM']) {
    const { child, result } = start(['scan'], cwd);
    const removals = [sandbox.fail({ error: 'hang' }), sandbox.onCall(() => child.killed || child.kill(signal))];
    exitCodes.push(`scan, on ${signal}, exits ${(await result).code}`);
    for (const remove of removals) remove();
  }

  sandbox.reset(INSIDE_SEED);
  writeFileSync(join(cwd, 'inside.yaml'), INSIDE_DESIRED);
  const inside = ['--desired', 'inside.yaml', '--state', 'inside'];
  await json('grant on-call --cluster prod --for 1h --reason incident --yes', ...inside);
  findings.push(...(await json('scan --kubernetes', ...inside)).findings);
  await json('revoke on-call', ...inside);
  await json('who --kubernetes --people --region eu-west-1');
  await json('scan --account 111122223333 --role audit', '--desired', 'inside.yaml');
  await json('migration-check --region eu-west-1');
  await json('diff access.yaml inside.yaml');
  await json('reader-access --principal', INTERN.principalArn);

  const findingIds = findings.map(({ id, kind, target, subject, item = '' }) =>
    `${id} ${kind} ${target} ${subject} ${item}`.trim(),
  );
  return { exitCodes, fields, findingIds };
}
