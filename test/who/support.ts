import type { LiveCluster } from '../../shared/model/inventory.js';
import type { Binding, Mapping, RbacSubject, Role } from '../../shared/model/kubernetes.js';
import { liveCluster } from '../support/builders.js';

const ROLES: Role[] = [
  { name: 'cluster-admin', rules: [{ verbs: ['*'], apiGroups: ['*'], resources: ['*'] }] },
  { name: 'edit', rules: [{ verbs: ['get', 'create'], apiGroups: [''], resources: ['pods'] }] },
  { name: 'view', rules: [{ verbs: ['get'], apiGroups: [''], resources: ['pods'] }] },
];

export const mapping = (principal: string, ...groups: string[]): Mapping => ({
  list: principal.startsWith('arn:') ? 'mapRoles' : 'mapAccounts',
  principal,
  username: '',
  groups,
});

/** A bare name is a group's. */
export const bind = (subject: string | RbacSubject, role: string, namespace?: string): Binding => ({
  name: 'grant',
  namespace,
  roleRef: { kind: 'ClusterRole', name: role },
  subjects: [typeof subject === 'string' ? { kind: 'Group', name: subject } : subject],
});

/** A cluster that honours aws-auth, and whose inside was read. */
export const opened = (mappings: Mapping[], bindings: Binding[] = [], fields: Partial<LiveCluster> = {}) =>
  liveCluster({
    settings: { authenticationMode: 'API_AND_CONFIG_MAP' },
    awsAuth: { mappings, faults: [] },
    rbac: { roles: ROLES, bindings },
    identityProviders: { providers: [] },
    ...fields,
  });
