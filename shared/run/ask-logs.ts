// What CloudWatch Logs adds to a scan: who changed aws-auth or RBAC, and whether undeclared access has been used.
import pMap from 'p-map';
import { clusterAccess } from '../access/paths.js';
import { givesUndeclared, type Made, useOfFinding } from '../compare/finding-use.js';
import type { OpenFinding } from '../ledger/ledger.js';
import { groupBy } from '../model/collections.js';
import type { Finding } from '../model/finding.js';
import { indexIam } from '../model/iam.js';
import type { Inventory } from '../model/inventory.js';
import { type TargetRef, targetKey, targetOf } from '../model/target.js';
import { DAY, hasLasted, isBefore, later, latest, MINUTE } from '../model/time.js';
import type { Usage } from '../model/usage.js';
import { readAuthors } from '../sources/logs/audit-read.js';
import { readUsage } from '../sources/logs/read.js';
import { withReading } from '../sources/reading.js';
import { entryFinder } from '../sources/trail/attribute.js';
import type { RunContext } from './context.js';

/** For each of the two questions. An alert waits for them. */
const BUDGET_MS = 15_000;
const CLUSTERS_AT_ONCE = 4;
/** EKS delivers its logs within minutes. */
const SETTLES_MS = 15 * MINUTE;
const USE_LOOK_BACK_MS = 30 * DAY;

/** A finding, and what the ledger knows of when it began. */
export type Dated = Pick<OpenFinding, 'finding' | 'absentAt'> & { firstSeenAt?: string };

const byTarget = (dated: Dated[]) => groupBy(dated, ({ finding }) => targetKey(targetOf(finding)));
const budgetOf = ({ deadline = Infinity, signal }: RunContext) => ({
  deadline: Math.min(deadline, Date.now() + BUDGET_MS),
  signal,
});

/** By finding ID. */
export async function findAuthors(context: RunContext, inventory: Inventory, dated: Dated[]) {
  const answers = new Map<string, Pick<Finding, 'actor' | 'actorUnknown'>>();
  const clusters = new Map(inventory.clusters.map((cluster) => [targetKey(cluster), cluster]));
  await withReading(context.aws, budgetOf(context), (reading) =>
    pMap(
      byTarget(dated),
      async ([key, own]) => {
        const cluster = clusters.get(key);
        if (!cluster) return;
        const sought = own.map(({ firstSeenAt, ...rest }) => ({
          ...rest,
          settledAt: firstSeenAt && hasLasted(firstSeenAt, SETTLES_MS, new Date()) ? firstSeenAt : undefined,
        }));
        const access = clusterAccess(cluster, indexIam(inventory), inventory.partition);
        const { actors, fault } = await readAuthors(reading, cluster, access, sought);
        for (const { finding } of own) {
          const actor = actors.get(finding.id);
          answers.set(finding.id, actor ? { actor } : { actorUnknown: fault });
        }
      },
      { concurrency: CLUSTERS_AT_ONCE },
    ),
  );
  return answers;
}

/** By finding ID. Only the targets with undeclared access are read, and only from when it was made. */
export async function findUses(context: RunContext, inventory: Inventory, dated: Dated[]) {
  const entryOf = entryFinder(inventory);
  const oldest = later(inventory.startedAt, -USE_LOOK_BACK_MS);
  function madeOf({ finding, absentAt, firstSeenAt = inventory.startedAt }: Dated): Made {
    const { kind, actor } = finding;
    const known =
      kind === 'entry-unexpected' ? entryOf(finding)?.createdAt : actor?.lastChange ? undefined : actor?.time;
    return { from: known ?? absentAt ?? oldest, by: known ?? actor?.time ?? firstSeenAt };
  }

  const targets = [...byTarget(dated.filter(({ finding }) => givesUndeclared(finding)))].map(([key, own]) => ({
    key,
    own,
    // The last few minutes alone do not show that the logs are on.
    since: later(latest(oldest, own.map((one) => madeOf(one).from).sort()[0]), -2 * SETTLES_MS),
  }));
  const usage: Usage = {};
  const options = { ...budgetOf(context), store: context.store ?? context.grantStore };
  // What is new goes first and by itself, so that a long read for an old finding cannot take its time.
  const newestFirst = targets.toSorted((a, b) => Date.parse(b.since) - Date.parse(a.since));
  for (const same of groupBy(newestFirst, ({ since }) => isBefore(since, later(inventory.startedAt, -DAY))).values()) {
    const keys = new Set(same.map(({ key }) => key));
    const wanted = (target: TargetRef) => keys.has(targetKey(target));
    const some = { clusters: inventory.clusters.filter(wanted), endpoints: inventory.endpoints.filter(wanted) };
    Object.assign(
      usage,
      await readUsage(context.aws, { ...inventory, ...some }, { ...options, since: same.at(-1)?.since }),
    );
  }
  return new Map(
    targets.flatMap(({ key, own }) =>
      own.map((one) => [one.finding.id, usage[key] && useOfFinding(one.finding, madeOf(one), usage[key], inventory)]),
    ),
  );
}
