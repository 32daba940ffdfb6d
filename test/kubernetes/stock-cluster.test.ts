import { describe, expect, it } from 'vitest';
import { putObject } from '../../sandbox/kubernetes/objects.js';
import { ACCOUNT, role as iamRole, REGION } from '../support/builders.js';
import { runCli, workspace } from '../support/cli.js';
import { binding, role, rule, useSandbox } from '../support/sandbox.js';

const DEV = iamRole('dev');
const sandbox = useSandbox(
  { account: ACCOUNT, clusters: [{ name: 'prod', authenticationMode: 'API_AND_CONFIG_MAP' }], principals: [DEV] },
  { admitAllCallers: true },
);
const inside = () => sandbox.account.cluster('prod').kubernetes;
const apply = (...manifests) => {
  for (const manifest of manifests) putObject(inside(), manifest);
};
const mapDevTo = (group: string) => {
  inside().awsAuth = { mapRoles: JSON.stringify([{ rolearn: DEV, groups: [group] }]) };
};

/** The findings against a block that declares nothing, and the rows of `who`. */
async function answers() {
  const block = '{ name: prod, accessEntries: [], awsAuth: [], roleBindings: [] }';
  const cwd = workspace({ 'access.yaml': `{ version: 1, regions: [${REGION}], clusters: [${block}] }` });
  const json = async (...args: string[]) =>
    JSON.parse((await runCli([...args, '--kubernetes', '--region', REGION, '--format', 'json'], { cwd })).stdout);
  const [{ findings }, { access }] = await Promise.all([json('scan'), json('who')]);
  return {
    findings: findings.map(({ kind, subject }) => `${kind} ${subject}`).sort(),
    rows: access.map(({ principal, grade }) => `${principal} ${grade}`),
  };
}

const FUTURE = [
  role('eks:future', rule('patch', '', 'nodes')),
  binding('eks:future', 'ClusterRole eks:future', 'Group eks:future'),
];

describe('a stock EKS cluster', () => {
  it('has no drift and gives nobody access, also once EKS adds a group', async () => {
    apply(...FUTURE);
    expect(await answers()).toEqual({ findings: [], rows: [] });
  });

  it('gives nothing to someone who only signs in', async () => {
    mapDevTo('unbound');
    expect(await answers()).toEqual({ findings: [`mapping-unexpected ${DEV}`], rows: [] });
  });

  it('shows what was added to its roles and bindings', async () => {
    apply(
      role('eks:podsecuritypolicy:privileged', rule('use', 'policy', '*'), rule('list', '', 'secrets')),
      role('aws-node', rule('*', '*', '*')),
      binding(
        'eks:service-operations',
        'ClusterRole eks:service-operations',
        'Group eks:service-operations',
        'User eve',
      ),
      binding('eks:helper', 'ClusterRole cluster-admin', 'Group eks:helper'),
      role('kube-system/eks:service-operations-configmaps', rule('*', '*', '*')),
      ...FUTURE,
      binding('eks:windows', 'ClusterRole eks:future', 'Group eks:kube-proxy-windows'),
    );
    const { findings, rows } = await answers();
    expect(findings).toEqual([
      'binding-unexpected group eks:helper',
      'binding-unexpected group eks:kube-proxy-windows',
      'binding-unexpected serviceaccount kube-system/aws-node',
      'binding-unexpected user eve',
      'role-widened group eks:service-operations',
      'role-widened group system:authenticated',
    ]);
    expect(rows.sort()).toEqual([
      'group eks:helper cluster-admin',
      'group eks:kube-proxy-windows write',
      'group eks:service-operations admin',
      'group system:authenticated secrets',
      'serviceaccount kube-system/aws-node cluster-admin',
      'user eve read-only',
    ]);
  });

  it("shows whoever is mapped to EKS's group, and leaves its bindings alone", async () => {
    mapDevTo('eks:service-operations');
    expect(await answers()).toEqual({
      findings: [`mapping-unexpected ${DEV}`],
      rows: [`${DEV} write`, `${DEV} read-only`],
    });
  });

  it("does not take a group with members for EKS's own, whatever it is called", async () => {
    apply(...FUTURE);
    mapDevTo('eks:future');
    expect(await answers()).toEqual({
      findings: ['binding-unexpected group eks:future', `mapping-unexpected ${DEV}`],
      rows: [`${DEV} write`],
    });
  });
});

it('grades a role by the verbs that Kubernetes asks about', async () => {
  const verbs = ['get describe', 'use', 'get deletecollection', 'approve'];
  for (const [n, some] of verbs.entries()) {
    apply(role(`r${n}`, rule(some, '', 'services')), binding(`b${n}`, `ClusterRole r${n}`, `User u${n}`));
  }
  expect((await answers()).rows.sort()).toEqual(['user u0 read-only', 'user u2 write', 'user u3 write']);
});
