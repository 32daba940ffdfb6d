import { accessChanges, pathChanges } from '../access/changes.js';
import { without } from '../model/collections.js';
import type { ClusterDiff, EntryDiff } from '../model/comparison.js';
import type { Effect } from '../model/effect.js';
import {
  customUsername,
  describePolicy,
  type Entry,
  findPolicy,
  isClusterAdminPolicy,
  type LiveEntry,
  policyName,
  STANDARD,
} from '../model/entry.js';
import { afterWrite, asRequested } from '../model/entry-writes.js';
import { FINDING_KINDS, type Finding, type FindingKind, type Repair } from '../model/finding.js';
import type { Draft, EntryAction, EntryWrite } from '../model/plan.js';
import { isLoss, newAction } from './actions.js';
import { moreThan } from './holdings.js';

interface Call {
  write: EntryWrite;
  findings: Finding[];
}

/** The calls that repair one principal's findings. */
export function entryActions({ live: cluster, access, isDrift }: ClusterDiff, diff: EntryDiff): Draft<EntryAction>[] {
  const { principalArn, live, wanted, dead } = diff;
  const findings = diff.findings.filter((finding) => finding.repairable);
  if (findings.length === 0) return [];

  const replaces = findings.some(({ kind }) => FINDING_KINDS[kind].repair === 'replace');
  const calls: Call[] =
    live && wanted && !replaces
      ? changesInPlace(live, wanted, findings)
      : wholeEntryWrites(live, wanted).map((write) => ({ write, findings }));

  const mapped = access.withEntry(principalArn, undefined);
  const isMapped = access.mappingOf(principalArn) !== undefined;

  function isRemoval(write: EntryWrite, earlier: Entry | undefined, effects: Effect[]): boolean {
    // A new entry is judged with its policies: moving someone from aws-auth to an equal entry takes nothing.
    if (write.operation === 'CreateAccessEntry')
      return moreThan(access, mapped, access.withEntry(principalArn, wanted)).length > 0;
    if (dead && earlier === live) return false;
    if (write.operation === 'DeleteAccessEntry') {
      // A mapping that is drift is about to go too.
      const kept = mapped.filter((path) => !isDrift(path));
      return (
        replaces || kept.length === 0 || moreThan(access, access.withEntry(principalArn, earlier), kept).length > 0
      );
    }
    // Unread RBAC may bind the username that EKS generated, so losing that is a removal too, though no effect shows it.
    const losesUsername = write.operation === 'UpdateAccessEntry' && write.username !== customUsername(earlier);
    return effects.some(isLoss) || (losesUsername && !access.rbac);
  }

  let entry: Entry | undefined = live;
  return calls.map(({ write, findings }) => {
    const earlier = entry;
    entry = afterWrite(principalArn, earlier, write);
    const grantsNothing = dead && earlier === live;
    const effects = grantsNothing ? pathChanges([], entry ? [] : mapped) : accessChanges(earlier, entry, access);
    return {
      targetType: 'cluster',
      ...write,
      ...newAction(cluster, principalArn, findings),
      summary: summarize(write, earlier, isMapped),
      removal: isRemoval(write, earlier, effects),
      replaces: replaces || undefined,
      effects,
      before: live,
    };
  });
}

/** Deletes `live`, if there is one, and makes `wanted` with its policies. */
export function wholeEntryWrites(live: LiveEntry | undefined, wanted: Entry | undefined): EntryWrite[] {
  const writes: EntryWrite[] = live ? [{ operation: 'DeleteAccessEntry' }] : [];
  if (!wanted) return writes;
  // Tags that the desired state leaves out are someone else's, so a replace carries them over.
  const { type, username, kubernetesGroups, tags = live?.tags, accessPolicies } = asRequested(wanted);
  writes.push({ operation: 'CreateAccessEntry', type, username, kubernetesGroups, tags });
  // Admin comes last, so that an entry which is rolled back was never relied on as the cluster's admin.
  const adminLast = accessPolicies.toSorted(
    (a, b) => Number(isClusterAdminPolicy(a)) - Number(isClusterAdminPolicy(b)),
  );
  for (const { policyArn, accessScope } of adminLast) {
    writes.push({ operation: 'AssociateAccessPolicy', policyArn, accessScope });
  }
  return writes;
}

function changesInPlace(live: LiveEntry, wanted: Entry, findings: Finding[]): Call[] {
  const needing = (...repairs: Repair[]) =>
    findings.filter(({ kind }) => repairs.some((repair) => repair === FINDING_KINDS[kind].repair));
  const calls: Call[] = [];

  const fields = needing('update');
  if (fields.length > 0) {
    // EKS resets whichever field an update leaves out, so the one that is not being repaired is sent as it is.
    const source = (kind: FindingKind) => asRequested(fields.some((finding) => finding.kind === kind) ? wanted : live);
    const { username } = source('entry-username');
    const { kubernetesGroups } = source('entry-groups');
    calls.push({ write: { operation: 'UpdateAccessEntry', username, kubernetesGroups }, findings: fields });
  }

  for (const finding of needing('associate', 'disassociate')) {
    const policyArn = finding.item ?? '';
    const accessScope = findPolicy(wanted, policyArn)?.accessScope;
    // Associating again replaces the scope. A Disassociate would remove the policy at any scope.
    const write: EntryWrite = accessScope
      ? { operation: 'AssociateAccessPolicy', policyArn, accessScope }
      : { operation: 'DisassociateAccessPolicy', policyArn };
    calls.push({ write, findings: [finding] });
  }

  for (const finding of needing('tag')) {
    calls.push(...tagWrites(live.tags, wanted.tags ?? {}).map((write) => ({ write, findings: [finding] })));
  }
  return calls;
}

/** Untags first, since an entry holds at most 50 tags. */
function tagWrites(live: Record<string, string>, wanted: Record<string, string>): EntryWrite[] {
  const tagKeys = without(Object.keys(live), Object.keys(wanted));
  const changed = Object.entries(wanted).filter(([key, value]) => live[key] !== value);
  const writes: EntryWrite[] = [];
  if (tagKeys.length > 0) writes.push({ operation: 'UntagResource', tagKeys });
  if (changed.length > 0) writes.push({ operation: 'TagResource', tags: Object.fromEntries(changed) });
  return writes;
}

export function summarize(write: EntryWrite, entry: Entry | undefined, isMapped: boolean): string {
  switch (write.operation) {
    case 'CreateAccessEntry':
      return `Create the entry${write.type === STANDARD ? '' : ` as ${write.type}`}${isMapped ? ', which hides its aws-auth mapping' : ''}`;
    case 'UpdateAccessEntry': {
      const groups = write.kubernetesGroups.join(', ') || 'none';
      return `Set the username to ${write.username ?? 'the generated one'} and the groups to ${groups}`;
    }
    case 'DeleteAccessEntry':
      return `Delete the entry${isMapped ? ', which revives its aws-auth mapping' : ''}`;
    case 'AssociateAccessPolicy':
      return `${findPolicy(entry, write.policyArn) ? 'Change the scope to' : 'Associate'} ${describePolicy(write)}`;
    case 'DisassociateAccessPolicy':
      return `Disassociate ${policyName(write.policyArn)}`;
    case 'TagResource':
      return `Set the tags ${Object.keys(write.tags).join(', ')}`;
    case 'UntagResource':
      return `Remove the tags ${write.tagKeys.join(', ')}`;
  }
}
