// The access table as it is stored. What a group may do is kept once, an item for each binding, and its members only
// name it. So a state grows with members plus bindings, and a changed binding is one item.
import { clusterAccess } from '../access/paths.js';
import { powersWhere } from '../access/select.js';
import type { Condition, Power, Route, Step } from '../model/access.js';
import { groupBy, isSame, remember } from '../model/collections.js';
import type { Entry } from '../model/entry.js';
import { indexIam } from '../model/iam.js';
import type { RbacSubject } from '../model/kubernetes.js';
import { describeSteps, ENTRY, MAPPING, stepOf } from '../model/steps.js';
import { byText } from '../model/text.js';
import { inOrder } from './states.js';
import type { Content, Grant, HeldRoute, Item, WordedGrant } from './stored-formats.js';

type StoredPower = Extract<Item, { list: string }>;

const ENTRIES_ONLY = clusterAccess({ settings: {}, entries: [], readAt: '' }, indexIam({ account: '' }), 'aws');

/** What an entry gives as far as its own record shows: its groups and username are `ungraded`. */
export function routesOfEntry(entry: Entry): HeldRoute[] {
  return ENTRIES_ONLY.withEntry(entry.principalArn, entry).map(({ principal: _, steps, conditions, ...rights }) => ({
    steps: steps.slice(0, 1),
    conditions,
    powers: [{ ...rights, steps: steps.slice(1) }],
  }));
}

/** Of the routes of an account in `mapAccounts`, what each of its roles and users gets. */
export function routesOfAnyoneIn<R extends HeldRoute>(account: string | undefined, routes: readonly R[]): R[] {
  const ofGroups = powersWhere((power) => stepOf(power, 'subject')?.subject.kind === 'Group');
  return routes
    .filter((route) => account !== undefined && stepOf(route, 'account')?.id === account)
    .map((route) => ({ ...route, powers: ofGroups(route.powers) }))
    .filter(({ powers }) => powers.length > 0);
}

export function itemsOf(routes: readonly Route[], unnamed: Set<string>): Item[] {
  const lists = new Map<string, Power[][]>();
  const names = new Map<readonly Power[], string>();
  const powers: Item[] = [];

  /** After the subject that it begins with. Holders of one subject seldom differ, and then its lists are numbered. */
  function nameOf(given: readonly Power[]): string {
    const list = given.map(storedPower);
    const subject = describeSteps(list[0]?.steps.slice(0, 1) ?? []);
    const alike = remember(lists, subject, () => []);
    const place = alike.findIndex((other) => isSame(other, list));
    const name = `${place < 0 ? alike.length : place} ${subject}`;
    if (place >= 0) return name;
    alike.push(list);
    for (const power of list) powers.push({ list: name, ...power });
    return name;
  }

  const holders = [...groupBy(routes, ({ principal }) => principal)]
    .sort(([a], [b]) => byText(a, b))
    .map(([principalArn, own]) => ({
      principalArn,
      routes: own.map(({ steps, conditions, powers }) => ({
        steps,
        conditions,
        list: remember(names, powers, () => nameOf(powers)),
      })),
      ...(unnamed.has(principalArn) && { unnamed: true as const }),
    }));
  return [...holders, ...inOrder(powers)];
}

function storedPower({ grade, escalation, namespaces, steps }: Power): Power {
  return { grade, escalation, namespaces, steps: steps.map(withoutOtherSubjects) };
}

function withoutOtherSubjects(step: Step): Step {
  if (step.kind !== 'binding') return step;
  const { name, namespace, roleRef } = step.binding;
  return { kind: 'binding', binding: { name, namespace, roleRef } };
}

/**
 * Gives each holder in a section's states its powers. Whatever is alike, among members or from one state to the next,
 * is the same object, so that it is compared, filtered and worded once.
 */
export function joiner(): (content: Content) => Grant[] {
  const latest = new Map<string, { items: StoredPower[]; powers: Power[]; id: number }>();
  const powers = new WeakMap<StoredPower, Power>();
  const shared = new Map<string, HeldRoute[]>();
  const worded = new WeakMap<Item, Grant>();
  const powerOf = ({ list: _, ...power }: StoredPower) => power;
  let made = 0;

  return ({ grants }) => {
    const stored = grants.filter((item) => 'list' in item);
    for (const [name, items] of groupBy(inOrder(stored), ({ list }) => list)) {
      if (isSame(latest.get(name)?.items, items)) continue;
      latest.set(name, { items, powers: items.map((item) => remember(powers, item, () => powerOf(item))), id: made++ });
    }
    return grants.flatMap((item): Grant | [] => {
      if ('list' in item || 'idle' in item || 'sharedAs' in item) return [];
      if ('paths' in item) {
        return remember(worded, item, () => ({
          principalArn: item.principalArn,
          routes: item.paths.map(routeOfWords),
        }));
      }
      if (!('routes' in item)) return item;
      const key = JSON.stringify([item.routes, item.routes.map(({ list }) => latest.get(list)?.id)]);
      const routes = remember(shared, key, () =>
        item.routes.map(({ list, ...signIn }) => ({ ...signIn, powers: latest.get(list)?.powers ?? [] })),
      );
      return { ...item, routes };
    });
  };
}

/** Gives each role the list of assumers that it shares, whose number then says nothing more. */
export function withSharedAssumers({ grants }: Content): Grant[] {
  const lists = new Map(grants.filter((item) => 'sharedAs' in item).map((item) => [item.sharedAs, item.assumers]));
  return grants
    .filter((item) => 'assumable' in item)
    .map(({ shares = -1, ...role }) => ({ ...role, shared: lists.get(shares) }));
}

const SUBJECTS: Record<string, RbacSubject['kind']> = {
  user: 'User',
  group: 'Group',
  serviceaccount: 'ServiceAccount',
};

/** `schemaVersion` 1 stored each path in words. This reads them back into steps, and nothing else does. */
function routeOfWords({ via, condition, ...rights }: WordedGrant['paths'][number]): HeldRoute {
  const signIn: Step[] = [];
  const steps: Step[] = [];
  let binding: { name: string; namespace?: string } = { name: '' };
  for (const words of via) {
    const [, noun = words, name = ''] = /^(\S+) (.*)$/s.exec(words) ?? [];
    const kind = SUBJECTS[noun];
    if (words === 'access entry') signIn.push(ENTRY);
    else if (words === 'aws-auth') signIn.push(MAPPING);
    else if (noun === 'account') signIn.push({ kind: 'account', id: name });
    else if (kind) steps.push({ kind: 'subject', subject: { kind, name } });
    else if (noun === 'ClusterRoleBinding') binding = { name };
    else if (noun === 'RoleBinding')
      binding = { name: name.slice(name.indexOf('/') + 1), namespace: name.split('/')[0] };
    else if (noun === 'Role' || noun === 'ClusterRole') {
      steps.push({ kind: 'binding', binding: { ...binding, roleRef: { kind: noun, name } } });
    }
  }
  return { steps: signIn, ...(condition && { conditions: conditionsOf(condition) }), powers: [{ ...rights, steps }] };
}

function conditionsOf(words: string): Condition[] {
  const [before, template, name] = words.split(/the session is named so that (.*?) is (.*)/s);
  return [
    ...(before?.includes('dead access entry') ? [{ kind: 'dead-entry' as const }] : []),
    ...(before?.includes('creates a principal') ? [{ kind: 'principal-created' as const }] : []),
    ...(template && name ? [{ kind: 'session-name' as const, template, name }] : []),
  ];
}
