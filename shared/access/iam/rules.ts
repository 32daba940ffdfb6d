// Picks out the statements of a policy that are about one action on one resource.
import { remember } from '../../model/collections.js';
import type { Policy, PolicyDocument, Statement } from '../../model/policy.js';
import { listOf } from '../../model/text.js';
import { type Facts, fillIn, hasVariable } from './conditions.js';
import type { Rule } from './decide.js';
import { isLike } from './wildcards.js';

const ALLOW: Statement = { id: '?', effect: 'Allow', actions: { patterns: ['*'] }, conditions: [] };
const DENY: Statement = { ...ALLOW, effect: 'Deny' };
const NONE: Statement[] = [];

/** Stands in for policies that were not read, where the answer is given as an upper bound. */
export const ALLOW_ALL = { name: 'policies that were not read', statements: [ALLOW] };

/** None, of a policy that is absent or could not be read. */
export const statementsOf = (policy: PolicyDocument | undefined) =>
  policy && 'statements' in policy ? policy.statements : NONE;

export function coversAction({ actions }: Statement, action: string): boolean {
  const name = action.toLowerCase();
  return actions.patterns.some((pattern) => isLike(name, pattern)) === !actions.not;
}

const byAction = new WeakMap<Statement[], Map<string, Statement[]>>();

/** Remembered, since a managed policy has many holders, and may list thousands of actions. */
export function statementsAbout(statements: Statement[], action: string): Statement[] {
  const known = remember(byAction, statements, () => new Map<string, Statement[]>());
  return remember(known, action, () => {
    const found = statements.filter((statement) => coversAction(statement, action));
    return found.length > 0 ? found : NONE;
  });
}

export interface Call {
  action: string;
  resource: string;
}

/** The Allows of these policies. Their Denies are added to `denies`. A policy that could not be read may hold either. */
export function rulesIn(policies: Policy[], { action, resource }: Call, facts: Facts, denies: Rule[]): Rule[] {
  const allows: Rule[] = [];
  for (const policy of policies) {
    if ('unreadable' in policy) {
      const doubt = `${policy.name}, which could not be read, allows it`;
      allows.push({ policy, statement: ALLOW, doubt });
      denies.push({ policy, statement: DENY, doubt });
      continue;
    }
    for (const statement of statementsAbout(policy.statements, action)) {
      const covers = coversResource(statement, resource, policy.literal ? undefined : facts);
      if (covers === false) continue;
      const doubt = covers ? undefined : doubtAbout(statement);
      (statement.effect === 'Allow' ? allows : denies).push({ policy, statement, doubt });
    }
  }
  return allows;
}

function coversResource({ resources }: Statement, resource: string, facts?: Facts): boolean | undefined {
  if (!resources) return true;
  const { patterns, isPartial } = fillIn(resources.patterns, facts);
  if (patterns.some((pattern) => isLike(resource, pattern))) return !resources.not;
  return isPartial ? undefined : Boolean(resources.not);
}

function doubtAbout({ effect, resources }: Statement): string {
  const patterns = listOf(resources?.patterns.filter(hasVariable) ?? [], 2, ' or ');
  return `the resource is ${(effect === 'Allow') === !resources?.not ? '' : 'not '}${patterns}`;
}

/** The most that a policy could allow. An SCP or an RCP only takes away, so this gives a plain upper bound. */
export const orAllowAll = (policy: Policy) => ('unreadable' in policy ? ALLOW_ALL : policy);
