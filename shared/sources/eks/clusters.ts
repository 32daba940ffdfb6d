import { type Cluster, EKSClient, paginateListClusters } from '@aws-sdk/client-eks';
import type { LimitFunction } from 'p-limit';
import pMap from 'p-map';
import { sortedSet } from '../../model/collections.js';
import { errorCode } from '../../model/errors.js';
import { type AwsRole, COMING_OR_GOING, type LiveCluster, type ReadFailure, wasRead } from '../../model/inventory.js';
import type { ScopedTarget } from '../../model/target.js';
import { byText } from '../../model/text.js';
import { type Asked, readInside, sectionsAsked, sectionsDue } from '../kubernetes/inside.js';
import { anySignal, OUT_OF_TIME, type Reading } from '../reading.js';
import { allPages, isNotFound, required } from '../replies.js';
import { LOOKUPS, type Lookups, lookUpAll, lookUpBriefly, withLookups } from './aws-roles.js';
import { describeCluster, loggingOf, settingsOf } from './describe-cluster.js';
import { findEntry, listEntries } from './entries.js';

export async function listClusters({ aws, abortSignal }: Reading, region: string): Promise<LiveCluster[]> {
  const pages = paginateListClusters({ client: aws.client(EKSClient, region) }, {}, { abortSignal });
  const names = await allPages(pages, (page) => required(page, 'clusters'));
  return sortedSet(names).map((name) => unreadCluster({ type: 'cluster', region, name }));
}

export function unreadCluster({ region, name, principalArns }: ScopedTarget): LiveCluster {
  return {
    type: 'cluster',
    region,
    name,
    readAt: new Date().toISOString(),
    failure: OUT_OF_TIME,
    settings: {},
    entries: [],
    ...(principalArns && { principalArns: sortedSet(principalArns) }),
    awsRoles: [],
    failedLookups: [],
  };
}

/**
 * Reads a cluster, or carries on from where a deadline stopped. Undefined if it is gone.
 * A region's clusters take turns at `slots`, so that a large one does not keep the small ones waiting.
 */
export async function readCluster(
  reading: Reading,
  { failure: _, ...known }: LiveCluster,
  slots: LimitFunction,
  asked: Asked,
): Promise<LiveCluster | undefined> {
  const cluster = { ...known, entries: [...known.entries] };
  try {
    const resumed = cluster.unreadArns !== undefined;
    const described = resumed ? undefined : await begin(reading, cluster, asked);
    if (!cluster.unreadArns) return cluster;
    const expected = cluster.unreadArns.length;
    await finish(reading, cluster, slots, described);
    const isCutShort =
      cluster.failedLookups.some(({ failure }) => failure.outOfTime) || sectionsDue(cluster).length > 0;
    if (isCutShort) return { ...cluster, failure: OUT_OF_TIME };
    // "No such entry" and "no such cluster" look alike, and an earlier shard may have met either.
    if (resumed || cluster.entries.length < expected) return await recheck(reading, cluster);
    return withoutUnread(cluster);
  } catch (error) {
    if (!cluster.status && isNotFound(error)) return undefined;
    const failure = reading.failureOf(error);
    if (isNotFound(error)) return recheck(reading, cluster, { ...failure, transient: true });
    if (errorCode(error) === 'InvalidRequestException') return recheck(reading, cluster, failure);
    return { ...cluster, failure };
  }
}

/** Asks whether the cluster went, or began to go, during its read. If it did, that explains any `failure`. */
async function recheck(
  reading: Reading,
  cluster: LiveCluster,
  failure?: ReadFailure,
): Promise<LiveCluster | undefined> {
  try {
    const status = required(await describeCluster(reading, cluster), 'status');
    if (COMING_OR_GOING.has(status)) return withoutUnread({ ...cluster, status, entries: [], failedLookups: [] });
    return failure ? { ...cluster, failure } : withoutUnread(cluster);
  } catch (error) {
    return isNotFound(error) ? undefined : { ...cluster, failure: failure ?? reading.failureOf(error) };
  }
}

function withoutUnread({ unreadArns: _, ...cluster }: LiveCluster): LiveCluster {
  return cluster;
}

/** Finds out what there is to read, and leaves it in `unreadArns`, `failedLookups` and the sections asked for. */
async function begin(reading: Reading, cluster: LiveCluster, asked: Asked): Promise<Cluster> {
  const described = await describeCluster(reading, cluster);
  cluster.status = required(described, 'status');
  cluster.tags = described.tags ?? {};
  cluster.awsRoles = autoModeRoles(described);
  cluster.settings = settingsOf(described);
  Object.assign(cluster, loggingOf(described));
  const sections = sectionsAsked(asked, cluster);
  const hasEntries = cluster.settings.authenticationMode !== 'CONFIG_MAP';
  if (COMING_OR_GOING.has(cluster.status) || (!hasEntries && sections.length === 0)) return described;

  cluster.unreadArns = hasEntries
    ? (cluster.principalArns ?? (await listEntries(reading.aws, cluster, reading.abortSignal)))
    : [];
  // AWS maps the roles of node groups and Fargate profiles in aws-auth, but a capability needs an entry.
  const lookups = LOOKUPS.filter((lookup) => hasEntries || (sections.includes('awsAuth') && lookup !== 'capability'));
  cluster.failedLookups = lookups.map((lookup) => ({ lookup, failure: OUT_OF_TIME }));
  for (const section of sections) cluster[section] ??= { failure: OUT_OF_TIME };
  return described;
}

/** Lookups start after the listing and aws-auth, so that a new node group's entry or mapping is never seen without it. */
async function finish(
  reading: Reading,
  cluster: LiveCluster,
  slots: LimitFunction,
  described?: Cluster,
): Promise<void> {
  const stop = new AbortController();
  const untilFailure = { ...reading, abortSignal: anySignal(reading.abortSignal, stop.signal) };
  const entries = readEntries(untilFailure, cluster, slots);
  entries.catch(() => stop.abort());
  const { principalArns } = cluster;
  const due = cluster.failedLookups.filter(({ failure }) => failure.outOfTime).map(({ lookup }) => lookup);
  // The wait for a silent endpoint is used for the lookups, which count unless aws-auth arrives after all.
  let early: Promise<Lookups> | undefined;
  const onSilence = () => {
    if (!principalArns) early = lookUpAll(untilFailure, cluster, due);
  };
  const inside = await readInside({ ...reading, onSilence }, cluster, sectionsDue(cluster), described);
  Object.assign(cluster, inside);
  const foundEarly = await early;
  // Which lookups are worth a narrowed run's few calls depends on the entries.
  if (principalArns) await entries;

  const found = principalArns
    ? await lookUpBriefly(untilFailure, cluster, principalArns)
    : (!wasRead(inside.awsAuth) && foundEarly) || (await lookUpAll(untilFailure, cluster, due));
  Object.assign(cluster, withLookups(cluster, principalArns ? LOOKUPS : due, found));
  cluster.awsRoles.sort((a, b) => byText(`${a.usedBy} ${a.name}`, `${b.usedBy} ${b.name}`));
  await entries;
}

async function readEntries(reading: Reading, cluster: LiveCluster, slots: LimitFunction): Promise<void> {
  const { aws, abortSignal } = reading;
  const unread = new Set(cluster.unreadArns);
  reading.advance({ entries: unread.size });

  async function read(arn: string): Promise<void> {
    abortSignal.throwIfAborted();
    const entry = await findEntry(aws, cluster, arn, abortSignal);
    abortSignal.throwIfAborted();
    if (entry) cluster.entries.push(entry);
    unread.delete(arn);
    reading.advance({ entriesDone: 1 });
  }

  try {
    await pMap([...unread], (arn) => slots(read, arn), { concurrency: slots.concurrency });
  } finally {
    cluster.unreadArns = [...unread];
    cluster.entries.sort((a, b) => byText(a.principalArn, b.principalArn));
  }
}

/** Auto Mode makes entries for its node role and for the cluster's own role. */
function autoModeRoles({ name = '', roleArn, computeConfig }: Cluster): AwsRole[] {
  if (!computeConfig?.enabled) return [];
  const role = (arn: string | undefined, usedBy: AwsRole['usedBy']) =>
    arn ? [{ arn, usedBy, name, settled: true }] : [];
  return [...role(computeConfig.nodeRoleArn, 'auto-mode'), ...role(roleArn, 'cluster')];
}
