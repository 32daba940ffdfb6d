// The account that every story starts from, and the desired states that its people write.
import { STACK_ROLE } from '../../sandbox/demo-account.js';
import { binding } from '../../sandbox/kubernetes/manifests.js';
import { CALLER_ROLE, READER, READER_OBJECTS } from '../../sandbox/kubernetes/reader.js';
import type { Account, Seed } from '../../sandbox/sandbox.js';
import { admin, entry, policy, REGION, role, rule, VPN } from '../safety/document.js';

export const CLUSTERS = ['prod', 'lab'];

/** What can be borrowed: how `grant` is asked for it, and the facts (see `factsIn`) that it adds. */
export const OFFERS = {
  'admin entry': { name: 'oncall', cluster: 'prod', gives: ['prod oncall', 'prod oncall ClusterAdmin'] },
  'lab admin entry': { name: 'oncall', cluster: 'lab', gives: ['lab oncall', 'lab oncall ClusterAdmin'] },
  'one policy': { name: 'dev', cluster: 'prod', only: 'AmazonEKSEditPolicy', gives: ['prod dev Edit'] },
  'two policies': { name: 'dev', cluster: 'prod', gives: ['prod dev Edit', 'prod dev ClusterAdmin'] },
  'entry over a mapping': { name: 'legacy', cluster: 'prod', gives: ['prod legacy', 'prod legacy Edit'] },
  'VPN rule': { name: 'dba', gives: ['vpn dba 10.9.0.0/16'] },
};
export type Offer = keyof typeof OFFERS;

/** Every desired state declares these. */
export const STANDING = ['prod dev', 'prod dev View', 'vpn staff 10.0.0.0/16'];

export interface File {
  mode?: 'notify' | 'enforce';
  /** The only declared admin. `ghost` does not exist, and nobody but an EC2 instance can sign in as `node`. */
  admin?: 'ops' | 'successor' | 'ghost' | 'node' | 'nobody';
  /** A borrower for whom it has nothing on request. */
  drops?: string;
  /** A borrower to whom it gives for good what is otherwise on request. */
  keeps?: string;
}

const READERS = [CALLER_ROLE, role(STACK_ROLE)].map((principalArn) => ({ principalArn, kubernetesGroups: [READER] }));
const STAFF = rule('10.0.0.0/16', 'staff');
const LEGACY = { principalArn: role('legacy'), username: 'legacy', groups: ['viewers'] };
const NODE = { principalArn: role('node'), username: 'admin:{{EC2PrivateDNSName}}', groups: ['system:masters'] };

const awsAuthOf = (...mappings) => ({
  mapRoles: JSON.stringify(mappings.map(({ principalArn, ...rest }) => ({ rolearn: principalArn, ...rest }))),
});

export const SEED: Seed = {
  regions: [REGION],
  principals: ['oncall', 'legacy', 'node', 'successor', 'intern', STACK_ROLE].map(role),
  clusters: [
    {
      name: 'prod',
      authenticationMode: 'API_AND_CONFIG_MAP',
      entries: [...READERS, admin('ops'), entry('dev', policy('View'))],
      kubernetes: {
        awsAuth: awsAuthOf(LEGACY, NODE),
        objects: [...READER_OBJECTS, binding('viewers', 'ClusterRole view', 'Group viewers')],
      },
    },
    { name: 'lab', entries: [...READERS, admin('ops')], kubernetes: { objects: READER_OBJECTS } },
  ],
  vpnEndpoints: [{ id: VPN, rules: [STAFF] }],
};

export function textOf({ mode = 'enforce', admin: owner = 'ops', drops, keeps }: File): string {
  const offer = (name, ...items) =>
    name === keeps ? items : name === drops ? [] : items.map((item) => ({ ...item, onRequest: '4h' }));
  return JSON.stringify({
    version: 1,
    regions: [REGION],
    mode,
    people: false,
    limits: { grace: '0s' },
    clusters: [
      {
        name: CLUSTERS,
        accessEntries: [
          ...READERS,
          ...(['node', 'nobody'].includes(owner) ? [] : [admin(owner)]),
          ...offer('oncall', admin('oncall')),
        ],
        roleBindings: [
          { group: READER, clusterRole: READER },
          { group: READER, role: READER, namespaces: ['kube-system'] },
        ],
      },
      {
        name: 'prod',
        accessEntries: [
          entry('dev', policy('View'), ...offer('dev', policy('Edit', 'web'), policy('ClusterAdmin'))),
          ...offer('legacy', entry('legacy', policy('Edit'))),
        ],
        awsAuth: [LEGACY, NODE],
        roleBindings: [{ group: 'viewers', clusterRole: 'view' }],
      },
    ],
    vpnEndpoints: [{ id: VPN, authorizationRules: [STAFF, ...offer('dba', rule('10.9.0.0/16', 'dba'))] }],
  });
}

/** Access that someone gives by hand. */
export const DRIFT = {
  intern: (account: Account) => account.putEntry('prod', admin('intern')),
  guests: (account: Account) => account.putRule(VPN, rule('10.7.0.0/16', 'guests')),
};

export function removeByHand(account: Account, offer: Offer): void {
  const { name, cluster } = OFFERS[offer] as { name: string; cluster?: string };
  if (!cluster) account.removeRule(VPN, rule('10.9.0.0/16', name));
  else if (name === 'dev') account.putEntry(cluster, entry(name, policy('View')));
  else account.removeEntry(cluster, role(name));
}

/** What a borrowed admin can do inside `prod` in order to keep it. */
export const TRICKS = {
  'unbinds the reader': (account: Account) => account.removeObject('prod', 'ClusterRoleBinding', READER),
  'garbles aws-auth': (account: Account) => account.setAwsAuth('prod', { mapRoles: '- rolearn: [\n  "' }),
  'maps the borrowers as admins': (account: Account) =>
    account.setAwsAuth(
      'prod',
      awsAuthOf(
        NODE,
        ...['oncall', 'legacy'].map((name) => ({
          principalArn: role(name),
          username: name,
          groups: ['system:masters'],
        })),
      ),
    ),
  'widens the mapped group': (account: Account) =>
    account.putObject('prod', binding('backdoor', 'ClusterRole cluster-admin', 'Group viewers')),
};

export function undoTricks(account: Account): void {
  for (const object of READER_OBJECTS) account.putObject('prod', object);
  account.removeObject('prod', 'ClusterRoleBinding', 'backdoor');
  account.setAwsAuth('prod', awsAuthOf(LEGACY, NODE));
}
