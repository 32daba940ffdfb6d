// With `--account`: the IAM of the run's other accounts, where a chain of roles may lead from there to access here.
import { pMapIterable } from 'p-map';
import { callersIn } from '../../access/iam/callers.js';
import { mayEverCall } from '../../access/iam/evaluate.js';
import { routesIn } from '../../access/paths.js';
import type { Visit } from '../../aws/connection.js';
import { remember, sortedSet } from '../../model/collections.js';
import { indexIam, principalKey } from '../../model/iam.js';
import { type AccountIam, type Inventory, type ReadFailure, wasRead } from '../../model/inventory.js';
import type { Statement } from '../../model/policy.js';
import { accountNamedBy, accountOf } from '../../model/principal.js';
import { byText } from '../../model/text.js';
import type { Reading } from '../reading.js';
import { readPolicies } from './policies.js';
import { readIam } from './principals.js';

/** As JSON, for all accounts together. An account of 300 roles takes about a quarter of one. */
const MOST_MB = 64;
const MOST_BYTES = MOST_MB * 2 ** 20;
const ACCOUNTS_AT_ONCE = 4;

const TOO_MUCH: ReadFailure = {
  reason: `The accounts from which a chain of roles may lead here hold over ${MOST_MB} MB of IAM, which is the limit. Give --account fewer.`,
  transient: false,
};

type Kept = Map<string, { read: Promise<unknown>; bytes: number }>;
const keptByVisit = new WeakMap<Visit, Kept>();
const sizes = new WeakMap<object, number>();
const sizeOf = (part: object = {}) => remember(sizes, part, () => JSON.stringify(part).length);

/** Reads once for the run. Past the limit, what was asked for longest ago is let go, and read again if it is needed. */
function keeping<T extends object | undefined>(visit: Visit, key: string, read: () => Promise<T>): Promise<T> {
  const kept = remember(keptByVisit, visit, (): Kept => new Map());
  const known = kept.get(key);
  const entry = known ?? { read: read().then(weigh), bytes: 0 };
  kept.delete(key);
  kept.set(key, entry);

  function weigh(part: T): T {
    entry.bytes = sizeOf(part);
    let total = [...kept.values()].reduce((sum, { bytes }) => sum + bytes, 0);
    for (const [oldest, { bytes }] of kept) {
      if (total <= MOST_BYTES) break;
      if (bytes > 0) kept.delete(oldest);
      total -= bytes;
    }
    return part;
  }
  return entry.read as Promise<T>;
}

/** One account's policies. In a run of several, its own scan and those that trust it share one read. */
export function policiesOf(reading: Reading, account: string): Promise<Inventory['policies']> {
  const { visit } = reading.aws;
  const read = () =>
    readPolicies(reading, account).catch((error) => ({ failure: reading.failureOf(error, 'policies') }));
  return visit && visit.accounts.length > 1 ? keeping(visit, `policies of ${account}`, read) : read();
}

function unread(account: string, failure: ReadFailure): AccountIam {
  return { account, iam: { roles: { failure }, users: { failure } }, policies: { failure } };
}

function readOther(reading: Reading, visit: Visit, account: string): Promise<AccountIam> {
  return keeping(visit, account, () =>
    visit
      .enter(account, async (aws): Promise<AccountIam> => {
        const there = { ...reading, aws };
        const [iam, policies] = await Promise.all([readIam(there, true), policiesOf(there, account)]);
        // The copy lets go of the replies that its strings were cut from.
        return { account, iam: structuredClone(iam), policies };
      })
      .catch((error) => unread(account, reading.failureOf(error))),
  );
}

/** Whom a statement of a trust policy may let in: a role's ARN, or an account's ID for any of its roles. */
function namedBy({ effect, principals = [], conditions }: Statement, accounts: readonly string[]): readonly string[] {
  if (effect !== 'Allow') return [];
  return principals.flatMap(({ type, id }) => {
    if (type !== 'AWS') return [];
    if (id !== '*') return id.endsWith(':root') ? accountOf(id) || [] : id.replace(SESSION, 'iam::$1:role/$2');
    const pins = conditions
      .filter(({ key, negated }) => !negated && /^aws:Principal(Account|Arn)$/i.test(key))
      .map(({ values }) => values.map(accountNamedBy));
    return pins.find((ids) => ids.every((one) => /^\d{12}$/.test(one))) ?? accounts;
  });
}

const SESSION = /sts::(\d{12}):assumed-role\/([^/]+).*/;

/** The roles that may go on to one which trusts their account. Where policies are unread, that is any of them. */
function rolesThatMayAssume(source: AccountIam): string[] {
  const { iam, policies } = source;
  if (!wasRead(policies)) return wasRead(iam?.roles) ? iam.roles.principals.map(({ arn }) => arn) : [];
  return callersIn(source).flatMap((caller) => (mayEverCall(caller, 'sts:AssumeRole') ? caller.arn : []));
}

/** Those who get in, and those who may be able to let themselves in. */
function startsIn(inventory: Inventory): string[] {
  const isAllowedAny = callersIn(inventory).filter(({ policies }) =>
    policies.some((policy) => !('statements' in policy) || policy.statements.some(({ effect }) => effect === 'Allow')),
  );
  return [
    ...routesIn(inventory).flatMap(({ routes }) => routes.map(({ principal }) => principal)),
    ...isAllowedAny.map(({ arn }) => arn),
  ];
}

/** Follows trust policies backwards. It may read an account from which no chain turns out to lead, but misses none. */
export async function readTrustedAccounts(reading: Reading, inventory: Inventory): Promise<AccountIam[]> {
  const { visit } = reading.aws;
  if (!visit || visit.accounts.length < 2) return [];
  const inRun = new Set(visit.accounts);
  const others = new Map<string, AccountIam>();
  const seen = new Set<string>();
  let bytes = 0;

  function stepsBack(principal: string): readonly string[] {
    const account = accountNamedBy(principal);
    const source = account === inventory.account ? inventory : others.get(account);
    if (!source) return [];
    if (principal === account || principal.endsWith(':root')) return rolesThatMayAssume(source);
    const role = indexIam(source).find(principal);
    const trust = typeof role === 'object' ? role.trust : undefined;
    const statements = trust && 'statements' in trust ? trust.statements : [];
    return statements.flatMap((statement) => namedBy(statement, visit?.accounts ?? []));
  }

  const isNew = (principal: string) => !seen.has(principalKey(principal)) && seen.add(principalKey(principal));
  for (let next = sortedSet(startsIn(inventory)).filter(isNew); next.length > 0; ) {
    const due = sortedSet(next.flatMap((principal) => accountNamedBy(principal) || [])).filter(
      (account) => inRun.has(account) && account !== inventory.account && !others.has(account),
    );
    const read = async (account: string) =>
      bytes > MOST_BYTES ? unread(account, TOO_MUCH) : readOther(reading, visit, account);
    // In order, so that the same accounts fall past the limit at every run.
    for await (const other of pMapIterable(due, read, { concurrency: ACCOUNTS_AT_ONCE })) {
      bytes += sizeOf(other);
      others.set(other.account, bytes > MOST_BYTES ? unread(other.account, TOO_MUCH) : other);
    }
    next = [...new Set(next.flatMap(stepsBack))].filter(isNew);
  }
  return [...others.values()].sort((a, b) => byText(a.account, b.account));
}
