// The one filter of access, for `who`, the history and the page. It works on routes, and so never spells paths out.
import type { Power, Route } from '../model/access.js';
import type { Assumer } from '../model/assumer.js';
import { remember } from '../model/collections.js';
import { isGradeAtLeast } from '../model/effect.js';
import { takesIn } from '../model/entry.js';
import { isGlob, matchesByAnyName, matching } from '../model/glob.js';
import { asKnownName, knownNames } from '../model/known-as.js';
import { AUTHENTICATED, describeSubject } from '../model/kubernetes.js';
import { type Person, permissionSetOf } from '../model/principal.js';
import type { WhoQuestion } from '../model/question.js';
import { ALL_GROUPS } from '../model/rule.js';
import { ownSubjectOf, stepOf } from '../model/steps.js';
import type { ClusterRoute } from '../model/who.js';
import { admitted } from './behind.js';
import { overlaps } from './vpn-cells.js';

/** What a VPN group reaches. `principal` is its ID, or `*` for all groups. */
export interface Reach {
  principal: string;
  ranges: string[];
}

type Member = Pick<Person, 'name' | 'group' | 'through'>;

export interface Selected<Way, P = Person, A = Assumer> {
  /** With only the powers or ranges that were asked for: the very route, if that is all. Those that shared powers still do. */
  way: Way;
  /** Those whom it admits and the question leaves in. Undefined if its people are not known, or it names none of them. */
  people?: P[];
  /** Those who can assume its role, and whom the question leaves in. A person keeps their permission set's role. */
  assumedBy?: A[];
  /** The question names some of those people or principals, and not the role or group itself. */
  isIndirect: boolean;
}

const NOBODY: never[] = [];

/** Keeps the order. `behind` gives all the people and assumers of a way's holder, as the same arrays each time. */
export function select<Way extends Route | Reach, P extends Member = Person, A extends Assumer = Assumer>(
  ways: readonly Way[],
  question: WhoQuestion,
  behind: (way: Way) => { people?: P[]; groupName?: string; assumedBy?: A[] } | undefined = () => undefined,
  /** Routes to keep, as `dormant`, even if they admit nobody who is named. */
  isTheirs?: (route: Route) => boolean,
): Selected<Way, P, A>[] {
  const { principals, endpoints, address, grade, namespace } = question;
  const names = namesIn(principals);
  const askedFor = powersWhere((power) => isAskedFor(power, question));
  const throughNamed = powersWhere((power) => names.hasSubjectOf(power) && isAskedFor(power, question));

  function selected(way: Route | Reach): Selected<Way, P, A> | undefined {
    const { people: all, groupName, assumedBy: assumers } = behind(way as Way) ?? {};
    const isVpn = 'ranges' in way;
    if (isVpn ? grade || namespace : address) return undefined;
    const verdict = names.judge(way, groupName);
    if (verdict === 'excluded') return undefined;

    // A rule for all groups admits any group, but would crowd every answer about a role.
    const isNamed = verdict === 'named' || (isVpn && way.principal === ALL_GROUPS && Boolean(endpoints || address));
    const namedPeople = isNamed || !all ? NOBODY : admitted(way, names.among(all, true));
    const namedAssumers = isNamed || !assumers ? NOBODY : names.assumers(assumers, namedPeople);
    const isIndirect = namedPeople.length + namedAssumers.length > 0;
    const behindIt = isIndirect
      ? { people: namedPeople[0] && namedPeople, assumedBy: assumers && namedAssumers }
      : { people: all && admitted(way, names.among(all, false)), assumedBy: assumers && names.assumers(assumers) };
    // Nobody is left of a role whose people were all excluded, unless it trusts them, and so may trust others too.
    if (all?.length && names.among(all, false).length === 0 && !all.some(({ through }) => through)) return undefined;

    if (isVpn) {
      const ranges = address ? way.ranges.filter((range) => overlaps(range, address)) : way.ranges;
      const isKept = (isNamed || isIndirect) && (!address || ranges.length > 0);
      return isKept ? { way: { ...way, ranges } as Way, ...behindIt, isIndirect } : undefined;
    }
    if (!isNamed && !isIndirect && isTheirs?.(way)) {
      const dormant = { ...way, powers: askedFor(way.powers), dormant: true };
      return dormant.powers[0] && { way: dormant as Route as Way, isIndirect: true };
    }
    const powers = (isNamed || isIndirect ? askedFor : throughNamed)(way.powers);
    if (powers.length === 0) return undefined;
    return { way: (powers.length === way.powers.length ? way : { ...way, powers }) as Way, ...behindIt, isIndirect };
  }
  return ways.map(selected).filter((one) => one !== undefined);
}

/** Filters each array of powers once, however many routes share it. */
export function powersWhere(wanted: (power: Power) => boolean): (powers: readonly Power[]) => readonly Power[] {
  const kept = new Map<readonly Power[], readonly Power[]>();
  return (powers) => remember(kept, powers, () => powers.filter(wanted));
}

/** Whatever can become cluster admin has every grade. */
export function isAskedFor({ grade, escalation, namespaces }: Omit<Power, 'steps'>, question: WhoQuestion): boolean {
  if (question.namespace && namespaces && !takesIn(namespaces, question.namespace)) return false;
  return !question.grade || Boolean(escalation) || isGradeAtLeast(grade, question.grade);
}

/** The ways that a question's grade or namespace drops, though they may be what was asked for. */
export function droppedInDoubt(power: Omit<Power, 'steps'>, question: WhoQuestion) {
  if (isAskedFor(power, question)) return undefined;
  if (power.escalation) return 'escalating';
  return power.grade === 'ungraded' && isAskedFor(power, { namespace: question.namespace }) ? 'ungraded' : undefined;
}

/** The ways of people that have such a power, for each kind of doubt. */
export function waysInDoubt<Way extends Pick<ClusterRoute, 'component' | 'powers'>>(
  ways: Way[],
  question: WhoQuestion,
) {
  function inDoubt(doubt: ReturnType<typeof droppedInDoubt>): Way[] {
    const dropped = powersWhere((power) => droppedInDoubt(power, question) === doubt);
    return ways.filter(({ component, powers }) => !component && dropped(powers).length > 0);
  }
  return { ungraded: inDoubt('ungraded'), escalating: inDoubt('escalating') };
}

/** A service account, as someone types it. `role/NAME` and `user/NAME` are IAM's. */
const SERVICE_ACCOUNT =
  /^(?:(?:user )?system:serviceaccount:([a-z\d-]+):|(?:serviceaccount |(?!role\/|user\/))([a-z\d-]+)\/)[a-z\d.*-]+$/;

/** The groups that Kubernetes puts a service account in, if that is what the name is. */
function groupsOfServiceAccount(name: string): string[] {
  const [, long, namespace = long] = SERVICE_ACCOUNT.exec(name) ?? [];
  return namespace ? [AUTHENTICATED, 'system:serviceaccounts', `system:serviceaccounts:${namespace}`] : [];
}

/** The page asks about the same thousands of routes for each key that is pressed. */
const namesOfRoutes = new WeakMap<Route, string[]>();

/** A name that would be taken for a pattern, as the group `!ops` would, is asked for in double quotes. */
export const asLiteral = (name: string) => (isGlob(name) ? `"${name}"` : name);

function namesIn(principals: string[] | undefined) {
  const patterns = principals?.map(asKnownName) ?? [];
  const exclusions = patterns.filter((name) => name.startsWith('!'));
  const notExcluded = ['*', ...exclusions];
  const [isMatch, asGiven] = [matching(patterns), new Set(principals)];
  const hasLiterals = patterns.some((name) => name.startsWith('"'));
  const withLiterals = (names: string[]) => (hasLiterals ? [...names, ...names.map(asLiteral)] : names);
  const ownGroups = new Set(patterns.flatMap(groupsOfServiceAccount));
  const verdicts = new Map<string, 'named' | 'excluded' | 'other'>();
  const onGroups: typeof verdicts = new Map();
  const [named, left] = [new Map<Member[], Member[]>(), new Map<Member[], Member[]>()];
  const onAssumers: typeof verdicts = new Map();
  const assumersKept = new Map<Assumer[], Map<Member[] | undefined, Assumer[]>>();

  function verdictOnNames(names: string[]) {
    if (isMatch(withLiterals(names))) return 'named';
    return exclusions.length > 0 && !matchesByAnyName(names, notExcluded) ? 'excluded' : 'other';
  }

  function keepAssumers(assumers: Assumer[], namedPeople: Member[] | undefined): Assumer[] {
    const sets = new Set(namedPeople?.flatMap(({ through }) => through ?? []));
    return assumers.filter(({ principal: principalArn, session }) => {
      if (session) {
        const verdict = verdictOnNames([...knownNames({ principalArn }), session.toLowerCase()]);
        if (verdict !== 'other') return verdict === 'named';
        return namedPeople?.some(({ name }) => name === session) ?? true;
      }
      const verdict = remember(onAssumers, principalArn, () => verdictOnNames(knownNames({ principalArn })));
      if (verdict !== 'other') return verdict === 'named';
      return !namedPeople || (sets.size > 0 && sets.has(permissionSetOf(principalArn) ?? ''));
    });
  }

  function verdictOn(way: Route | Reach, groupName?: string) {
    const subject = 'ranges' in way ? undefined : ownSubjectOf(way);
    const names =
      'ranges' in way
        ? knownNames({ accessGroupId: way.principal, groupName })
        : remember(namesOfRoutes, way, () => knownNames(subject ? { subject } : { principalArn: way.principal }));
    const verdict = verdictOnNames(names);
    return verdict === 'other' && subject?.kind === 'Group' && ownGroups.has(subject.name) ? 'named' : verdict;
  }

  return {
    judge(way: Route | Reach, groupName?: string) {
      if (!principals) return 'named';
      return remember('ranges' in way ? onGroups : verdicts, way.principal, () => verdictOn(way, groupName));
    },
    /** Those whom the names select, by their own, their group's or their permission set's; or all but the excluded. */
    among<P extends Member>(people: P[], onlyNamed: boolean): P[] {
      if (!onlyNamed && exclusions.length === 0) return people;
      const isWanted = ({ name, group = name, through = name }: Member) => {
        const own = [name, group, through].map((one) => one.toLowerCase());
        return onlyNamed ? isMatch(withLiterals(own)) : matchesByAnyName(own, notExcluded);
      };
      return remember(onlyNamed ? named : left, people, () => people.filter(isWanted)) as P[];
    },
    /** Those whom the names select, with the permission sets of `namedPeople`; or, without that, all but the excluded. */
    assumers<A extends Assumer>(assumers: A[], namedPeople?: Member[]): A[] {
      if (!namedPeople && exclusions.length === 0) return assumers;
      const kept = remember(assumersKept, assumers, () => new Map());
      return remember(kept, namedPeople, () => keepAssumers(assumers, namedPeople)) as A[];
    },
    /** A group that roles lead to has no route of its own, so `group NAME` also selects what is given through it. */
    hasSubjectOf(power: Power): boolean {
      const subject = stepOf(power, 'subject')?.subject;
      return Boolean(subject && withLiterals([describeSubject(subject)]).some((name) => asGiven.has(name)));
    },
  };
}
