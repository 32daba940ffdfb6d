import { createInterface } from 'node:readline';
import type { Aws } from '../shared/aws/connection.js';
import { UserError } from '../shared/model/errors.js';
import type { Report } from '../shared/model/report.js';
import { count } from '../shared/model/text.js';
import { exitCodeOf } from '../shared/report/exit-code.js';
import { textReport } from '../shared/report/text.js';
import { parseRequest, type RequestPayload } from '../shared/run/requests.js';
import { callerOf, inOneAccount } from './accounts.js';
import { leavingItRunning, stoppingSafely } from './interrupt.js';
import { isInS3, locateState } from './open-store.js';
import { DEFAULT_STATE, type DeployedOptions, type RepairOptions, type SourceOptions } from './options.js';
import { note, terminalOf } from './output.js';
import { send } from './send-request.js';
import { afterPlan, showReport } from './show-report.js';

/** How `remediate` and `undo` differ. */
export interface Repair {
  /** How the command starts, for suggesting it again. */
  command: string[];
  plan: RequestPayload;
  apply: Extract<RequestPayload, { action: 'remediate' | 'undo' }>;
}

/** Plans, asks unless the options approve, and applies. Load it with `import()`. */
export async function repair({ command, plan, apply }: Repair, given: RepairOptions): Promise<void> {
  const options = { ...given, state: given.state ?? DEFAULT_STATE };
  // Refuse a mistyped option before the scan and the question.
  parseRequest(apply);

  async function finish(report: Report, outcomeOnly = false): Promise<void> {
    await showReport(report, options.format, {
      outcomeOnly,
      detail: options.detail,
      next: afterPlan(report, given, command),
    });
    process.exitCode ??= exitCodeOf(report, options.failOn, true);
  }

  await inOneAccount(options, async (aws) => {
    if (options.yes || options.approve !== undefined) return finish(await applyIn(aws, options, apply));

    const planned = await send<Report>(aws, options, plan);
    const ready = planned.plan?.actions.filter((action) => action.status === 'ready').length;
    if (!ready) return finish(planned);
    if (!process.stdin.isTTY) {
      await finish(planned);
      throw new UserError('Nothing was written: there is no terminal to ask on. Add --approve PLAN_ID, or --yes.');
    }
    process.stderr.write(`${textReport(planned, terminalOf(process.stderr))}\n\n`);
    if (!(await confirm(`Make ${count(ready, 'change')} to account ${planned.account}?`))) {
      throw new UserError('Nothing was written: the plan was not approved.');
    }
    const outcome = await applyIn(aws, options, { ...apply, approve: planned.plan?.id });
    await finish(outcome, process.stdout.isTTY && !outcome.refusal);
  });
}

async function applyIn(aws: Aws, options: RepairOptions & { state: string }, apply: Repair['apply']): Promise<Report> {
  if (!options.deployed && !isInS3(options.state)) {
    note(
      `The lock and the undo record are local, in ${await locateState(aws, options.state)}: the stack and other machines do not see them.`,
    );
  }
  return write(aws, options, apply);
}

/** Sends a request that changes access, in the caller's name. Ctrl-C then cannot leave a change half made. */
export async function write(
  aws: Aws,
  options: SourceOptions & DeployedOptions,
  request: RequestPayload,
): Promise<Report> {
  const payload = { ...request, requestedBy: await callerOf(aws) };
  if (options.deployed) return leavingItRunning(() => send<Report>(aws, options, payload));
  return stoppingSafely((hooks) => send<Report>(aws, options, payload, hooks));
}

export async function confirm(question: string): Promise<boolean> {
  process.stderr.write(`${question} [y/N] `);
  const lines = createInterface({ input: process.stdin, terminal: false });
  const { value } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  return /^\s*y(es)?\s*$/i.test(value ?? '');
}
