import { EC2 } from '@aws-sdk/client-ec2';
import { EKS } from '@aws-sdk/client-eks';
import { expect, it } from 'vitest';
import { demoAccount, driftDemoAccount } from '../../sandbox/demo-account.js';
import { useSandbox } from '../support/sandbox.js';

const sandbox = useSandbox(demoAccount);

/** One line for each entry and rule, as AWS's APIs show them. */
async function readAccess(): Promise<Map<string, string>> {
  const access = new Map();
  for (const { name: clusterName, region } of demoAccount.clusters) {
    const eks = new EKS({ region });
    for (const principalArn of (await eks.listAccessEntries({ clusterName })).accessEntries) {
      const { accessEntry } = await eks.describeAccessEntry({ clusterName, principalArn });
      const { associatedAccessPolicies } = await eks.listAssociatedAccessPolicies({ clusterName, principalArn });
      const policies = associatedAccessPolicies.map(({ policyArn, accessScope }) => [policyArn, accessScope]);
      access.set(`${clusterName} ${principalArn}`, JSON.stringify([accessEntry.kubernetesGroups, policies]));
    }
  }
  const ClientVpnEndpointId = demoAccount.vpnEndpoints[0].id;
  const { AuthorizationRules } = await new EC2().describeClientVpnAuthorizationRules({ ClientVpnEndpointId });
  for (const rule of AuthorizationRules) access.set(`${rule.DestinationCidr} ${rule.GroupId}`, rule.Status.Code);
  return access;
}

it('changes one entry or rule for each drift that it tells of, and leaves the seed alone', async () => {
  const before = await readAccess();
  const sentences = driftDemoAccount(sandbox.account);
  const after = await readAccess();
  const changed = [...new Set([...before.keys(), ...after.keys()])].filter((key) => before.get(key) !== after.get(key));
  expect([changed.length, sentences.length]).toEqual([5, 5]);

  sandbox.reset();
  expect(await readAccess()).toEqual(before);
});
