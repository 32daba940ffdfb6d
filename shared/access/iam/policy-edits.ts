// The calls that change what a principal is allowed. Its SCPs stay, and so do its boundary and its Denies unless the call is about them.
import { remember } from '../../model/collections.js';
import { principalKey } from '../../model/iam.js';
import type { Inventory } from '../../model/inventory.js';
import type { AccountPolicies, Policy, PolicyHolder } from '../../model/policy.js';
import { shortPrincipal } from '../../model/principal.js';
import { type Caller, policyAt, whatTellsApart } from './callers.js';
import { mayEverCall, type Request } from './evaluate.js';
import { newArns } from './resources-named.js';
import { type Calls, call, handOver, mayCallOnSome, valuesNamed } from './self-grant-calls.js';
import { isProtected } from './take-over.js';
import { commonExample, exampleOf, isLike } from './wildcards.js';

/** A policy that the caller writes. No row names it, since it is not there to be changed. */
export const WRITTEN: Policy = {
  name: 'a policy of its own',
  statements: [{ id: '1', effect: 'Allow', actions: { patterns: ['*'] }, conditions: [] }],
};

const [POLICY_ARN, BOUNDARY] = ['iam:policyarn', 'iam:permissionsboundary'];
/** AWS's own, which can be attached whether or not the account uses them. Each is, or leads to, all that matters here. */
const ALL_POWERFUL = ['AdministratorAccess', 'IAMFullAccess', 'PowerUserAccess'];

interface Outcome extends Partial<Pick<Caller, 'policies' | 'boundary'>> {
  /** What else the request carries. */
  context?: Request['context'];
  /** What has to come first, or to be so. */
  before?: Calls;
}

interface Account {
  /** What a call that takes a policy's ARN under this key could be given. */
  managed(editor: Caller, key: string, isAllowed: (arn: string) => boolean): Iterable<Outcome & { policy: Policy }>;
  groups: { arn: string; policies: Policy[] }[];
}

interface Edit {
  action: string;
  /** The resources on which it changes this principal. */
  on(subject: Caller, account: Account): string[];
  gives(
    subject: Caller,
    resource: string,
    choose: (key: string) => ReturnType<Account['managed']>,
    account: Account,
  ): Iterable<Outcome>;
}

const itself = (kind: Caller['kind']) => (subject: Caller) =>
  subject.kind === kind && !isProtected(subject.arn) ? [subject.arn] : [];
const itsGroups = ({ holder }: Caller) => holder.groups ?? [];
/** These widen even a role that IAM protects. */
const itsCustomerPolicies = ({ policies, boundary }: Caller) =>
  [...policies, boundary].flatMap((policy) => (policy?.arn && !policy.arn.includes(':iam::aws:') ? policy.arn : []));

/** The resources by which a principal's rights can be changed, but for the groups that it is not yet in. */
export const editableOf = (subject: Caller) => [subject.arn, ...itsGroups(subject), ...itsCustomerPolicies(subject)];

const adding = ({ policies }: Caller, ...added: Policy[]): Outcome => ({ policies: [...policies, ...added] });

function replacing({ policies, boundary }: Caller, arn: string, next: Policy): Outcome {
  const swap = (policy: Policy) => (policy.arn === arn ? next : policy);
  return { policies: policies.map(swap), boundary: boundary && swap(boundary) };
}

function ofHolder(name: 'Role' | 'User' | 'Group', on: Edit['on']): Edit[] {
  return [
    { action: `iam:Put${name}Policy`, on, gives: (subject) => [adding(subject, WRITTEN)] },
    {
      action: `iam:Attach${name}Policy`,
      on,
      *gives(subject, _, choose) {
        for (const { policy, ...rest } of choose(POLICY_ARN)) yield { ...rest, ...adding(subject, policy) };
      },
    },
  ];
}

function ofBoundary(name: 'Role' | 'User', own: (subject: Caller) => string[]): Edit[] {
  const on = (subject: Caller) => (subject.boundary ? own(subject) : []);
  return [
    { action: `iam:Delete${name}PermissionsBoundary`, on, gives: () => [{ boundary: undefined }] },
    {
      action: `iam:Put${name}PermissionsBoundary`,
      on,
      *gives(_subject, _resource, choose) {
        for (const { policy, ...rest } of choose(BOUNDARY)) yield { ...rest, boundary: policy };
      },
    },
  ];
}

const EDITS: Edit[] = [
  ...ofHolder('Role', itself('role')),
  ...ofHolder('User', itself('user')),
  ...ofHolder('Group', itsGroups),
  // A new version can be made the default by the same call.
  {
    action: 'iam:CreatePolicyVersion',
    on: itsCustomerPolicies,
    gives: (subject, arn) => [replacing(subject, arn, WRITTEN)],
  },
  {
    action: 'iam:SetDefaultPolicyVersion',
    on: itsCustomerPolicies,
    gives(subject, arn) {
      const policy = [...subject.policies, subject.boundary].find((one) => one?.arn === arn);
      return policy ? olderVersionsOf(policy).map((version) => replacing(subject, arn, version)) : [];
    },
  },
  {
    action: 'iam:AddUserToGroup',
    on: ({ kind }, { groups }) => (kind === 'user' ? groups.map(({ arn }) => arn) : []),
    gives: (subject, arn, _, { groups }) => [
      adding(subject, ...(groups.find((one) => one.arn === arn)?.policies ?? [])),
    ],
  },
  ...ofBoundary('Role', itself('role')),
  ...ofBoundary('User', itself('user')),
];

export const EDIT_ACTIONS = EDITS.map(({ action }) => action);

const CREATIONS = [
  ['role', 'iam:CreateRole'],
  ['user', 'iam:CreateUser'],
] as const;

const versions = new WeakMap<Policy, Policy[]>();

function olderVersionsOf(policy: Policy): Policy[] {
  const { name, arn, otherVersions = [] } = policy;
  return remember(versions, policy, () =>
    otherVersions.map((one) => ({ ...one, name: `${name} (another version)`, arn })),
  );
}

const mayDeny = (policy: Policy) => 'unreadable' in policy || policy.statements.some(({ effect }) => effect === 'Deny');

export function policyEditsIn(inventory: Inventory, read: AccountPolicies) {
  const { account, partition } = inventory;
  const byArn = new Map(read.policies.flatMap((policy) => (policy.arn ? [[policy.arn, policy] as const] : [])));
  const numbers = new Map(read.policies.map((policy, place) => [policy, place]));
  const numberOf = (policy: Policy) => remember(numbers, policy, () => numbers.size);
  const made = new WeakSet<PolicyHolder>();
  const usable = new Map<string, Edit[]>();
  const editsFor = (editor: Caller) =>
    remember(usable, editor.likeness, () => EDITS.filter(({ action }) => mayCallOnSome(editor, action)));

  const known: Account = {
    groups: read.groups.map(({ arn, policies }) => ({ arn, policies: policies.map((place) => policyAt(read, place)) })),
    *managed(editor, key, isAllowed) {
      const outcome = (arn: string, policy: Policy) => ({ context: { [key]: [arn] }, policy });
      const powerful = ALL_POWERFUL.map((name) => `arn:${partition}:iam::aws:policy/${name}`).find(isAllowed);
      if (powerful) return yield outcome(powerful, WRITTEN);
      // Only a condition keeps it from those, so the rest that it could give are among the values of one.
      const patterns = valuesNamed(editor, key);
      if (patterns.length === 0) return;
      for (const [arn, policy] of byArn) if (patterns.some((one) => isLike(arn, one))) yield outcome(arn, policy);
      for (const arn of patterns.filter((one) => !/[*?]/.test(one) && !byArn.has(one))) {
        yield {
          ...outcome(arn, WRITTEN),
          before: [{ condition: `policy ${arn.split('/').at(-1)}, which was not read, allows it` }],
        };
      }
      // It may write one whose name fits.
      const [action, any] = ['iam:CreatePolicy', `arn:${partition}:iam::${account}:policy/?*`];
      if (!mayEverCall(editor, action)) return;
      const fitting = patterns.flatMap((pattern) => commonExample(any, pattern) ?? []);
      for (const arn of new Set([...fitting, ...newArns(editor, action, exampleOf(any))])) {
        const before = !byArn.has(arn) && isAllowed(arn) && call(editor, { action, resource: arn });
        if (before) return yield { ...outcome(arn, WRITTEN), before };
      }
    },
  };

  function edited(subject: Caller, { policies = subject.policies, ...outcome }: Outcome): Caller {
    const boundary = 'boundary' in outcome ? outcome.boundary : subject.boundary;
    // Beside a policy that allows everything, only Denies count. Most edited callers are then alike.
    const kept = [...new Set(policies.includes(WRITTEN) ? [WRITTEN, ...policies.filter(mayDeny)] : policies)];
    const caller = { ...subject, policies: kept, boundary: boundary === WRITTEN ? undefined : boundary };
    const held = [kept.map(numberOf).sort(), caller.boundary && numberOf(caller.boundary)];
    return { ...caller, likeness: ['edited', ...held, whatTellsApart(caller)].join(' ') };
  }

  return {
    actionsOf: (editor: Caller) => editsFor(editor).map(({ action }) => action),

    /** One who can make every edit that this editor can. An editor whose Allows name policies tries those, and no other would. */
    standInFor(editor: Caller): Caller {
      const names = (key: string) => valuesNamed({ ...editor, boundary: undefined }, key).length > 0;
      return [POLICY_ARN, BOUNDARY].some(names) ? editor : edited(editor, adding(editor, WRITTEN));
    },
    /** Under nothing but its SCPs. No edit makes more of it. */
    unbound: (subject: Caller) => edited(subject, { policies: [WRITTEN], boundary: undefined }),

    /** Each thing that the editor can make of the subject. Its rights are checked only for those that are wanted. */
    *of(editor: Caller, subject: Caller, isWanted: (result: Caller) => boolean): Generator<[Caller, Calls]> {
      for (const { action, on, gives } of editsFor(editor)) {
        for (const resource of on(subject, known)) {
          const isSubject = resource === subject.arn;
          const ask = (context: Request['context']) => {
            const own = isSubject && { [BOUNDARY]: subject.boundary?.arn ? [subject.boundary.arn] : undefined };
            const tags = isSubject ? (subject.holder.tags ?? {}) : undefined;
            const name = resource === editor.arn ? 'itself' : shortName(resource, subject);
            return call(editor, { action, resource, tags, context: { ...own, ...context } }, `${action} on ${name}`);
          };
          const choose = (key: string) => known.managed(editor, key, (arn) => Boolean(ask({ [key]: [arn] })));
          for (const outcome of gives(subject, resource, choose, known)) {
            const result = edited(subject, outcome);
            const calls = isWanted(result) && ask(outcome.context);
            if (calls) yield [result, handOver([...(outcome.before ?? []), ...calls])];
          }
        }
      }
    },

    /** The roles and users that it can make. They have no policies yet, and a role trusts whom it likes. */
    *newPrincipals(editor: Caller): Generator<[Caller, Calls]> {
      for (const [kind, action] of CREATIONS) {
        for (const arn of newArns(editor, action, `arn:${partition}:iam::${account}:${kind}/new`)) {
          const bounded = (boundary?: string) =>
            call(editor, {
              action,
              resource: arn,
              context: { [BOUNDARY]: boundary ? [boundary] : undefined },
              chosen: ['aws:resourcetag/*', 'iam:resourcetag/*'],
            });
          const holder = { arn, policies: [] };
          made.add(holder);
          const blank: Caller = { ...editor, arn, key: principalKey(arn), kind, holder, tags: undefined };
          const free = bounded();
          if (free) yield [edited(blank, { policies: [], boundary: undefined }), free];
          const boundaries = free ? [] : known.managed(editor, BOUNDARY, (one) => Boolean(bounded(one)));
          for (const { policy, context, before = [] } of boundaries) {
            const named = context?.[BOUNDARY]?.[0];
            const boundary = policy === WRITTEN ? { ...policy, arn: named } : policy;
            const calls = bounded(named);
            if (calls) yield [edited(blank, { policies: [], boundary }), [...before, ...calls]];
          }
        }
      }
    },
  };

  function shortName(resource: string, { holder, kind }: Caller): string {
    if (resource === holder.arn && made.has(holder)) return `the new ${kind}`;
    return shortPrincipal(resource, account).replace(/^arn:.*?:(group|policy)\/(.*\/)?/, '$1/');
  }
}
