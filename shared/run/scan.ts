import { matches } from '../compare/blocks.js';
import { compare } from '../compare/compare.js';
import { checkPeople } from '../desired/schema.js';
import { withGrants } from '../ledger/grants/desired.js';
import { readGrants } from '../ledger/grants/records.js';
import { overdueIn } from '../ledger/grants/seen.js';
import { checkStatedAccount, hasAccountBlocks, inAccount } from '../model/account.js';
import type { Compared } from '../model/comparison.js';
import type { Block, DesiredState, Eligible, PinnedState } from '../model/desired.js';
import type { Finding } from '../model/finding.js';
import type { Grant } from '../model/grant.js';
import type { Inventory } from '../model/inventory.js';
import { type Snooze, withSnooze } from '../model/memory.js';
import type { Report } from '../model/report.js';
import { checkFiltersMatch, narrowingOf } from '../model/scope.js';
import { type Scope, type Sources, sourcesOf } from '../model/target.js';
import { kubernetesChoicesOf } from '../sources/kubernetes/inside.js';
import { readInventory } from '../sources/read-inventory.js';
import { asUnusable } from '../store/store.js';
import { acceptedDrift } from './accepted-drift.js';
import type { RunContext } from './context.js';
import { investigate } from './investigate.js';
import { checkStoreAccount } from './store-account.js';

export interface Scan extends Compared {
  /** Findings for the grants that CloudTrail shows, and that were gone before the read. */
  shortLived?: Finding[];
}

/** Reads the desired state and the account, and compares them. It writes nothing. */
export async function scan(context: RunContext, scope: Scope = {}): Promise<Scan> {
  const pinned = await readDesired(context);
  await checkStoreAccount(context);
  return examine(context, pinned, await takeInventory(context, pinned, scope));
}

export async function examine(context: RunContext, pinned: PinnedState, inventory: Inventory): Promise<Scan> {
  const { trail } = context;
  const result = { pinned, inventory, comparison: compare(pinned.state, inventory, new Date()) };
  const overdueGrants = overdueIn(inventory, pinned, new Date());
  if (overdueGrants.length > 0) result.comparison.overdueGrants = overdueGrants;
  if (pinned.grantsDamage)
    result.comparison.warnings.push({
      message: `What was granted on request is reported as drift. ${pinned.grantsDamage}`,
    });
  const examined = trail ? { ...result, ...(await investigate(context, trail, result)) } : result;
  const accepted = await acceptedDrift(context, result);
  return accepted.length > 0 ? { ...examined, comparison: { ...examined.comparison, accepted } } : examined;
}

export async function takeInventory(
  context: Pick<RunContext, 'aws' | 'sources' | 'deadline' | 'signal' | 'onProgress'>,
  { state }: PinnedState,
  scope: Scope,
  earlier?: Inventory,
): Promise<Inventory> {
  const { aws, deadline, signal, onProgress } = context;
  const { regions } = state;
  const { account } = await aws.identity();
  checkStatedAccount(state, account);
  const targets = scope.targets?.filter(({ region }) => regions === 'all' || regions.includes(region));
  const { kubernetes, iam = state.iam, people } = { ...context.sources, ...sourcesOf(scope) };
  const sources = sourcesOf({ kubernetes, iam, people: peopleSourceOf(checkPeople(people), state) });
  const inventory = await readInventory(aws, {
    regions,
    scope: { ...scope, targets, ...sources },
    kubernetesChoices: kubernetesChoicesOf(inAccount(state, account)),
    earlier,
    deadline,
    signal,
    onProgress,
  });
  checkFiltersMatch(inventory, regions);
  return inventory;
}

/** What a run asks for overrides the file, which may still say where Identity Center is. */
export function peopleSourceOf(
  asked: Sources['people'],
  { people: stated }: Pick<DesiredState, 'people'>,
): Sources['people'] {
  return asked ? { ...(stated || {}), ...(asked !== true && asked) } : (asked ?? stated);
}

export function reportOf({ pinned, comparison }: Pick<Scan, 'pinned' | 'comparison'>, snoozes: Snooze[] = []): Report {
  const { account, startedAt, targets, leftOut, findings, warnings, overdueGrants, assertions } = comparison;
  const narrowed = narrowingOf(comparison.scope);
  return {
    schemaVersion: 1,
    account,
    scannedAt: startedAt,
    desiredState: pinned.revision,
    targets,
    ...(leftOut.length > 0 && { leftOut }),
    ...(narrowed && { narrowed }),
    ...(assertions && !comparison.scope.targets && { assertions }),
    ...(overdueGrants && { overdueGrants }),
    ...(pinned.grantsDamage && { grantsUnreadable: pinned.grantsDamage }),
    findings: findings.map((finding) => withSnooze(finding, snoozes, new Date())),
    warnings,
  };
}

/** For a run that has read nothing. */
export function emptyReport(account: string): Report {
  return { schemaVersion: 1, account, scannedAt: new Date().toISOString(), targets: [], findings: [], warnings: [] };
}

/** This account's part of the desired state, with what is granted on request. A damaged record of grants must not stop a scan. */
export async function readDesired(context: RunContext, version?: string): Promise<PinnedState> {
  const store = context.store ?? context.grantStore;
  const whole = await context.desired.read(version);
  const pinned = hasAccountBlocks(whole.state)
    ? { ...whole, state: inAccount(whole.state, (await context.aws.identity()).account) }
    : whole;
  const grants = store ? await readGrants(store).catch(asUnusable) : [];
  if (grants instanceof Error) return { ...pinned, grantsDamage: grants.message };
  if (grants.length === 0) return pinned;
  const { account } = await context.aws.identity();
  const own = grants.filter((grant) => grant.account === account);
  const open = own.filter(({ removedAt }) => !removedAt);
  // A run with a lender only previews, so it can do without.
  const lent = open.length > 0 ? await context.lender?.read().catch(() => undefined) : undefined;
  if (!lent)
    return withGrants(pinned, own, new Date(), { mayBePart: pinned.state.clusters.some(({ partial }) => partial) });
  const lender = inAccount(lent.state, account);
  const state = {
    ...pinned.state,
    clusters: lendingAs(lender.clusters, pinned.state.clusters, open),
    vpnEndpoints: lendingAs(lender.vpnEndpoints, pinned.state.vpnEndpoints, open),
  };
  return withGrants({ ...pinned, state }, own, new Date(), { mayBePart: true });
}

/** Adds to each block what the lender has on request for the targets of its open grants. */
function lendingAs<B extends Block & { eligible?: Eligible[] }>(lender: B[], blocks: B[], open: Grant[]): B[] {
  return blocks.map((block) => {
    const targets = open.map(({ target }) => target).filter((target) => matches(block, target));
    const lent = lender.flatMap((other) => (targets.some((one) => matches(other, one)) && other.eligible) || []);
    return lent.length > 0 ? { ...block, eligible: [...(block.eligible ?? []), ...lent] } : block;
  });
}
