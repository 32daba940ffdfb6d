// Whether what was revoked is gone. A grant that lives on by another path is still live, and only a read of everything
// that could hold such a path proves otherwise.
import { groupBy, remember } from '../model/collections.js';
import { changesAnswer, type Gap } from '../model/coverage.js';
import { type Grade, isGradeAtLeast, RANKED_GRADES } from '../model/effect.js';
import { SOURCES } from '../model/sources.js';
import { describeTarget, targetKey } from '../model/target.js';
import { listOf } from '../model/text.js';
import type { WhoTarget } from '../model/who.js';
import type { Decision } from './decisions.js';
import { EVERY_VPN_USER, type Grant, type Holder, type Holding, isByAwsRights } from './grants.js';
import { grantOf, type Rows, type StoredRow, targetsOf } from './record.js';
import { isSamePath, reviewedIn, takesInAll, takesInAny } from './reviewed.js';

/** A live grant that gives what a revoked row gave. */
export interface Survival {
  row: StoredRow;
  holding: Holding;
  holder: Holder;
  targets: string[];
  /**
   * `same`: the row's own path. `kept`: a row that was kept. `regains`: one that was kept, and takes a further step.
   * `part`: one that was kept, and gives only some of its namespaces or ranges.
   */
  by: 'same' | 'kept' | 'regains' | 'part' | 'other';
  /** The rows that were kept. */
  keptIds: string[];
}

const isRanked = (grade: string): grade is Grade => RANKED_GRADES.some((one) => one === grade);

/** `maybe`: after a further step, on a condition, or for all that is known. */
function givesAsMuch(live: Grant, revoked: Grant): 'yes' | 'maybe' | 'no' {
  const isAsStrong =
    live.grade === revoked.grade ||
    // Its rights could not be read at the start, and so its path stopped short.
    (revoked.grade === 'ungraded' && `${live.through} > `.startsWith(`${revoked.through} > `)) ||
    (live.grade === 'account-admin' && revoked.grade === 'self-grant') ||
    (live.grade === 'cluster-admin' && !isByAwsRights(revoked)) ||
    (isRanked(live.grade) && isRanked(revoked.grade) && isGradeAtLeast(live.grade, revoked.grade));
  // What the revoked grant took too is no further step.
  const hasStep =
    (live.condition !== undefined && live.condition !== revoked.condition) ||
    (live.grade === 'cluster-admin' && live.escalates && !revoked.escalates);
  if (isAsStrong) return hasStep ? 'maybe' : 'yes';
  return isByAwsRights(live) || live.escalates || ['cluster-admin', 'ungraded'].includes(live.grade) ? 'maybe' : 'no';
}

/** Gives a search of one account's live holdings. */
export function survivalsOf(record: Rows, decisions: ReadonlyMap<string, Decision>) {
  const reviewed = reviewedIn(record);
  const isDecided = (wanted: Decision['decision']) => (row: StoredRow) => decisions.get(row.id)?.decision === wanted;
  const revoked = record.rows.filter(isDecided('revoke'));
  const byHolder = groupBy(revoked, ({ who }) => who);
  const onVpn = revoked.filter((row) => grantOf(record, row).grade === 'vpn');

  function judge(row: StoredRow, who: string, { grant: live, isUnlisted, isUnasked }: Holding, target: string) {
    const grant = grantOf(record, row);
    const gives = givesAsMuch(live, grant);
    // Nobody could keep a grant that had no row, so outside the filters only the revoked path itself counts.
    if (gives === 'no' || (isUnasked && live.through !== grant.through)) return undefined;
    // A way up leaves its namespaces.
    const reach = live.escalates && !isUnasked && !isSamePath(live, grant) ? undefined : live.within;
    const rows = reviewed.rowsOf(who, live, target);
    const isOwn = rows.includes(row) || (rows.length === 0 && who === row.who && isSamePath(live, grant));
    if (!takesInAny(reach, grant)) return undefined;
    if (isOwn) return { by: 'same' as const, keptIds: [] };
    const keptIds = rows.every(isDecided('keep')) ? rows.map(({ id }) => id) : [];
    // Another row has a decision of its own, so it holds the review open only if it gives all of this one.
    if (rows.length > 0 && !takesInAll(reach, grant))
      return keptIds[0] && gives === 'yes' ? { by: 'part' as const, keptIds } : undefined;
    // That row holds the review open, and nothing is to be removed on its account yet.
    if (rows.some(({ id }) => !decisions.has(id))) return undefined;
    if (keptIds.length === 0)
      return isUnlisted && gives === 'maybe' ? undefined : { by: 'other' as const, keptIds: [] };
    const isAsItStands = gives === 'yes' && takesInAll(live.within, grant);
    return { by: isAsItStands ? ('kept' as const) : ('regains' as const), keptIds };
  }

  return function* (holdings: Iterable<Holding>): Generator<Survival> {
    for (const holding of holdings) {
      for (const holder of holding.holders) {
        for (const row of (holder.who === EVERY_VPN_USER ? onVpn : byHolder.get(holder.who)) ?? []) {
          const verdicts = holding.targets.flatMap((target) => {
            const verdict = reviewed.isOn(row, target) && judge(row, holder.who, holding, target);
            return verdict ? { target, ...verdict } : [];
          });
          for (const same of groupBy(verdicts, ({ by, keptIds }) => `${by} ${keptIds}`).values()) {
            const [{ by, keptIds }] = same;
            yield { row, holding, holder, by, keptIds, targets: same.map(({ target }) => target) };
          }
        }
      }
    }
  };
}

export interface Coverage {
  /** Each `ACCOUNT/REGION` that was asked for its targets. */
  searched: ReadonlySet<string>;
  targets: readonly WhoTarget[];
  /** Each names its account. */
  gaps: readonly Gap[];
}

/** Gives why a read cannot vouch for a row's absence, as `who NAME` could not. Undefined if it can. */
export function doubtsOf(record: Rows, { searched, targets, gaps }: Coverage) {
  const pending = new Map(targets.flatMap((one) => (one.status === 'pending' ? [[targetKey(one), one]] : [])));
  const byAccount = groupBy(gaps, ({ target }) => target.account);
  const known = new Map<string, string | undefined>();

  function doubtsOn(key: string, isPerson: boolean, isInIam: boolean): string[] {
    const [account = '', , region] = key.split('/');
    const needs = { names: isInIam, policies: isInIam, people: isPerson };
    const own = (byAccount.get(account) ?? [])
      .filter(({ target }) =>
        target.type === 'region'
          ? target.region === region
          : target.type === 'account' || target.type === 'directory' || targetKey(target) === key,
      )
      .filter((gap) => changesAnswer(gap, needs))
      .map(({ source, target, failure }) => {
        const { name, switch: flag } = SOURCES[source];
        const why = failure ? 'could not be read' : flag ? `turned off, so add --${flag}` : 'no read can show it';
        return `${describeTarget(target)}, ${name}: ${why}`;
      });
    const coming = pending.get(key);
    if (coming) return [`${describeTarget(coming)} is being deleted or created`];
    return own.length > 0 || searched.has(`${account}/${region}`)
      ? own
      : [`${region} was not read in account ${account}`];
  }

  return (row: StoredRow): string | undefined => {
    const { grade } = grantOf(record, row);
    const isPerson = row.isPerson === true;
    // A VPN group's people, and Kubernetes' own users and groups, do not get in through IAM.
    const isInIam = grade !== 'vpn' && !row.who.startsWith('Kubernetes ');
    return (
      remember(known, `${row.targetSet} ${isPerson} ${isInIam}`, () =>
        listOf([...new Set(targetsOf(record, row).keys.flatMap((key) => doubtsOn(key, isPerson, isInIam)))], 3, '; '),
      ) || undefined
    );
  };
}
