import { existsSync } from 'node:fs';
import type { AccountSelection } from '../shared/model/account.js';
import { UserError } from '../shared/model/errors.js';
import { matchesGlob } from '../shared/model/glob.js';
import type { Status } from '../shared/model/report.js';
import { printable } from '../shared/model/text.js';
import { mergeStatuses } from '../shared/organization/merge-statuses.js';
import { EXIT } from '../shared/report/exit-code.js';
import { controlsText, mergedStatusText, statusText } from '../shared/report/status.js';
import { control } from '../shared/run/break-glass.js';
import { parseRequest, type RequestPayload, type RequestTo } from '../shared/run/requests.js';
import { directoryStore } from '../shared/store/directory.js';
import { callerOf, inEachAccount, inOneAccount, selectionOf } from './accounts.js';
import { isPlainDirectory } from './open-store.js';
import { type ControlOptions, DEFAULT_STATE } from './options.js';
import { note, print, printJson, terminalOf } from './output.js';
import { send, sendQuietly } from './send-request.js';

type ControlAction = 'status' | 'snooze' | 'clear-snoozes' | 'pause' | 'resume';
export type ControlRequest = Extract<RequestPayload, { action: ControlAction }>;

/** Reads or changes the stored state, and shows it. Load it with `import()`. */
export async function runControl(request: ControlRequest, options: ControlOptions): Promise<void> {
  const { state = DEFAULT_STATE, deployed, format } = options;
  const selection = selectionOf(options);
  if (selection && request.action === 'status') return showAccounts({ ...options, state }, selection);
  const isLocal = !deployed && isPlainDirectory(state);
  const status =
    isLocal && !selection ? await inDirectory(state, request) : await inAws(request, { ...options, state });

  const terminal = terminalOf(process.stdout);
  if (format === 'json') printJson(status);
  else print(request.action === 'status' ? statusText(status, terminal) : controlsText(status, terminal));
  const cluster = request.action === 'snooze' && request.cluster;
  if (cluster && !status.targets.some(({ name }) => matchesGlob(name, cluster))) {
    note(`warning: No recorded scan has seen a cluster that matches ${printable(cluster)}. Check its spelling.`);
  }
  // Someone who forgot --deployed would otherwise think that the stack is paused.
  if (isLocal && options.state === undefined && request.action !== 'status') {
    note(`warning: This changed only ${state} on this machine. To reach the stack, add --deployed.`);
  }
}

async function showAccounts(options: ControlOptions, selection: AccountSelection): Promise<void> {
  const status = mergeStatuses(
    await inEachAccount(options, selection, (aws) => sendQuietly<Status>(aws, options, { action: 'status' })),
  );
  if (options.format === 'json') printJson(status);
  else print(mergedStatusText(status, terminalOf(process.stdout)));
  if (status.accounts.some((account) => account.status === 'unknown')) process.exitCode = EXIT.notChecked;
}

/** Needs no credentials and no region. */
function inDirectory(directory: string, payload: ControlRequest): Promise<Status> {
  const request = parseRequest({ ...payload, requestedBy: process.env.USER || undefined }) as RequestTo<ControlAction>;
  if (request.action === 'status' && !existsSync(directory)) {
    throw new UserError(
      `Nothing is stored in ${directory}. Ask the stack with --deployed, or name a store with --state.`,
    );
  }
  return control(directoryStore(directory), request);
}

function inAws(payload: ControlRequest, options: ControlOptions): Promise<Status> {
  return inOneAccount(options, async (aws) =>
    send<Status>(aws, options, { ...payload, requestedBy: await callerOf(aws) }),
  );
}
