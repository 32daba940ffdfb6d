import type { AccountSelection } from '../shared/model/account.js';
import type { DesiredSource } from '../shared/model/desired.js';
import type { Report } from '../shared/model/report.js';
import { mergeReports } from '../shared/organization/merge-reports.js';
import { exitCodeOf } from '../shared/report/exit-code.js';
import { parseRequest, type RequestPayload } from '../shared/run/requests.js';
import { inEachAccount, selectionOf } from './accounts.js';
import type { PlanCommandOptions } from './commands/repairs.js';
import { warnOfLeftBehind } from './left-behind.js';
import { planRequestOf } from './options.js';
import { send, sendQuietly } from './send-request.js';
import { afterPlan, showReport } from './show-report.js';
import { withAws } from './with-aws.js';
import { decideWorld, readFilesOnce, type World } from './world.js';

type PlanPayload = Extract<RequestPayload, { action: 'plan' }>;

export async function runPlan(options: PlanCommandOptions): Promise<void> {
  const selection = selectionOf(options);
  const payload: PlanPayload = { action: 'plan', ...planRequestOf(options), unattended: options.unattended };
  // A mistyped option is one error, and not one for each account.
  parseRequest(payload);
  const files = await readFilesOnce(options);
  const { report, next } = await (selection
    ? planAccounts(options, selection, payload, files)
    : withAws(options, async (aws) => planOne(await decideWorld(aws, options, 'plan', files), payload)));
  await showReport(report, options.format, { detail: options.detail, next });
  process.exitCode = exitCodeOf(report, options.failOn);
}

async function planOne(world: World, payload: PlanPayload) {
  const { obstacle, options } = world;
  await warnOfLeftBehind(world);
  const report = withObstacle(await send<Report>(world, payload), world);
  const next = afterPlan(report, options, ['remediate']);
  const instead = obstacle && !payload.unattended && next.length > 0;
  return { report, next: instead ? [{ purpose: 'Before a repair', command: obstacle.command }] : next };
}

function withObstacle(report: Report, { obstacle }: World): Report {
  if (!obstacle || !report.plan?.actions.length) return report;
  return { ...report, warnings: [...report.warnings, { message: `This plan is only a preview. ${obstacle.why}` }] };
}

async function planAccounts(
  options: PlanCommandOptions,
  selection: AccountSelection,
  payload: PlanPayload,
  files?: DesiredSource,
) {
  // Sent only where it is needed, since an older stack would refuse it.
  const leniency = (payload.clusters || payload.endpoints || payload.findings) && { mayMatchNothing: true };
  // The stacks cannot share a pace, and Identity Center's limit is the whole organization's.
  const concurrency = options.deployed && options.people ? 1 : undefined;
  const outcome = await inEachAccount(
    options,
    selection,
    async (aws) => {
      const world = await decideWorld(aws, options, 'plan', files);
      return withObstacle(await sendQuietly<Report>(world, { ...payload, ...leniency }), world);
    },
    concurrency,
  );
  const report = mergeReports(outcome, payload);
  return { report, next: afterPlan(report, options, ['remediate']) };
}
