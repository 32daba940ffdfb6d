// The guards that rest on more than a write's own subject, against what EKS, IAM and the cluster say now.
import { isDeepStrictEqual } from 'node:util';
import { type Candidate, candidatesOf, type Holding, holdingOf } from '../access/admins.js';
import type { Aws } from '../aws/connection.js';
import type { ClusterAccess } from '../model/access.js';
import { remember } from '../model/collections.js';
import type { ClusterDiff } from '../model/comparison.js';
import type { LiveEntry } from '../model/entry.js';
import type { Guard } from '../model/guard.js';
import { wasRead } from '../model/inventory.js';
import type { EntryAction } from '../model/plan.js';
import { isWholeEntry } from '../plan/actions.js';
import { changesOf } from '../plan/holdings.js';
import { lockOutReason, mayRemain, type WayIn, waysTakenBy } from '../plan/lock-out.js';
import type { PlanOptions } from '../plan/options.js';
import { readEntry } from '../sources/eks/entries.js';
import { readPrincipal } from '../sources/iam/principals.js';
import { rereadInside } from '../sources/kubernetes/inside.js';
import type { Applying } from './applying.js';

const INSIDE_CHANGED =
  "aws-auth or RBAC has changed this principal's access since the plan was made, or what this step would do. Plan again.";

/** Gives a function that says why a unit must not be written, if there is a reason. It throws if it cannot tell. */
export function rechecker(applying: Applying, cluster: ClusterDiff, options: PlanOptions) {
  const { allow } = options;
  const { aws } = applying;
  const candidates = new Map(candidatesOf(cluster).map((candidate) => [candidate.principalArn, candidate]));
  const likeliest = new Map<WayIn, Candidate[]>();

  /** Those that stay, then those that go last: the first one read is nearly always enough. */
  function likeliestFirst(way: WayIn): Candidate[] {
    const all = [...candidates.values()].filter((candidate) => mayRemain(way, candidate, cluster));
    const stays = ({ wanted, live }: Candidate) => wanted || !live;
    return [...all.filter(stays), ...all.filter((candidate) => !stays(candidate)).reverse()].sort(
      (a, b) => Number(b.confirmed) - Number(a.confirmed),
    );
  }

  async function reasonToKeep(way: WayIn, leaving: Holding, access: ClusterAccess): Promise<string | undefined> {
    let reason: string | undefined = way.reason;
    for (const candidate of remember(likeliest, way, () => likeliestFirst(way))) {
      const { principalArn } = candidate;
      if (principalArn === leaving.principalArn) continue;
      const entry = await readEntry(aws, cluster.live, principalArn);
      // A path that has appeared since the plan was made has not been compared with the desired state.
      const now = access.withEntry(principalArn, entry);
      const paths = cluster.access
        .withEntry(principalArn, entry)
        .filter((path) => now.some((still) => isDeepStrictEqual(path, still)));
      const remains = way.remainsWith({ principalArn, entry, paths }, candidate, { ...cluster, access });
      const works = remains ? await checkPrincipal(aws, candidate, entry) : 'no';
      if (works === 'unconfirmed') reason = lockOutReason(way, leaving, principalArn);
      if (works === 'yes' || !reason) return undefined;
    }
    return reason;
  }

  return async (subject: { principalArn: string; entry?: LiveEntry; dead: boolean }, unit: EntryAction[]) => {
    const { principalArn, entry, dead } = subject;
    const candidate = candidates.get(principalArn);
    if (!candidate || unit.length === 0) return undefined;
    const access = unit.some((action) => restsOnInside(action, allow))
      ? await currentAccess(applying, cluster)
      : cluster.access;
    const changesWith = (answers: ClusterAccess) =>
      changesOf(answers, holdingOf(answers, principalArn, entry, dead), unit);
    const changes = changesWith(access);
    if (!isDeepStrictEqual(changes, changesWith(cluster.access))) return INSIDE_CHANGED;
    if (allow.includes('lock-out')) return undefined;

    for (const way of waysTakenBy(changes, candidate, { ...cluster, access }, options)) {
      const reason = await reasonToKeep(way, holdingOf(access, principalArn, entry, dead), access);
      if (reason) return `The lock-out guard stopped it just before the write. ${reason}`;
    }
    return undefined;
  };
}

/** A tag or an added policy does the same whatever aws-auth and RBAC hold. */
function restsOnInside(action: EntryAction, allow: readonly Guard[]): boolean {
  // Nothing there could stop it, as at the end of a loan, whose earlier steps may have taken the run's own access.
  const onlyTakes =
    action.operation === 'DisassociateAccessPolicy' || (action.operation === 'DeleteAccessEntry' && !action.replaces);
  if (onlyTakes && allow.includes('lock-out') && allow.includes('revives-mapping')) return false;
  return action.removal || action.operation === 'UpdateAccessEntry' || isWholeEntry(action);
}

/** Only what the plan rests on is read again, so an endpoint that did not answer is not waited for. */
async function currentAccess({ aws, writeUntil }: Applying, { live, access }: ClusterDiff): Promise<ClusterAccess> {
  const sections = (['awsAuth', 'rbac'] as const).filter((section) => wasRead<object>(live[section]));
  if (sections.length === 0) return access;
  const inside = await rereadInside(aws, live, { deadline: writeUntil }, sections);
  for (const section of Object.values(inside)) {
    if ('failure' in section) throw new Error(section.failure.reason);
  }
  return access.withInside(inside);
}

/** Whether the principal can use its entry or mapping. IAM cannot say for another account's, or when the call fails. */
async function checkPrincipal(aws: Aws, { principalArn, dead, live }: Candidate, entry: LiveEntry | undefined) {
  if (dead && entry && entry.accessEntryArn === live?.accessEntryArn) return 'no';
  return readPrincipal(aws, principalArn).then(
    // aws-auth goes by name, so it works for a principal of any age.
    (principal) => (principal && (!entry || principal.createdAt <= entry.createdAt) ? 'yes' : 'no'),
    () => 'unconfirmed' as const,
  );
}
