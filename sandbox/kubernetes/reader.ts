import { parse, stringify } from 'yaml';
import type { ClusterSeed } from '../account/seed.js';
import { withoutRolePath } from './authenticate.js';
import { binding, RBAC_GROUP, role, rule } from './manifests.js';

export const READER = 'access-drift-reader';

/** The role behind an access key that the seed's `callers` does not name, in the default account. */
export const CALLER_ROLE = 'arn:aws:iam::111122223333:role/sandbox';

/** The least that allows the five reads, for the group `access-drift-reader`. */
export const READER_OBJECTS = [
  role(`kube-system/${READER}`, rule('get', '', 'configmaps', 'aws-auth')),
  binding(`kube-system/${READER}`, `Role ${READER}`, `Group ${READER}`),
  role(READER, rule('list', RBAC_GROUP, 'roles rolebindings clusterroles clusterrolebindings')),
  binding(READER, `ClusterRole ${READER}`, `Group ${READER}`),
];

/** Lets a role make the five reads, as a cluster's admin would: with an entry, or in `CONFIG_MAP` mode a mapping. */
export function withReader(cluster: ClusterSeed, principalArn = CALLER_ROLE): ClusterSeed {
  const { entries = [], kubernetes: { awsAuth, objects = [] } = {} } = cluster;
  const kubernetes = { ...cluster.kubernetes, objects: [...READER_OBJECTS, ...objects] };
  if (cluster.authenticationMode !== 'CONFIG_MAP') {
    return { ...cluster, kubernetes, entries: [...entries, { principalArn, kubernetesGroups: [READER] }] };
  }
  const mapping = { rolearn: withoutRolePath(principalArn), username: READER, groups: [READER] };
  const mapRoles = stringify([...(parse(awsAuth?.mapRoles ?? '') ?? []), mapping]);
  return { ...cluster, kubernetes: { ...kubernetes, awsAuth: { ...awsAuth, mapRoles } } };
}
