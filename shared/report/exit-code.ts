import { awaitsRemoval } from '../model/grant.js';
import type { Action } from '../model/plan.js';
import type { Report, Status } from '../model/report.js';
import { isAtLeast, type Severity } from '../model/severity.js';
import { comparedNothing, gapsOf, openFindings } from './outline.js';

export const EXIT = { clean: 0, failed: 1, drift: 2, notChecked: 3 } as const;

/** `repairing`: the report answers `remediate` or `undo`, where an action left undone counts whatever its severity. */
export function exitCodeOf(report: Report, failOn: Severity | 'never', repairing = false): number {
  const actions = report.plan?.actions ?? [];
  if (report.refusal || report.stopped || actions.some((action) => action.status === 'failed')) return EXIT.failed;
  if (gapsOf(report.targets).length > 0 || comparedNothing(report) || report.grantsUnreadable) return EXIT.notChecked;
  if (report.overdueGrants) return EXIT.drift;
  if (repairing && actions.some(isLeftUndone)) return EXIT.drift;
  return failOn !== 'never' && driftRemains(report, failOn) ? EXIT.drift : EXIT.clean;
}

/** Of `status`, for one account or several. Open findings do not count, but a grant that may outlast its end does. */
export function statusExitCode(
  accounts: Pick<Status, 'grants' | 'grantsUnreadable' | 'endsUnknown'>[],
  now: Date,
): number {
  if (accounts.some(({ grantsUnreadable, endsUnknown }) => grantsUnreadable || endsUnknown)) return EXIT.notChecked;
  return accounts.some(({ grants }) => grants?.some((grant) => awaitsRemoval(grant, now))) ? EXIT.drift : EXIT.clean;
}

/** One that is done has a reason only if its new entry could not be tagged. */
function isLeftUndone({ status, reason }: Action): boolean {
  return status !== 'done' || reason !== undefined;
}

function driftRemains(report: Report, floor: Severity): boolean {
  const open = openFindings(report);
  // A finding that appeared during the repair, or was cut from a reply, has no severity here to excuse it.
  const hasUngraded = (report.remaining?.length ?? 0) > open.length;
  return hasUngraded || open.some((finding) => isAtLeast(finding.severity, floor));
}
