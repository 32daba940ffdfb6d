import { UserError } from '../shared/model/errors.js';
import type { Report } from '../shared/model/report.js';
import type { Sources } from '../shared/model/target.js';
import { grantExitCode, grantText } from '../shared/report/grant.js';
import { parseRequest } from '../shared/run/requests.js';
import { callerOf, inOneAccount } from './accounts.js';
import { DEFAULT_STATE, type RepairOptions } from './options.js';
import { print, printJson, terminalOf } from './output.js';
import { confirm, write } from './run-repair.js';
import { send } from './send-request.js';

type Options = Omit<RepairOptions, 'failOn'> &
  Pick<Sources, 'kubernetes' | 'iam'> & { cluster?: string; endpoint?: string; region?: string };
export type GrantOptions = Options & { for: string; reason: string; only?: string[] };
export type RevokeOptions = Options & { ended?: boolean };

export async function runGrant(name: string, given: GrantOptions): Promise<void> {
  const options = { ...given, state: given.state ?? DEFAULT_STATE };
  const { cluster, endpoint, region, only, reason, allow, wait, kubernetes, iam } = options;
  const asked = { name, cluster, endpoint, region, only, for: options.for, reason, allow, kubernetes, iam };
  parseRequest({ action: 'grant', ...asked, wait });

  await inOneAccount(options, async (aws) => {
    if (options.yes) return show(await write(aws, options, { action: 'grant', ...asked, wait }), options);
    const requestedBy = await callerOf(aws);
    const planned = await send<Report>(aws, options, { action: 'plan-grant', ...asked, requestedBy });
    if (planned.refusal) return show(planned, options);
    process.stderr.write(`${grantText(planned, { ...terminalOf(process.stderr), proposed: true })}\n\n`);
    if (!process.stdin.isTTY) throw new UserError('Nothing was granted: there is no terminal to ask on. Add --yes.');
    if (!(await confirm(`Grant this in account ${planned.account}?`))) throw new UserError('Nothing was granted.');
    show(await write(aws, options, { action: 'grant', ...asked, wait, approve: planned.plan?.id }), options);
  });
}

export async function runRevoke(name: string | undefined, given: RevokeOptions): Promise<void> {
  const options = { ...given, state: given.state ?? DEFAULT_STATE };
  const { ended, cluster, endpoint, region, allow, wait, kubernetes, iam } = options;
  const request = { action: 'revoke', name, ended, cluster, endpoint, region, allow, wait, kubernetes, iam } as const;
  parseRequest(request);
  await inOneAccount(options, async (aws) => show(await write(aws, options, request), options));
}

function show(report: Report, { format }: Options): void {
  if (format === 'json') printJson(report);
  else print(grantText(report, terminalOf(process.stdout)));
  process.exitCode ??= grantExitCode(report);
}
