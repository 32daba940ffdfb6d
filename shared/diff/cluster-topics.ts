// Who is declared on clusters. Each topic gathers the statements that bear on one subject, for a scan of those alone.
import { signInKey } from '../access/paths.js';
import { isTemplate, namesMatching } from '../access/templates.js';
import { boundOf } from '../compare/bounds.js';
import { groupBy, remember, sortedSet } from '../model/collections.js';
import { isClusterAdminPolicy } from '../model/entry.js';
import type { FindingKind } from '../model/finding.js';
import { matchesGlob } from '../model/glob.js';
import { AUTHENTICATED, describeSubject, MASTERS, type RbacSubject } from '../model/kubernetes.js';
import { accountOf } from '../model/principal.js';
import { describeTime } from '../model/text.js';
import { untilOf } from './facts.js';
import { itemChange } from './item-change.js';
import { type Declared, INSIDE, only, type Statement } from './statements.js';
import { both, type Pair, type Side, type Topic, topicsOf, type Verdict } from './topic.js';
import { hasAdmin, namesOf, scanOf, standIn, withUnknownRoles } from './world.js';

/** One more than a finding names. */
const MAX_MEMBERS = 11;
const LISTS = { entry: 'accessEntries', mapping: INSIDE, binding: INSIDE } as const;
const OF_MAPPINGS: FindingKind[] = ['mapping-unexpected', 'mapping-missing', 'mapping-changed'];

export function clusterTopics(sides: Pair<Side>, now: number): Topic[] {
  return [
    ...principalTopics('entry', sides, now),
    ...principalTopics('mapping', sides, now),
    ...bindingTopics(sides, now),
    adminTopic(sides, now),
  ];
}

/** The subjects that an entry or a mapping could sign in as. A template takes any of the side's that fits. */
function subjectsOf(member: Declared, side: Side): string[] {
  return namesOf(member)
    .map(describeSubject)
    .flatMap((name) => [
      standIn(name).replace(/^user system:serviceaccount:(.*):/, 'serviceaccount $1/'),
      ...(isTemplate(name) ? namesMatching(name, side.boundSubjects()) : []),
    ]);
}

/** The bindings that these entries or mappings could reach, and what says whether those are all. */
export function aroundMembers(side: Side, members: readonly Declared[]): Statement[][] {
  const names = sortedSet(members.flatMap((member) => subjectsOf(member, side)));
  const lists = names.flatMap((name) => [...side.covering('binding', name), ...side.covering('ignore', name)]);
  return [
    ...new Set([...lists, ...side.ofAccountsNear([...members, ...lists.flat()])]),
    side.all('kubernetes'),
    side.about('setting', 'authenticationMode'),
  ];
}

/** Declared bindings are all that a name has, unless it is Kubernetes' or EKS's own, or no scan would report another. */
export function asDeclared(side: Side, own: Statement[], around: Statement[], now: number): Declared[] {
  const isManaged = own.length === 0 || own.some(({ block }) => !('partial' in block && block.partial));
  const isChecked = isManaged && side.readsKubernetes(around);
  const inForce = around.filter(({ facts }) => facts.some(({ until }) => until > now));
  const ignored = only('ignore', inForce).map(({ subject }) => subject);
  const mayBeBound = (subject: RbacSubject) =>
    !isChecked || /^(system|eks):/.test(subject.name) || matchesGlob(describeSubject(subject), ignored);
  return withUnknownRoles([...own, ...inForce], mayBeBound);
}

function principalTopics(kind: 'entry' | 'mapping', sides: Pair<Side>, now: number): Topic[] {
  const other = kind === 'entry' ? 'mapping' : 'entry';
  return topicsOf(sides, kind, (subject) => {
    // A pattern's statement speaks for this principal too.
    const asOwn = (one: Statement) => (one.kind === kind ? { ...one, subject } : one);
    return {
      checkedBy: LISTS[kind],
      around(side) {
        // An entry hides its principal's mapping, or else its account's.
        const twins = [side.signingIn(other, subject), side.about(other, `account ${accountOf(subject)}`)];
        const related = [...side.wider(kind, subject), ...twins];
        const members = [sides.before, sides.after].flatMap((one) => one.about(kind, subject));
        return [
          ...related,
          ...side.covering('ignore', subject),
          ...aroundMembers(side, [...members, ...related.flat().map(asOwn)]),
        ];
      },
      judge(own, around) {
        // Where two statements contradict each other, the first counts, and that must be the new one.
        const newestFirst = both(own, (statements) => statements.toSorted((a, b) => b.content - a.content));
        const worlds = both(sides, (side, when) => asDeclared(side, newestFirst[when], around[when].map(asOwn), now));
        const isCovered = only(kind, around.after).some(({ item }) => untilOf(item) > now);
        return itemChange({
          kind,
          own,
          ignores: isCovered ? [] : ignoresOf(subject, around.after),
          now,
          scan: (live, desired, time) =>
            scanOf(worlds[live], worlds[desired], time).filter(
              (finding) =>
                finding.subject.startsWith('arn:') && OF_MAPPINGS.includes(finding.kind) === (kind === 'mapping'),
            ),
        });
      },
    };
  });
}

const membersOf = (side: Side) => [...side.all('entry'), ...side.all('mapping')];
const isMember = (one: Statement) => one.kind === 'entry' || one.kind === 'mapping';

const byPrincipal = (members: Statement[]) => groupBy(members, ({ subject }) => signInKey(subject)).values();

const ignoresOf = (subject: string, around: Statement[]) =>
  only('ignore', around).filter((ignore) => matchesGlob(subject, ignore.subject));

function bindingTopics(sides: Pair<Side>, now: number): Topic[] {
  const members = both(sides, (side) => {
    const bySubject = new Map<string, Statement[]>();
    for (const member of membersOf(side)) {
      const hiding = member.kind === 'mapping' ? side.signingIn('entry', member.subject) : [];
      for (const name of subjectsOf(member, side)) remember(bySubject, name, () => []).push(member, ...hiding);
    }
    bySubject.delete(`group ${AUTHENTICATED}`);
    return bySubject;
  });
  return topicsOf(sides, 'binding', (subject) => ({
    checkedBy: LISTS.binding,
    around: (side, when) => [
      ...side.wider('binding', subject),
      ...side.covering('ignore', subject),
      ...side.ofAccountsNear(side.covering('binding', subject).flat()),
      members[when].get(subject) ?? [],
    ],
    judge(own, around) {
      const bindings = both(own, (statements, when) => [...statements, ...only('binding', around[when])]);
      const holders = both(around, (statements) =>
        [...byPrincipal(statements.filter(isMember))].slice(0, MAX_MEMBERS).flat(),
      );
      return itemChange({
        kind: 'binding',
        own,
        ignores: only('ignore', around.after),
        now,
        scan: (live, desired, time) =>
          scanOf([...bindings[live], ...holders[live]], bindings[desired], time).filter(
            (one) => one.subject === subject,
          ),
      });
    },
  }));
}

/** It tries one principal at a time, those who stay longest first, since it is asked again at each expiry. */
function adminFinder(statements: Statement[]): (time: number) => Statement | undefined {
  const bindings = only('binding', statements);
  const members = statements.filter(isMember).sort((a, b) => untilOf(b.item) - untilOf(a.item) || 0);
  const principals = [...byPrincipal(members)];
  return (time) => principals.find((own) => hasAdmin([...own, ...bindings], time))?.[0];
}

/** A pattern promises nobody, so it does not count as an admin. */
function adminTopic(sides: Pair<Side>, now: number): Topic {
  const own = both(sides, (side) => {
    const bindings = only('binding', side.all('binding')).filter(
      ({ item }) => boundOf(item.roleRef, [item]).grade === 'cluster-admin',
    );
    const patterns = sortedSet([`group ${MASTERS}`, ...bindings.map(({ subject }) => subject)]);
    const mayBeAdmin = (one: Statement) =>
      (one.kind === 'entry' && one.item.accessPolicies.some(isClusterAdminPolicy)) ||
      namesOf(one).some((name) => matchesGlob(describeSubject(name), patterns));
    const named = membersOf(side).filter(({ subject }) => !subject.includes('*'));
    const candidates = new Set(named.filter(mayBeAdmin).map(({ subject }) => signInKey(subject)));
    return [...bindings, ...named.filter(({ subject }) => candidates.has(signInKey(subject)))];
  });

  return {
    own,
    around: (side) => [side.all('list')],
    judge({ before, after }, around): Verdict[] {
      const lists = around.after.map(({ subject }) => subject);
      const isChecked = ({ kind }: Statement) =>
        kind === 'binding' || lists.includes(LISTS[kind === 'entry' ? kind : 'mapping']);
      const adminAt = both({ before, after }, adminFinder);
      const ends = after
        .flatMap(({ facts }) => facts.map(({ until }) => until))
        .filter((end) => end > now && end < Infinity);
      for (const time of [now, ...new Set(ends.sort((a, b) => a - b))]) {
        if (adminAt.after(time)) continue;
        const admin = adminAt.before(time);
        // An admin in a list that is no longer checked stays as it is.
        if (!admin || !before.every(isChecked)) return [];
        const says = `is left${time === now ? '' : ` from ${describeTime(new Date(time).toISOString())}`}`;
        const statement = [...after, ...before].find(({ subject }) => subject === admin.subject);
        return [{ kind: 'no-admin', severity: 'high', subject: 'No declared admin', says, statement }];
      }
      return [];
    },
  };
}
