// Turns grants into ordinary items with an `expires`. A record only chooses among the items that the desired state makes
// eligible, and can only shorten their time: what becomes desired is never taken from it. Pure.
import { expander, listsAllEntries, matches } from '../../compare/blocks.js';
import { unexpired } from '../../compare/expiry.js';
import type {
  Block,
  DeclaredEntry,
  DeclaredRule,
  DesiredState,
  Eligible,
  Expiring,
  PinnedState,
} from '../../model/desired.js';
import { STANDARD } from '../../model/entry.js';
import { filterByGlob } from '../../model/glob.js';
import { endOf, type Grant, type Holdings, hasEnded, isRule } from '../../model/grant.js';
import { parsePrincipalArn, permissionSetOf } from '../../model/principal.js';
import { ALL_GROUPS, bareRule } from '../../model/rule.js';
import { isBefore, later, MINUTE } from '../../model/time.js';
import { accessOf, isSameAccess } from './items.js';

/** How far the clock of the machine that recorded a grant may be ahead of this one. */
export const CLOCK_SKEW_MS = MINUTE;

type Lending = Block & { eligible?: Eligible[] };

/**
 * The state with the grants in it. Each grant comes back with the end that the state allows it.
 * `mayBePart`: the state may be one file of several, so it ends no grant on a target that it does not speak for.
 */
export function withGrants(
  pinned: PinnedState,
  stored: readonly Grant[],
  now: Date,
  { mayBePart = false } = {},
): PinnedState {
  if (stored.length === 0) return pinned;
  const { state } = pinned;
  const grants = stored.map((grant) =>
    grant.removedAt || (mayBePart && !speaksFor(state, grant)) ? grant : cutShort(grant, state, now),
  );
  const open = grants.filter(({ removedAt }) => !removedAt);

  function lentBy(block: Lending, type: Grant['target']['type']): (DeclaredEntry | DeclaredRule)[] {
    return open
      .filter(({ target }) => target.type === type && matches(block, target))
      .flatMap((grant) => (hasEnded(grant, now) ? leftBehind(grant, now) : inForce(grant, block, now)));
  }

  const clusters = state.clusters.map((block) => ({
    ...block,
    accessEntries: block.accessEntries?.concat(lentBy(block, 'cluster').filter((item) => 'accessPolicies' in item)),
  }));
  const vpnEndpoints = state.vpnEndpoints.map((block) => ({
    ...block,
    authorizationRules: block.authorizationRules?.concat(
      lentBy(block, 'vpn-endpoint').filter((item) => 'targetNetworkCidr' in item),
    ),
  }));
  return { ...pinned, state: { ...state, clusters, vpnEndpoints }, grants };
}

/** What the state gives a grant's principal or group for good. It needs no IAM: a permission set is known by its role's name. */
export function declaredFor(
  { account, target, subject }: Pick<Grant, 'account' | 'target' | 'subject'>,
  state: DesiredState,
  tags: Record<string, string> | undefined,
  now: Date,
): Holdings {
  const applies = (block: Block) => matches(block, { ...target, tags: tags ?? {} });
  const lasting = <Item extends Expiring>(items: Item[] = []) => unexpired(items, now).filter(({ lentOn }) => !lentOn);
  if (target.type !== 'cluster') {
    const rules = state.vpnEndpoints
      .filter(applies)
      .flatMap((block) => lasting(block.authorizationRules))
      .filter(({ accessGroupId = ALL_GROUPS }) => accessGroupId === subject);
    return { rules: rules.map(bareRule) };
  }

  const expand = expander(target, account);
  const set = parsePrincipalArn(subject)?.account === account ? permissionSetOf(subject) : undefined;
  const all = state.clusters.filter(applies).flatMap((block) => lasting(block.accessEntries));
  const isNamed = ({ principalArn, permissionSet }: DeclaredEntry) =>
    principalArn === undefined ? permissionSet === set : expand(principalArn) === subject;
  const isMatched = ({ principalArn }: DeclaredEntry) =>
    principalArn?.includes('*') && filterByGlob([subject], expand(principalArn)).length > 0;
  const access = ({ username, kubernetesGroups, accessPolicies }: DeclaredEntry) => ({
    username,
    kubernetesGroups,
    accessPolicies: unexpired(accessPolicies, now).map(({ policyArn, accessScope }) => ({ policyArn, accessScope })),
  });
  return { entries: all.filter(isNamed).map(access), byPattern: all.filter(isMatched).map(access) };
}

/** Whether it lists all that the grant's target may have, or has one of the grant's items on request there. */
function speaksFor({ clusters, vpnEndpoints }: DesiredState, { target, items }: Grant): boolean {
  const lends = ({ eligible = [] }: Lending) => eligible.some((one) => items.some((item) => isSameAccess(one, item)));
  return target.type === 'cluster'
    ? clusters.some((block) => matches(block, target) && (listsAllEntries(block) || lends(block)))
    : vpnEndpoints.some((block) => matches(block, target) && (block.authorizationRules || lends(block)));
}

function cutShort(grant: Grant, state: DesiredState, now: Date): Grant {
  const blocks: Lending[] = grant.target.type === 'cluster' ? state.clusters : state.vpnEndpoints;
  const eligible = blocks.filter((block) => matches(block, grant.target)).flatMap((block) => block.eligible ?? []);
  const hasStarted = !isBefore(later(now, CLOCK_SKEW_MS), grant.startedAt);
  const ends = grant.items.map((item) => {
    const allowed = eligible
      .filter((one) => hasStarted && isSameAccess(one, item))
      .map((one) => allowedEnd(grant, one, now));
    return allowed.length > 0 ? Math.max(...allowed) : now.getTime();
  });
  const end = Math.min(...ends);
  return end < Date.parse(endOf(grant)) ? { ...grant, endedAt: new Date(end).toISOString() } : grant;
}

function allowedEnd({ startedAt }: Grant, { onRequest, expires }: Eligible, now: Date): number {
  return Math.min(Math.min(Date.parse(startedAt), now.getTime()) + onRequest, expires ? Date.parse(expires) : Infinity);
}

function inForce(grant: Grant, { eligible = [] }: Lending, now: Date): Eligible[] {
  return eligible
    .filter((item) => grant.items.some((lent) => isSameAccess(item, lent)))
    .map((item) => ({ ...item, ...terms(grant, Math.min(Date.parse(endOf(grant)), allowedEnd(grant, item, now))) }));
}

/** Items that have expired, so that they grant nothing. They come from the record, since the eligible ones may be gone. */
function leftBehind(grant: Grant, now: Date): (DeclaredEntry | DeclaredRule)[] {
  const ended = terms(grant, Math.min(Date.parse(endOf(grant)), now.getTime()));
  return grant.items.map(accessOf).map((item) => {
    if (isRule(item)) return { ...item, ...ended };
    const { username, kubernetesGroups, accessPolicies } = item;
    return { principalArn: grant.subject, type: STANDARD, username, kubernetesGroups, accessPolicies, ...ended };
  });
}

function terms({ target, reason }: Grant, end: number) {
  return { expires: new Date(end).toISOString(), reason: `granted on request: ${reason}`, lentOn: target };
}
