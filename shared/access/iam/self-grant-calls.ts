// The calls that a way to self-grant is made of, and the search for some that pass.
import { remember } from '../../model/collections.js';
import type { Policy, Statement } from '../../model/policy.js';
import { type Caller, policiesOver } from './callers.js';
import { mayCall, mayEverCall, type Request } from './evaluate.js';
import { statementsOf } from './rules.js';

export interface Call {
  /** Left out: it only adds a condition. */
  words?: string;
  allowedBy?: { policy: Policy; statement: Statement }[];
  condition?: string;
  /** What follows is done with other rights: another principal's, or those just gained. */
  handsOver?: true;
  /** The role that it assumes. */
  role?: string;
}

/** In the order in which they are made. Undefined if one of them is refused. */
export type Calls = readonly Call[] | undefined;

/** How many more ways are tried, once one on a condition is found, for one that has none. */
export const PATIENCE = 8;

/** `tags` are the resource's. Left out: they are not known. */
export type Attempt = Request & { tags?: Record<string, string> };

/** Every caller sets these as it likes. */
const NEW_TAGS = ['aws:requesttag/*', 'aws:tagkeys'];

export function call(caller: Caller, attempt: Attempt, words = attempt.action): Calls {
  const { action, resource, tags, context, chosen = [] } = attempt;
  if (!mayEverCall(caller, action)) return undefined;
  const known = tags && asksForTags(caller) ? { ...remember(tagKeys, tags, () => keysOf(tags)), ...context } : context;
  const verdict = mayCall(caller, { action, resource, context: known, chosen: NEW_TAGS.concat(chosen) });
  return verdict.answer === 'no' ? undefined : [{ words, allowedBy: verdict.allowedBy, condition: verdict.condition }];
}

const onAnyResource = new WeakMap<Policy, Policy>();

/** Its Allows cover every resource, and only the Denies that do are left. */
function loosened(policy: Policy): Policy {
  if ('unreadable' in policy) return policy;
  const isWhole = ({ resources }: Statement) => !resources || (!resources.not && resources.patterns.includes('*'));
  const loosen = (one: Statement) =>
    one.effect === 'Allow' ? { ...one, resources: undefined } : isWhole(one) ? one : [];
  return remember(onAnyResource, policy, () => ({ ...policy, statements: policy.statements.flatMap(loosen) }));
}

/** As `mayEverCall`, but it also rules out a caller whom a Deny, a boundary or an SCP stops on every resource. */
export function mayCallOnSome(caller: Caller, action: string): boolean {
  if (!mayEverCall(caller, action)) return false;
  const { policies, boundary, scps } = caller;
  const loose = {
    ...caller,
    policies: policies.map(loosened),
    boundary: boundary && loosened(boundary),
    scps: scps?.map((level) => level.map(loosened)),
  };
  return mayCall(loose, { action, resource: '*' }).answer === 'yes';
}

const tagKeys = new WeakMap<object, Request['context']>();

const asking = new WeakMap<Caller | Policy, boolean>();

function asksForTags(caller: Caller): boolean {
  const asks = (policy: Policy) => remember(asking, policy, () => /resourcetag\//i.test(JSON.stringify(policy)));
  return remember(asking, caller, () => policiesOver(caller).some(asks));
}

function keysOf(tags: Record<string, string>): Request['context'] {
  return Object.fromEntries(
    ['aws', 'iam', 'ec2'].flatMap((service) => [
      [`${service}:resourcetag/*`, undefined],
      ...Object.entries(tags).map(([name, value]) => [`${service}:resourcetag/${name.toLowerCase()}`, [value]]),
    ]),
  );
}

export function handOver(calls: Calls): Calls {
  return calls?.map((one, index) => (index === calls.length - 1 ? { ...one, handsOver: true } : one));
}

export const isSure = (calls: readonly Call[]) => calls.every(({ condition }) => !condition);

/** All of them, one after another. */
export function inTurn(...steps: (() => Calls)[]): Calls {
  const made: Call[] = [];
  for (const step of steps) {
    const calls = step();
    if (!calls) return undefined;
    made.push(...calls);
  }
  return made;
}

/** The first that passes with no condition, or else the first that passes. */
export function bestOf<Option>(options: Iterable<Option>, attempt: (option: Option) => Calls): Calls {
  let [best, doubtful]: [Calls, number] = [undefined, 0];
  for (const option of options) {
    const calls = attempt(option);
    if (calls && isSure(calls)) return calls;
    best ??= calls;
    if (calls && ++doubtful > PATIENCE) break;
  }
  return best;
}

export const oneOf = (...ways: (() => Calls)[]) => bestOf(ways, (way) => way());

/** What its own Allows and its boundary's compare a key with. A request that must meet them tries these. */
export function valuesNamed({ policies, boundary }: Caller, key: string): string[] {
  const allows = [...policies, boundary].flatMap(statementsOf).filter(({ effect }) => effect === 'Allow');
  return allows.flatMap(({ conditions }) =>
    conditions.flatMap((condition) => (condition.key.toLowerCase() === key ? condition.values : [])),
  );
}
