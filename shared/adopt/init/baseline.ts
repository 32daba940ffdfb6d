import { type ReviewNote, reviewLines, writeDraft } from '../../desired/draft.js';
import { describeItem } from '../../ledger/grants/items.js';
import { type AccountResult, statedAccounts } from '../../model/account.js';
import { sortedSet, without } from '../../model/collections.js';
import { UserError } from '../../model/errors.js';
import { endOf, type Grant } from '../../model/grant.js';
import { ALL_SOURCES, SOURCES } from '../../model/sources.js';
import { describeTarget, type Sources, type Target, type TargetRef, targetKey } from '../../model/target.js';
import { describeTime, listOf } from '../../model/text.js';
import { byCause } from '../../model/unread.js';
import { foldAssertions } from './assertions.js';
import type { Except, Regions } from './except.js';
import { foldBlocks } from './fold.js';
import type { Survey } from './survey.js';
import type { AccountSurvey, UnreadPart } from './survey-account.js';

export interface Baseline {
  text: string;
  /** One line for each thing that a person should look at. */
  review: string[];
  clusters: number;
  endpoints: number;
  /** The names of those that it holds. */
  assertions: string[];
  /** Targets, regions and accounts that could not be read, in whole or in part. What was not read is left out. */
  unread: number;
  /** One line for each cause that kept a part of some targets from being read, with its cure. */
  notRead: string[];
  unreadParts: UnreadPart[];
  /** The keys that would turn those parts off. */
  switches: (keyof Sources)[];
}

interface Given {
  except?: Except;
  grants?: Grant[];
  /** Those that are turned off, and where Identity Center is, are written into the file. */
  sources?: Sources;
}

const HEADING = [
  'Written by access-drift init from live access. It records what is there, not what should be.',
  'Look at each REVIEW comment, and delete what should not exist: a scan then reports it.',
];

interface StatedRegions {
  regions: Regions;
  /** Those that were left out, by the reason. */
  denied: string[];
  notEnabled: string[];
}

/**
 * The same live access always gives the same text. What `except` declares or ignores is not written.
 * An account that failed is in the top-level `account`, so that scans try it, and no block applies to it.
 */
export function baselineOfAccounts(
  results: AccountResult<AccountSurvey>[],
  asked: Regions,
  { except, grants = [], sources = {} }: Given = {},
): Baseline {
  const accounts = accountsToState(results, except);
  const read = results.flatMap((result) => {
    if ('failure' in result) return [];
    return accounts.length > 1 ? labelled(result.value, result.id) : result.value;
  });
  const { regions, denied, notEnabled } = regionsToState(read, asked, except);
  const surveys = read.flatMap((account) => account.surveys);
  const unreadParts = read.flatMap((account) => account.unreadParts);
  const targets = [
    ...results.flatMap(unreadAccount),
    ...read.flatMap((account) => account.targets).filter(({ region }) => !denied.includes(region)),
  ];
  const unread = targets.filter(({ status }) => status === 'unknown');
  if (surveys.length === 0 && unread.length > 0) {
    const reasons = unread.map((target) => ({ subject: describeTarget(target), message: target.reason ?? '' }));
    throw new UserError(['No cluster or VPN endpoint could be read:', ...reviewLines(reasons)].join('\n  '));
  }

  const surveyed = new Map(surveys.map(({ target }) => [targetKey(target), target.type]));
  const general = [
    ...notesOnGrants(grants, results),
    ...noteOnRegions(denied, 'AWS denied access, as it does under a service control policy'),
    ...noteOnRegions(notEnabled, 'it holds nothing, and only some accounts have enabled it'),
    ...targets
      .filter((target) => !surveyed.has(targetKey(target)))
      .map((target) => ({ subject: describeTarget(target), message: `Left out. ${target.reason}` })),
    ...read.flatMap((account) => account.gaps),
    ...surveys.flatMap(notesOnProviders),
    ...surveys.flatMap(noteOnShadowMode),
    ...surveys.flatMap((survey) => survey.leftOut),
  ];
  const settings = {
    ...(!except?.account && { account: accounts.length > 1 ? accounts : accounts[0] }),
    ...(!except?.regions && { regions }),
    ...(sources.kubernetes === false && except?.kubernetes !== false && { kubernetes: false }),
    ...(sources.iam === false && except?.iam !== false && { iam: false }),
    ...(sources.people !== undefined && except?.people === undefined && { people: sources.people }),
  };
  const notRead = notesOnUnread(unreadParts);
  const blocks = foldBlocks(surveys, [...targets, ...read.flatMap(({ others = [] }) => others)], accounts);
  // An assertion is about all regions, so a read of some cannot say whom to list.
  const isWhole = !except?.regions || String(except.regions) === String(asked);
  const assertions = foldAssertions(
    results.flatMap((result) => (isWhole && 'value' in result ? { id: result.id, ...result.value } : [])),
    accounts,
  );
  const clusters = [...surveyed.values()].filter((type) => type === 'cluster').length;
  return {
    text: writeDraft({ heading: HEADING, review: [...notRead, ...general], settings, blocks, assertions }),
    review: reviewLines([...surveys.flatMap(notesOnItems), ...general]),
    clusters,
    endpoints: surveyed.size - clusters,
    assertions: [...new Set(assertions.map(({ name }) => String(name)))],
    unread: new Set([...unread, ...unreadParts.map(({ target }) => target)].map(targetKey)).size + denied.length,
    notRead: reviewLines(notRead),
    unreadParts,
    switches: [...new Set(unreadParts.flatMap(({ source }) => SOURCES[source].switch ?? []))],
  };
}

function accountsToState(results: AccountResult<unknown>[], except?: Except): string[] {
  if (except?.account) return statedAccounts(except);
  const blocks = except ? [...except.clusters, ...except.vpnEndpoints] : [];
  return sortedSet([...results.map(({ id }) => id), ...blocks.flatMap(({ accounts = [] }) => accounts)]);
}

/** A region that would never scan clean is left out, unless some account may have a target there. */
function regionsToState(accounts: AccountSurvey[], asked: Regions, except?: Except): StatedRegions {
  const inUse = accounts.flatMap(({ targets, deniedRegions }) =>
    without(sortedSet(targets.map(({ region }) => region)), deniedRegions),
  );
  const denied = without(sortedSet(accounts.flatMap((account) => account.deniedRegions)), inUse);
  if (asked !== 'all' || except?.regions || denied.length === 0) return { regions: asked, denied: [], notEnabled: [] };
  const allowed = without(sortedSet(accounts.flatMap((account) => account.regions)), denied);
  const notEnabled = without(allowed, inUse).filter((region) =>
    accounts.some(({ regions }) => !regions.includes(region)),
  );
  return { regions: without(allowed, notEnabled), denied, notEnabled };
}

function noteOnRegions(regions: string[], why: string): ReviewNote[] {
  const message = `Left out of regions, so no scan looks there: ${why}. Add a region once it is allowed or newly enabled.`;
  return regions.length > 0 ? [{ subject: regions.join(', '), message }] : [];
}

function unreadAccount(result: AccountResult<unknown>): Target[] {
  if (!('failure' in result)) return [];
  return [{ type: 'account', name: result.id, region: '*', status: 'unknown', reason: result.failure.reason }];
}

/** Among several accounts, each target and note says whose it is. */
function labelled(survey: AccountSurvey, account: string): AccountSurvey {
  const own = <T extends TargetRef>(target: T): T => ({ ...target, account });
  const placed = (note: ReviewNote) => ({ ...note, on: note.on ? `${account}/${note.on}` : account });
  return {
    ...survey,
    targets: survey.targets.map(own),
    others: survey.others?.map(own),
    surveys: survey.surveys.map((one) => ({ ...one, target: own(one.target), leftOut: one.leftOut.map(placed) })),
    gaps: survey.gaps.map(placed),
    unreadParts: survey.unreadParts.map((part) => ({ ...part, target: own(part.target) })),
  };
}

const labelOf = ({ account, name }: TargetRef) => (account ? `${account}/${name}` : name);

function notesOnGrants(grants: Grant[], results: AccountResult<AccountSurvey>[]): ReviewNote[] {
  const isWritten = ({ account, target }: Grant) =>
    results.some(
      (result) =>
        result.id === account &&
        'value' in result &&
        result.value.surveys.some((survey) => targetKey(survey.target) === targetKey(target)),
    );
  return grants
    .filter((grant) => !grant.removedAt && isWritten(grant))
    .map((grant) => ({
      subject: grant.subject,
      on: labelOf({ ...grant.target, ...(results.length > 1 && { account: grant.account }) }),
      message: `Left out: only lent, until ${describeTime(endOf(grant))}: ${grant.items.map(describeItem).join('; ')}. To lend it again, declare it with onRequest.`,
    }));
}

function notesOnProviders({ target, identityProviders = [] }: Survey): ReviewNote[] {
  const message = 'An OIDC provider, whose users sign in with no IAM principal.';
  return identityProviders.map((subject) => ({ subject, on: labelOf(target), message }));
}

function noteOnShadowMode({ target, authorizationPolicy }: Survey): ReviewNote[] {
  if (authorizationPolicy?.shadowMode !== 'enabled') return [];
  return [{ subject: 'authorizationPolicy', on: labelOf(target), message: 'In shadow mode, so it blocks nobody.' }];
}

function notesOnItems({ target, lists, ignore }: Survey): ReviewNote[] {
  return [...Object.values(lists).flat(), ...ignore]
    .filter(({ review }) => review.length > 0)
    .map(({ subject, declaration: { permissionSet }, review }) => {
      // Each account has a role of its own for a shared grant, which is still one thing to review.
      const shared = permissionSet
        ? subject.replace(/^\S+/, () => `Permission set ${permissionSet}`)
        : subject.replace(`:${target.account}:`, () => ':${account}:');
      return { subject: target.account ? shared : subject, on: labelOf(target), message: review.join(' ') };
    });
}

/** The notes of one cause are alike, so that its cure is given once. */
function notesOnUnread(parts: UnreadPart[]): ReviewNote[] {
  return byCause(parts, ({ reason }) => reason).flatMap(({ items, targets, reason }) => {
    const sources = ALL_SOURCES.filter((source) => items.some((part) => part.source === source));
    const subject = listOf(sources.map((source) => SOURCES[source].name));
    return targets.map((target) => ({ subject, on: labelOf(target), message: `Not read. ${reason}` }));
  });
}
