import type { AccountSelection } from '../shared/model/account.js';
import { matchesGlob } from '../shared/model/glob.js';
import { DEFAULT_FUNCTION } from '../shared/model/names.js';
import type { Status } from '../shared/model/report.js';
import type { Pins } from '../shared/model/suggestion.js';
import { printable } from '../shared/model/text.js';
import { mergeStatuses } from '../shared/organization/merge-statuses.js';
import { EXIT, statusExitCode } from '../shared/report/exit-code.js';
import { controlsText, mergedStatusText, statusText } from '../shared/report/status.js';
import { control } from '../shared/run/break-glass.js';
import { parseRequest, type RequestPayload, type RequestTo } from '../shared/run/requests.js';
import { callerOf, inEachAccount, selectionOf } from './accounts.js';
import { inWorld, requireStored } from './enter-world.js';
import { warnOfLeftBehind } from './left-behind.js';
import { letReaderIn, noteSteps } from './next-steps.js';
import type { ControlOptions } from './options.js';
import { note, print, printJson, terminalOf } from './output.js';
import { send, sendQuietly } from './send-request.js';
import { decideWorld } from './world.js';

type ControlAction = 'status' | 'snooze' | 'clear-snoozes' | 'pause' | 'resume';
export type ControlRequest = Extract<RequestPayload, { action: ControlAction }>;

/** Reads or changes the stored state, and shows it. Load it with `import()`. */
export async function runControl(request: ControlRequest, options: ControlOptions): Promise<void> {
  const { format } = options;
  const selection = selectionOf(options);
  if (selection && request.action === 'status') return showAccounts(options, selection);
  const offline = parseRequest({ ...request, requestedBy: process.env.USER || undefined }) as RequestTo<ControlAction>;
  let reader: Pins | undefined;
  const status = await inWorld(
    options,
    request.action === 'status' ? 'read' : 'control',
    async (world) => {
      // The scans in a stack's store are the stack's.
      reader = world.stack ? { ...world.pins, functionName: DEFAULT_FUNCTION } : world.pins;
      await warnOfLeftBehind(world);
      return send<Status>(world, { ...request, requestedBy: await callerOf(world.aws) });
    },
    (store) => control(store, offline),
  );

  const terminal = terminalOf(process.stdout);
  if (format === 'json') printJson(status);
  else print(request.action === 'status' ? statusText(status, terminal) : controlsText(status, terminal));
  if (request.action === 'status') process.exitCode = statusExitCode([status], new Date());
  if (request.action === 'status' && format === 'text' && reader) noteSteps(letReaderIn(status.targets, reader));
  const cluster = request.action === 'snooze' && request.cluster;
  if (cluster && !status.targets.some(({ name }) => matchesGlob(name, cluster))) {
    note(`warning: No recorded scan has seen a cluster that matches ${printable(cluster)}. Check its spelling.`);
  }
}

async function showAccounts(options: ControlOptions, selection: AccountSelection): Promise<void> {
  const status = mergeStatuses(
    await inEachAccount(options, selection, async (aws) => {
      const world = await decideWorld(aws, options, 'read');
      if (world.store && !world.stack) await requireStored(world.store);
      await warnOfLeftBehind(world);
      return sendQuietly<Status>(world, { action: 'status' });
    }),
  );
  if (options.format === 'json') printJson(status);
  else print(mergedStatusText(status, terminalOf(process.stdout)));
  const isUnread = status.accounts.some((account) => account.status === 'unknown');
  process.exitCode = isUnread ? EXIT.notChecked : statusExitCode(status.accounts, new Date());
}
