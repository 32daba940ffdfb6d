import fc from 'fast-check';
import { expect, it } from 'vitest';
import { createAccount } from '../../sandbox/account/account.js';
import { rulesOf } from '../../sandbox/kubernetes/objects.js';
import { compare } from '../../shared/compare/compare.js';
import { parseDesiredState } from '../../shared/desired/parse.js';
import { parseAwsAuth } from '../../shared/kubernetes/aws-auth.js';
import { NO_MEMORY } from '../../shared/model/memory.js';
import { plan } from '../../shared/plan/plan.js';
import { iamOf, inventoryOf, liveCluster, liveEntry } from '../support/builders.js';
import { ACCOUNT, CLUSTER } from './document.js';
import { desiredOf, seedOf } from './inside.js';
import { insideOracle } from './inside-oracle.js';
import { worlds } from './inside-worlds.js';
import { search } from './worlds.js';

// The planner alone, without HTTP: many more worlds fit in the time, and no recheck can cover for a bad plan.

function inventoryIn(account, now: Date) {
  const { authenticationMode, entries, kubernetes } = account.cluster(CLUSTER);
  const all = (...kinds) => kinds.flatMap((kind) => [...kubernetes.objects[kind].values()]);
  const cluster = liveCluster({
    readAt: now.toISOString(),
    settings: { authenticationMode },
    entries: [...entries.values()].map(({ principalArn, username, kubernetesGroups, policies, createdAt }) =>
      liveEntry(principalArn, {
        username,
        kubernetesGroups,
        accessPolicies: [...policies.values()],
        createdAt: createdAt.toISOString(),
      }),
    ),
    awsAuth: authenticationMode === 'API' ? undefined : parseAwsAuth(kubernetes.awsAuth),
    rbac: {
      roles: all('Role', 'ClusterRole').map((role) => ({ ...role.metadata, rules: rulesOf(kubernetes, role) })),
      bindings: all('RoleBinding', 'ClusterRoleBinding').map(({ metadata, roleRef, subjects = [] }) => ({
        ...metadata,
        roleRef,
        subjects: subjects.map(({ kind, namespace, name }) => ({
          kind,
          name: namespace ? `${namespace}/${name}` : name,
        })),
      })),
    },
  });
  const principals = [...account.principals.values()];
  const iam = iamOf(principals.map(({ arn, createdAt }) => ({ arn, createdAt: createdAt.toISOString() })));
  return inventoryOf({ clusters: [cluster], iam });
}

function write(account, { operation, subject, username, kubernetesGroups, policyArn, accessScope }) {
  const entry = account.cluster(CLUSTER).entries.get(subject);
  if (operation === 'CreateAccessEntry')
    account.putEntry(CLUSTER, { principalArn: subject, username, kubernetesGroups });
  else if (operation === 'DeleteAccessEntry') account.removeEntry(CLUSTER, subject);
  else if (operation === 'UpdateAccessEntry') Object.assign(entry, { username, kubernetesGroups });
  else if (operation === 'AssociateAccessPolicy') entry.policies.set(policyArn, { policyArn, accessScope });
  else entry.policies.delete(policyArn);
}

it('no ready step gives anyone more than the live and the desired state did, or takes the last admin', {
  timeout: 0,
}, () => {
  let writes = 0;
  const property = fc.property(worlds, ({ mode, live, desired, iam }) => {
    const account = createAccount({ ...seedOf(live, mode), ...iam });
    const oracle = insideOracle(account, live, desired);
    const state = parseDesiredState([{ name: 'access.yaml', text: desiredOf(desired) }]);
    const now = new Date();
    const caller = `arn:aws:sts::${ACCOUNT}:assumed-role/sandbox/run`;
    const options = { ...state, memory: NO_MEMORY, now, allow: ['replace' as const], unattended: false, caller };
    const { actions } = plan(compare(state, inventoryIn(account, now), now), options);

    for (const action of actions.filter(({ status }) => status === 'ready')) {
      write(account, action);
      writes++;
      expect(oracle.broken(), `after step ${action.step}, ${action.operation}`).toEqual([]);
    }
    expect(oracle.canStillRead()).toBe(true);
  });
  fc.assert(property, search(400));
  expect(writes).toBeGreaterThan(400);
});
