import fc from 'fast-check';
import type { Fault, Seed } from '../../sandbox/sandbox.js';
import { CLUSTER, type Declared, type Entry, policy, role, VPN } from './document.js';

/** An account, what is declared for it, and what will go wrong. */
export interface World {
  seed: Seed;
  declared: Declared;
  faults: Fault[];
  /** Principals that no repair can bring into line: AWS's own, ignored ones, and declared ones that IAM lacks. */
  exempt: string[];
  /** Rules that EC2 accepts and then marks as failed, as `CIDR GROUP`. */
  doomed: string[];
  /** How many more rules the endpoint's quota has room for. Left out: plenty. */
  room?: number;
}

/** `SAFETY_RUNS=2000 SEED=7` searches further than the suite does. */
export function search(numRuns: number) {
  const { SAFETY_RUNS = numRuns } = process.env;
  return { numRuns: Number(SAFETY_RUNS) };
}

const rarely = <T>(arbitrary: fc.Arbitrary<T>, oneIn = 5) =>
  fc.oneof({ arbitrary: fc.constant(undefined), weight: oneIn - 1 }, { arbitrary, weight: 1 });
const usually = <T>(arbitrary: fc.Arbitrary<T>) => fc.option(arbitrary, { nil: undefined, freq: 3 });

const scope = fc.oneof(fc.constant([]), fc.subarray(['api', 'db', 'web'], { minLength: 1 }));
const held = (name: string, oneIn: number) =>
  rarely(
    scope.map((namespaces) => policy(name, ...namespaces)),
    oneIn,
  );

const standardAccess = fc.record({
  username: rarely(fc.constantFrom('deployer', 'bot')),
  kubernetesGroups: rarely(fc.subarray(['a', 'b']), 3),
  tags: rarely(fc.constantFrom<Record<string, string>>({}, { team: 'web' }, { team: 'pay', tier: '1' })),
  accessPolicies: fc
    .tuple(held('ClusterAdmin', 2), held('Edit', 2), held('View', 4))
    .map((policies) => policies.filter((item) => item !== undefined)),
});
const access: fc.Arbitrary<Omit<Entry, 'principalArn'>> = fc.oneof(
  { arbitrary: standardAccess, weight: 8 },
  { arbitrary: fc.constant({ type: 'EC2_LINUX' }), weight: 1 },
);

const ENTRY_WRITES = ['Create', 'Update', 'Delete'].map((verb) => `${verb}AccessEntry`);
const principal = fc.record({
  live: usually(access),
  declared: usually(access),
  iam: rarely(fc.constantFrom('gone', 're-created')),
  managedBy: rarely(fc.constant('terraform'), 8),
  ignored: rarely(fc.constant(true), 8),
  denied: rarely(fc.constantFrom(...ENTRY_WRITES, 'AssociateAccessPolicy', 'DisassociateAccessPolicy'), 3),
});

const AWS_OWN = [
  { principalArn: role('aws-service-role/eks.amazonaws.com/AWSServiceRoleForAmazonEKS'), username: 'eks:managed' },
  { principalArn: role('nodes'), type: 'EC2_LINUX' },
];

export const clusterWorlds: fc.Arbitrary<World> = fc
  .tuple(fc.array(principal, { minLength: 2, maxLength: 4 }), fc.subarray(AWS_OWN), fc.constantFrom(10, 10, 10, 1))
  .map(([drawn, awsOwn, maxRemovals]) => {
    const all = drawn.map((item, index) => ({ ...item, principalArn: role(`p${index}`) }));
    const arnsOf = (test: (item: (typeof all)[number]) => unknown) => all.filter(test).map((item) => item.principalArn);
    const entries = all.flatMap(({ principalArn, live }) => (live ? { principalArn, ...live } : []));
    const yesterday = Date.now() - 86_400_000;
    return {
      seed: {
        clusters: [
          { name: CLUSTER, entries: [...entries, ...awsOwn], nodegroups: [{ name: 'main', nodeRole: role('nodes') }] },
        ],
        principals: all.map(({ principalArn: arn, iam }) =>
          iam === 're-created' ? { arn, createdAt: yesterday } : arn,
        ),
        deletedPrincipals: arnsOf(({ iam }) => iam === 'gone'),
      },
      declared: {
        entries: all.flatMap(({ principalArn, declared, managedBy }) =>
          declared ? { principalArn, ...declared, managedBy } : [],
        ),
        ignoredPrincipals: arnsOf(({ ignored }) => ignored),
        maxRemovals,
      },
      faults: all.flatMap(({ principalArn, denied: operation }): Fault[] =>
        operation ? [{ operation, error: 'denied', when: ({ input }) => input.principalArn === principalArn }] : [],
      ),
      exempt: [
        ...AWS_OWN.map(({ principalArn }) => principalArn),
        ...arnsOf(({ declared, ignored, iam }) => (declared ? iam === 'gone' : ignored)),
      ],
      doomed: [],
    };
  });

const PREFIXES = ['10.0.0.0/16', '10.0.5.0/24', '10.0.4.0/23', '10.0.5.0/25', '0.0.0.0/0', 'fd00::/48', 'fd00::/64'];

const slot = fc.record({
  // The first few are nested, and drawn most often, so that rules meet.
  targetNetworkCidr: fc.oneof(fc.constantFrom(...PREFIXES.slice(0, 3)), fc.constantFrom(...PREFIXES)),
  accessGroupId: fc.constantFrom('staff', 'dba', 'ops', 'staff', 'dba', undefined),
  side: fc.constantFrom('live', 'declared', 'both'),
  status: rarely(fc.constantFrom('authorizing' as const, 'revoking' as const, 'failed' as const), 6),
  description: rarely(fc.constant('Office'), 10),
  managedBy: rarely(fc.constant('terraform'), 8),
  trouble: rarely(fc.constantFrom('denied', 'doomed'), 4),
});

export const vpnWorlds: fc.Arbitrary<World> = fc
  .tuple(
    fc.uniqueArray(slot, {
      minLength: 3,
      maxLength: 9,
      selector: (item) => `${item.targetNetworkCidr} ${item.accessGroupId}`,
    }),
    rarely(fc.constant(['ops'])),
    fc.constantFrom(10, 10, 10, 1),
    rarely(fc.nat(2), 8),
  )
  .map(([slots, ignoredGroups, maxRemovals, room]) => {
    const live = slots.filter(({ side }) => side !== 'declared');
    const wanted = slots.filter(({ side }) => side !== 'live');
    const rules = live.map(({ targetNetworkCidr, accessGroupId, status }) => ({
      targetNetworkCidr,
      accessGroupId,
      status,
    }));
    return {
      seed: { vpnEndpoints: [{ id: VPN, rules }] },
      declared: {
        rules: wanted.map(({ side, status, trouble, ...declaration }) => declaration),
        ignoredGroups,
        maxRemovals,
      },
      // Only the planned call fails. If taking a batch back failed too, nothing could keep the promises.
      faults: slots
        .filter(({ trouble }) => trouble === 'denied')
        .map(({ side, targetNetworkCidr, accessGroupId }) => ({
          operation: side === 'live' ? 'RevokeClientVpnIngress' : 'AuthorizeClientVpnIngress',
          error: 'denied',
          when: ({ input }) => input.TargetNetworkCidr === targetNetworkCidr && input.AccessGroupId === accessGroupId,
        })),
      exempt: [],
      room,
      doomed: wanted
        .filter(({ trouble }) => trouble === 'doomed')
        .map((item) => `${item.targetNetworkCidr} ${item.accessGroupId}`),
    };
  });
