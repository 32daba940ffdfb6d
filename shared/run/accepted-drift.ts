import { compare } from '../compare/compare.js';
import { isAbout } from '../grants/items.js';
import { isAcceptable } from '../ledger/accepted.js';
import { type Ledger, readLedgerOrStandby } from '../ledger/ledger.js';
import type { AcceptedDrift, Comparison } from '../model/comparison.js';
import type { PinnedState } from '../model/desired.js';
import type { Finding } from '../model/finding.js';
import { FINDING_KINDS } from '../model/finding-kinds.js';
import type { Inventory } from '../model/inventory.js';
import { subjectKey, subjectKeyOf, targetKey } from '../model/target.js';
import { isBefore } from '../model/time.js';
import { ignoreUnusable } from '../store/documents.js';
import { attribute } from '../trail/attribute.js';
import type { RunContext } from './context.js';
import { earlierVersions } from './earlier-versions.js';

type Compared = { pinned: PinnedState; inventory: Inventory; comparison: Comparison };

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
  const ended = versions.flatMap(({ state, revision }, index) => {
    const before = versions[index - 1];
    if (!before) return [];
    // As of its publication, so that renewing an item before it expires accepts nothing.
    const at = new Date(revision.publishedAt ?? inventory.startedAt);
    const left = idsOf(compare(state, inventory, at));
    return compare(before.state, inventory, at)
      .findings.filter((finding) => isAcceptable(finding) && !left.has(finding.id) && !current.has(finding.id))
      .filter((finding) => !pinned.grants?.some((grant) => !grant.removedAt && isAbout(grant, finding)))
      .map((finding) => ({ finding, revision }));
  });

  const findings = ended.map(({ finding }) => finding);
  const actors = trail && (await attribute(trail, inventory, findings));
  const createdAt = new Map(
    inventory.clusters.flatMap((live) =>
      live.entries.map((one) => [subjectKey(live, one.principalArn), one.createdAt]),
    ),
  );
  return ended.map(({ finding: found, revision }) => {
    const finding = { ...found, actor: actors?.get(found.id) };
    return { finding, revision, predates: predates(finding, createdAt.get(subjectKeyOf(found)), revision.publishedAt) };
  });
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
  return comparison.targets
    .filter(({ status, mode }) => mode && status !== 'unknown' && status !== 'not-covered')
    .map((target) => Number(lastRead.get(targetKey(target)) ?? lastScan?.desiredState.version))
    .filter(Number.isInteger)
    .reduce((a, b) => Math.min(a, b), current);
}
