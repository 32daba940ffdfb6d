// What each item states, in pieces too small to split. Two states that state the same facts of every target mean the same.
// Each table has a row for every field of its type, so the compiler asks what a new field means.

import { normalizeCidr } from 'cidr-tools';
import prettyMilliseconds from 'pretty-ms';
import { boundOf } from '../compare/bounds.js';
import { type AuthorizationPolicy, describeAuthorizationPolicy } from '../model/authorization-policy.js';
import { sortedSet, without } from '../model/collections.js';
import type {
  DeclaredBinding,
  DeclaredEntry,
  DeclaredMapping,
  DeclaredRule,
  Eligible,
  Expiring,
} from '../model/desired.js';
import type { Path } from '../model/diff.js';
import { policyName, STANDARD } from '../model/entry.js';
import { isRule } from '../model/grant.js';
import type { ClusterSettings } from '../model/inventory.js';
import { describeRole } from '../model/kubernetes.js';
import type { Severity } from '../model/severity.js';

export interface Fact {
  /** Follows "has". It is also the fact's identity. */
  text: string;
  /** When it expires, in milliseconds. */
  until: number;
  /** Where it is written, below its item. */
  path: Path;
  /** Another fact, which makes this one redundant. */
  impliedBy?: string;
  /** For a fact that is not access: how much it matters that an item gains it, loses it, or has another value for it. */
  weight?: { added: Severity; dropped: Severity; replaced?: Severity };
}

type Stated = Pick<Fact, 'text'> & Partial<Fact>;

/** `identity`: it says what the item is about. `lifetime`: it becomes each fact's `until`. `comment`: it is for people. */
type Fields<T> = Record<keyof T, 'identity' | 'lifetime' | 'comment' | ((item: T) => Stated[])>;

export const untilOf = ({ expires }: Expiring) => (expires === undefined ? Infinity : Date.parse(expires));

function factsBy<T extends object>(fields: Fields<T>): (item: T & Expiring) => Fact[] {
  const rows = Object.entries<Fields<T>[keyof T]>(fields);
  return (item) =>
    rows.flatMap(([key, row]) =>
      (typeof row === 'function' ? row(item) : []).map(
        (fact: Stated): Fact => ({ path: [key], ...fact, until: Math.min(untilOf(item), fact.until ?? Infinity) }),
      ),
    );
}

const EXPIRING = {
  expires: 'lifetime',
  reason: 'comment',
  lentOn: 'identity',
  writtenAt: 'comment',
  line: 'comment',
} as const;
const MINOR = { added: 'low', dropped: 'low' } as const;

/** An owner holds repairs, and without one the tool may undo what that owner does. */
const managedBy = ({ managedBy: owner }: { managedBy?: string }): Stated[] =>
  owner === undefined
    ? []
    : [{ text: `managedBy ${owner}`, weight: { added: 'high', dropped: 'high', replaced: 'low' } }];

const groups = (names: string[]) => names.map((name) => ({ text: `the group ${name}` }));

type Policy = DeclaredEntry['accessPolicies'][number];

const policyFacts = factsBy<Policy>({
  ...EXPIRING,
  policyArn: 'identity',
  accessScope: ({ policyArn, accessScope }) => {
    const everywhere = `${policyName(policyArn)} on the whole cluster`;
    if (accessScope.type === 'cluster') return [{ text: everywhere }];
    return accessScope.namespaces.map((name) => ({
      text: `${policyName(policyArn)} in ${name}`,
      impliedBy: everywhere,
    }));
  },
});

export const entryFacts = factsBy<DeclaredEntry>({
  ...EXPIRING,
  principalArn: 'identity',
  permissionSet: 'identity',
  type: ({ type }) => [{ text: type === STANDARD ? 'an entry' : `an entry of type ${type}`, path: [] }],
  accessPolicies: ({ accessPolicies }) =>
    accessPolicies.flatMap((policy, index) =>
      policyFacts(policy).map((fact) => ({ ...fact, path: ['accessPolicies', policy.writtenAt ?? index] })),
    ),
  kubernetesGroups: ({ kubernetesGroups }) => groups(kubernetesGroups),
  username: ({ username }) => (username === undefined ? [] : [{ text: `the username ${username}` }]),
  tags: ({ tags }) =>
    tags === undefined
      ? []
      : [
          'its tags checked',
          ...Object.entries(tags).map(([key, value]) => `the tag ${JSON.stringify(key)}=${value}`),
        ].map((text) => ({ text, weight: MINOR })),
  managedBy,
  // Among an entry's owned items, one without it is enough to hold the repair.
  repairAdditions: ({ managedBy: owner, repairAdditions }) =>
    owner === undefined || repairAdditions
      ? []
      : [
          {
            text: 'a hold on removing added policies (no repairAdditions)',
            weight: { added: 'high', dropped: 'medium' },
          },
        ],
});

export const mappingFacts = factsBy<DeclaredMapping>({
  ...EXPIRING,
  principalArn: () => [{ text: 'an aws-auth mapping', path: [] }],
  permissionSet: 'identity',
  account: 'identity',
  groups: (mapping) => groups(mapping.groups),
  // Left out, it is not compared.
  username: ({ username }) =>
    username === undefined
      ? []
      : [{ text: `the username ${username}`, weight: { added: 'low', dropped: 'high', replaced: 'low' } }],
  managedBy,
});

/** Of a binding with at most one namespace. */
export const bindingFacts = factsBy<DeclaredBinding>({
  ...EXPIRING,
  subject: 'identity',
  namespaces: 'identity',
  roleRef: (binding) => [{ text: describeBinding(binding), path: [] }],
  // The scan grades a bound that allows more.
  maxGrade: (binding) => termsOf(binding, binding.maxGrade ? [`maxGrade ${binding.maxGrade}`] : []),
  escalations: (binding) => {
    const { roleRef, escalations } = binding;
    const banned = escalations ? without(boundOf(roleRef, []).escalations, escalations) : [];
    return termsOf(binding, [
      ...(escalations ?? []).map((name) => `the escalation ${name}`),
      ...banned.map((name) => `a ban on the escalation ${name}`),
    ]);
  },
  managedBy: (binding) =>
    managedBy(binding).map((fact) => ({ ...fact, text: `${fact.text} for ${describeBinding(binding)}` })),
});

const termsOf = (binding: DeclaredBinding, terms: string[]): Stated[] =>
  terms.map((term) => ({ text: `${term} for ${describeBinding(binding)}`, weight: MINOR }));

function describeBinding({ roleRef, namespaces }: DeclaredBinding): string {
  return `${describeRole(roleRef)} ${namespaces ? `in ${namespaces.join(', ')}` : 'on the whole cluster'}`;
}

export const ruleFacts = factsBy<DeclaredRule>({
  ...EXPIRING,
  accessGroupId: 'identity',
  targetNetworkCidr: () => [{ text: 'a rule', path: [] }],
  description: ({ description }) =>
    description === undefined ? [] : [{ text: `the description "${description}"`, weight: MINOR }],
  managedBy,
});

/** What a grant of it would give. */
export function accessFacts(item: Eligible): Fact[] {
  if (isRule(item)) return ruleFacts(item).filter(({ weight }) => !weight);
  return entryFacts(item).filter(({ weight, path }) => !weight && (path.length > 0 || !item.addsPolicy));
}

export function eligibleFacts(item: Eligible): Fact[] {
  return accessFacts(item).map(({ text, until, path }) => ({
    text: `${text} for ${prettyMilliseconds(item.onRequest)}`,
    until,
    path,
  }));
}

/** The values of a setting, each in one spelling. */
export type Settings = ClusterSettings & { identityProviders?: string[]; authorizationPolicy?: AuthorizationPolicy };

export function settingValues(settings: Settings): Record<keyof Settings, string[] | undefined> {
  const one = (value: string | boolean | undefined) => (value === undefined ? undefined : [String(value)]);
  const { publicAccessCidrs: cidrs, identityProviders: issuers, authorizationPolicy: policy } = settings;
  return {
    authenticationMode: one(settings.authenticationMode),
    endpointPublicAccess: one(settings.endpointPublicAccess),
    endpointPrivateAccess: one(settings.endpointPrivateAccess),
    publicAccessCidrs: cidrs && sortedSet(normalizeCidr(cidrs)),
    identityProviders: issuers && sortedSet(issuers.map((url) => url.replace(/\/$/, ''))),
    authorizationPolicy: policy && [describeAuthorizationPolicy(policy)],
  };
}
