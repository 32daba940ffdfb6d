// Grades the access that an import could not declare.

import { severityOfRule } from '../compare/diff-rules.js';
import { severityOf } from '../compare/findings.js';
import { groupBy, sortedSet } from '../model/collections.js';
import type { DesiredState } from '../model/desired.js';
import type { Unnamed, Version } from '../model/diff.js';
import type { AccessEffect } from '../model/effect.js';
import { type AccessScope, STANDARD } from '../model/entry.js';
import { matchesGlob } from '../model/glob.js';
import { describeRole, type RoleRef } from '../model/kubernetes.js';
import { worstOf } from '../model/severity.js';
import { TARGET_TYPES } from '../model/target.js';
import { listOf } from '../model/text.js';
import { type Declared, only } from './statements.js';
import type { Cause, Pair } from './topic.js';
import { asBinding, homeOf, scanOf, withUnknownRoles } from './world.js';

/** Two values that are not known are not known to be equal, so all that the new side holds is a change. */
export function unnamedChanges({ before, after }: Pair<Version>) {
  const kept = new Set(after.unnamed.map(({ address }) => address));
  const items = [...after.unnamed, ...before.unnamed.filter(({ address, unseen }) => !unseen && !kept.has(address))];
  const alike = groupBy(items, (one) => JSON.stringify([one.holder, one.cluster, one.endpoint, kept.has(one.address)]));
  return [...alike.values()].map((same): Cause => {
    const { address, holder: subject, cluster, endpoint, reason, unseen, file, line } = same[0];
    const { noun } = TARGET_TYPES[endpoint ? 'vpn-endpoint' : 'cluster'];
    const cause = { kind: 'unnamed' as const, subject, file, line, noun, targets: [cluster ?? endpoint ?? []].flat() };
    const through = `access through ${listOf(sortedSet(same.map((one) => one.address)))}`;
    if (!kept.has(address)) return { ...cause, severity: 'low', says: `no longer gets unnamed ${through}` };
    const networks = same.flatMap(({ network }) => network ?? []);
    const ofRules = same
      .filter((one) => endpoint || one.network || one.allGroups)
      .map(({ network = '', allGroups }) =>
        severityOfRule({ targetNetworkCidr: network, accessGroupId: allGroups ? undefined : subject }),
      );
    const effects = same.flatMap((one) => gainsOf(one, after.state));
    const why = reason.replace(/^Left out/, 'Not declared').replace(/\.$/, '');
    const says = `${unseen ? 'may get' : 'gets'} ${through}${endpoint ? ` to ${listOf(networks)}` : ''}. ${why}`;
    return { ...cause, severity: worstOf(ofRules) ?? severityOf(effects), says, effects };
  });
}

function gainsOf(item: Unnamed, { clusters }: DesiredState): AccessEffect[] {
  const { holder: subject, cluster = '', policy, group, clusterRole, role = clusterRole, namespaces, atMost } = item;
  const gain = { change: 'gains' as const, principalArn: subject, namespaces };
  // A cluster that is not named yet may match any block.
  const bindings = clusters
    .filter(({ names }) => !/^[\w-]+$/.test(cluster) || matchesGlob(cluster, names))
    .flatMap(({ roleBindings = [] }) => roleBindings.map(asBinding));
  const scanned = (added: Declared, around: Declared[] = []) => {
    const declared = [...around, ...bindings.filter((one) => homeOf(one.subject))];
    return scanOf([added, ...declared], declared, 0).flatMap(({ effects }) => effects.filter((one) => 'grade' in one));
  };
  const entry = { type: STANDARD, kubernetesGroups: [], accessPolicies: [] };
  if (policy) {
    const accessScope: AccessScope = namespaces ? { type: 'namespace', namespaces } : { type: 'cluster' };
    const accessPolicies = [{ policyArn: policy, accessScope }];
    return scanned({ kind: 'entry', subject, item: { ...entry, accessPolicies } });
  }
  if (role) {
    const roleRef: RoleRef = { kind: clusterRole ? 'ClusterRole' : 'Role', name: role };
    const scope = namespaces?.length ? namespaces : undefined;
    const effects = scanned(asBinding({ subject: { kind: 'User', name: 'holder' }, roleRef, namespaces: scope }));
    const worst = effects.find(({ escalation }) => escalation) ?? effects[0];
    return worst ? [{ ...gain, grade: worst.grade, escalation: worst.escalation, via: describeRole(roleRef) }] : [];
  }
  if (!group) return atMost ? [{ ...gain, grade: atMost, via: 'at most' }] : [];
  const member: Declared = { kind: 'entry', subject, item: { ...entry, kubernetesGroups: [group] } };
  const own = bindings.filter((binding) => matchesGlob(`group ${group}`, binding.subject));
  const withUnknown = withUnknownRoles([member, ...own], () => true);
  return scanned(member, only('binding', withUnknown));
}
