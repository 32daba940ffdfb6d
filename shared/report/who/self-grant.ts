// Who can let themselves in, in the text and the CSV.
import { removeAt } from '../../access/removal/joined.js';
import { inAnyAccount } from '../../model/account.js';
import { nameAssumer } from '../../model/assumer.js';
import { type Group, groupBy, remember, sortedSet } from '../../model/collections.js';
import { accountOf, permissionSetOf } from '../../model/principal.js';
import type { TargetRef } from '../../model/target.js';
import { count, listOf } from '../../model/text.js';
import type { Answer, Holder, SelfGrantRoute } from '../../model/who.js';
import type { Line } from '../csv.js';
import type { Lines, Terminal, Tone } from '../terminal.js';
import { type Namer, placeOf } from './places.js';
import { peopleLines } from './wording.js';

const MOST_ITEMS = 10;
const MOST_NAMES = 6;

/** `ci-eks, statement 1`. The JSON and the CSV give a managed policy's ARN. */
function describeStatements(
  { statements }: Pick<SelfGrantRoute, 'statements'>,
  name: (policy: string) => string,
): string {
  const ofPolicy = [...groupBy(statements, ({ policy }) => policy)];
  return ofPolicy
    .map(([policy, own]) => `${name(policy)}, statement ${own.map(({ statement }) => statement).join(' and ')}`)
    .join('; ');
}

function describeWay(route: SelfGrantRoute): [Tone, string][] {
  const calls = route.via.filter((step) => !step.startsWith('policy '));
  const statements = describeStatements(route, (policy) => policy.slice(policy.lastIndexOf('/') + 1));
  const way: [Tone, string] = ['faint', `${calls.join(' > ')} (policy ${statements})`];
  return route.condition ? [way, ['caution', `? only if ${route.condition}`]] : [way];
}

export function selfGrantBlock(
  term: Terminal,
  { selfGrant = [], question, account, targets }: Answer,
  namer: Namer,
  holders: Map<string, Holder>,
): Lines {
  const nameOf = (route: SelfGrantRoute, home = account) => nameAssumer({ ...route, through: [] }, home);
  /** Among several accounts, one that can let itself in only to its own may have namesakes. */
  const homeOf = (own: SelfGrantRoute[]) =>
    !account && own.every((one) => one.account === accountOf(one.principal)) ? own[0]?.account : undefined;
  const labels = new Map(targets.map(({ name, label }) => [name, label ?? name]));
  const isFolded = ({ administrator }: SelfGrantRoute) => administrator && !question.principals;

  function describeTargets(routes: SelfGrantRoute[]): string {
    const all = routes.flatMap(({ account, targets }) => targets.map((target) => ({ ...target, account })));
    const clusters = all.flatMap(({ type, name, ...rest }) =>
      type === 'cluster' ? placeOf({ ...rest, target: name }) : [],
    );
    const endpoints = all.flatMap(({ type, name }) => (type === 'cluster' ? [] : `VPN ${labels.get(name)}`));
    return [clusters[0] && namer.clusters(clusters), listOf(endpoints, 3)].filter(Boolean).join(' and ');
  }

  const lists = new Map<readonly TargetRef[], number>();
  const keyOf = (route: SelfGrantRoute) => JSON.stringify([route.via, route.statements, route.condition]);
  // Those with the same ways are one item, but a permission set has people of its own.
  const likenessOf = (own: SelfGrantRoute[]) =>
    own
      .map((one) => [keyOf(one), remember(lists, one.targets, () => lists.size), permissionSetOf(one.principal)])
      .join();
  const byPrincipal = groupBy(
    selfGrant.filter((route) => !isFolded(route)),
    ({ principal }) => principal,
  );
  type Item = Group<Group<SelfGrantRoute>>;
  function sharedKeyOf(item: Item): unknown {
    const home = homeOf(item.flat());
    const said = item.map((own) =>
      own.map((one) => [nameOf(one, home), keyOf(one), one.people, holders.get(one.principal)?.status]),
    );
    return home ? inAnyAccount(JSON.stringify(said), home) : item;
  }
  const items = [...groupBy(groupBy(byPrincipal.values(), likenessOf).values(), sharedKeyOf).values()];
  const hidden = items.splice(MOST_ITEMS).flat(2).length;

  /** A line for each set of accounts that has the same ones. The smallest come first, since they are what differs. */
  function administratorLines(): string[] {
    const named = groupBy(selfGrant.filter(isFolded), (route) => nameOf(route, account || route.account));
    const sets = groupBy(named, ([, same]) => (account ? '' : sortedSet(same.map((one) => one.account)).join()));
    const ordered = [...sets].sort(([a], [b]) => a.length - b.length);
    const rest = ordered.splice(MOST_ITEMS).flatMap(([, same]) => same).length;
    const lines = ordered.map(([ids, same]) => {
      const names = listOf(
        same.map(([name]) => name),
        MOST_NAMES,
      );
      return `Account administrators${ids && ` in ${namer.accounts(ids.split(','))}`}: ${names}`;
    });
    return rest > 0 ? [...lines, `and ${count(rest, 'other administrator')}, whom --format csv lists`] : lines;
  }

  const itemLines = (namesakes: Group<Item>): Lines => {
    const [same] = namesakes;
    const own = namesakes.flatMap(([routes]) => routes);
    const [[first]] = same;
    const isShared = namesakes.length > 1;
    const forAll = (text: string, route = first) => inAnyAccount(text, isShared ? route.account : undefined);
    const names = listOf(
      same.map(([route]) => nameOf(route, isShared ? route.account : account)),
      MOST_NAMES,
    );
    const people = permissionSetOf(first.principal) ? peopleLines(holders.get(first.principal), first) : [];
    return [
      [...groupBy(own, (one) => forAll(keyOf(one), one)).values()].map((ways, index) => [
        index === 0
          ? term.row(2, undefined, ['strong', names], ` on ${describeTargets(ways)}`)
          : term.row(4, undefined, `and on ${describeTargets(ways)}`),
        describeWay(ways[0]).map(([tone, text]) => term.row(6, undefined, [tone, forAll(text)])),
      ]),
      people.map((line) => term.row(4, undefined, line)),
    ];
  };

  return (
    selfGrant.length > 0 && [
      term.line(['critical', 'Can let themselves in'], ['faint', ' (as cluster admin, or by a VPN rule)']),
      items.map(itemLines),
      hidden > 0 && term.row(2, undefined, ['faint', `and ${count(hidden, 'other')}, whom --format csv lists`]),
      administratorLines().map((line) => term.row(2, undefined, line)),
    ]
  );
}

/** A line for each target, and for each of `people`. */
export function* selfGrantLines(
  route: Omit<SelfGrantRoute, 'start'>,
  people: Pick<Line, 'person' | 'note' | 'remove'>[],
): Generator<Line> {
  const { account, principal, via, condition, administrator } = route;
  const way = { principal, via, condition };
  const about = `${administrator ? 'It is an account administrator. ' : ''}Allowed by ${describeStatements(route, String)}.`;
  for (const target of route.targets) {
    for (const { person, note, remove = removeAt(route).remove } of people) {
      yield { row: 'self-grant', account, target, way, person, remove, note: note ? `${about} ${note}` : about };
    }
  }
}
