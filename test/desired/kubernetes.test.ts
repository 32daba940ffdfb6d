import { expect, it } from 'vitest';
import { parseDesiredState } from '../../shared/desired/parse.js';

const ROLE = 'arn:aws:iam::111122223333:role';
const parse = (keys: string) =>
  parseDesiredState([{ name: 'a.yaml', text: `version: 1\nregions: all\nclusters:\n  - { name: prod, ${keys} }` }])
    .clusters[0];

it("reads mappings, bindings, providers and ignores, with the block's owner", () => {
  const block = parse(`managedBy: flux, identityProviders: [https://a.example],
    awsAuth: [{ principalArn: ${ROLE}/AWSReservedSSO_Ops_1a, groups: [system:masters] }, { account: 044455556666 }],
    roleBindings: [{ user: ci, role: logs, namespaces: [web], maxGrade: Read-Only, managedBy: helm }],
    ignore: [{ serviceAccount: "argocd/*" }, { principalArn: ${ROLE}/ci }]`);
  expect(block).toMatchObject({
    identityProviders: ['https://a.example'],
    awsAuth: [
      { groups: ['system:masters'], managedBy: 'flux' },
      { account: '044455556666', groups: [] },
    ],
    roleBindings: [
      {
        subject: { kind: 'User', name: 'ci' },
        roleRef: { kind: 'Role', name: 'logs' },
        maxGrade: 'read-only',
        managedBy: 'helm',
      },
    ],
    ignore: [{ principalArn: `${ROLE}/ci` }],
    ignoredSubjects: [{ subject: { kind: 'ServiceAccount', name: 'argocd/*' } }],
  });
  expect(block.settings).toEqual({});
});

it.each([
  [`awsAuth: [{ principalArn: ${ROLE}/team/ops }]`, `would match nobody. Write ${ROLE}/ops.`],
  [
    `awsAuth: [{ principalArn: ${ROLE}/aws-reserved/sso.amazonaws.com/AWSReservedSSO_Ops_1a }]`,
    'Write permissionSet: Ops.',
  ],
  ['awsAuth: [{ principalArn: arn:aws:sts::111122223333:assumed-role/ops/ann }]', `Write ${ROLE}/ops.`],
  ['awsAuth: [{ principalArn: arn:aws:iam::111122223333:group/ops }]', 'is an IAM group'],
  [`awsAuth: [{ rolearn: ${ROLE}/ops }]`, 'Write principalArn.'],
  [`awsAuth: [{ principalArn: ${ROLE}/ops, kubernetesGroups: [a] }]`, 'Write groups.'],
  [`awsAuth: [{ principalArn: ${ROLE}/ops, groups: system:masters }]`, 'Write ["system:masters"].'],
  ['awsAuth: [{ username: ci }]', 'exactly one of principalArn, permissionSet and account'],
  ['awsAuth: [{ account: 444455556666, groups: [a] }]', 'in no group'],
  ['awsAuth: [{ account: 44455556666 }]', 'leading zero'],
  ['awsAuth: null', '[] for none'],
  ['mapRoles: []', 'Write awsAuth.'],
  ['roleBindings: [{ group: a, user: b, clusterRole: view }]', 'exactly one of group, user and serviceAccount'],
  ['roleBindings: [{ group: a }]', 'exactly one of clusterRole and role'],
  ['roleBindings: [{ group: a, role: logs }]', 'Add namespaces'],
  ['roleBindings: [{ group: a, role: logs, namespace: web }]', 'Write namespaces.'],
  ['roleBindings: [{ group: a, clusterRole: view, namespaces: [] }]', 'remove the key for the whole cluster'],
  ['roleBindings: [{ group: a, clusterRole: AmazonEKSViewPolicy }]', 'Put it under accessEntries.'],
  [
    'roleBindings: [{ group: a, clusterRole: view, maxGrade: node }]',
    'not one of cluster-admin, admin, write, secrets, read-only',
  ],
  ['roleBindings: [{ group: "${clustr}-a", clusterRole: view }]', 'Write ${cluster}.'],
  ['roleBindings: [{ group: "!a*", clusterRole: view }]', 'excludes nothing'],
  ['roleBindings: [{ serviceAccount: system:serviceaccount:ci:runner, clusterRole: view }]', 'Write ci/runner.'],
  ['roleBindings: [{ serviceAccount: runner, clusterRole: view }]', 'Write NAMESPACE/NAME.'],
  ['identityProviders: [okta]', 'issuer URL'],
  ['ignore: [{ reason: none }]', 'exactly one of principalArn, group, user and serviceAccount'],
])('refuses %s, with one fault', (keys, advice) => {
  expect(() => parse(keys)).toThrow(advice);
  expect(() => parse(keys)).toThrow('has 1 problem');
});
