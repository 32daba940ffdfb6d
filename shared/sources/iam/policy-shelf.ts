// Keeps of an account's policies only what can bear on access, and each distinct one once.

import { parsePolicy } from '../../access/iam/document.js';
import { DIRECT_ACTIONS } from '../../access/iam/self-grant-targets.js';
import { START_ACTIONS } from '../../access/iam/take-over.js';
import { isLike } from '../../access/iam/wildcards.js';
import { groupBy, remember } from '../../model/collections.js';
import { UserError } from '../../model/errors.js';
import { shortHash } from '../../model/hash.js';
import type { Policy, PolicyDocument, Statement } from '../../model/policy.js';

/** Those that let a caller in, or change who may. Of any other service, only a few actions are ever asked about. */
const SERVICES = new Set(['sts', 'iam', 'eks']);
const OTHER_ACTIONS = groupBy(
  [...DIRECT_ACTIONS, ...START_ACTIONS].map((action) => action.toLowerCase()),
  (action) => action.split(':')[0],
);
const ONLY_READS = /^(batchget|describe|get|list)/;

/** As JSON. It is some twenty times what 3,000 roles and 1,000 policies usually leave. */
const MOST_MB = 32;

function mayMatter(pattern: string): boolean {
  const [service = '', name = ''] = pattern.split(':');
  if (SERVICES.has(service)) return !ONLY_READS.test(name);
  return /[*?]/.test(service) || (OTHER_ACTIONS.get(service)?.some((action) => isLike(action, pattern)) ?? false);
}

export function reducePolicy(json: string): PolicyDocument & Pick<Policy, 'dropped'> {
  const document = parsePolicy(json);
  if (!('statements' in document)) return document;
  const statements: Statement[] = [];
  const dropped = new Set<Statement['effect']>();
  for (const statement of document.statements) {
    const { actions, effect } = statement;
    const patterns = actions.not ? actions.patterns : actions.patterns.filter(mayMatter);
    if (patterns.length < actions.patterns.length) dropped.add(effect);
    if (actions.not) statements.push(statement);
    else if (patterns.length > 0) statements.push({ ...statement, actions: { patterns } });
  }
  return { ...document, statements, ...(dropped.size > 0 && { dropped: [...dropped] }) };
}

/** IAM percent-encodes its documents, and the SDK leaves them so. */
export function reduceEncoded(encoded: string): PolicyDocument {
  try {
    return reducePolicy(decodeURIComponent(encoded));
  } catch {
    return { unreadable: 'it is not percent-encoded JSON' };
  }
}

export const isEmpty = (document: PolicyDocument) => 'statements' in document && document.statements.length === 0;

export type Shelf = ReturnType<typeof createShelf>;

export function createShelf() {
  const policies: Policy[] = [];
  const places = new Map<string, number>();
  const documents = new Map<string, PolicyDocument>();
  let size = 0;

  function count(kept: object): void {
    size += JSON.stringify(kept).length;
    if (size <= MOST_MB * 2 ** 20) return;
    throw new UserError(
      `This account's IAM policies hold over ${MOST_MB} MB that bears on access, which is the limit. Turn them off with iam: false.`,
    );
  }

  return {
    policies,
    count,
    /** The same text gives the same object, and is parsed once. */
    parse: (encoded: string) => remember(documents, shortHash(encoded, 32), () => reduceEncoded(encoded)),
    /** Its place in `policies`. Inline policies of one name and content share one. */
    place: (policy: Policy): number =>
      remember(places, policy.arn ?? shortHash(policy, 32), () => {
        count(policy);
        return policies.push(policy) - 1;
      }),
  };
}
