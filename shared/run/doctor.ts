// What can be read. Every gap comes from `gapsIn`, apart from the logs', which leave none.
import type { Aws } from '../aws/connection.js';
import type { AccountResults } from '../model/account.js';
import type { AccountCheckup, Checkup, SourceStatus, SourceStatuses, StackCheckup } from '../model/checkup.js';
import { groupBy, sortedSet } from '../model/collections.js';
import { type Gap, gapsIn, isUnread, type UnreadGap } from '../model/coverage.js';
import { describeError } from '../model/errors.js';
import { COMING_OR_GOING, type Inventory, type LiveCluster, type LiveEndpoint } from '../model/inventory.js';
import type { Status } from '../model/report.js';
import { ALL_SOURCES, isSwitchedOff, refusesReader, SOURCES, type Source } from '../model/sources.js';
import { refOf, targetKey } from '../model/target.js';
import { byCause } from '../model/unread.js';
import { tryLogs } from '../sources/logs/read.js';
import type { Search, Stack } from './find-stack.js';
import { accountGaps, accountsOf, readOf } from './organization/merge-reports.js';
import type { Survey } from './survey.js';

interface Permission {
  action: string;
  resource: string;
}

interface Examined extends AccountCheckup {
  unread: UnreadGap[];
  missing: Permission[];
}

interface ExamineOptions {
  logs: boolean;
  statusOf(stack: Stack): Promise<Status>;
}

const DENIED = /AccessDenied|UnauthorizedOperation/;

/** No Allow in the reader's own policy lifts these. */
const BEYOND_POLICY = /explicit deny|(service|resource) control policy|permissions boundary|sts:AssumeRole/;

const lacksPermission = (reason: string) => DENIED.test(reason) && !BEYOND_POLICY.test(reason);

export async function examineAccount(
  aws: Aws,
  { inventory, search, unpublished }: Survey,
  { logs, statusOf }: ExamineOptions,
): Promise<Examined> {
  const targets = [...inventory.clusters, ...inventory.endpoints].filter(
    ({ type, status }) => type !== 'cluster' || !COMING_OR_GOING.has(status),
  );
  const described = targets.filter(({ failure }) => !failure);
  const logGaps = logs
    ? await tryLogs(aws, described)
    : described.map((live): Gap => ({ source: 'usage', target: refOf(live) }));
  const gaps = [...gapsIn(inventory), ...logGaps];
  const on = groupBy(gaps, ({ target }) => targetKey(target));
  const unread = gaps.filter(isUnread);
  const onAccount = ALL_SOURCES.filter((source) => source === 'listing' || SOURCES[source].onAccount);
  return {
    reader: (await aws.identity()).arn,
    regions: inventory.regions,
    stack: { ...(await examineStack(search, statusOf)), desiredStateFailure: unpublished },
    sources: statusesOf(onAccount, gaps),
    targets: targets.map((live) => ({
      ...refOf(live),
      sources: statusesOf(sourcesOn(live), on.get(targetKey(live)), live.failure ? 'failed' : 'read'),
      ...(on.get(targetKey(live))?.some(({ source }) => source === 'creator') && { hidesCreator: true as const }),
    })),
    unread,
    missing: unread.flatMap((gap) => (lacksPermission(gap.failure.reason) ? missingFor(gap, inventory, logs) : [])),
  };
}

function sourcesOn(live: LiveCluster | LiveEndpoint): Source[] {
  const own = ALL_SOURCES.filter((source) => {
    if (live.type === 'vpn-endpoint') return SOURCES[source].onEndpoint;
    // No read shows a creator, and an `API` cluster ignores aws-auth.
    const isMoot = source === 'creator' || (source === 'aws-auth' && live.settings.authenticationMode === 'API');
    return SOURCES[source].onCluster && !isMoot;
  });
  return ['grants', ...own, 'usage'];
}

function statusesOf(sources: Source[], gaps: Gap[] = [], withoutGap: SourceStatus = 'read'): SourceStatuses {
  function statusOf(source: Source): SourceStatus {
    const own = gaps.filter((gap) => gap.source === source);
    const reasons = own.filter(isUnread).map(({ failure }) => failure.reason);
    if (reasons.length === 0) return own.length > 0 ? 'off' : withoutGap;
    return reasons.some((reason) => DENIED.test(reason) || refusesReader(reason)) ? 'refused' : 'failed';
  }
  return Object.fromEntries(sources.map((source) => [source, statusOf(source)]));
}

async function examineStack({ stack, doubt }: Search, statusOf: ExamineOptions['statusOf']): Promise<StackCheckup> {
  if (!stack) return doubt ? { status: 'unknown', reason: doubt } : { status: 'none' };
  const found = { status: 'deployed', region: stack.region, version: stack.version } as const;
  try {
    const { lastScan, lastFailure, targets } = await statusOf(stack);
    const unread = targets.filter(({ status }) => status === 'unknown');
    return { ...found, lastScanAt: lastScan?.at, lastFailure: lastFailure?.reason, unread };
  } catch (error) {
    return { ...found, reason: describeError(error) };
  }
}

/** A source's first refusal hides its others, and one of a list or a target hides those of every later source. */
function missingFor({ source, target }: Gap, { partition, scope, endpoints }: Inventory, logs: boolean): Permission[] {
  const isFirst = source === 'listing' || source === 'grants';
  const later = ALL_SOURCES.slice(ALL_SOURCES.indexOf(source));
  const sources = isFirst ? later.filter((one) => !isSwitchedOff(one, scope) && (logs || one !== 'usage')) : [source];
  const group = source === 'usage' && endpoints.find((one) => targetKey(one) === targetKey(target))?.logGroup;
  const ofEndpoint = group ? [{ [`log-group:${group}:*`]: ['logs:FilterLogEvents'] }] : [];
  return permissionsIn([...sources.map((one) => SOURCES[one].permissions), ...ofEndpoint], partition);
}

function permissionsIn(tables: (Record<string, string[]> | undefined)[], partition: string): Permission[] {
  return tables
    .flatMap((table) => Object.entries(table ?? {}))
    .flatMap(([resource, actions]) =>
      actions.map((action) => ({
        action,
        resource: resource === '*' ? '*' : `arn:${partition}:${action.split(':')[0]}:*:*:${resource}`,
      })),
    );
}

export function checkupOf(outcome: AccountResults<Examined>, caller: string): Checkup {
  const read = readOf(outcome);
  const unentered = accountGaps(outcome);
  const unread: UnreadGap[] = [
    ...unentered,
    ...read.flatMap(({ id, value }) => value.unread.map((gap) => ({ ...gap, target: { account: id, ...gap.target } }))),
  ];
  const everything = ALL_SOURCES.map((source) => SOURCES[source].permissions);
  const missing = [
    ...read.flatMap(({ value }) => value.missing),
    ...(unentered.some(({ failure }) => lacksPermission(failure.reason))
      ? permissionsIn(everything, caller.split(':')[1] ?? '')
      : []),
  ];
  const Statement = [...groupBy(missing, ({ resource }) => resource)].map(([Resource, same]) => ({
    Effect: 'Allow' as const,
    Action: sortedSet(same.map(({ action }) => action)),
    Resource,
  }));
  const stacks = read.map(({ value }) => value.stack);
  return {
    schemaVersion: 1,
    complete:
      unread.length === 0 &&
      !stacks.some((stack) => stack.lastFailure || stack.desiredStateFailure || stack.unread?.length),
    caller,
    accounts: accountsOf(outcome, ({ unread: _, missing: __, ...checkup }) => checkup),
    cures: byCause(unread, ({ failure }) => failure.reason).map(({ items, targets, reason }) => ({
      reason,
      sources: [...new Set(items.map(({ source }) => source))],
      targets,
    })),
    ...(Statement.length > 0 && { policy: { Version: '2012-10-17', Statement } }),
  };
}
