import { existsSync } from 'node:fs';
import { UserError } from '../shared/model/errors.js';
import { matchesGlob } from '../shared/model/glob.js';
import type { Status } from '../shared/model/report.js';
import { printable } from '../shared/model/text.js';
import { controlsText, statusText } from '../shared/report/status.js';
import { control } from '../shared/run/break-glass.js';
import { parseRequest, type RequestPayload, type RequestTo } from '../shared/run/requests.js';
import { directoryStore } from '../shared/store/directory.js';
import { isInS3 } from './open-store.js';
import { type ControlOptions, DEFAULT_STATE } from './options.js';
import { note, print, printJson, terminalOf } from './output.js';
import { send } from './send-request.js';
import { withAws } from './with-aws.js';

type ControlAction = 'status' | 'snooze' | 'clear-snoozes' | 'pause' | 'resume';
export type ControlRequest = Extract<RequestPayload, { action: ControlAction }>;

/** Reads or changes the stored state, and shows it. Load it with `import()`. */
export async function runControl(request: ControlRequest, options: ControlOptions): Promise<void> {
  const { state = DEFAULT_STATE, deployed, format } = options;
  const isLocal = !deployed && !isInS3(state);
  const status = isLocal ? await inDirectory(state, request) : await inAws(request, options);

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
  return withAws(options, async (aws) =>
    send<Status>(aws, options, { ...payload, requestedBy: (await aws.identity()).arn }),
  );
}
