// One report or status from the accounts' own, and what a merged answer to `who` shares with them. Pure.
import type { Account, AccountResults } from '../../model/account.js';
import { groupBy } from '../../model/collections.js';
import { leftOutOf, type UnreadGap } from '../../model/coverage.js';
import { UserError } from '../../model/errors.js';
import type { Finding } from '../../model/finding.js';
import { unmatchedPattern } from '../../model/glob.js';
import { shortHash } from '../../model/hash.js';
import type { MigrationCheck } from '../../model/migration.js';
import type { Plan } from '../../model/plan.js';
import type { MergedStatus, Report, ReportedAccount, Status } from '../../model/report.js';
import { worstFirst } from '../../model/severity.js';
import { type Scope, TARGET_TYPES, type Target, type TargetRef } from '../../model/target.js';
import { count, listOf } from '../../model/text.js';

type Outcome = AccountResults<Report>;
type Filters = Pick<Scope, 'clusters' | 'endpoints'> & { findings?: string[] };

/** Throws if one of the filters that the runs were given matched in no account. */
export function mergeReports(outcome: Outcome, filters: Filters = {}): Report {
  const read = readOf(outcome);
  const first = read[0]?.value;
  const versions = new Set(read.map(({ value }) => JSON.stringify(value.desiredState)));
  const { findings, excused } = withoutExcused(outcome);
  const refused = read.find(({ value }) => value.refusal);
  const leftOut = leftOutOf(
    gather(outcome, (one) => one.leftOut ?? []).flatMap(({ account, source, targets }) =>
      targets.map((target) => ({ source, target: { account, ...target } })),
    ),
  );
  const overdueGrants = read.flatMap(({ value }) => value.overdueGrants ?? []);
  const grantsUnreadable = read.flatMap(({ value }) => value.grantsUnreadable ?? []).join(' ');
  const assertions = read.find(({ value }) => value.assertions)?.value.assertions;
  const report: Report = {
    schemaVersion: 1,
    account: onlyAccount(outcome),
    accounts: accountsOf(outcome, ({ desiredState, plan }) => ({ desiredState, planId: plan?.id })),
    scannedAt: read.map(({ value }) => value.scannedAt).sort()[0] ?? new Date().toISOString(),
    desiredState: versions.size === 1 ? first?.desiredState : undefined,
    about: first?.about,
    targets: [...unreadAccounts(outcome), ...gather(outcome, ({ targets }) => targets)],
    ...(leftOut.length > 0 && { leftOut }),
    ...(first?.narrowed && { narrowed: first.narrowed }),
    ...(assertions && { assertions }),
    ...(overdueGrants.length > 0 && { overdueGrants }),
    ...(grantsUnreadable && { grantsUnreadable }),
    findings: findings.sort(worstFirst),
    warnings: [
      ...sentencesOf(outcome, ({ warnings }) =>
        warnings.flatMap(({ target, idleExclusion, message }) => (target || idleExclusion ? [] : message)),
      )
        .concat(excused.length > 0 ? describeExcused(excused) : [])
        .map((message) => ({ message })),
      ...aboutTargets(outcome, ({ warnings }) => warnings),
    ],
    plan: first?.plan && mergePlans(outcome),
    unattended: first?.unattended,
    refusal: refused?.value.refusal && {
      ...refused.value.refusal,
      message: sentencesOf(outcome, ({ refusal }) => (refusal ? [refusal.message] : [])).join(' '),
    },
    truncated: mergeTruncations(gather(outcome, ({ truncated }) => (truncated ? [truncated] : []))),
  };
  checkExclusions(outcome);
  if (filters.findings) checkFindingsExist(report, filters.findings);
  else checkFiltersMatchSomewhere(report, filters);
  return report;
}

/** An exclusion need not match in each account, but one that matches in none is mistyped. */
function checkExclusions(outcome: Outcome): void {
  const idle = gather(outcome, ({ warnings }) => warnings.flatMap(({ idleExclusion }) => idleExclusion ?? []));
  const { length } = outcome.results;
  for (const [problem, same] of groupBy(idle, ({ pattern, noun }) => `${pattern} excludes no ${noun}`)) {
    if (new Set(same.map(({ account }) => account)).size === length)
      throw new UserError(`${problem} in ${count(length, 'account')}. Check its spelling.`);
  }
}

/** A block that names no account is not missing in an empty account, as long as it matches in another. */
function withoutExcused(outcome: Outcome): { findings: Finding[]; excused: Finding[] } {
  const read = readOf(outcome);
  const empty = new Set(read.filter(({ value }) => value.targets.length === 0).map(({ id }) => id));
  const all = gather(outcome, ({ findings }) => findings);
  const missing = all.filter(({ kind, item }) => kind === 'target-missing' && item === undefined);
  const excused = new Set(
    [...groupBy(missing, ({ id }) => id).values()]
      .filter((same) => same.length < read.length)
      .flatMap((same) => same.filter(({ account }) => empty.has(account))),
  );
  return {
    findings: all.filter((finding) => !excused.has(finding)),
    excused: [...excused].filter(({ severity }) => severity !== 'info'),
  };
}

function describeExcused(excused: Finding[]): string {
  const accounts = nameAccounts([...new Set(excused.flatMap(({ account }) => account ?? []))]);
  return `There is no cluster or VPN endpoint in ${accounts}. A block is expected there only if its account says so.`;
}

function aboutTargets(outcome: Outcome, pick: (report: Report) => { message: string; target?: TargetRef }[]) {
  return gather(outcome, pick).flatMap(({ account, message, target }) =>
    target ? { message, target: { account, ...target } } : [],
  );
}

/** With several accounts, its ID is no plan's own, and so approves nothing. */
function mergePlans(outcome: Outcome): Plan {
  const ids = readOf(outcome).map(({ value }) => value.plan?.id);
  return {
    id: (onlyAccount(outcome) && ids[0]) || shortHash(ids, 16),
    actions: gather(outcome, ({ plan }) => plan?.actions ?? []),
    notes: aboutTargets(outcome, ({ plan }) => plan?.notes ?? []),
  };
}

function mergeTruncations(cuts: NonNullable<Report['truncated']>[]): Report['truncated'] {
  if (cuts.length === 0) return undefined;
  return {
    findings: cuts.reduce((sum, { findings }) => sum + findings, 0),
    actions: cuts.reduce((sum, { actions }) => sum + actions, 0),
    fullReport: cuts.map(({ fullReport }) => fullReport).join(', '),
  };
}

function checkFindingsExist({ findings, targets, refusal, truncated }: Report, ids: string[]): void {
  if (refusal || truncated || targets.some(({ status }) => status === 'unknown')) return;
  const absent = ids.find((id) => !findings.some((finding) => finding.id === id.toLowerCase()));
  if (absent) throw new UserError(`None of the accounts has a finding ${absent}. scan shows the current ones.`);
}

/** For `revoke --ended`. */
export function mergeRevocations(outcome: Outcome): Report {
  const stopped = sentencesOf(outcome, ({ stopped }) => (stopped ? [stopped] : [])).join(' ');
  const grants = readOf(outcome).flatMap(({ value }) => value.grants ?? []);
  return { ...mergeReports(outcome), about: 'revoke', plan: mergePlans(outcome), grants, ...(stopped && { stopped }) };
}

/** Finding no cluster anywhere is an error, as it is in one account. */
export function mergeMigrations(outcome: AccountResults<MigrationCheck>, clusters: string[]): MigrationCheck {
  const nothing = { effects: [], unpublished: [], accessEntries: [], inexpressible: [], notes: [] };
  const times = readOf(outcome).map(({ value }) => value.readAt);
  const check: MigrationCheck = {
    schemaVersion: 1,
    account: onlyAccount(outcome),
    accounts: accountsOf(outcome, () => ({})),
    readAt: times.sort()[0] ?? new Date().toISOString(),
    targets: [
      ...unreadAccounts(outcome).map((target) => ({ ...target, ...nothing })),
      ...gather(outcome, ({ targets }) => targets),
    ],
  };
  checkFiltersMatchSomewhere(check, { clusters });
  return check;
}

export function mergeStatuses(outcome: AccountResults<Status>): MergedStatus {
  return {
    schemaVersion: 1,
    accounts: accountsOf(outcome, ({ schemaVersion, targets, findings, ...own }) => own),
    targets: [...unreadAccounts(outcome), ...gather(outcome, ({ targets }) => targets)],
    findings: gather(outcome, ({ findings }) => findings).sort(worstFirst),
  };
}

export function readOf<T>({ results }: AccountResults<T>): { id: string; value: T }[] {
  return results.filter((result) => 'value' in result);
}

/** One list from the accounts' own, with each item's account. */
export function gather<T, Item>(outcome: AccountResults<T>, pick: (value: T) => readonly Item[]) {
  return readOf(outcome).flatMap(({ id, value }) => pick(value).map((item) => ({ account: id, ...item })));
}

export function unreadAccounts({ results }: AccountResults<unknown>) {
  return results.flatMap((result): (Target & { account: string; status: 'unknown' })[] => {
    if (!('failure' in result)) return [];
    const { reason, transient } = result.failure;
    const target = { account: result.id, type: 'account', region: '*', name: result.id } as const;
    return [{ ...target, status: 'unknown', reason, ...(transient && { transient }) }];
  });
}

/** The same accounts, as gaps. */
export function accountGaps(outcome: AccountResults<unknown>): UnreadGap[] {
  return unreadAccounts(outcome).map(({ status, reason = '', transient = false, ...target }) => ({
    source: 'listing',
    target,
    failure: { reason, transient },
  }));
}

/** `more` adds what a command says of each account that was read. */
export function accountsOf<T, More extends object>(
  { results, skipped }: AccountResults<T>,
  more: (value: T) => More,
): (ReportedAccount & Partial<More>)[] {
  const none: Partial<More> = {};
  const unread = ({ id, name }: Account, status: 'unknown' | 'skipped', reason: string) => ({
    id,
    name,
    status,
    reason,
    ...none,
  });
  return [
    ...results.map((result) =>
      'value' in result
        ? { id: result.id, name: result.name, status: 'read' as const, ...more(result.value) }
        : unread(result, 'unknown', result.failure.reason),
    ),
    ...skipped.map((account) => unread(account, 'skipped', `It is ${account.state}.`)),
  ];
}

/** Empty for several, so that no account's principals lose their ARNs to another's. */
export function onlyAccount({ results: [first, another] }: AccountResults<unknown>): string {
  return first && !another ? first.id : '';
}

/** Each sentence once. One that does not hold for every account names those that it holds for. */
export function sentencesOf<T>(outcome: AccountResults<T>, pick: (value: T) => string[]): string[] {
  const said = gather(outcome, (value) => [...new Set(pick(value))].map((text) => ({ text })));
  return [...groupBy(said, ({ text }) => text)].map(([text, same]) =>
    same.length === outcome.results.length ? text : `In ${nameAccounts(same.map(({ account }) => account))}: ${text}`,
  );
}

export function nameAccounts(ids: readonly string[]): string {
  return `${ids.length > 1 ? 'accounts' : 'account'} ${listOf(ids)}`;
}

/** A filter need not match in each account, but one that matches in none is mistyped. */
export function checkFiltersMatchSomewhere(
  { targets, accounts = [] }: { targets: readonly TargetRef[]; accounts?: readonly ReportedAccount[] },
  filters: Pick<Scope, 'clusters' | 'endpoints'>,
): void {
  if (targets.some(({ type }) => type === 'account' || type === 'region')) return;
  const where = count(accounts.filter(({ status }) => status === 'read').length, 'account');
  for (const [type, { noun, filter }] of Object.entries(TARGET_TYPES)) {
    const names = targets.filter((target) => target.type === type).map(({ name }) => name);
    const unmatched = unmatchedPattern(names, filters[filter] ?? []);
    if (unmatched)
      throw new UserError(`No ${noun} in ${where} matches ${unmatched}. Check its spelling and its region.`);
  }
}
