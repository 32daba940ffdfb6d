// What a cluster must hold before it can be read.
import { KUBERNETES_READER } from '../model/names.js';

const RBAC_GROUP = 'rbac.authorization.k8s.io';

/** The two roles that allow the five reads and nothing else, each followed by its binding. */
export function readerManifests() {
  const awsAuth = { apiGroups: [''], resources: ['configmaps'], resourceNames: ['aws-auth'], verbs: ['get'] };
  const rbac = {
    apiGroups: [RBAC_GROUP],
    resources: ['roles', 'rolebindings', 'clusterroles', 'clusterrolebindings'],
    verbs: ['list'],
  };
  return [...boundRole('Role', awsAuth, 'kube-system'), ...boundRole('ClusterRole', rbac)];
}

function boundRole(kind: 'Role' | 'ClusterRole', rule: object, namespace?: string) {
  const apiVersion = `${RBAC_GROUP}/v1`;
  const metadata = { name: KUBERNETES_READER, ...(namespace && { namespace }) };
  return [
    { apiVersion, kind, metadata, rules: [rule] },
    {
      apiVersion,
      kind: `${kind}Binding`,
      metadata,
      roleRef: { apiGroup: RBAC_GROUP, kind, name: KUBERNETES_READER },
      subjects: [{ apiGroup: RBAC_GROUP, kind: 'Group', name: KUBERNETES_READER }],
    },
  ];
}
