import type { Association } from '../account/entries.js';
import type { User } from './authenticate.js';
import { type Manifest, RBAC_GROUP, type Rule, rule, type Subject } from './manifests.js';
import { type KubernetesState, objectKey, rulesOf } from './objects.js';

/** Without a namespace, it is asked of the whole cluster. */
export interface Attributes {
  verb: string;
  apiGroup: string;
  resource: string;
  namespace?: string;
  name?: string;
}

const configMaps = rule('get list', '', 'configmaps');

/** What each access policy allows, of the reads that the sandbox serves. */
const POLICY_RULES = new Map([
  ['AmazonEKSClusterAdminPolicy', [rule('*', '*', '*')]],
  ['AmazonEKSAdminViewPolicy', [rule('get list', '*', '*')]],
  ['AmazonEKSAdminPolicy', [configMaps, rule('get list', RBAC_GROUP, 'roles rolebindings')]],
  ['AmazonEKSEditPolicy', [configMaps]],
  ['AmazonEKSViewPolicy', [configMaps]],
]);

export function isAllowed(state: KubernetesState, user: User, asked: Attributes): boolean {
  if (user.groups.includes('system:masters') || user.policies?.some((policy) => policyAllows(policy, asked))) {
    return true;
  }
  const { Role, ClusterRole, RoleBinding, ClusterRoleBinding } = state.objects;

  function bindingAllows({ metadata: { namespace }, roleRef, subjects }: Manifest): boolean {
    if (namespace && namespace !== asked.namespace) return false;
    if (!roleRef || !subjects?.some((subject) => isSubject(user, subject, namespace))) return false;
    const { kind, name } = roleRef;
    const role = kind === 'Role' ? Role.get(objectKey({ name, namespace })) : ClusterRole.get(name);
    return role !== undefined && rulesOf(state, role).some((each) => ruleAllows(each, asked));
  }

  return [...ClusterRoleBinding.values(), ...(asked.namespace ? RoleBinding.values() : [])].some(bindingAllows);
}

function isSubject({ username, groups }: User, { kind, name, namespace }: Subject, home?: string): boolean {
  if (kind === 'Group') return groups.includes(name);
  return username === (kind === 'User' ? name : `system:serviceaccount:${namespace ?? home}:${name}`);
}

function ruleAllows({ verbs, apiGroups, resources, resourceNames }: Rule, asked: Attributes): boolean {
  const covers = (values: string[] | undefined, value: string) => values?.some((each) => [value, '*'].includes(each));
  const named = !resourceNames?.length || resourceNames.some((name) => name === asked.name);
  return Boolean(
    named && covers(verbs, asked.verb) && covers(apiGroups, asked.apiGroup) && covers(resources, asked.resource),
  );
}

function policyAllows({ policyArn, accessScope }: Association, asked: Attributes): boolean {
  const inScope =
    accessScope.type === 'cluster' ||
    accessScope.namespaces.some((name) =>
      name.endsWith('*') ? asked.namespace?.startsWith(name.slice(0, -1)) : name === asked.namespace,
    );
  return inScope && (POLICY_RULES.get(policyArn.split('/')[1] ?? '') ?? []).some((each) => ruleAllows(each, asked));
}
