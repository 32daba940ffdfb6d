// What to declare for one target's live access, and which of it deserves a second look.
import type * as z from 'zod';
import { gradePolicy } from '../access/grades.js';
import { declareEntry, declareRule } from '../compare/declaration.js';
import { prefixLength } from '../compare/reach.js';
import type { Declaration, DraftBlock, DraftItem, ReviewNote } from '../desired/draft.js';
import { check } from '../desired/issues.js';
import { entryIgnoreSchema, entrySchema, ruleIgnoreSchema, ruleSchema } from '../desired/item-schemas.js';
import { without } from '../model/collections.js';
import type { ClusterDiff, EndpointDiff, EntryDiff } from '../model/comparison.js';
import { type Entry, findPolicy, STANDARD } from '../model/entry.js';
import type { Iam } from '../model/iam.js';
import { parsePrincipalArn, permissionSetOf } from '../model/principal.js';
import { isPresent, type Rule } from '../model/rule.js';
import type { TargetRef } from '../model/target.js';

interface SurveyedItem extends DraftItem {
  subject: string;
  review: string[];
}

export interface Survey {
  target: TargetRef & Pick<DraftBlock, 'type'>;
  items: SurveyedItem[];
  ignore: SurveyedItem[];
  leftOut: ReviewNote[];
}

interface Account {
  account: string;
  partition: string;
  iam: Iam;
}

const SCHEMAS: Record<DraftBlock['type'], { item: z.ZodType; ignore: z.ZodType }> = {
  cluster: { item: entrySchema, ignore: entryIgnoreSchema },
  'vpn-endpoint': { item: ruleSchema, ignore: ruleIgnoreSchema },
};

export function surveyCluster({ live: cluster, entries }: ClusterDiff, home: Account): Survey {
  const survey: Survey = { target: cluster, items: [], ignore: [], leftOut: [] };
  for (const diff of entries) {
    const subject = diff.principalArn;
    const entry = beyondAws(diff);
    if (diff.findings.some(({ kind }) => kind === 'entry-orphaned')) {
      const message = 'Left out: IAM no longer has it, so its entry grants nothing. A repair deletes the entry.';
      survey.leftOut.push({ subject, on: cluster.name, message });
    } else if (entry) {
      const { principalArn: _, ...access } = declareEntry(entry);
      const declaration = { ...identify(entry, home), ...access };
      add(survey, { subject, declaration, review: reviewEntry(entry, diff, home) }, { principalArn: subject });
    }
  }
  return survey;
}

export function surveyEndpoint({ live: endpoint, rules }: EndpointDiff): Survey {
  const survey: Survey = { target: endpoint, items: [], ignore: [], leftOut: [] };
  for (const { subject, live } of rules) {
    if (live?.status === 'failed') {
      survey.leftOut.push({
        subject,
        on: endpoint.name,
        message: 'Left out: the rule has failed. A repair revokes it.',
      });
    } else if (live && isPresent(live)) {
      const { targetNetworkCidr, accessGroupId } = live;
      const item = { subject, declaration: declareRule(live), review: reviewRule(live) };
      add(survey, item, { targetNetworkCidr, accessGroupId });
    }
  }
  return survey;
}

/** What no document can declare is ignored rather than left out, or the first repair would take it away. */
function add(survey: Survey, item: SurveyedItem, ignore: Declaration): void {
  const { subject } = item;
  const schemas = SCHEMAS[survey.target.type];
  const { fault } = check(schemas.item, item.declaration);
  if (!fault) survey.items.push(item);
  else if (check(schemas.ignore, ignore).fault) {
    survey.leftOut.push({ subject, on: survey.target.name, message: `Left out: it cannot be declared. ${fault}` });
  } else {
    const review = [...item.review, `Ignored, since it cannot be declared as it is. ${fault}`];
    survey.ignore.push({ subject, declaration: ignore, review });
  }
}

/** Of an entry that AWS made for itself, only what someone added to it. */
function beyondAws({ standing, live, wanted, findings }: EntryDiff): Entry | undefined {
  if (standing !== 'aws') return live;
  if (!live || findings.length === 0) return undefined;
  return {
    principalArn: live.principalArn,
    type: live.type,
    ...(findings.some(({ kind }) => kind === 'entry-username') && { username: live.username }),
    kubernetesGroups: without(live.kubernetesGroups, wanted?.kubernetesGroups ?? []),
    accessPolicies: live.accessPolicies.filter(({ policyArn }) => !findPolicy(wanted, policyArn)),
  };
}

function identify({ principalArn, type }: Entry, { account, partition, iam }: Account): Declaration {
  const permissionSet = permissionSetOf(principalArn);
  const roles = permissionSet === undefined ? [] : iam.rolesOf(permissionSet);
  if (type === STANDARD && roles.length === 1 && roles[0] === principalArn) return { permissionSet };
  const own = `arn:${partition}:iam::${account}:`;
  return { principalArn: principalArn.replace(own, () => `arn:${partition}:iam::\${account}:`) };
}

function reviewEntry(entry: Entry, { dead, standing }: EntryDiff, { account }: Account): string[] {
  const { principalArn } = entry;
  const grades = entry.accessPolicies.map((policy) => gradePolicy(policy).grade);
  const owner = principalArn.split(':')[4];
  return reasons({
    'Cluster admin.': grades.includes('cluster-admin'),
    'Admin access.': grades.includes('admin') && !grades.includes('cluster-admin'),
    "The account's root user.": principalArn.endsWith(':root'),
    'An IAM user, with long-lived credentials.': parsePrincipalArn(principalArn)?.kind === 'user',
    [`In another account, ${owner}.`]: owner !== account,
    'Re-created after its entry, which grants nothing until it is replaced.': dead,
    'AWS uses this role, and someone added this access to its entry.': standing === 'aws',
    'The * in its path makes this a pattern.': principalArn.includes('*'),
  });
}

function reviewRule({ accessGroupId, targetNetworkCidr }: Rule): string[] {
  return reasons({
    'Open to every VPN user.': accessGroupId === undefined,
    'Covers every address that no other rule covers.': prefixLength(targetNetworkCidr) === 0,
  });
}

function reasons(applies: Record<string, boolean>): string[] {
  return Object.keys(applies).filter((reason) => applies[reason]);
}
