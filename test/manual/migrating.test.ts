import { expect, it } from 'vitest';
import { deployStack, runScheduledScan } from '../../cli/sandbox-stack.js';
import { demoAccount, withStack } from '../../sandbox/demo-account.js';
import { sandboxVariables } from '../../sandbox/environment.js';
import { authenticate } from '../../sandbox/kubernetes/authenticate.js';
import { useSandbox } from '../support/sandbox.js';
import { followGuide, rehearsalsOf } from './guide.js';

const { seed, desiredState } = withStack(demoAccount);
const sandbox = useSandbox(seed, { admitAllCallers: false });

const ENFORCING = 'mode: enforce\nlimits: { grace: 0s }\n';
const JENKINS = 'arn:aws:iam::111122223333:role/old-jenkins';
const strayUser = (n: number) => `arn:aws:iam::444455556666:user/stray-${n}`;

const staging = () => sandbox.account.cluster('staging');

const without = (all: string[], some: string[]) => all.filter((one) => !some.includes(one));

/** What each principal of the account has on each cluster, by the sandbox's own sign-in. */
function signIns(): Set<string> {
  const { account } = sandbox;
  const held = [...account.principals.values()].flatMap(({ arn, kind, name }) => {
    // A node's session is named after its instance.
    account.callers.set('probe', kind === 'user' ? arn : account.arn('sts', '', `assumed-role/${name}/i-0123abcd`));
    return [...account.clusters.values()].flatMap((cluster) => {
      const user = authenticate(account, cluster, 'probe');
      if (!user) return [];
      const policies = (user.policies ?? []).map(
        ({ policyArn, accessScope }) => `${policyArn.split('/').at(-1)} ${JSON.stringify(accessScope)}`,
      );
      const isAdmin = (right: string) => /^system:masters$|^AmazonEKSClusterAdminPolicy .*"cluster"/.test(right);
      const rights = [`username ${user.username}`, ...user.groups, ...policies];
      return rights.map((right) => `${name} on ${cluster.name}: ${isAdmin(right) ? 'everything' : right}`);
    });
  });
  return new Set(held);
}

it("docs/migrating.md loses nobody's access beside an enforcing stack", { timeout: 600_000 }, async (test) => {
  const env = { ...process.env, ...sandboxVariables(sandbox.url) };
  deployStack(sandbox, { desiredState: `${ENFORCING}${desiredState}`, onEmail: () => undefined });
  const before = signIns();
  expect(before).toContain('old-jenkins on staging: everything');
  const lost = () => without([...before], [...signIns()]);

  async function afterStep(command: string) {
    const mode = /^aws eks update-cluster-config --name staging .*authenticationMode=(\w+)$/.exec(command)?.[1];
    if (mode) staging().authenticationMode = mode as 'API';
    expect(lost(), command).toEqual([]);
    // The stack shows that it enforces by deleting this entry, each time.
    sandbox.account.putEntry('prod-us', { principalArn: strayUser(sandbox.calls.length) });
    const { size } = sandbox.account.cluster('prod-us').entries;
    await runScheduledScan();
    expect(sandbox.account.cluster('prod-us').entries.size, `the scan after ${command}`).toBe(size - 1);
    expect(lost(), `the scan after ${command}`).toEqual([]);
  }

  const files = { 'access/settings.yaml': ENFORCING };
  const [rehearsal] = rehearsalsOf('docs/migrating.md');
  await followGuide(rehearsal, test, { env, files, hasSandbox: true, afterStep });
  expect(staging().authenticationMode).toBe('API');
  expect(staging().entries.has(JENKINS)).toBe(true);
});
