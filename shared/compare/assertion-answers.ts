// Asks `who` an assertion's question, and picks out the answers that it does not allow.
import { isGuessAtInside } from '../access/iam/self-grant-cluster.js';
import { pathsOf } from '../access/paths.js';
import { bareName, didYouMean, mayBePerson, sightNames } from '../access/who/names.js';
import { findAccess } from '../access/who/who.js';
import type { Power } from '../model/access.js';
import type { Assumer } from '../model/assumer.js';
import { once, remember } from '../model/collections.js';
import { changesAnswer, type Gap, isUnread } from '../model/coverage.js';
import type { Assertion } from '../model/desired.js';
import type { Effect } from '../model/effect.js';
import type { Bound, Finding } from '../model/finding.js';
import { isGlob, matchesByAnyName } from '../model/glob.js';
import { type Inventory, listedIn, wasRead } from '../model/inventory.js';
import { asKnownName, type Grantee, isKnownAs } from '../model/known-as.js';
import { peopleOf } from '../model/people.js';
import { accountOf, namePrincipal, type Person, parsePrincipalArn, permissionSetOf } from '../model/principal.js';
import { ALL_GROUPS } from '../model/rule.js';
import { SOURCES } from '../model/sources.js';
import { isBy, ownSubjectOf } from '../model/steps.js';
import { refOf, type TargetRef } from '../model/target.js';
import { listOf } from '../model/text.js';
import type { ClusterRoute, SelfGrantRoute, VpnRoute } from '../model/who.js';
import { allowing, withAccount } from './assertion-names.js';
import { foldedChanges } from './effects.js';

/** One way in which one name breaks an assertion. */
export interface Breach {
  bound: Bound;
  /** An ARN, a Kubernetes subject, a person's name or a VPN group's ID. */
  subject: string;
  targets: readonly TargetRef[];
  effects(): Effect[];
  /** Completes "To undo it, ...". */
  undo: string;
  /** The roles and users by whose accounts' IAM it is known, or for whose accounts the subject stands. */
  chain: string[];
  /** It takes aws-auth, RBAC or an OIDC provider. */
  isInside?: boolean;
  /** Another finding says so already. */
  isReported: boolean;
}

/** `exempt`: no assertion speaks of this access. `reported`: it is drift, and so has a finding of its own. */
export type Excuse = 'exempt' | 'reported' | undefined;

export interface Excuses {
  ofPower(target: TargetRef, route: ClusterRoute, power: Power): Excuse;
  ofReach(target: TargetRef, route: VpnRoute, address?: string): Excuse;
  /** Whether a finding says that anyone can assume the role. */
  isOpen(target: TargetRef, role: string): boolean;
}

export const NO_EXCUSES: Excuses = { ofPower: () => undefined, ofReach: () => undefined, isOpen: () => false };

/** Several parts are excused only if each is. */
export function excuseOfAll(excuses: Excuse[]): Excuse {
  if (excuses.length === 0 || excuses.includes(undefined)) return undefined;
  return excuses.includes('reported') ? 'reported' : 'exempt';
}

/** A row of the answer, of any of its three kinds. */
interface Row {
  principal: string;
  grantee: Grantee;
  targets: readonly TargetRef[];
  people?: Person[];
  assumedBy?: Assumer[];
  /** It is a person, or stands for people whom no source lists. */
  isPeople: boolean;
  isOpen?: boolean;
  isInside?: boolean;
  /** It is there only because its account was read, or was not. */
  isByIam?: boolean;
  excuse(): Excuse;
  /** Of what is not excused. */
  effects(): Effect[];
  undo: string;
}

export function answersTo(
  assertion: Assertion,
  inventory: Inventory,
  { groupNames = new Map<string, string>(), excuses = NO_EXCUSES } = {},
) {
  const { account, partition, scope } = inventory;
  const { only, onlyPeople } = assertion;
  const principals = withAccount(assertion.question.principals, account);
  const regions = assertion.question.regions?.filter((region) => inventory.regions.includes(region));
  if (regions?.length === 0) return { targets: [], gaps: [], breaches: [], doubts: [], otherAccounts: {} };
  const question = { ...assertion.question, principals, regions };
  const found = findAccess({ ...inventory, scope: { ...scope, mayMatchNothing: true } }, question);
  const holders = new Map(found.holders?.map((holder) => [holder.principal, holder]));
  const isUnnamed = (principal: string) => holders.get(principal)?.status === 'unnamed';
  const read = new Set([account, ...(inventory.trustedAccounts ?? []).map((other) => other.account)]);
  const isOfUnreadAccount = (arn: string) => wasRead(inventory.policies) && !read.has(accountOf(arn) || account);
  // As a name to list, `*` would allow everyone.
  const spelt = (principal: string) => (principal === '*' ? `arn:${partition}:iam::*:root` : principal);

  function ofRoute(route: ClusterRoute): Row {
    const { principal, region, target: name, people, assumedBy } = route;
    const [target, subject] = [{ type: 'cluster' as const, region, name }, ownSubjectOf(route)];
    const excuseOf = (power: Power) => excuses.ofPower(target, route, power);
    return {
      ...{ principal, targets: [target], people, assumedBy },
      grantee: subject ? { subject } : { principalArn: principal },
      isPeople: isUser(principal) || isBy(route, 'oidc') || isUnnamed(principal) || isOfUnreadAccount(principal),
      isInside: !isBy(route, 'entry') || route.powers.some((power) => isBy(power, 'binding')),
      isOpen: route.trustOpen && excuses.isOpen(target, principal),
      excuse: () => excuseOfAll(route.powers.map(excuseOf)),
      effects: once(() =>
        foldedChanges(
          [],
          pathsOf([route], (power) => !excuseOf(power)),
        ),
      ),
      undo: 'take that access away, with any declaration of it',
    };
  }

  function ofVpn(route: VpnRoute): Row {
    const { principal: group, region, target: name, people, ranges } = route;
    const target = { type: 'vpn-endpoint' as const, region, name };
    const groupName = groupNames.get(group) ?? holders.get(group)?.groupName;
    return {
      ...{ principal: group, targets: [target], people },
      grantee: { accessGroupId: group, groupName },
      isPeople: group === ALL_GROUPS || isUnnamed(group),
      excuse: () => excuses.ofReach(target, route, question.address),
      effects: () => [{ change: 'gains', group, ...(groupName && { groupName }), ranges }],
      undo: 'revoke the rule, with any declaration of it',
    };
  }

  function ofSelfGrant({ targets, people, via, condition, statements, ...route }: SelfGrantRoute): Row {
    const principal = spelt(route.principal);
    const gain = { change: 'gains', principalArn: principal, grade: 'cluster-admin', via: via.join(' > ') } as const;
    const edits = statements.map(({ policy, statement }) => `statement ${statement} of ${policy}`);
    return {
      ...{ principal, targets, people },
      grantee: { principalArn: principal },
      isPeople: isUser(principal) || isUnnamed(principal) || isOfUnreadAccount(principal),
      isByIam: true,
      excuse: () => undefined,
      effects: () =>
        targets.some(({ type }) => type === 'cluster') ? [{ ...gain, ...(condition && { condition }) }] : [],
      undo: edits.length > 0 ? `detach or narrow ${listOf(edits, 3)}` : 'take those rights away',
    };
  }

  const rows = assertion.selfGrant
    ? (found.selfGrant ?? []).filter(({ condition }) => !isGuessAtInside(condition)).map(ofSelfGrant)
    : [...found.routes.filter(({ isPresumed }) => !isPresumed).map(ofRoute), ...found.vpn.map(ofVpn)];

  const sets = new Set(listedIn(inventory).flatMap((arn) => permissionSetOf(arn)?.toLowerCase() ?? []));
  const [isAllowed, isAllowedPerson] = [allowing(only, account, sets), allowing(onlyPeople, account, sets)];
  // Identity Center names VPN groups. Without it, a name that is nothing else's may be any group's.
  const mayNameAnyGroup = once(() => {
    const labels = [...groupNames.values()].map((label) => label.toLowerCase());
    const names = withAccount(only, account)?.filter(
      (name) => !matchesByAnyName(labels, [asKnownName(bareName(name))]),
    );
    return sightNames(inventory, names).some((sighting) => sighting.is.length === 0 && mayBePerson(sighting));
  });
  const lacksPeople = found.gaps.some(({ source }) => source === 'people');
  const isUndecided = ({ grantee, principal }: Row) =>
    lacksPeople &&
    'accessGroupId' in grantee &&
    principal !== ALL_GROUPS &&
    !grantee.groupName &&
    !isAllowed(grantee) &&
    mayNameAnyGroup();

  function beyondOnly(row: Row): Breach[] {
    if (isAllowed(row.grantee) || isUndecided(row)) return [];
    // Where the question names those who assume the role, it is about them.
    const asked = principals && !isKnownAs(row.grantee, principals) ? (row.assumedBy ?? []) : [];
    const named = asked.filter(({ principal }) => isKnownAs({ principalArn: principal }, principals ?? []));
    if (named.length === 0) return [own('only', row)];
    return named
      .filter((one) => !isAllowed({ principalArn: one.principal }))
      .map((one) => byAssuming('only', row, one, account));
  }

  // A failed read is a gap. This is a permission set that the directory lacks, or was not asked about.
  const isUnlistedSet = ({ principal }: Assumer) =>
    wasRead(inventory.people) &&
    permissionSetOf(principal) !== undefined &&
    ['unnamed', 'not-read'].includes(peopleOf(inventory, principal).status);

  const outsiders = { people: new Map<Person[], Person[]>(), users: new Map<Assumer[], Assumer[]>() };
  function beyondOnlyPeople(row: Row): Breach[] {
    const { people = NOBODY, assumedBy = NOBODY, grantee } = row;
    const others = remember(outsiders.people, people, () =>
      people.filter(
        ({ disabled, name, group = name, through = name }) => !disabled && !isAllowedPerson([name, group, through]),
      ),
    );
    const users = remember(outsiders.users, assumedBy, () =>
      assumedBy
        // Anyone may be behind a role of an account that was not read.
        .filter((one) => one.outside || isUser(one.principal) || isUnlistedSet(one))
        .map((one) => ({ ...one, principal: spelt(one.principal) }))
        .filter(({ principal }) => !isAllowedPerson({ principalArn: principal })),
    );
    const isOutsider = row.isPeople && !isAllowedPerson(grantee);
    return [
      ...(isOutsider ? [own('onlyPeople', row)] : []),
      ...others.map((person) => byDirectory(row, person, account)),
      ...users.map((user) => byAssuming('onlyPeople', row, user, account)),
    ];
  }

  const breaches = rows.flatMap((row) => {
    const all = [...(only ? beyondOnly(row) : []), ...(onlyPeople ? beyondOnlyPeople(row) : [])];
    const excuse = all.length > 0 && row.excuse();
    if (excuse === 'exempt') return [];
    return excuse ? all.map((breach) => ({ ...breach, isReported: true })) : all;
  });

  const asksNames = found.sightings.some(({ name }) => name !== '*' && !name.startsWith('!'));
  const needs = {
    names: Boolean(onlyPeople || assertion.selfGrant) || asksNames,
    policies: Boolean(onlyPeople || assertion.selfGrant) || asksNames,
    people: Boolean(onlyPeople) || found.sightings.some(mayBePerson) || Boolean(only && rows.some(isUndecided)),
  };
  // The verdict names what no read can show, such as a cluster's creator, and the insides that the user has left out.
  const isLeftOut = (gap: Gap) => !isUnread(gap) && (SOURCES[gap.source].switch ?? 'kubernetes') === 'kubernetes';
  const counts = (gap: Gap) => !isLeftOut(gap) && changesAnswer(gap, needs);
  const otherAccounts: Finding['otherAccounts'] = {};
  const assumers = [...new Set(rows.map(({ assumedBy = NOBODY }) => assumedBy))].flat();
  for (const arn of [...rows.map(({ principal }) => principal), ...assumers.map(({ principal }) => spelt(principal))]) {
    const id = accountOf(arn);
    if (id && id !== account) otherAccounts[id] = read.has(id) ? 'read' : 'unread';
  }
  const isAboutNothing = found.targets.length === 0;
  return {
    targets: found.targets.map(refOf),
    gaps: found.gaps
      .filter((gap) => (isAboutNothing ? gap.source === 'listing' : counts(gap)))
      .map((gap) => ({ ...gap, target: refOf(gap.target) })),
    breaches,
    otherAccounts,
    doubts: found.sightings
      .filter(({ name, is, near }) => !isGlob(name) && is.length === 0 && near.length > 0)
      .map((one) => `Nothing is called ${one.name}. ${didYouMean({ ...one, status: 'unknown' })}`),
  };
}

const NOBODY: never[] = [];

const isUser = (principal: string) => parsePrincipalArn(principal)?.kind === 'user' || principal.endsWith(':root');

function own(bound: Bound, { principal, targets, effects, undo, isInside, isByIam }: Row): Breach {
  const chain = isByIam || (bound === 'onlyPeople' && !isUser(principal)) ? [principal] : [];
  return { bound, subject: principal, targets, effects, undo, chain, isInside, isReported: false };
}

/** The row's effects, as those of someone who gets to its principal by these steps. */
function reached(row: Row, subject: string, steps: string[], condition?: string): () => Effect[] {
  return () =>
    row.effects().map((effect) => {
      if ('group' in effect) return effect;
      const conditions = [condition, effect.condition].filter(Boolean).join(', and ');
      const via = [...steps, effect.via].join(' > ');
      return { ...effect, principalArn: subject, via, ...(conditions && { condition: conditions }) };
    });
}

function byAssuming(bound: Bound, row: Row, assumer: Assumer, account: string): Breach {
  const { principal: subject, through, condition } = assumer;
  const roles = [...through, row.principal].map((arn) => namePrincipal(arn, account));
  const undo = `stop it assuming ${roles[0]}`;
  return {
    bound,
    subject,
    targets: row.targets,
    effects: reached(row, subject, roles, condition),
    chain: [subject, ...through, row.principal],
    isInside: row.isInside,
    undo,
    isReported: !!row.isOpen,
  };
}

function byDirectory(row: Row, { name, group, through, condition }: Person, account: string): Breach {
  const role = namePrincipal(row.principal, account);
  const steps = [group && `group ${group}`, through && `${through} (SSO)`, role].flatMap((step) => step || []);
  const sets = through ? row.assumedBy?.filter(({ principal }) => permissionSetOf(principal) === through) : [];
  const undo = group ? `take them out of the group ${group}` : `remove their assignment to ${steps[0]}`;
  return {
    bound: 'onlyPeople',
    subject: name,
    targets: row.targets,
    effects: reached(row, name, steps, condition),
    chain: [row.principal, ...(sets ?? []).flatMap((set) => [set.principal, ...set.through])],
    isInside: row.isInside,
    undo,
    isReported: !!row.isOpen,
  };
}
