import { CLOCK_SKEW_MS } from '../ledger/grants/desired.js';
import { isAbout } from '../ledger/grants/items.js';
import { type Ledger, type OpenFinding, readLedgerOrStandby } from '../ledger/ledger.js';
import { authorOf, isWorse, lastSeenWithout } from '../ledger/since-last.js';
import { groupBy } from '../model/collections.js';
import type { Compared } from '../model/comparison.js';
import type { PinnedState } from '../model/desired.js';
import { FINDING_KINDS, type Finding } from '../model/finding.js';
import type { Inventory } from '../model/inventory.js';
import { isAtLeast } from '../model/severity.js';
import { listOf } from '../model/text.js';
import { DAY, isBefore, later, latest, MINUTE } from '../model/time.js';
import { attribute } from '../sources/trail/attribute.js';
import type { Change } from '../sources/trail/change.js';
import { GRANTS, shortLivedGrants } from '../sources/trail/short-lived-grants.js';
import type { Trail } from '../sources/trail/trail.js';
import { ignoreUnusable } from '../store/store.js';
import type { Dated } from './ask-logs.js';
import type { RunContext } from './context.js';

/** CloudTrail and the audit log usually show a call within five minutes. After an hour, they are no longer asked. */
const TRAIL_LAG_MS = 60 * MINUTE;
/** Well inside the week for which the ledger remembers what it has announced. */
const LONGEST_LOOK_BACK_MS = 3 * DAY;
const LOGS_OFF = { actorUnknown: 'The audit log is not read, since the stack has logs: false.' };

/** What the logs add to a scan: who caused each finding, whether it was used, and the grants that came and went before it. */
export async function investigate(context: RunContext, trail: Trail, compared: Compared) {
  const { inventory, comparison, pinned } = compared;
  const ledger = context.store && (await readLedgerOrStandby(context.store).catch(ignoreUnusable));
  const known = new Map(ledger?.open.map((open) => [open.finding.id, open]));
  const absentAt = ledger && lastSeenWithout(ledger, compared);
  function dated(finding: Finding): Dated {
    const open = known.get(finding.id);
    if (!open) return { finding, absentAt: absentAt?.(finding) };
    return isWorse(finding, open.finding) ? { finding } : { ...open, finding };
  }
  const logs = context.sources?.logs !== false && comparison.findings.length > 0 && (await import('./ask-logs.js'));

  const grants = ledger ? await recentGrants(trail, inventory, ledger) : [];
  const unexplained = comparison.findings.filter((finding) => isWorthAsking(finding, known.get(finding.id)));
  const inside = unexplained.filter(({ kind }) => FINDING_KINDS[kind].inside).map(dated);
  const [actors, authors] = await Promise.all([
    attribute(trail, inventory, unexplained),
    logs ? logs.findAuthors(context, inventory, inside) : new Map(inside.map(({ finding }) => [finding.id, LOGS_OFF])),
  ]);
  const named = comparison.findings.map((found) => {
    const finding = { ...found, actor: actors.get(found.id), ...authors.get(found.id) };
    const last = known.get(found.id)?.finding;
    return last ? { ...finding, actor: authorOf(finding, last) } : finding;
  });

  const uses = logs ? await logs.findUses(context, inventory, named.map(dated)) : undefined;
  const findings = named.map((finding) =>
    uses?.has(finding.id) ? { ...finding, use: uses.get(finding.id) } : finding,
  );
  const warnings = [
    ...[...trail.faults].map((why) => `CloudTrail could not say who changed what in ${why}`),
    ...onceEach(findings, ({ actorUnknown }) => actorUnknown, 'Who changed aws-auth or RBAC'),
    ...onceEach(findings, ({ use }) => use?.usageUnknown, 'Whether undeclared access was used'),
  ].map((message) => ({ message }));
  return {
    comparison: { ...comparison, findings, warnings: [...comparison.warnings, ...warnings] },
    shortLived: shortLivedGrants(grants, inventory, pinned).filter((finding) => !wasLent(finding, pinned)),
  };
}

/** One sentence for each reason, however many findings and targets have it. */
function onceEach(findings: Finding[], reasonOf: (finding: Finding) => string | undefined, what: string): string[] {
  return [...groupBy(findings, reasonOf)].flatMap(([why, same]) =>
    why
      ? `${what} is not known on ${listOf(
          same.map(({ target }) => target),
          3,
        )}. ${why}`
      : [],
  );
}

function wasLent(finding: Finding, { grants = [] }: PinnedState): boolean {
  const at = finding.actor?.time ?? '';
  return grants.some(
    (grant) =>
      isAbout(grant, finding) &&
      isBefore(later(grant.startedAt, -CLOCK_SKEW_MS), at) &&
      !isBefore(grant.removedAt ?? at, at),
  );
}

function isWorthAsking(finding: Finding, known: OpenFinding | undefined): boolean {
  if (!known || !isAtLeast(known.finding.severity, finding.severity)) return true;
  const { actor } = known.finding;
  const { inside } = FINDING_KINDS[finding.kind];
  // A log that was off or refused may no longer be.
  if (inside && (known.finding.actorUnknown || isWorse(finding, known.finding))) return true;
  const changedAt = latest(known.firstSeenAt, inside && known.worsenedAt);
  return (!actor || !!actor.lastChange) && Date.now() - Date.parse(changedAt) < TRAIL_LAG_MS;
}

/** A grant that was gone before the first scan is not announced, unless an event started this run for it. */
async function recentGrants(
  trail: Trail,
  { clusters, endpoints, scope }: Inventory,
  { lastScan }: Ledger,
): Promise<Change[]> {
  if (!lastScan && !scope.targets) return [];
  const sinceLastScan = scope.targets || !lastScan ? 0 : Date.parse(lastScan.at) - TRAIL_LAG_MS;
  const since = new Date(Math.max(sinceLastScan, Date.now() - LONGEST_LOOK_BACK_MS)).toISOString();
  const places = new Map([...clusters, ...endpoints].map((target) => [`${target.region} ${target.type}`, target]));
  const found = await Promise.all(
    [...places.values()].map(({ region, type }) => trail.since(region, GRANTS[type], since)),
  );
  return found.flat();
}
