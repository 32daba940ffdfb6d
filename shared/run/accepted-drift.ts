import { compare } from '../compare/compare.js';
import { isAcceptable } from '../ledger/accepted.js';
import { isAbout } from '../ledger/grants/items.js';
import { type Ledger, readLedgerOrStandby } from '../ledger/ledger.js';
import type { AcceptedDrift, Compared, Comparison } from '../model/comparison.js';
import type { LiveEntry } from '../model/entry.js';
import { isWritten } from '../model/entry-writes.js';
import { FINDING_KINDS, type Finding, type FindingKind } from '../model/finding.js';
import { subjectKeyOf, type Target, targetKey, targetOf } from '../model/target.js';
import { isBefore, later } from '../model/time.js';
import { attribute, CLOCK_SKEW_MS, entryFinder } from '../sources/trail/attribute.js';
import type { Change } from '../sources/trail/change.js';
import type { Trail } from '../sources/trail/trail.js';
import { ignoreUnusable } from '../store/store.js';
import type { RunContext } from './context.js';
import { earlierVersions } from './earlier-versions.js';

const UPDATE = 'UpdateAccessEntry';
/** One call sets both. So an apply that changes one of them writes the other again, even if that was made by hand. */
const SET_TOGETHER: Partial<Record<FindingKind, FindingKind>> = {
  'entry-username': 'entry-groups',
  'entry-groups': 'entry-username',
};

/** Compares what is live with each version published since it was last read, to learn which of them ended which drift. */
export async function acceptedDrift(context: RunContext, scan: Compared): Promise<AcceptedDrift[]> {
  const { store, trail, desired } = context;
  const { pinned, inventory, comparison } = scan;
  const ledger = pinned.revision.publishedAt && (await (store && readLedgerOrStandby(store).catch(ignoreUnusable)));
  if (!ledger) return [];

  const earlier = await earlierVersions(desired, pinned, { version: oldestLastRead(ledger, scan) });
  const versions = [...earlier.reverse(), pinned];
  const idsOf = ({ findings }: Comparison) => new Set(findings.map(({ id }) => id));
  const current = idsOf(comparison);
  const differed = new Set<string>();
  const ended = versions.flatMap(({ state, revision }, index) => {
    const before = versions[index - 1];
    if (!before) return [];
    // As of its publication, so that renewing an item before it expires accepts nothing.
    const at = new Date(revision.publishedAt ?? inventory.startedAt);
    const left = idsOf(compare(state, inventory, at));
    const { findings } = compare(before.state, inventory, at);
    for (const finding of findings) differed.add(`${finding.kind} ${subjectKeyOf(finding)}`);
    return findings
      .filter((finding) => isAcceptable(finding) && !left.has(finding.id) && !current.has(finding.id))
      .filter((finding) => !pinned.grants?.some((grant) => !grant.removedAt && isAbout(grant, finding)))
      .map((finding) => ({ finding, revision }));
  });

  const findings = ended.map(({ finding }) => finding);
  const actors = trail && (await attribute(trail, inventory, findings));
  const entryOf = entryFinder(inventory);
  const accepted: AcceptedDrift[] = [];
  for (const { finding: found, revision } of ended) {
    const entry = entryOf(found);
    let actor = actors?.get(found.id);
    const isUpdatedSince = actor?.eventName === UPDATE && !isBefore(actor.time, revision.publishedAt);
    const sibling = SET_TOGETHER[found.kind];
    if (trail && entry && isUpdatedSince && sibling && differed.has(`${sibling} ${subjectKeyOf(found)}`)) {
      const earlier = await lastWriteBefore(trail, found, entry, revision.publishedAt);
      if (!earlier || hasLiveValue(earlier, found, entry)) actor = earlier?.actor;
    }
    const finding = { ...found, actor };
    accepted.push({ finding, revision, predates: predates(finding, entry?.createdAt, revision.publishedAt) });
  }
  return accepted;
}

function lastWriteBefore(trail: Trail, finding: Finding, { createdAt }: LiveEntry, until: string | undefined) {
  const { subject, kind } = finding;
  const since = later(createdAt, -CLOCK_SKEW_MS);
  return trail.newest({ target: targetOf(finding), subject, eventNames: FINDING_KINDS[kind].causes, since, until });
}

function hasLiveValue({ write }: Change, { kind }: Finding, entry: LiveEntry): boolean {
  if (write?.operation !== UPDATE && write?.operation !== 'CreateAccessEntry') return true;
  const { username, kubernetesGroups } =
    kind === 'entry-username'
      ? { ...entry, username: write.username }
      : { ...entry, kubernetesGroups: write.kubernetesGroups };
  return isWritten(entry, { operation: UPDATE, username, kubernetesGroups });
}

/** Access that was granted after its declaration was never drift. Where nothing says which came first, it is announced. */
function predates({ kind, severity, actor }: Finding, entryCreatedAt?: string, publishedAt?: string): boolean {
  // Kubernetes changes have no time here, and GitOps usually applies one between a publication and the next scan.
  if (FINDING_KINDS[kind].inside) return severity === 'critical';
  if (entryCreatedAt && !isBefore(entryCreatedAt, publishedAt)) return false;
  return kind === 'entry-unexpected' || !actor || isBefore(actor.time, publishedAt);
}

/** Of the versions that these targets were last compared with. */
function oldestLastRead({ targets, lastScan }: Ledger, { pinned, comparison }: Compared): number {
  const current = Number(pinned.revision.version);
  const lastRead = new Map(targets.map(({ target, desiredVersion }) => [targetKey(target), desiredVersion]));
  const withEntries = new Set(comparison.clusters.map(({ live }) => targetKey(live)));
  const wasCompared = (target: Target) =>
    withEntries.has(targetKey(target)) || (target.status !== 'unknown' && target.status !== 'not-covered');
  return comparison.targets
    .filter((target) => target.mode && wasCompared(target))
    .map((target) => Number(lastRead.get(targetKey(target)) ?? lastScan?.desiredState.version))
    .filter(Number.isInteger)
    .reduce((a, b) => Math.min(a, b), current);
}
