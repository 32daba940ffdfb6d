// What a cluster must hold before it can be read.

import { groupBy } from '../../model/collections.js';
import { UserError } from '../../model/errors.js';
import { KUBERNETES_READER } from '../../model/names.js';
import { parsePrincipalArn } from '../../model/principal.js';
import { shellCommand } from '../../model/shell.js';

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

export type ReaderAccess = ReturnType<typeof readerAccess>;

/** All that lets these principals read a cluster, by entry or by mapping, and the items that declare it. */
export function readerAccess(
  principalArns: readonly string[],
  { cluster = 'CLUSTER', region }: { cluster?: string; region?: string } = {},
) {
  const principals = [...new Set(principalArns)];
  const groups = [KUBERNETES_READER];
  const mappings = principals.map(mappingOf);
  const create = [
    'aws',
    'eks',
    'create-access-entry',
    '--cluster-name',
    cluster,
    ...(region ? ['--region', region] : []),
  ];
  const bound = { group: KUBERNETES_READER };
  return {
    schemaVersion: 1,
    principals,
    manifests: readerManifests(),
    commands: principals.map((arn) =>
      shellCommand([...create, '--principal-arn', arn, '--kubernetes-groups', ...groups]),
    ),
    awsAuth: Object.fromEntries(
      [...groupBy(mappings, ({ list }) => list)].map(([list, own]) => [list, own.map(({ item }) => item)]),
    ),
    desiredState: {
      accessEntries: principals.map((principalArn) => ({ principalArn, kubernetesGroups: groups })),
      awsAuth: mappings.map(({ arn, username }) => ({ principalArn: arn, username, groups })),
      roleBindings: [
        { ...bound, role: KUBERNETES_READER, namespaces: ['kube-system'], maxGrade: 'read-only' },
        { ...bound, clusterRole: KUBERNETES_READER, maxGrade: 'read-only' },
      ],
    },
  };
}

/** Throws unless the ARN is a role's or a user's. */
export function mappingOf(arn: string) {
  const principal = parsePrincipalArn(arn);
  if (!principal || !/^[\w+=,.@-]+$/.test(principal.name)) {
    const next = arn.includes(':assumed-role/')
      ? `That is a session's. "aws iam get-role" gives the role's, with its path.`
      : 'Give one such as arn:aws:iam::111122223333:role/auditor.';
    throw new UserError(`"${arn}" is not the ARN of an IAM role or user. ${next}`);
  }
  const { partition, account, kind, name } = principal;
  // In aws-auth, a role's ARN that has a path matches nobody.
  const mapped = kind === 'role' ? `arn:${partition}:iam::${account}:role/${name}` : arn;
  const username = `${KUBERNETES_READER}:${name}`;
  const item = { [`${kind}arn`]: mapped, username, groups: [KUBERNETES_READER] };
  return { list: kind === 'role' ? 'mapRoles' : 'mapUsers', arn: mapped, username, item };
}
