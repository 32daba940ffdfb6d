import { accessChanges } from '../access/changes.js';
import { sameSet, sortedSet, without } from '../model/collections.js';
import type { AccessEffect } from '../model/effect.js';
import {
  type AccessPolicy,
  customGroups,
  customUsername,
  describePolicy,
  describeScope,
  type Entry,
  findPolicy,
  type LiveEntry,
  STANDARD,
  sameScope,
} from '../model/entry.js';
import type { Finding, FindingKind } from '../model/finding.js';
import type { TargetRef } from '../model/target.js';
import { listOf } from '../model/text.js';
import { declareEntry } from './declaration.js';
import { isExcess, newFinding, severityOf } from './findings.js';

interface Difference {
  kind: FindingKind;
  summary: string;
  item?: string;
  /** The wanted entry with this one difference made to it. */
  drifted: Entry | undefined;
}

/** What a principal gains and loses by having the live entry in place of the wanted one. */
export type EntryChanges = (wanted: Entry | undefined, live: Entry | undefined) => AccessEffect[];

/** How one principal's entry differs from what is wanted. It knows nothing of IAM, ignores or AWS's own entries. */
export function diffEntry(
  target: TargetRef,
  live: LiveEntry | undefined,
  wanted: Entry | undefined,
  changes: EntryChanges = accessChanges,
): Finding[] {
  const subject = (live ?? wanted)?.principalArn;
  if (subject === undefined) return [];

  return differences(live, wanted).map(({ drifted, ...difference }) => {
    const effects = changes(wanted, drifted);
    // An extra group can be declared even while nothing is bound to it.
    const declarable = live && (!wanted || isExcess({ effects: accessChanges(wanted, drifted) }));
    return newFinding(target, subject, {
      ...difference,
      severity: difference.kind === 'entry-tags' ? 'low' : severityOf(effects),
      effects,
      ...(declarable && { declaration: declareEntry(live) }),
    });
  });
}

function differences(live: LiveEntry | undefined, wanted: Entry | undefined): Difference[] {
  if (live && wanted && live.type === wanted.type)
    return [...identityDifferences(live, wanted), ...policyDifferences(live, wanted), ...tagDifferences(live, wanted)];
  if (live && wanted)
    return [{ kind: 'entry-type', summary: `Has type ${live.type}; ${wanted.type} is declared.`, drifted: live }];
  if (live)
    return [
      { kind: 'entry-unexpected', summary: `Has an undeclared entry with ${describeAccess(live)}.`, drifted: live },
    ];
  if (wanted)
    return [
      { kind: 'entry-missing', summary: `Lacks its declared entry with ${describeAccess(wanted)}.`, drifted: live },
    ];
  return [];
}

function identityDifferences(live: LiveEntry, wanted: Entry): Difference[] {
  const { type, username, kubernetesGroups } = live;
  const found: Difference[] = [];
  if (type !== STANDARD) return found;
  if (username !== wanted.username && customUsername(live) !== customUsername(wanted)) {
    const declared = customUsername(wanted) ?? 'the one that EKS generates';
    const summary = `Has the username ${username}; ${declared} is declared.`;
    found.push({ kind: 'entry-username', summary, drifted: { ...wanted, username } });
  }
  if (!sameSet(kubernetesGroups, wanted.kubernetesGroups)) {
    const extra = without(kubernetesGroups, wanted.kubernetesGroups);
    const missing = without(wanted.kubernetesGroups, kubernetesGroups);
    const sentences = [
      extra.length > 0 && `Is in the undeclared Kubernetes ${describeGroups(extra)}.`,
      missing.length > 0 && `Is not in the declared Kubernetes ${describeGroups(missing)}.`,
    ];
    const summary = sentences.filter(Boolean).join(' ');
    found.push({ kind: 'entry-groups', summary, drifted: { ...wanted, kubernetesGroups } });
  }
  return found;
}

function withPolicy(wanted: Entry, item: string, ...held: AccessPolicy[]): Pick<Difference, 'item' | 'drifted'> {
  const others = wanted.accessPolicies.filter((policy) => policy.policyArn !== item);
  return { item, drifted: { ...wanted, accessPolicies: [...others, ...held] } };
}

function policyDifferences(live: LiveEntry, wanted: Entry): Difference[] {
  const found: Difference[] = [];
  for (const held of live.accessPolicies) {
    const declared = findPolicy(wanted, held.policyArn);
    if (!declared) {
      const summary = `Has ${describePolicy(held)}, which is not declared.`;
      found.push({ kind: 'policy-unexpected', summary, ...withPolicy(wanted, held.policyArn, held) });
    } else if (!sameScope(held.accessScope, declared.accessScope)) {
      const summary = `Has ${describePolicy(held)}; it is declared on ${describeScope(declared.accessScope)}.`;
      found.push({ kind: 'policy-scope', summary, ...withPolicy(wanted, held.policyArn, held) });
    }
  }
  for (const declared of wanted.accessPolicies) {
    if (findPolicy(live, declared.policyArn)) continue;
    const summary = `Lacks the declared ${describePolicy(declared)}.`;
    found.push({ kind: 'policy-missing', summary, ...withPolicy(wanted, declared.policyArn) });
  }
  return found;
}

function tagDifferences(live: LiveEntry, wanted: Entry): Difference[] {
  if (!wanted.tags) return [];
  const held = new Map(Object.entries(live.tags));
  const declared = new Map(Object.entries(wanted.tags));
  const keys = sortedSet([...held.keys(), ...declared.keys()]).filter((key) => held.get(key) !== declared.get(key));
  if (keys.length === 0) return [];
  return [{ kind: 'entry-tags', summary: `Its tags differ from those declared: ${listOf(keys)}.`, drifted: wanted }];
}

function describeAccess(entry: Entry): string {
  const groups = customGroups(entry);
  const username = customUsername(entry);
  const parts = [
    entry.type !== STANDARD && `type ${entry.type}`,
    ...entry.accessPolicies.map(describePolicy),
    groups.length > 0 && `the Kubernetes ${describeGroups(groups)}`,
    username !== undefined && `the username ${username}`,
  ];
  return parts.filter(Boolean).join(' and ') || 'no policies or groups';
}

export function describeGroups(groups: string[]): string {
  return `${groups.length === 1 ? 'group' : 'groups'} ${listOf(groups)}`;
}
