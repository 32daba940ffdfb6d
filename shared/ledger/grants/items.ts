// What a grant lends, and the findings that are about it. Pure.
import type { Eligible } from '../../model/desired.js';
import { describePolicy, policyName } from '../../model/entry.js';
import type { Finding } from '../../model/finding.js';
import { FINDING_KINDS } from '../../model/finding.js';
import { awaitsRemoval, type Grant, isRule, type LentEntry, type LentItem } from '../../model/grant.js';
import { shortPrincipal } from '../../model/principal.js';
import { bareRule, ruleSubject } from '../../model/rule.js';
import { describeTarget, targetKey, targetOf } from '../../model/target.js';
import { listOf } from '../../model/text.js';

/** The access alone, without its terms. Equal access gives equal JSON. */
export function accessOf(item: Eligible | LentItem): LentItem {
  if (isRule(item)) return bareRule(item);
  const { principalArn, permissionSet, username, kubernetesGroups, addsPolicy } = item;
  const accessPolicies = item.accessPolicies.map(({ policyArn, accessScope }) => ({ policyArn, accessScope }));
  return { principalArn, permissionSet, username, kubernetesGroups, accessPolicies, addsPolicy };
}

export function isSameAccess(a: Eligible | LentItem, b: Eligible | LentItem): boolean {
  return JSON.stringify(accessOf(a)) === JSON.stringify(accessOf(b));
}

/** Whether the finding is that what the grant lends is there, or is not. Other drift on its principal is not. */
export function isAbout(grant: Grant, finding: Finding): boolean {
  if (targetKey(grant.target) !== targetKey(targetOf(finding))) return false;
  return grant.items.some((item) =>
    isRule(item)
      ? finding.subject === ruleSubject(item) && finding.kind !== 'rule-description'
      : finding.subject === grant.subject && isAboutEntry(item, finding),
  );
}

function isAboutEntry(entry: LentEntry, { kind, item, declaration }: Finding): boolean {
  const lends = (policy: string) =>
    entry.accessPolicies.some(({ policyArn }) => policyName(policyArn) === policyName(policy));
  if (kind === 'entry-groups') return entry.kubernetesGroups.length > 0;
  if (kind === 'entry-username') return entry.username !== undefined;
  switch (FINDING_KINDS[kind].repair) {
    case 'associate':
    case 'disassociate':
      return lends(item ?? '');
    case 'create':
      return !entry.addsPolicy;
    case 'delete': {
      // The entry that the policy was added to may have stopped being declared since.
      const held = (declaration?.accessPolicies ?? []) as { policyArn: string }[];
      return !entry.addsPolicy || held.some(({ policyArn }) => lends(policyArn));
    }
    default:
      return false;
  }
}

/** Whether the finding is access that this grant has left behind. */
export function isLeftBy(grant: Grant, finding: Finding, now: Date): boolean {
  if (!awaitsRemoval(grant, now) || !isAbout(grant, finding)) return false;
  const { drift, repair } = FINDING_KINDS[finding.kind];
  if (drift === 'missing' || repair === 'reauthorize') return false;
  // An entry may also lack declared access. Ending a grant does not repair that.
  return drift !== 'members' || finding.declaration !== undefined;
}

export function describeItem(item: LentItem): string {
  if (isRule(item)) return item.targetNetworkCidr;
  const parts = [
    ...item.accessPolicies.map(describePolicy),
    ...item.kubernetesGroups.map((group) => `the Kubernetes group ${group}`),
    ...(item.username === undefined ? [] : [`the username ${item.username}`]),
  ];
  return listOf(parts) || 'an entry with no policies or groups';
}

export function describeGrantee({ subject, groupName, account, target }: Grant): string {
  if (target.type === 'cluster') return shortPrincipal(subject, account);
  return groupName ?? (subject === '*' ? 'all groups' : subject);
}

/** As in `role/oncall on cluster prod (eu-west-1): AmazonEKSEditPolicy on ...`. */
export function describeGrant(grant: Grant): string {
  return `${describeGrantee(grant)} on ${describeTarget(grant.target)}: ${listOf(grant.items.map(describeItem), 5, '; ')}`;
}

/** Empty, without `lead`, where Identity Center did not say who they are. */
export function describeBorrowers({ people, morePeople = 0 }: Grant, lead = ''): string {
  if (!people) return '';
  const names = [...people.map(({ name }) => name), ...(morePeople > 0 ? [`${morePeople} more`] : [])];
  return `${lead}People who get it: ${listOf(names, names.length) || 'none so far'}.`;
}
