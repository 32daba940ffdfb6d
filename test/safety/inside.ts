import { binding, role as clusterRole, rule } from '../../sandbox/kubernetes/manifests.js';
import { CALLER_ROLE, READER_OBJECTS } from '../../sandbox/kubernetes/reader.js';
import type { Seed } from '../../sandbox/sandbox.js';
import { CLUSTER, documentOf, type Entry } from './document.js';

// A cluster with aws-auth and RBAC, as the tests write it. The same plain values seed the sandbox and feed the oracle.

export const READER = 'access-drift-reader';
export const OWN_ENTRY: Entry = { principalArn: CALLER_ROLE, kubernetesGroups: [READER] };

export interface Mapped {
  principalArn: string;
  username?: string;
  groups: string[];
}

/** Names a group or a user. */
export interface Bound {
  group?: string;
  user?: string;
  clusterRole: string;
  namespaces?: string[];
}

/** In a desired state, a list that is left out is empty. */
export interface Doors {
  entries: Entry[];
  mappings?: Mapped[];
  bindings?: Bound[];
}

const NARROW_ROLES = [
  clusterRole('secret-reader', rule('get list', '', 'secrets')),
  clusterRole('config-writer', rule('update', '', 'configmaps')),
];

export const awsAuthOf = (mappings: Mapped[]) => ({
  mapRoles: JSON.stringify(mappings.map(({ principalArn, ...rest }) => ({ rolearn: principalArn, ...rest }))),
});

export function manifestsOf({ group, user, clusterRole, namespaces }: Bound) {
  const name = `${group ?? user}-${clusterRole}`.replaceAll('/', '-');
  const paths = namespaces?.map((namespace) => `${namespace}/${name}`) ?? [name];
  return paths.map((path) => binding(path, `ClusterRole ${clusterRole}`, group ? `Group ${group}` : `User ${user}`));
}

export function seedOf({ entries, mappings = [], bindings = [] }: Doors, mode = 'API_AND_CONFIG_MAP'): Seed {
  const objects = [...READER_OBJECTS, ...NARROW_ROLES, ...bindings.flatMap(manifestsOf)];
  const kubernetes = { awsAuth: awsAuthOf(mappings), objects };
  return { clusters: [{ name: CLUSTER, authenticationMode: mode as 'API', entries, kubernetes }] };
}

const bounded = (one: Bound) =>
  one.clusterRole === 'config-writer' ? { ...one, escalations: ['edit-aws-auth'] } : one;

export function desiredOf({ entries, mappings, bindings }: Doors, maxRemovals?: number): string {
  const document = JSON.parse(documentOf({ entries, maxRemovals }));
  const readers = [
    { group: READER, clusterRole: READER },
    { group: READER, role: READER, namespaces: ['kube-system'] },
  ];
  Object.assign(document.clusters[0], {
    awsAuth: mappings,
    roleBindings: bindings && [...readers, ...bindings.map(bounded)],
  });
  return JSON.stringify(document);
}
