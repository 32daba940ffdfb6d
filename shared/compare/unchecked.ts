// The ways into clusters that a run did not compare. Each is said once, however many clusters it is true of.
import { isDefaultBinding } from '../access/default-bindings.js';
import { honoursAwsAuth } from '../access/paths.js';
import type { ClusterAccess } from '../model/access.js';
import { groupBy } from '../model/collections.js';
import type { Warning } from '../model/comparison.js';
import type { ClusterBlock } from '../model/desired.js';
import { type LiveCluster, wasRead } from '../model/inventory.js';
import { listOf } from '../model/text.js';

const MAX_NAMES = 100;

const WORDING = {
  'aws-auth-unread': (names: string) =>
    `aws-auth was not read, and may grant more access, on ${names}. To see it, run who --kubernetes. To check it, add awsAuth.`,
  'aws-auth-undeclared': (names: string) =>
    `aws-auth maps principals on ${names}, and nothing checks them. To check them, add awsAuth.`,
  'admin-bindings': (names: string) =>
    `Role bindings give cluster admin to users or groups on ${names}, and nothing checks them. To see whom, run who --kubernetes. To check them, add roleBindings.`,
  entries: (names: string) => `Nothing checks the access entries of ${names}. To check them, add accessEntries.`,
  creator: (names: string) =>
    `In CONFIG_MAP mode, accessEntries do not apply, and a cluster's creator is an admin whom no API shows: ${names}.`,
};

export type Unchecked = keyof typeof WORDING;

export function uncheckedOn(cluster: LiveCluster, blocks: ClusterBlock[], access: ClusterAccess): Unchecked[] {
  const has = (list: 'accessEntries' | 'awsAuth' | 'roleBindings') => blocks.some((block) => block[list]);
  const isConfigMap = cluster.settings.authenticationMode === 'CONFIG_MAP';
  const isUndeclared = honoursAwsAuth(cluster) && !has('awsAuth');
  const applies: Record<Unchecked, boolean> = {
    'aws-auth-unread': isUndeclared && !cluster.awsAuth,
    'aws-auth-undeclared': isUndeclared && wasRead(cluster.awsAuth) && cluster.awsAuth.mappings.length > 0,
    'admin-bindings': !has('roleBindings') && bindsAnAdmin(cluster, access),
    entries: !isConfigMap && !has('accessEntries') && (has('awsAuth') || has('roleBindings')),
    creator: isConfigMap && has('awsAuth'),
  };
  return (Object.keys(applies) as Unchecked[]).filter((what) => applies[what]);
}

function bindsAnAdmin({ rbac }: LiveCluster, access: ClusterAccess): boolean {
  return (wasRead(rbac) ? rbac.bindings : []).some(
    (binding) =>
      access.rightsOf(binding)?.grade === 'cluster-admin' &&
      binding.subjects.some(
        (subject) => subject.kind !== 'ServiceAccount' && !isDefaultBinding({ subject, binding }, 'cluster-admin'),
      ),
  );
}

export function uncheckedWarnings(
  clusters: { target: { name: string; region: string }; unchecked?: Unchecked[] }[],
): Warning[] {
  const namesakes = groupBy(clusters, ({ target }) => target.name);
  return Object.entries(WORDING).flatMap(([what, word]) => {
    const names = clusters
      .filter(({ unchecked }) => unchecked?.some((one) => one === what))
      .map(({ target: { name, region } }) => (namesakes.get(name)?.[1] ? `${name} (${region})` : name));
    return names.length > 0 ? [{ message: word(listOf(names, MAX_NAMES)) }] : [];
  });
}
