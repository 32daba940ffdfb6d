// Follows each principal's rights as far as they lead: by its own calls, as a role or a user that it can become, and
// after the edits that it can make.
import { canBeAdmin } from '../../model/access.js';
import { groupBy, once, remember } from '../../model/collections.js';
import { indexIam, principalKey } from '../../model/iam.js';
import type { Inventory } from '../../model/inventory.js';
import type { AccountPolicies, Policy } from '../../model/policy.js';
import { isServiceLinked, shortPrincipal } from '../../model/principal.js';
import { conditionOf, isByIam } from '../../model/steps.js';
import { clusterAccess } from '../paths.js';
import { type Caller, callersIn } from './callers.js';
import { mayEverCall } from './evaluate.js';
import { mayAssume, principalsNamedBy, roleIn } from './may-assume.js';
import { EDIT_ACTIONS, editableOf, policyEditsIn, WRITTEN } from './policy-edits.js';
import { indexByArn } from './resources-named.js';
import type { Assumptions } from './self-grant-assume.js';
import { type Calls, isSure, oneOf, PATIENCE } from './self-grant-calls.js';
import { Reach } from './self-grant-reach.js';
import { DIRECT_ACTIONS, directGrantsIn, grantableIn } from './self-grant-targets.js';
import { TAKE_OVER_ACTIONS, takeOversIn } from './take-over.js';

/** A principal as it is, or as an edit would leave it. */
interface Actor {
  caller: Caller;
  reach: Reach;
  isEdited: boolean;
  /** What it can make of itself and of others. */
  edits: { actor: Actor; calls: Calls }[];
}

/** Shared, so that an admin's clusters are one way. */
const AT_ONCE: Calls = [];

const FIRST_CALLS = [...new Set([...DIRECT_ACTIONS, ...TAKE_OVER_ACTIONS, ...EDIT_ACTIONS])];
const useful = new WeakMap<Policy, boolean>();

/** Most policies allow none of these, and whoever has only those can at most assume a role. */
const isOfUse = (policy: Policy) =>
  remember(useful, policy, () => FIRST_CALLS.some((action) => mayEverCall({ policies: [policy] }, action)));

/** By principal. Some reach nothing. */
export function searchSelfGrants(
  inventory: Inventory,
  read: AccountPolicies,
  assumptions: Assumptions,
): Map<string, Reach> {
  const { account, partition } = inventory;
  const targets = grantableIn(inventory);
  const everything = (1n << BigInt(targets.length)) - 1n;
  const { directly, mayChangeOwnEntry } = directGrantsIn(inventory, assumptions);
  const takeOvers = takeOversIn(inventory);
  const policyEdits = policyEditsIn(inventory, read);
  const callers = new Map(
    callersIn(inventory).flatMap((one) => (isServiceLinked(one.arn) ? [] : [[one.arn, one] as const])),
  );
  const actorOf = (caller: Caller, isEdited = false): Actor => ({
    caller,
    reach: directly(caller),
    isEdited,
    edits: [],
  });
  const real = [...callers.values()].filter(({ policies }) => policies.some(isOfUse)).map((caller) => actorOf(caller));
  const edited = new Map<string, Actor>();
  const grants = new Map(real.map(({ caller, reach }) => [caller.arn, reach]));

  /** Where each is admin already, or by assuming a role. That is no self-grant, but taking such a principal over is. */
  const admins = once(() => {
    const found = new Map<string, Reach>();
    const byKey = new Map([...callers.values()].map(({ key, arn }) => [key, arn]));
    for (const { target, bit } of targets) {
      const routes = target.type === 'cluster' ? clusterAccess(target, indexIam(inventory), partition).routes() : [];
      for (const route of routes.filter((one) => isByIam(one) && one.powers.some(canBeAdmin))) {
        const arn = byKey.get(principalKey(route.principal)) ?? route.principal;
        remember(found, arn, () => new Reach()).add(bit, route.conditions ? [conditionOf(route)] : AT_ONCE);
      }
    }
    assumptions.spread(found, found.keys());
    return found;
  });

  function goalsAmong(arns: Iterable<string>) {
    const goals = [...arns].flatMap((arn) => {
      const [caller, reach] = [callers.get(arn), new Reach(admins().get(arn))];
      reach.follow(grants.get(arn) ?? new Reach());
      return caller && reach.targets !== 0n ? { arn, caller, reach } : [];
    });
    return { goals, named: indexByArn(goals), targets: goals.reduce((all, { reach }) => all | reach.targets, 0n) };
  }
  type Goals = ReturnType<typeof goalsAmong>;

  function takenOver(caller: Caller, { named, targets }: Goals): Reach {
    const taken = new Reach();
    for (const goal of named(caller, takeOvers.actionsOf(caller))) {
      if (!taken.wants(targets)) break;
      // The caller stands for all who are like it, and those can take it over too.
      if (goal.arn === caller.arn && admins().has(goal.arn)) continue;
      taken.follow(goal.reach, () => takeOvers.of(caller, goal.caller));
    }
    return taken;
  }

  /** An edit may be all that it lacks to assume a role. */
  function assumeAnew({ caller, reach }: Actor, { named, targets }: Goals): void {
    for (const goal of named(caller, ['sts:AssumeRole'])) {
      if (!reach.wants(targets)) break;
      reach.follow(goal.reach, () => {
        const role = goal.arn !== caller.arn && !assumptions.of(caller.arn, goal.arn) && roleIn(inventory, goal.arn);
        const verdict = role && mayAssume(caller, role);
        if (!verdict || verdict.answer === 'no') return undefined;
        return [
          { words: `assume ${shortPrincipal(goal.arn, account)}`, condition: verdict.condition, handsOver: true },
        ];
      });
    }
  }

  /** Returns those who gained. */
  function takeOver(actors: Actor[], arns: Iterable<string>): Actor[] {
    const wanting = actors.filter(({ reach }) => reach.wants(everything));
    const goals = once(() => goalsAmong(arns));
    for (const actor of wanting) if (actor.isEdited) assumeAnew(actor, goals());
    const takers = wanting.filter(({ caller }) => takeOvers.actionsOf(caller).length > 0);
    // An admin must not be shown taking over itself.
    const alike = groupBy(takers, ({ caller: { arn, likeness } }) =>
      admins().has(arn) ? `${likeness} ${arn}` : likeness,
    );
    return [...alike.values()].flatMap((own) => {
      const taken = takenOver(own[0].caller, goals());
      return own.filter(({ reach }) => reach.follow(taken));
    });
  }

  const editable = once(() =>
    indexByArn([...callers.values()].flatMap((subject) => editableOf(subject).map((arn) => ({ arn, subject })))),
  );

  /** Those whom the trust policy of a role that leads somewhere names. */
  const trusted = once(() => {
    const trusts = goalsAmong(callers.keys()).goals.flatMap(({ arn }) => roleIn(inventory, arn)?.trust ?? []);
    return new Set(trusts.flatMap(principalsNamedBy));
  });

  /** Results that are alike lead to the same, unless a trust policy or an entry is for one of them. */
  const kindOf = (result: Caller) =>
    trusted().has(result.key) || mayChangeOwnEntry(result) ? `${result.likeness} ${result.arn}` : result.likeness;

  const ceilings = new Map<Caller, string>();
  const outcomes = new Map<string, Map<Caller, string[]>>();

  /**
   * Hundreds of administrators whom an SCP or a boundary stops must not each try every role. So what could be made of a
   * subject is worked out once, for a stand-in that has at least the rights of each.
   */
  function mayGiveMore(editor: Caller, isSpent: (kind: string) => boolean): (subject: Caller) => boolean {
    const standIn = policyEdits.standInFor(editor);
    const known = remember(outcomes, standIn.likeness, () => new Map<Caller, string[]>());
    const kindsOf = (subject: Caller) => [...policyEdits.of(standIn, subject, () => true)].map(([one]) => kindOf(one));
    return (subject) =>
      !isSpent(remember(ceilings, subject, () => kindOf(policyEdits.unbound(subject)))) &&
      !remember(known, subject, () => kindsOf(subject)).every(isSpent);
  }

  /** Those whom an edit could help it through, each with the calls that come before and after that edit. */
  function* subjectsOf({ caller, isEdited }: Actor, isSpent: (kind: string) => boolean) {
    yield { subject: caller, before: [], after: [] };
    for (const [subject, before] of policyEdits.newPrincipals(caller)) {
      const after = subject.kind === 'role' ? [] : takeOvers.of(caller, subject, 'the new user');
      if (after) yield { subject, before, after };
    }
    if (isEdited) return;
    const [seen, isPromising] = [new Set([caller]), mayGiveMore(caller, isSpent)];
    for (const { subject } of editable()(caller, policyEdits.actionsOf(caller))) {
      if (seen.has(subject) || !isPromising(subject)) continue;
      seen.add(subject);
      const after = oneOf(
        () => assumptions.of(caller.arn, subject.arn),
        () => takeOvers.of(caller, subject),
      );
      if (after) yield { subject, before: [], after };
    }
  }

  function explore(actor: Actor): void {
    const { caller, reach, edits } = actor;
    if (!reach.wants(everything) || policyEdits.actionsOf(caller).length === 0) return;
    /** Of each kind of result, one on a condition is followed, and one without. */
    const [sure, doubtful] = [new Set([kindOf(caller)]), new Map<string, Set<Caller>>()];
    const isSpent = (kind: string) => sure.has(kind) || (doubtful.get(kind)?.size ?? 0) > PATIENCE;
    for (const { subject, before = [], after = [] } of subjectsOf(actor, isSpent)) {
      // After a first edit, only those that lift a limit are followed. The rest have too many orders.
      const isLifted = (result: Caller) => result.policies.includes(WRITTEN) || result.boundary !== subject.boundary;
      const isWanted = (result: Caller) => !isSpent(kindOf(result)) && (!actor.isEdited || isLifted(result));
      for (const [result, edit = []] of policyEdits.of(caller, subject, isWanted)) {
        const calls = [...before, ...edit, ...after];
        const kind = kindOf(result);
        const isRepeat = !isSure(calls) && doubtful.has(kind);
        if (isSure(calls)) sure.add(kind);
        else remember(doubtful, kind, () => new Set()).add(subject);
        if (isRepeat) continue;
        const next = editedActor(result);
        edits.push({ actor: next, calls });
        reach.follow(next.reach, () => calls);
        if (!reach.wants(everything)) return;
      }
    }
  }

  function editedActor(caller: Caller): Actor {
    const key = `${caller.likeness} ${caller.arn}`;
    const known = edited.get(key);
    if (known) return known;
    const actor = actorOf(caller, true);
    edited.set(key, actor);
    explore(actor);
    return actor;
  }

  const followEdits = (actors: Actor[]) =>
    actors.filter(({ reach, edits }) =>
      edits.map(({ actor, calls }) => reach.follow(actor.reach, () => calls)).includes(true),
    );

  /** Until nobody gains any more. Each round looks only at those who gained in the one before. */
  function settle(actors: Actor[]): void {
    let grown = [...callers.keys()];
    for (let isMoving = true; isMoving; ) {
      const goals = new Set([...grown, ...assumptions.spread(grants, grown)]);
      const gained = [...takeOver(actors, goals), ...followEdits(actors)];
      grown = gained.filter(({ isEdited }) => !isEdited).map(({ caller }) => caller.arn);
      isMoving = gained.length > 0;
    }
  }

  // Edits come last, so that none is shown where the same is to be had without it.
  settle(real);
  for (const actor of real) explore(actor);
  if (edited.size > 0) settle([...edited.values(), ...real]);
  return grants;
}
