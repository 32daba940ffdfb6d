import { atHome } from '../shared/aws/at-home.js';
import type { Aws } from '../shared/aws/connection.js';
import { DEFAULT_FUNCTION } from '../shared/model/names.js';
import type { Status } from '../shared/model/report.js';
import { checkupText } from '../shared/report/doctor.js';
import { EXIT } from '../shared/report/exit-code.js';
import { control } from '../shared/run/break-glass.js';
import { checkupOf, examineAccount } from '../shared/run/doctor.js';
import type { Stack } from '../shared/run/find-stack.js';
import { invoke } from './invoke.js';
import { letReaderIn } from './next-steps.js';
import { type ScopeOptions, scopeOf, type WorldOptions } from './options.js';
import { print, printJson, terminalOf } from './output.js';
import { openStackStore } from './stack-store.js';
import { surveyAccounts } from './survey-accounts.js';

export type DoctorOptions = WorldOptions & ScopeOptions & { logs: boolean; format: string };

export async function runDoctor(options: DoctorOptions): Promise<void> {
  const { outcome, caller, pins } = await surveyAccounts(options, scopeOf(options), (aws, found) =>
    examineAccount(aws, found, { logs: options.logs, statusOf: (stack) => statusOf(aws, stack) }),
  );
  const checkup = checkupOf(outcome, caller);
  const unread = [
    ...checkup.cures.flatMap(({ targets, reason }) => targets.map((target) => ({ ...target, reason }))),
    ...checkup.accounts.flatMap(({ stack }) => stack?.unread ?? []),
  ];
  const next = letReaderIn(unread, pins, options);
  if (options.format === 'json') printJson({ ...checkup, next });
  else print(checkupText(checkup, next, terminalOf(process.stdout)));
  if (!checkup.complete) process.exitCode = EXIT.notChecked;
}

/** Some may read the stack's bucket, and others may only invoke its function. */
function statusOf(aws: Aws, stack: Stack): Promise<Status> {
  const request = { action: 'status' } as const;
  return control(openStackStore(aws, stack), request).catch(
    () => invoke(atHome(aws, stack.region), DEFAULT_FUNCTION, request) as Promise<Status>,
  );
}
