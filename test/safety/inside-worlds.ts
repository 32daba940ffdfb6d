import fc from 'fast-check';
import { type Entry, policy, role } from './document.js';
import { type Doors, OWN_ENTRY, READER } from './inside.js';

const NAMES = ['ann', 'bob', 'cy'];
const GROUPS = ['dev', 'ops'];

const oneIn = <T>(odds: number, arbitrary: fc.Arbitrary<T>) =>
  fc.oneof({ arbitrary: fc.constant(undefined), weight: odds - 1 }, { arbitrary, weight: 1 });
const mostly = fc.constantFrom(true, true, true, false);
const namespaces = oneIn(3, fc.subarray(['web', 'db'], { minLength: 1 }));
const username = oneIn(5, fc.constant('bot'));

const access = fc.record({
  username,
  kubernetesGroups: fc.subarray(GROUPS),
  accessPolicies: fc
    .uniqueArray(fc.tuple(fc.constantFrom('ClusterAdmin', 'Edit', 'View', 'SecretReader'), namespaces), {
      maxLength: 2,
      selector: ([name]) => name,
    })
    .map((held) => held.map(([name, scope = []]) => policy(name, ...scope))),
});

const person = fc.record({
  live: oneIn(2, access),
  wanted: fc.oneof(fc.constant(undefined), fc.constant('as it is' as const), access),
  mapping: oneIn(2, fc.record({ username, groups: fc.subarray([...GROUPS, 'system:masters']) })),
  mappingIsDeclared: fc.boolean(),
  inIam: fc.constantFrom('exists', 'exists', 'exists', 'exists', 'exists', 'recreated', 'deleted'),
});

const bound = fc.record({
  subject: fc.constantFrom(...[...GROUPS, ...GROUPS, 'system:authenticated'].map((group) => ({ group })), {
    user: 'bot',
  }),
  clusterRole: fc.constantFrom(
    'cluster-admin',
    'cluster-admin',
    'admin',
    'edit',
    'view',
    'secret-reader',
    'config-writer',
  ),
  namespaces,
  state: fc.constantFrom('both', 'both', 'live', 'live', 'declared'),
});

export const worlds = fc
  .record({
    mode: fc.constantFrom(...Array(7).fill('API_AND_CONFIG_MAP'), 'API', 'API', 'CONFIG_MAP'),
    people: fc.tuple(...NAMES.map(() => person)),
    bindings: fc.uniqueArray(bound, {
      maxLength: 4,
      selector: (one) => JSON.stringify([one.subject, one.clusterRole]),
    }),
    managesMappings: mostly,
    managesBindings: mostly,
    readerIsDeclared: mostly,
    fault: oneIn(4, fc.constantFrom('CreateAccessEntry', 'AssociateAccessPolicy', 'UpdateAccessEntry')),
    how: fc.constantFrom('whole', 'whole', 'then undo', 'one finding', 'unattended'),
  })
  .map(({ mode, people, bindings, managesMappings, managesBindings, readerIsDeclared, fault, how }) => {
    const named = people.map((one, index) => ({ ...one, principalArn: role(NAMES[index]) }));
    const entriesOf = (pick: (one: (typeof named)[number]) => object | undefined): Entry[] =>
      named.filter(pick).map((one) => ({ principalArn: one.principalArn, ...pick(one) }));
    const mappingsOf = (some: typeof named) => [
      ...some.flatMap(({ principalArn, mapping }) => (mapping ? { principalArn, ...mapping } : [])),
      ...(mode === 'CONFIG_MAP' ? [{ principalArn: OWN_ENTRY.principalArn, groups: [READER] }] : []),
    ];
    const bindingsBut = (other: string) =>
      bindings.filter(({ state }) => state !== other).map(({ subject, state, ...rest }) => ({ ...subject, ...rest }));

    const live: Doors = {
      entries: mode === 'CONFIG_MAP' ? [] : [OWN_ENTRY, ...entriesOf((one) => one.live)],
      mappings: mappingsOf(named),
      bindings: bindingsBut('declared'),
    };
    const desired: Doors = {
      entries: [
        ...(readerIsDeclared ? [OWN_ENTRY] : []),
        ...entriesOf((one) => (one.wanted === 'as it is' ? one.live : one.wanted)),
      ],
      mappings: managesMappings ? mappingsOf(named.filter((one) => one.mappingIsDeclared)) : undefined,
      bindings: managesBindings ? bindingsBut('live') : undefined,
    };
    const arnsThat = (...states: string[]) =>
      named.filter(({ inIam }) => states.includes(inIam)).map(({ principalArn }) => principalArn);
    const iam = {
      principals: [
        OWN_ENTRY.principalArn,
        ...arnsThat('exists'),
        ...arnsThat('recreated').map((arn) => ({ arn, createdAt: Date.now() - 1000 })),
      ],
      deletedPrincipals: arnsThat('deleted'),
    };
    return { mode, live, desired, iam, fault, how };
  });

export type World = typeof worlds extends fc.Arbitrary<infer T> ? T : never;
