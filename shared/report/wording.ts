import { describeGrantee } from '../ledger/grants/items.js';
import type { Alike } from '../model/cause.js';
import { groupBy } from '../model/collections.js';
import type { Warning } from '../model/comparison.js';
import type { LeftOut } from '../model/coverage.js';
import type { DesiredRevision } from '../model/desired.js';
import type { Pause } from '../model/finding.js';
import { type Actor, type Finding, ownerAdvice } from '../model/finding.js';
import type { LastUse } from '../model/last-use.js';
import type { Action, ActionStatus } from '../model/plan.js';
import { shortPrincipal } from '../model/principal.js';
import type { RecentRepair, Report } from '../model/report.js';
import { ALL_GROUPS } from '../model/rule.js';
import type { Narrowing } from '../model/scope.js';
import { SEVERITIES } from '../model/severity.js';
import { SOURCES } from '../model/sources.js';
import { describeTarget, type Target, type TargetRef } from '../model/target.js';
import { count, describeTime, listOf, tally } from '../model/text.js';
import { gapsOf, openFindings, withStatus } from './outline.js';
import type { Tone } from './terminal.js';

// The sentences that the text, Markdown and HTML reports share. Each report escapes them in its own way.

const ACTION_STATUSES: ActionStatus[] = ['failed', 'ready', 'done', 'pending', 'held', 'skipped'];

export function describeRevision({ version, source }: DesiredRevision): string {
  return `desired state ${version}${source ? ` from ${source}` : ''}`;
}

/** `Account 111122223333`, or `14 accounts (2 more are not active)`. */
export function describeAccounts({ account, accounts = [] }: Pick<Report, 'account' | 'accounts'>): string {
  const skipped = accounts.filter(({ status }) => status === 'skipped').length;
  const chosen = account ? `Account ${account}` : count(accounts.length - skipped, 'account');
  return skipped > 0 ? `${chosen} (${skipped} more ${skipped > 1 ? 'are' : 'is'} not active)` : chosen;
}

export function describeRun(report: Report): string {
  const { scannedAt, desiredState } = report;
  const against = desiredState ? ` against ${describeRevision(desiredState)}` : '';
  return `${describeAccounts(report)}, read ${describeTime(scannedAt)}${against}`;
}

export function nameSubject({ account: own, targetType, subject }: Finding | Action, account: string): string {
  // The whole role name here, since a permission set's old and new roles can both be subjects.
  if (targetType === 'assertion' && subject === ALL_GROUPS) return 'all groups';
  return targetType !== 'vpn-endpoint'
    ? shortPrincipal(subject, own ?? account)
    : subject.replace(/^(\S+) \*$/, '$1 (all groups)');
}

export function describeActor({ name, tool, sourceAddress, time, lastChange }: Actor): string {
  const how = [tool, sourceAddress].filter(Boolean).join(', ');
  const change = `by ${name}${how && ` (${how})`} at ${describeTime(time)}`;
  return lastChange ? `Last changed ${change}, which may not be the cause` : `Changed ${change}`;
}

/** Of findings with one cause. A use anywhere comes first, and silence is told only of the targets that have it. */
export function describeUses(findings: readonly Pick<Finding, 'use' | 'target'>[]): string | undefined {
  const parts = USE_WORDS.flatMap(([key, words]) => {
    const same = findings.filter(({ use }) => use?.[key]);
    const [last] = same
      .flatMap(({ use }) => use?.[key] ?? [])
      .sort()
      .reverse();
    const where =
      same.length < findings.length
        ? ` on ${listOf(
            same.map(({ target }) => target),
            3,
          )}`
        : '';
    return last ? words(last) + where : [];
  });
  return parts.join('; ') || undefined;
}

const USE_WORDS: [keyof LastUse, (time: string) => string][] = [
  ['lastUsed', (time) => `signed in since it was made, last at ${describeTime(time)}`],
  ['unusedSince', (time) => `no sign-in seen since ${describeTime(time)}`],
  ['usageUnknown', () => 'unknown'],
];

export function remarkOnUse(findings: Parameters<typeof describeUses>[0]): string | undefined {
  const uses = describeUses(findings);
  return uses && `Use: ${uses}`;
}

/** What follows the effects of findings with one cause. */
export function remarksOn(same: Alike<Finding>): [Tone, string][] {
  const [{ snooze, owner, managedBy }] = same;
  const remarks: [Tone, string | undefined][] = [
    ['plain', describeActors(same)],
    [same.some(({ use }) => use?.lastUsed) ? 'caution' : 'faint', remarkOnUse(same)],
    ['caution', snooze && `Snoozed ${describeTerm(snooze)}`],
    ['faint', owner && `Owner: ${owner}`],
    ['faint', managedBy && ownerAdvice(same[0])],
  ];
  return remarks.filter((remark): remark is [Tone, string] => Boolean(remark[1]));
}

function describeActors(findings: readonly Finding[]): string | undefined {
  const actors = findings.flatMap(({ actor }) => actor ?? []);
  if (!actors[0]) return undefined;
  if (findings.length === 1) return describeActor(actors[0]);
  const verb = actors.some(({ lastChange }) => lastChange) ? 'Last changed' : 'Changed';
  return `${verb} by ${listOf(actors.map(({ name }) => name))} on ${actors.length} of them`;
}

/** `until 2026-06-01 16:00 UTC, by dana: database outage` */
export function describeTerm({ until, requestedBy, reason }: Pause): string {
  return `until ${describeTime(until)}${requestedBy ? `, by ${requestedBy}` : ''}${reason ? `: ${reason}` : ''}`;
}

/** When, by whom, and whether it was undone. */
export function describeRepair({ at, requestedBy, writtenBy, undo, undone }: RecentRepair): string {
  const who = requestedBy ? `, by ${requestedBy}` : writtenBy ? `, as ${writtenBy}` : '';
  const reversal = undo ? `, to undo ${undo.of ?? 'an earlier run'}` : '';
  const fate = undone ? `. ${undone.partly ? 'Partly undone' : 'Undone'} by ${undone.runId}` : '';
  return `${describeTime(at)}${who}${reversal}${fate}`;
}

/** Stands before a finding's `fix`. Where one cause has several findings, it says whose command this is. */
export function fixLabel({ target, account }: Finding, isAlone: boolean): string {
  return isAlone ? 'Repair' : `Repair ${target}${account ? ` in ${account}` : ''}`;
}

export function describeWarning({ message, target }: Warning): string {
  return target ? `${describeTarget(target)}: ${message}` : message;
}

export function describeGaps(targets: readonly Target[]): string {
  const gaps = gapsOf(targets).length;
  return `${gaps} of ${count(targets.length, 'target')} could not be checked, and may hold access that nobody declared.`;
}

/** `2 critical, 1 low` */
export function tallyFindings(findings: readonly Pick<Finding, 'severity'>[]): string {
  const severities = findings.map(({ severity }) => severity);
  return tally(SEVERITIES, severities);
}

/** `4 ready, 1 held` */
export function tallyActions(actions: readonly Action[]): string {
  const statuses = actions.map(({ status }) => status);
  return tally(ACTION_STATUSES, statuses);
}

/** What was found, or what is left after a repair. It says "No drift" only of an account that was checked in full. */
export function verdictOf(report: Report): string {
  const assertions = report.assertions && ASSERTIONS_CHECKED[report.assertions];
  // A plan's reader has its steps, each with its target.
  const narrowed = !report.about && !report.plan?.actions[0] && describeNarrowing(report.narrowed);
  return [describeOverdue(report), narrowed, describeOutcome(report), describeLeftOut(report), assertions]
    .filter(Boolean)
    .join(' ');
}

/** `Narrowed to region eu-west-1; cluster prod-*.` Empty if it was not. */
export function describeNarrowing({ regions, clusters, endpoints }: Narrowing = {}): string {
  const parts = Object.entries({ region: regions, cluster: clusters, 'VPN endpoint': endpoints }).flatMap(
    ([noun, names]) => {
      if (!names?.[0]) return [];
      return String(names) === '*' ? `${noun}s` : `${noun}${names[1] ? 's' : ''} ${listOf(names)}`;
    },
  );
  return parts.length > 0 ? `Narrowed to ${parts.join('; ')}.` : '';
}

const ASSERTIONS_CHECKED = {
  narrowed: 'Assertions were checked on these targets only.',
  unchecked: 'Assertions were not checked: scan checks them.',
};

function describeOverdue({ overdueGrants = [], grantsUnreadable }: Report): string {
  if (grantsUnreadable) return 'The grants could not be read, so it is not known whether any has outlasted its end.';
  const names = overdueGrants.map((grant) => `${describeGrantee(grant)} on ${grant.target.name}`);
  return names.length > 0 ? `Lent access has ended, and may still be there: ${listOf(names, 3)}.` : '';
}

/** `Left out: aws-auth and RBAC on prod; people.` Empty if nothing was. */
export function describeLeftOut({ leftOut = [], targets }: { leftOut?: LeftOut[]; targets: TargetRef[] }): string {
  const clusters = targets.filter(({ type }) => type === 'cluster').length;
  function whereOf({ targets: own }: LeftOut): string {
    const names = own.map(({ name }) => name);
    return own[0]?.type === 'directory' || own.length >= clusters ? '' : ` on ${listOf(names, 3)}`;
  }
  const parts = [...groupBy(leftOut, whereOf)].map(([where, same]) => {
    const sources = same.map(({ source }) => SOURCES[source].name);
    return listOf(sources, Infinity) + where;
  });
  return parts.length > 0 ? `Left out: ${parts.join('; ')}.` : '';
}

function describeOutcome(report: Report): string {
  const { targets, about, plan } = report;
  const tallied = tallyOpen(report);
  if (about === 'findings') return `${tallied} Only the findings asked for were looked at.`;
  if (about !== 'undo') {
    const comparedNothing =
      targets.length > 0 ? withStatus(targets, 'unmanaged').length === targets.length : report.findings.length > 0;
    const compared = targets.some(({ asserted }) => asserted)
      ? 'only assertions were checked'
      : 'no access was compared';
    if (comparedNothing) return `${tallied} No block manages any target, so ${compared}.`;
    const unmanaged = withStatus(targets, 'unmanaged').map(({ name }) => name);
    if (!unmanaged[0] || report.findings.some(({ kind }) => kind !== 'target-unmanaged')) return tallied;
    return `Access was not compared on ${count(unmanaged.length, 'unmanaged target')}: ${listOf(unmanaged, 3)}. ${tallied}`;
  }
  const left = openFindings(report).length;
  const undone = `${left > 0 ? count(left, 'change') : 'Nothing'} left to undo.`;
  if (!plan?.actions.length) return undone;
  return `${undone} What is undone is drift again, snoozed for 24 hours: declare it by then to keep it.`;
}

function tallyOpen(report: Report): string {
  const { targets, remaining, truncated } = report;
  const open = openFindings(report);
  const total = remaining?.length ?? open.length + (truncated?.findings ?? 0);
  if (total > 0) {
    const ungraded = total > open.length ? `${total - open.length} not shown` : '';
    const details = [tallyFindings(open), ungraded].filter(Boolean).join(', ');
    return `${count(total, 'finding')}${remaining ? ' left' : ''}: ${details}.`;
  }
  if (!remaining && targets[0] && gapsOf(targets).length === targets.length) return 'No target could be checked.';
  if (gapsOf(targets).length > 0 || describeOverdue(report))
    return `No findings${remaining ? ' left' : ''} on what could be checked.`;
  if (remaining) return 'No findings left.';
  if (targets.length === 0) return 'No cluster or VPN endpoint was found.';
  if (targets.every(({ comingOrGoing }) => comingOrGoing))
    return 'No target could be checked, since each is being created or deleted.';
  const inSync = withStatus(targets, 'in-sync').length;
  if (inSync < targets.length) return `No findings: ${inSync} of ${count(targets.length, 'target')} in sync.`;
  return `No drift${report.leftOut ? ' in what was read' : ''}: ${count(inSync, 'target')} in sync.`;
}

export function describeTruncation({ findings, actions, fullReport }: NonNullable<Report['truncated']>): string {
  return `${count(findings, 'finding')} and ${count(actions, 'action')} did not fit in the function's reply. The full report: ${fullReport}`;
}
