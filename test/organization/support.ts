import type { Seed } from '../../sandbox/sandbox.js';
import { parseDesiredState } from '../../shared/index.js';

export const [HUB, SHOP, DATA, EMPTY, CLOSED] = [
  '111122223333',
  '222222222222',
  '333333333333',
  '444444444444',
  '555555555555',
];
export const ALL = { accounts: 'all', role: 'audit' } as const;

export const admin = (account: string, name = 'ops') => ({
  principalArn: `arn:aws:iam::${account}:role/${name}`,
  accessPolicies: [{ policyArn: 'AmazonEKSClusterAdminPolicy', accessScope: { type: 'cluster' as const } }],
});

const withClusters = (account: string, ...names: string[]): Seed => ({
  account,
  regions: ['eu-west-1'],
  assumableRoles: ['audit'],
  clusters: names.map((name) => ({ name, entries: [admin(account)] })),
});

/** Three accounts have a cluster named prod. As in most organizations, the management account lacks the role. */
export const ORGANIZATION: Seed = {
  ...withClusters(HUB, 'prod'),
  assumableRoles: [],
  accounts: [
    withClusters(SHOP, 'prod'),
    withClusters(DATA, 'prod', 'etl'),
    withClusters(EMPTY),
    { ...withClusters(CLOSED, 'prod'), state: 'CLOSED' },
  ],
};

export const BLOCKS = [
  { name: 'prod', accessEntries: [admin('${account}')] },
  { name: 'etl', account: DATA, accessEntries: [admin(DATA)] },
];

export const desiredText = (more = {}) =>
  JSON.stringify({ version: 1, regions: ['eu-west-1'], clusters: BLOCKS, ...more });
export const desired = (more = {}) => parseDesiredState([{ name: 'access.yaml', text: desiredText(more) }]);
