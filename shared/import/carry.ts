// Carries as much of a found item as a document can hold, and notes the rest.
import type * as z from 'zod';
import { declareEntry, declareRule } from '../compare/declaration.js';
import { mergePolicies } from '../compare/merge-entry.js';
import type { Declaration } from '../desired/draft.js';
import * as eks from '../desired/eks-values.js';
import { check } from '../desired/issues.js';
import { policySchema, ruleSchema } from '../desired/item-schemas.js';
import { quote } from '../desired/source-file.js';
import { sortedSet } from '../model/collections.js';
import { CLUSTER_ADMIN_POLICY, STANDARD } from '../model/entry.js';
import { isGeneratedUsername, isServiceLinked, parsePrincipalArn } from '../model/principal.js';
import { asList, type FoundEntry, type FoundPolicy, type FoundRule, present } from './found.js';

export type Note = (message: string) => void;

const MASTERS = 'system:masters';
const AS_MASTERS: FoundPolicy = { policyArn: CLUSTER_ADMIN_POLICY, type: 'cluster', namespaces: [] };

/** A shell's or a template's variable, or a placeholder that only aws-auth fills in. */
const UNEXPANDED = /\$[{(]|\$[A-Z_]{2}|\{\{(?!SessionName(Raw)?\}\})/;

const isUnexpanded = (value: unknown): value is string => typeof value === 'string' && UNEXPANDED.test(value);

/** `parts` are the texts within `value` to search for variables. */
function accept<T>(schema: z.ZodType<T>, value: unknown, key: string, lost: Note, parts = [value]): T | undefined {
  const unexpanded = parts.find(isUnexpanded);
  const { data, fault } = check(schema, value, key);
  if (unexpanded) lost(`${quote(unexpanded)} holds a variable that was never filled in.`);
  else if (fault) lost(fault);
  return unexpanded ? undefined : data;
}

export function carryEntry(found: FoundEntry, note: Note): Declaration | undefined {
  const whole = (why: string) => note(`Left out: ${why}`);
  const part = (why: string) => note(`Left out in part: ${why}`);
  const { permissionSet } = found;
  const principal = permissionSet
    ? accept(eks.permissionSet, permissionSet, 'permissionSet', whole)
    : accept(eks.principalArn, present(found.principalArn), 'principalArn', whole);
  const type = principal && accept(eks.entryType, present(found.type) ?? STANDARD, 'type', whole);
  if (!principal || !type) return undefined;
  const principalArn = permissionSet ? String(found.principalArn) : principal;
  const unfit = whyUnfit(principalArn, type);
  if (unfit) {
    whole(unfit);
    return undefined;
  }

  const groups = asList(found.kubernetesGroups);
  const policies = [...found.policies, ...(groups.includes(MASTERS) ? [AS_MASTERS] : [])];
  if (groups.includes(MASTERS)) note(`${MASTERS} became ${CLUSTER_ADMIN_POLICY}.`);
  const standard = type === STANDARD;
  const ownGroups = groups.filter((group) => group !== MASTERS && (standard || !/^(system|eks):/.test(String(group))));
  if (!standard && ownGroups.length > 0) {
    note(`Left out the groups ${ownGroups.map((group) => JSON.stringify(group)).join(', ')}: type ${type} takes none.`);
  }
  const takesPolicies = !eks.TYPES_WITHOUT_POLICIES.includes(type);
  if (!takesPolicies && policies.length > 0) note(`Left out its policies: type ${type} takes none.`);

  const username = present(found.username);
  const isCustom = standard && username !== undefined && !isGeneratedUsername(principalArn, String(username));
  const carriedGroups = (standard ? ownGroups : []).flatMap(
    (group) => accept(eks.kubernetesGroup, group, 'kubernetesGroups', part) ?? [],
  );
  const carriedPolicies = (takesPolicies ? policies : []).flatMap((policy) => carryPolicy(policy, part) ?? []);
  const { principalArn: _, ...access } = declareEntry({
    principalArn,
    type,
    username: isCustom ? accept(eks.username, username, 'username', part) : undefined,
    kubernetesGroups: sortedSet(carriedGroups),
    accessPolicies: mergePolicies(carriedPolicies, 'aws'),
  });
  return { ...(permissionSet ? { permissionSet } : { principalArn }), ...access };
}

function whyUnfit(principalArn: string, type: string): string | undefined {
  if (principalArn.includes('*')) return 'a * would make it a pattern.';
  if (isServiceLinked(principalArn)) return "a service-linked role's entry is AWS's own, and never drift.";
  const isRole = parsePrincipalArn(principalArn)?.kind === 'role';
  return type === STANDARD || isRole ? undefined : `an entry of type ${type} needs a role.`;
}

function carryPolicy({ policyArn, type, namespaces: written }: FoundPolicy, lost: Note) {
  const namespaces = asList(written);
  const policy = { policyArn: present(policyArn), accessScope: { type: present(type), namespaces } };
  return accept(policySchema, policy, 'accessPolicies', lost, [policyArn, ...namespaces]);
}

export function carryRule(found: FoundRule, note: Note): Declaration | undefined {
  const { targetNetworkCidr, accessGroupId, authorizeAllGroups, description } = found;
  const stated = Object.entries({ targetNetworkCidr, accessGroupId, authorizeAllGroups, description });
  const written = Object.fromEntries(stated.filter(([, value]) => present(value) !== undefined));
  const lost = (why: string) => note(`Left out: ${why}`);
  const rule = accept(ruleSchema, written, 'authorizationRules', lost, [targetNetworkCidr, accessGroupId]);
  return rule && declareRule(rule);
}
