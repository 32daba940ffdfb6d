// `who`'s routes as a reviewer thinks of them: someone, and what they were given. No word here names the target's own
// account, so that alike grants fold across accounts.
import { isBySession } from '../access/behind.js';
import { targetOfWay } from '../access/last-use.js';
import { select } from '../access/select.js';
import type { Found } from '../access/who/conclude.js';
import { AS_ADMIN } from '../access/who/self-grant.js';
import { findAccess } from '../access/who/who.js';
import type { Power, Step } from '../model/access.js';
import type { Assumer } from '../model/assumer.js';
import { groupBy, remember, sortedSet } from '../model/collections.js';
import { GRADES } from '../model/effect.js';
import type { Inventory } from '../model/inventory.js';
import { accountOf, isServiceLinked, namePrincipal, type Person, permissionSetOf } from '../model/principal.js';
import { ALL_GROUPS } from '../model/rule.js';
import { conditionOf, describeSteps, isBy } from '../model/steps.js';
import { targetKey } from '../model/target.js';
import type { ClusterRoute, SelfGrantRoute, VpnRoute } from '../model/who.js';
import type { Terms, TermsIn } from './terms.js';

/** The riskiest first. */
export const REVIEW_GRADES = [GRADES[0], 'self-grant', 'account-admin', ...GRADES.slice(1), 'vpn'] as const;

export interface Grant extends Terms {
  grade: (typeof REVIEW_GRADES)[number];
  /** It has a way up to cluster admin. */
  escalates?: true;
  /** Namespaces or ranges. Left out: the whole cluster. */
  within?: string[];
  through: string;
  /** Follows "only if". */
  condition?: string;
  /** A VPN group's name. Its holder is known by its ID, since a name can change or go unread. */
  label?: string;
  /** Its holder is a permission set or a group whose people could not be read. */
  peopleUnknown?: true;
  /** Its role trusts every AWS account or every GitHub repository. */
  trustOpen?: true;
}

export interface Holder {
  who: string;
  /** Set for a person of Identity Center. */
  person?: Person;
  assumer?: Assumer;
  /** Their name now, if `who` is the one that they had when the review began. */
  renamed?: string;
}

/** One grant in one account, and those who hold it. */
export interface Holding {
  grant: Grant;
  /** Their keys, with the account. */
  targets: string[];
  holders: Holder[];
  /** It gets no row: its people have theirs, or only AWS uses it. */
  isUnlisted?: boolean;
  /** It was found without the review's grade, namespace or address. */
  isUnasked?: boolean;
  way: ClusterRoute | VpnRoute | SelfGrantRoute;
  /** Those of a cluster's route that make up the grant. Any other way has one, which is undefined. */
  powers: (Power | undefined)[];
}

export const EVERY_VPN_USER = 'everyone who can connect to the VPN';

export const isByAwsRights = ({ grade }: Grant) => grade === 'self-grant' || grade === 'account-admin';

const chain = (...steps: (string | undefined)[]) => steps.filter(Boolean).join(' > ');
const allOf = (...conditions: (string | undefined)[]) => conditions.filter(Boolean).join(', and ') || undefined;

export function nameOf(principal: string, account: string): string {
  if (principal === '*') return 'anyone whom the role trusts';
  if (!principal.startsWith('arn:')) return `Kubernetes ${principal}`;
  const home = accountOf(principal);
  if (principal.endsWith(':root')) return home === account ? 'the account itself' : `account ${home}`;
  return `${namePrincipal(principal, home)}${home === account ? '' : ` of account ${home}`}`;
}

/** A role's bindings in many namespaces are one grant, whatever each is called. */
const unnamed = (step: Step): Step =>
  step.kind === 'binding' ? { ...step, binding: { ...step.binding, name: '' } } : step;

export function* holdingsIn(found: Found, inventory: Inventory, terms: TermsIn): Generator<Holding> {
  const { account, routes, vpn, selfGrant = [], question } = found;
  const behind = new Map(found.holders?.map((holder) => [holder.principal, holder]));
  const keyOf = (way: ClusterRoute | VpnRoute) => targetKey({ account, ...targetOfWay(way) });

  // They can assume nearly every role, and are reviewed once, as administrators.
  // An answer about unused access leaves out who they are.
  const { unused, ...anyUse } = question;
  const mighty = (unused ? findAccess(inventory, anyUse) : found).selfGrant?.filter((one) => one.administrator) ?? [];
  const administrators = new Set(mighty.map(({ principal }) => principal));
  const adminSets = new Map(
    mighty.flatMap(({ principal, people }) =>
      people ? [[permissionSetOf(principal), new Set(people.map(({ name }) => name))]] : [],
    ),
  );
  const grouped = new Map<Person[], Holder[][]>();
  const byGroup = (people: Person[]) =>
    remember(grouped, people, () => {
      const listed = people.filter(({ name, through }) => !through || !adminSets.get(through)?.has(name));
      const alike = groupBy(listed, ({ group, through, condition }) => JSON.stringify([group, through, condition]));
      return [...alike.values()].map((same) => same.map((person) => ({ who: person.name, person })));
    });

  /** A role or a group that a person's name led to was not asked about itself. */
  function isAskedAbout(way: Holding['way']): boolean {
    const { principals } = question;
    if ('isNarrowed' in way && way.isNarrowed) return false;
    if (!principals || ('dormant' in way && way.dormant)) return true;
    const route = 'targets' in way ? { ...AS_ADMIN, principal: way.principal } : way;
    return select([route], { principals }, () => ({ groupName: behind.get(way.principal)?.groupName })).length > 0;
  }

  /** The role or group itself, and then its people. */
  function* withPeople(name: string, own: Omit<Holding, 'holders'>, ofPeople = own.grant): Generator<Holding> {
    const { way, grant } = own;
    const people = way.people ?? [];
    const isTheirs = people.some(({ through }) => !through);
    const isUnknown = behind.get(way.principal)?.status === 'unknown' && !('assumedBy' in way && way.assumedBy);
    const isUnlisted = own.isUnlisted || isTheirs || !isAskedAbout(way);
    yield {
      ...own,
      holders: [{ who: name }],
      isUnlisted,
      grant: isUnknown ? { ...grant, peopleUnknown: true } : grant,
    };

    for (const holders of byGroup(people)) {
      const { group, through: set, condition } = holders[0]?.person ?? {};
      const start = group === undefined ? 'assigned directly' : `group ${group}`;
      const theirs: Grant = set
        ? { ...grant, trustOpen: undefined, condition: allOf(condition, grant.condition) }
        : ofPeople;
      const through = chain(start, set && `${set} (SSO)`, 'ranges' in way ? undefined : name, theirs.through);
      yield { ...own, isUnlisted: false, holders, grant: { ...theirs, through } };
    }
  }

  for (const way of routes) {
    if (way.component === 'reader' || isServiceLinked(way.principal)) continue;
    const name =
      isBy(way, 'account') && way.principal.endsWith(':root')
        ? `anyone in account ${accountOf(way.principal)}`
        : nameOf(way.principal, account);
    const targets = [keyOf(way)];
    const setsNamed = new Set(way.people?.map(({ through }) => through));
    const assumers = way.assumedBy?.filter(
      ({ principal }) => !administrators.has(principal) && !isServiceLinked(principal),
    );

    for (const { grant, powers } of grantsOf(way, terms)) {
      // Identity Center names each session after its user, so those whom the route admits meet that condition.
      const conditions = way.conditions?.filter(({ kind }) => kind !== 'session-name');
      const ofPeople = isBySession(way)
        ? { ...grant, condition: conditions?.[0] && conditionOf({ conditions }).condition }
        : grant;
      const own = { grant: { ...grant, trustOpen: way.trustOpen }, targets, way, powers };
      yield* withPeople(name, { ...own, isUnlisted: Boolean(way.component) }, ofPeople);

      for (const same of groupBy(assumers ?? [], (one) =>
        JSON.stringify([one.through, one.condition, isNamed(one)]),
      ).values()) {
        const [first] = same;
        const through = chain(
          `can assume ${chain(...first.through.map((role) => nameOf(role, account)), name)}`,
          grant.through,
        );
        yield {
          ...own,
          isUnlisted: isNamed(first),
          holders: same.map((assumer) => ({ who: nameOf(assumer.principal, account), assumer })),
          grant: { ...grant, through, condition: allOf(first.condition, grant.condition) },
        };
      }
    }

    /** Whether it is a permission set's role whose people have rows. */
    function isNamed({ principal, outside }: Assumer): boolean {
      const set = permissionSetOf(principal);
      return !outside && set !== undefined && setsNamed.has(set);
    }
  }

  for (const way of vpn) {
    const { principal, ranges, condition } = way;
    const grant: Grant = {
      grade: 'vpn',
      within: ranges,
      through: 'authorization rule',
      condition,
      ...terms.ofReach(way),
    };
    const name = principal === ALL_GROUPS ? EVERY_VPN_USER : `VPN group ${principal}`;
    const label = behind.get(principal)?.groupName ?? terms.groupName(principal);
    const own = { grant: { ...grant, label }, way, powers: [undefined] };
    yield* withPeople(name, { ...own, targets: [keyOf(way)] }, grant);
  }

  for (const way of selfGrant) {
    const grade = way.administrator ? 'account-admin' : 'self-grant';
    // An administrator has one row, whichever calls each kind of target takes.
    const via = way.administrator ? way.via.filter((step) => !/^(eks|ec2):/.test(step)) : way.via;
    const grant: Grant = { grade, through: chain(...via), condition: way.condition };
    const targets = way.targets.map((target) => targetKey({ ...target, account }));
    yield* withPeople(nameOf(way.principal, account), { grant, targets, way, powers: [undefined] });
  }
}

function grantsOf(route: ClusterRoute, terms: TermsIn): { grant: Grant; powers: Power[] }[] {
  const worded = route.powers.map((power) => {
    const through = describeSteps([...route.steps, ...power.steps.map(unnamed)]);
    return { power, about: { through, ...terms.ofPath(route, power) } };
  });
  return [...groupBy(worded, ({ about }) => JSON.stringify(about)).values()].map((same) => {
    const [{ power, about }] = same;
    const within = power.namespaces && sortedSet(same.flatMap((one) => one.power.namespaces ?? []));
    const escalates = power.escalation ? true : undefined;
    return {
      powers: same.map((one) => one.power),
      grant: { grade: power.grade, escalates, within, ...about, ...conditionOf(route) },
    };
  });
}
