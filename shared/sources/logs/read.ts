// Last use on every target of an inventory: from what a store has kept, and then from the logs.
import pLimit from 'p-limit';
import * as z from 'zod';
import type { Aws } from '../../aws/connection.js';
import type { Gap } from '../../model/coverage.js';
import { describeError } from '../../model/errors.js';
import { type Inventory, type LiveCluster, type LiveEndpoint, wasRead } from '../../model/inventory.js';
import { STORE_PREFIXES } from '../../model/names.js';
import { isFullScope } from '../../model/scope.js';
import { refOf, targetKey } from '../../model/target.js';
import { DAY, hasLasted, isBefore, MINUTE } from '../../model/time.js';
import { keyInLogs, type TargetUsage, type Usage } from '../../model/usage.js';
import { readDocument, type Store, updateDocument } from '../../store/store.js';
import { type ReadOptions, withReading } from '../reading.js';
import { filterEvents, findLogGroup, logGroupOf } from './events.js';
import { type Log, readLog } from './read-log.js';
import { type LogName, SIGN_IN_LOGS, type SignInLog } from './sign-ins.js';
import { KEPT_TALLY, Tally } from './tally.js';

const DEFAULT_SPAN_MS = 90 * DAY;
const LONGEST_READ_MS = 3 * MINUTE;
/** A scan has other work. What it does not reach, the next one does. */
const LONGEST_IN_SCAN_MS = 20_000;
/** A little under an hour, so that an hourly scan never just misses it. */
const BETWEEN_SCANS_MS = 55 * MINUTE;
/** All logs take turns, so that each has its latest time read before any has its oldest. */
const PAGES_AT_ONCE = 6;

const KEY = `${STORE_PREFIXES.ledger}usage.json`;
const KEPT = z.object({
  schemaVersion: z.literal(1),
  account: z.string(),
  readAt: z.iso.datetime(),
  /** By target key, and then by log. */
  targets: z.record(z.string(), z.partialRecord(z.enum(Object.keys(SIGN_IN_LOGS) as LogName[]), KEPT_TALLY)),
});
type Kept = z.infer<typeof KEPT>;
type Live = LiveCluster | LiveEndpoint;

interface UsageOptions extends ReadOptions {
  /** Left out: 90 days ago. */
  since?: string;
  /** Only what it lacks is read. Nothing is written to it. */
  store?: Store;
}

/** Throws only if it is aborted. Whatever could not be read is in each target's `shortfall`. */
export async function readUsage(aws: Aws, inventory: Inventory, options: UsageOptions = {}): Promise<Usage> {
  let fault = '';
  const kept = await (options.store && readDocument<Kept>(options.store, KEY, KEPT))?.catch((error) => {
    fault = `What was kept of the logs could not be used (${describeError(error)}). `;
    return undefined;
  });
  const { usage } = await readLogs(aws, inventory, kept, options);
  for (const one of Object.values(usage)) one.shortfall &&= `${fault}${one.shortfall}`;
  return usage;
}

/** Reads on from where the store stops, at most once an hour, so that last uses outlive the logs. Throws if the store does. */
export async function keepUsage(aws: Aws, inventory: Inventory, store: Store, options: ReadOptions): Promise<void> {
  const { account, clusters, endpoints, regions, unlisted, scope } = inventory;
  const hasLogs = clusters.some(({ logTypes }) => logTypes) || endpoints.some(({ logGroup }) => logGroup);
  if (!hasLogs || !isFullScope(scope)) return;
  const now = new Date();
  const kept = await readDocument<Kept>(store, KEY, KEPT);
  if (kept && !hasLasted(kept.readAt, BETWEEN_SCANS_MS, now)) return;
  const deadline = Math.min(options.deadline ?? Infinity, Date.now() + LONGEST_IN_SCAN_MS);
  let hasRead = false;
  const onProgress = () => (hasRead = true);
  const { tallies } = await readLogs(aws, inventory, kept, { signal: options.signal, deadline, onProgress });
  // Someone who may not read the logs must not use up the turn of one who may.
  if (!hasRead) return;

  const live = new Set([...clusters, ...endpoints].map(targetKey));
  const isWhole = unlisted.length === 0;
  const isGone = (key: string) => isWhole && !live.has(key) && regions.includes(key.split('/')[1] ?? '');
  const change = (current: Kept | undefined): Kept => {
    const targets = Object.fromEntries(Object.entries(current?.targets ?? {}).filter(([key]) => !isGone(key)));
    for (const [key, name, tally] of tallies) {
      targets[key] = { ...targets[key], [name]: tally.add(targets[key]?.[name]).toKept() };
    }
    return { schemaVersion: 1, account, readAt: now.toISOString(), targets };
  };
  await updateDocument(store, KEY, change, KEPT);
}

/** Makes the two calls of a read on each target's log, for one page of its last minute. */
export function tryLogs(aws: Aws, targets: Live[]): Promise<Gap[]> {
  return withReading(aws, {}, async (reading) => {
    async function gapsOn(live: Live): Promise<Gap[]> {
      const gap = { source: 'usage', target: refOf(live) } as const;
      const { group } = placeOf(live, logOf(live));
      const { streams, pattern }: SignInLog = SIGN_IN_LOGS[logOf(live)];
      try {
        if (!group || !(await findLogGroup(reading, live.region, group))) return [gap];
        const search = { region: live.region, group, streams, pattern: pattern(live.name) };
        await filterEvents(reading, { ...search, from: Date.now() - MINUTE, until: Date.now() }, 1).next();
        return [];
      } catch (error) {
        return [{ ...gap, failure: reading.failureOf(error, 'usage') }];
      }
    }
    return (await Promise.all(targets.map(gapsOn))).flat();
  });
}

async function readLogs(aws: Aws, inventory: Inventory, stored: Kept | undefined, options: UsageOptions) {
  const now = Date.now();
  const { since, signal, onProgress, deadline = now + LONGEST_READ_MS } = options;
  const kept = stored?.account === inventory.account ? stored.targets : {};
  const targets = [...inventory.clusters, ...inventory.endpoints];
  const progress = { stage: 'logs' as const, targets: targets.length, targetsDone: 0, events: 0 };
  const tallies: [key: string, name: LogName, tally: Tally][] = [];
  const createdAt = creationTimes(inventory);
  const pageTurns = pLimit(PAGES_AT_ONCE);

  const entries = await withReading(aws, { deadline, signal }, (reading) => {
    async function read(live: Live, name: LogName): Promise<TargetUsage> {
      const tally = new Tally(SIGN_IN_LOGS[name].longestSilence).add(kept[targetKey(live)]?.[name]);
      const log = { kind: SIGN_IN_LOGS[name], tally, region: live.region, target: live.name, ...placeOf(live, name) };
      if (log.group) tallies.push([targetKey(live), name, tally]);
      const from = since ? Date.parse(since) : now - DEFAULT_SPAN_MS;
      const usage = await readLog({ ...reading, pageTurns }, log, [from, now], (events) => {
        progress.events += events;
        onProgress?.({ ...progress });
      });
      // A role's sessions end with it, so an earlier use was by an earlier role of that name.
      return { ...usage, uses: usage.uses.filter(({ who, at }) => !isBefore(at, createdAt.get(who))) };
    }

    async function readTarget(live: Live): Promise<[string, TargetUsage]> {
      const name = logOf(live);
      const hasOidc = live.type === 'cluster' && wasRead(live.identityProviders) && live.identityProviders.providers[0];
      const [usage, audited] = await Promise.all([
        read(live, name),
        hasOidc && name !== 'audit' ? read(live, 'audit') : undefined,
      ]);
      progress.targetsDone++;
      return [targetKey(live), hasOidc ? { ...usage, oidc: audited ?? usage } : usage];
    }
    return Promise.all(targets.map(readTarget));
  });
  return { usage: Object.fromEntries(entries), tallies };
}

/** The audit log is many times the size of the authenticator's, so it is the second choice. */
function logOf(live: Live): LogName {
  if (live.type === 'vpn-endpoint') return 'connections';
  return live.logTypes?.every((type) => type === 'audit') ? 'audit' : 'authenticator';
}

function placeOf(live: Live, name: LogName): Pick<Log, 'group' | 'createdAt' | 'whyOff'> {
  const unread = live.status ? undefined : live.failure?.reason;
  if (live.type === 'vpn-endpoint') {
    const whyOff = unread ?? 'Connection logging is off. Turn it on for the endpoint, in EC2.';
    return { group: live.logGroup, createdAt: 0, whyOff };
  }
  return {
    group: live.logTypes?.some((type) => type === name) ? logGroupOf(live) : undefined,
    createdAt: live.createdAt ? Date.parse(live.createdAt) : 0,
    whyOff: unread ?? `The ${name} log is off. Turn it on in the cluster's control plane logging, in EKS.`,
  };
}

function creationTimes({ iam }: Inventory): Map<string, string> {
  const principals = [iam?.roles, iam?.users].flatMap((list) => (wasRead(list) ? list.principals : []));
  return new Map(principals.map(({ arn, createdAt }) => [keyInLogs(arn), createdAt]));
}
