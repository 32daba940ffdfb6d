import { createInterface } from 'node:readline';
import { UserError } from '../shared/model/errors.js';
import type { Report } from '../shared/model/report.js';
import { suggest } from '../shared/model/suggestion.js';
import { count } from '../shared/model/text.js';
import { exitCodeOf } from '../shared/report/exit-code.js';
import { textReport } from '../shared/report/text.js';
import { parseRequest, type RequestPayload } from '../shared/run/requests.js';
import { callerOf } from './accounts.js';
import { inWorld } from './enter-world.js';
import { leavingItRunning, stoppingSafely } from './interrupt.js';
import { refuseIfLeftBehind, refuseIfRunLeftBehind } from './left-behind.js';
import { afterPlan } from './next-steps.js';
import type { RepairOptions } from './options.js';
import { terminalOf } from './output.js';
import { send } from './send-request.js';
import { showReport } from './show-report.js';
import type { World } from './world.js';

/** How `remediate` and `undo` differ. */
export interface Repair {
  plan: RequestPayload;
  apply: Extract<RequestPayload, { action: 'remediate' | 'undo' }>;
}

/** Plans, asks unless the options approve, and applies. Load it with `import()`. */
export async function repair({ plan, apply }: Repair, options: RepairOptions): Promise<void> {
  // Refuse a mistyped option before the scan and the question.
  parseRequest(apply);

  await inWorld(options, apply.action, async (world) => {
    await (apply.action === 'undo' ? refuseIfRunLeftBehind(world, apply.runId) : refuseIfLeftBehind(world));

    async function finish(report: Report, outcomeOnly = false): Promise<void> {
      await showReport(report, options.format, {
        outcomeOnly,
        detail: options.detail,
        next: afterPlan(report, options, world.pins, apply.action === 'undo' ? apply.runId : undefined),
      });
      process.exitCode ??= exitCodeOf(report, options.failOn, true);
    }

    if (options.yes || options.approve !== undefined) return finish(await write(world, apply));

    const planned = await send<Report>(world, plan);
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
    const outcome = await write(world, { ...apply, approve: planned.plan?.id });
    await finish(outcome, process.stdout.isTTY && !outcome.refusal);
  });
}

/** Sends a request that changes access, in the caller's name. Ctrl-C then cannot leave a change half made. */
export async function write(world: World, request: RequestPayload): Promise<Report> {
  const payload = { ...request, requestedBy: await callerOf(world.aws) };
  if (world.options.deployed)
    return leavingItRunning(suggest(['status'], world.pins), () => send<Report>(world, payload));
  return stoppingSafely((hooks) => send<Report>(world, payload, hooks));
}

export async function confirm(question: string): Promise<boolean> {
  process.stderr.write(`${question} [y/N] `);
  const lines = createInterface({ input: process.stdin, terminal: false });
  const { value } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  return /^\s*y(es)?\s*$/i.test(value ?? '');
}
