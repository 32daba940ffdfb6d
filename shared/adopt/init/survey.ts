// What to declare for one target's live access, and which of it deserves a second look.

import type * as z from 'zod';
import { declareEntry, declareRule } from '../../compare/declaration.js';
import type { Declaration, DraftBlock, DraftItem, ReviewNote } from '../../desired/draft.js';
import { check } from '../../desired/issues.js';
import { entrySchema, ruleIgnoreSchema, ruleSchema } from '../../desired/item-schemas.js';
import { bindingSchema, clusterIgnoreSchema, mappingSchema } from '../../desired/kubernetes-schemas.js';
import type { AccessPath, Rights } from '../../model/access.js';
import type { AuthorizationPolicy } from '../../model/authorization-policy.js';
import { sortedSet, without } from '../../model/collections.js';
import type { ClusterDiff, EndpointDiff, EntryDiff } from '../../model/comparison.js';
import { type AccessPolicy, customGroups, type Entry, findPolicy, STANDARD } from '../../model/entry.js';
import type { Iam } from '../../model/iam.js';
import { wasRead } from '../../model/inventory.js';
import { accountOf, parsePrincipalArn, permissionSetOf } from '../../model/principal.js';
import { isPresent, prefixLength, type Rule } from '../../model/rule.js';
import { conditionOf } from '../../model/steps.js';
import type { TargetRef } from '../../model/target.js';

interface SurveyedItem extends DraftItem {
  subject: string;
  review: string[];
}

export const LISTS = ['items', 'awsAuth', 'roleBindings'] as const;
export type List = (typeof LISTS)[number];

export interface Survey {
  target: TargetRef & Pick<DraftBlock, 'type'>;
  /** Only those that were read. */
  lists: Partial<Record<List, SurveyedItem[]>>;
  identityProviders?: string[];
  authorizationPolicy?: AuthorizationPolicy;
  ignore: SurveyedItem[];
  leftOut: ReviewNote[];
}

export interface Account {
  account: string;
  partition: string;
  iam: Iam;
}

const SCHEMAS: Record<DraftBlock['type'], { lists: Partial<Record<List, z.ZodType>>; ignore: z.ZodType }> = {
  cluster: {
    lists: { items: entrySchema, awsAuth: mappingSchema, roleBindings: bindingSchema },
    ignore: clusterIgnoreSchema,
  },
  'vpn-endpoint': { lists: { items: ruleSchema }, ignore: ruleIgnoreSchema },
};

export const DIFFERS = 'the other files declare it otherwise, so scans report it.';

export function surveyCluster({ live: cluster, entries, access }: ClusterDiff, home: Account): Survey {
  const survey: Survey = { target: cluster, lists: { items: [] }, ignore: [], leftOut: [] };
  for (const diff of entries) {
    const subject = diff.principalArn;
    const entry = undeclaredPart(diff, survey);
    if (diff.standing !== 'declared' && diff.findings.some(({ kind }) => kind === 'entry-orphaned')) {
      leaveOut(survey, subject, 'IAM no longer has it, so its entry grants nothing. A repair deletes the entry.');
    } else if (entry) {
      const { principalArn: _, ...rest } = declareEntry(entry);
      const who = entry.type === STANDARD ? identify(subject, home) : { principalArn: inOwnAccount(subject, home) };
      const review = reviewEntry(diff, access.withEntry(subject, entry), home);
      add(survey, 'items', { subject, declaration: { ...who, ...rest }, review }, { principalArn: subject });
    }
  }
  return survey;
}

/** `isPolicyStated`: the other files state its authorization policy, and a second statement could only contradict them. */
export function surveyEndpoint({ live: endpoint, rules }: EndpointDiff, isPolicyStated: boolean): Survey {
  const survey: Survey = { target: endpoint, lists: { items: [] }, ignore: [], leftOut: [] };
  const policy = endpoint.authorizationPolicy;
  if (wasRead(policy) && !isPolicyStated) {
    const { document, shadowMode, status } = policy;
    if (status === 'failed') leaveOut(survey, 'authorizationPolicy', 'it has failed, and may not be in force.');
    else survey.authorizationPolicy = { document: document.replaceAll('\r\n', '\n'), shadowMode };
  }
  for (const { subject, live } of rules.filter(({ standing }) => standing === 'undeclared')) {
    if (live?.status === 'failed') {
      leaveOut(survey, subject, 'the rule has failed. A repair revokes it.');
    } else if (live && isPresent(live)) {
      const { targetNetworkCidr, accessGroupId } = live;
      const item = { subject, declaration: declareRule(live), review: reviewRule(live) };
      add(survey, 'items', item, { targetNetworkCidr, accessGroupId });
    }
  }
  return survey;
}

/** What no document can declare is ignored rather than left out, or the first repair would take it away. */
export function add(survey: Survey, list: List, item: SurveyedItem, ignore: Declaration): void {
  const { subject } = item;
  const schemas = SCHEMAS[survey.target.type];
  const schema = schemas.lists[list];
  const fault = schema && check(schema, item.declaration).fault;
  if (!fault) survey.lists[list]?.push(item);
  else if (check(schemas.ignore, ignore).fault) {
    leaveOut(survey, subject, `it cannot be declared. ${fault}`);
  } else {
    const review = [...item.review, `Ignored, since it cannot be declared as it is. ${fault}`];
    survey.ignore.push({ subject, declaration: ignore, review });
  }
}

export function leaveOut({ leftOut, target }: Survey, subject: string, why: string): void {
  leftOut.push({ subject, on: target.name, message: `Left out: ${why}` });
}

/**
 * What an entry has beyond what the other files declare or ignore, and what AWS gave it. Declarations of one principal
 * add up, but only one can give its type or its username.
 */
function undeclaredPart({ principalArn, live, wanted, findings }: EntryDiff, survey: Survey): Entry | undefined {
  if (!live || !wanted) return live;
  const conflict = findings.find(
    ({ kind }) => kind === 'entry-type' || (kind === 'entry-username' && wanted.username !== undefined),
  );
  if (conflict) leaveOut(survey, principalArn, `${DIFFERS} ${conflict.summary}`);
  if (conflict?.kind === 'entry-type') return undefined;

  const username = !conflict && findings.some(({ kind }) => kind === 'entry-username') ? live.username : undefined;
  const kubernetesGroups = without(customGroups(live), wanted.kubernetesGroups);
  const accessPolicies = live.accessPolicies.flatMap((policy): AccessPolicy[] => {
    const [held, declared] = [policy.accessScope, findPolicy(wanted, policy.policyArn)?.accessScope];
    if (declared?.type === 'cluster') return [];
    if (!declared || held.type === 'cluster') return [policy];
    const namespaces = without(held.namespaces, declared.namespaces);
    return namespaces.length > 0 ? [{ ...policy, accessScope: { type: 'namespace', namespaces } }] : [];
  });
  const hasMore = username !== undefined || kubernetesGroups.length + accessPolicies.length > 0;
  return hasMore ? { principalArn, type: live.type, username, kubernetesGroups, accessPolicies } : undefined;
}

/** `written` is the ARN as aws-auth has it, without a role's path. */
export function identify(arn: string, home: Account, written = arn): Declaration {
  const permissionSet = permissionSetOf(arn);
  const roles = permissionSet === undefined ? [] : home.iam.rolesOf(permissionSet);
  return roles.length === 1 && roles[0] === arn ? { permissionSet } : { principalArn: inOwnAccount(written, home) };
}

function inOwnAccount(arn: string, { account, partition }: Account): string {
  return arn.replace(`arn:${partition}:iam::${account}:`, () => `arn:${partition}:iam::\${account}:`);
}

function reviewEntry({ principalArn, dead, standing }: EntryDiff, held: Rights[], { account }: Account): string[] {
  return [
    ...reviewRights(held),
    ...reviewPrincipal(principalArn, account),
    ...reasons({
      'Re-created after its entry, which grants nothing until it is replaced.': dead,
      'AWS uses this role, and someone added this access to its entry.': standing === 'aws',
      'The other files declare this entry, but not this access.': standing === 'declared',
      'The * in its path makes this a pattern.': principalArn.includes('*'),
    }),
  ];
}

function reviewRule({ accessGroupId, targetNetworkCidr }: Rule): string[] {
  return reasons({
    'Open to every VPN user.': accessGroupId === undefined,
    'Covers every address that no other rule covers.': prefixLength(targetNetworkCidr) === 0,
  });
}

export function reasons(applies: Record<string, boolean>): string[] {
  return Object.keys(applies).filter((reason) => applies[reason]);
}

/** Names only the strongest of all that someone holds. */
export function reviewRights(held: readonly (Rights & Pick<AccessPath, 'conditions'>)[]): string[] {
  const admins = held.filter(({ grade }) => grade === 'cluster-admin').map(conditionOf);
  if (admins.some(({ condition }) => !condition)) return ['Cluster admin.'];
  if (admins[0]) return [`Cluster admin, if ${admins[0].condition}.`];
  const [escalation] = sortedSet(held.flatMap((rights) => rights.escalation ?? []));
  return reasons({
    'Admin access.': held.some(({ grade }) => grade === 'admin'),
    [`Can become cluster admin: it ${escalation}.`]: escalation !== undefined,
  });
}

export function reviewPrincipal(arn: string, homeAccount: string): string[] {
  const owner = accountOf(arn);
  return reasons({
    "The account's root user.": arn.endsWith(':root'),
    'An IAM user, with long-lived credentials.': parsePrincipalArn(arn)?.kind === 'user',
    [`In another account, ${owner}.`]: owner !== homeAccount,
  });
}
