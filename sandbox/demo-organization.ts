import type { Account } from './account/account.js';
import type { ClusterSeed, EntrySeed, Seed, SignInSeed } from './account/seed.js';
import { allowing, DEMO_AGE_IN_DAYS, DEMO_LOGGING, daily, demoAccount } from './demo-account.js';
import { withReader } from './kubernetes/reader.js';

export const DEMO_ROLE = 'audit';

/** Cluster admin in each member account. */
export const DEMO_ADMIN_ROLE = 'platform-admin';

const TEAMS = ['payments', 'search', 'data', 'mobile', 'support'];

const TRUSTS_MANAGEMENT = allowing({
  Principal: { AWS: `arn:aws:iam::${demoAccount.account}:root` },
  Action: 'sts:AssumeRole',
});

const entry = (principalArn: string, policy: string): EntrySeed => ({
  principalArn,
  accessPolicies: [{ policyArn: `AmazonEKS${policy}Policy`, accessScope: { type: 'cluster' } }],
});

/** Each team has a `prod` and a `staging` cluster. All share the platform's roles, and each has one of its own. */
function member(index: number, hasReader: boolean): Seed {
  const account = String(222_233_330_001 + index);
  const round = Math.floor(index / TEAMS.length);
  const team = `${TEAMS[index % TEAMS.length]}${round > 0 ? `-${round + 1}` : ''}`;
  const role = (name: string) => `arn:aws:iam::${account}:role/${name}`;
  const cluster = (name: string, own: EntrySeed[], signIns: SignInSeed[]): ClusterSeed => {
    const seed = {
      name,
      ageInDays: DEMO_AGE_IN_DAYS,
      logging: DEMO_LOGGING,
      entries: [entry(role(DEMO_ADMIN_ROLE), 'ClusterAdmin'), entry(role('ci-deploy'), 'Edit'), ...own],
      signIns: [daily(role('ci-deploy'), 'GitHubActions'), ...signIns],
    };
    return hasReader ? withReader(seed, role(DEMO_ROLE)) : seed;
  };
  const developers = role(`${team}-developers`);
  return {
    account,
    alias: team,
    assumableRoles: hasReader ? [DEMO_ROLE] : [DEMO_ROLE, DEMO_ADMIN_ROLE],
    principals: [
      { arn: role(DEMO_ADMIN_ROLE), trustPolicy: TRUSTS_MANAGEMENT },
      ...(hasReader ? [] : [role(DEMO_ROLE)]),
    ],
    clusters: [
      cluster(
        'prod',
        [],
        [{ arn: role(DEMO_ADMIN_ROLE), session: 'platform@example.com', lastDaysAgo: 5, everyDays: 14 }],
      ),
      // Nobody has used platform-admin here, and every second team has left its own role unused for 90 days.
      cluster(
        'staging',
        [entry(developers, 'Edit')],
        [{ arn: developers, session: team, lastDaysAgo: index % 2 ? 100 : 1, everyDays: 3 }],
      ),
    ],
  };
}

/** `demoAccount` as the management account, with enough members to make `size` accounts. */
export function demoOrganization(size: number, hasReader = true): Seed {
  const accounts = Array.from({ length: size - 1 }, (_, index) => member(index, hasReader));
  // A role that has an entry exists without being listed.
  const reader = hasReader ? [] : [`arn:aws:iam::${demoAccount.account}:role/${DEMO_ROLE}`];
  const principals = [...(demoAccount.principals ?? []), ...reader];
  return { ...demoAccount, principals, assumableRoles: [DEMO_ROLE], accounts };
}

/** Makes a change by hand in the first member, if there is one, and says what it was. */
export function driftDemoMembers([, first]: Iterable<Account>): string[] {
  if (!first) return [];
  first.putEntry('prod', entry(first.arn('iam', '', 'user/contractor'), 'ClusterAdmin'));
  return [`The IAM user contractor was made cluster admin of prod in the account ${first.id}.`];
}
