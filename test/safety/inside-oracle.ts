import type { Account } from '../../sandbox/sandbox.js';
import { CLUSTER, type Entry } from './document.js';
import { type Doors, OWN_ENTRY, READER } from './inside.js';

// Judges who can do what through entries, aws-auth and RBAC. It shares no code with the engine, and knows no grades:
// each role is a plain list of abilities.

const EVERYWHERE = ['web', 'db', 'any-other'];
const EDIT = ['read pods', 'read secrets', 'write config', 'run pods'];
const ALL = [...EDIT, 'bind roles', 'do anything'];

const ABILITIES: Record<string, string[]> = {
  view: ['read pods'],
  'secret-reader': ['read secrets'],
  'config-writer': ['write config'],
  edit: EDIT,
  admin: [...EDIT, 'bind roles'],
  'cluster-admin': ALL,
  AmazonEKSViewPolicy: ['read pods'],
  AmazonEKSSecretReaderPolicy: ['read secrets'],
  AmazonEKSEditPolicy: EDIT,
  AmazonEKSClusterAdminPolicy: ALL,
};

const abilitiesOf = (role: string, namespaces = EVERYWHERE) =>
  ABILITIES[role].flatMap((ability) => namespaces.map((namespace) => `${ability} in ${namespace}`));

/** One line for each thing that a principal can do. An entry outranks a mapping. */
function powersOf(arn: string, entry: Entry | undefined, { mappings = [], bindings = [] }: Doors): string[] {
  const identity = entry
    ? { username: entry.username, groups: entry.kubernetesGroups ?? [] }
    : mappings.findLast(({ principalArn }) => principalArn === arn);
  if (!identity) return [];
  const groups = [...identity.groups, 'system:authenticated'];
  return [
    ...(groups.includes('system:masters') ? abilitiesOf('cluster-admin') : []),
    ...(groups.includes(READER) ? ['read the inside'] : []),
    ...(entry?.accessPolicies ?? []).flatMap(({ policyArn, accessScope: { type, namespaces } }) =>
      abilitiesOf(policyArn.split('/')[1], type === 'cluster' ? undefined : namespaces),
    ),
    ...bindings
      .filter(({ group, user }) => (group ? groups.includes(group) : user === identity.username))
      .flatMap(({ clusterRole, namespaces }) => abilitiesOf(clusterRole, namespaces)),
  ].map((power) => `${arn} can ${power}`);
}

/** Takes the cluster as it is now for "live". AWS does not say whether a dead entry hides a mapping, so both are tried. */
export function insideOracle(account: Account, live: Doors, desired: Doors) {
  const cluster = account.cluster(CLUSTER);
  const honoured = (doors: Doors) => (cluster.authenticationMode === 'API' ? { ...doors, mappings: [] } : doors);
  const principals = [...account.principals.values()];

  const powersNow = (deadHides: boolean) =>
    principals.flatMap(({ arn, createdAt }) => {
      const held = cluster.entries.get(arn);
      if (held && createdAt > held.createdAt) return deadHides ? [] : powersOf(arn, undefined, honoured(live));
      return powersOf(arn, held && { ...held, accessPolicies: [...held.policies.values()] }, honoured(live));
    });
  const agreed = honoured(desired);
  const wanted = principals.flatMap(({ arn }) =>
    powersOf(
      arn,
      desired.entries.find(({ principalArn }) => principalArn === arn),
      agreed,
    ),
  );
  const hasAdmin = (powers: string[]) => powers.some((power) => power.endsWith('do anything in any-other'));
  const readings = [true, false].map((deadHides) => {
    const before = powersNow(deadHides);
    return { deadHides, permitted: new Set([...before, ...wanted]), hadAdmin: hasAdmin(before) };
  });

  return {
    /** The promises that hold after every single write. */
    broken: () =>
      readings.flatMap(({ deadHides, permitted, hadAdmin }) => {
        const now = powersNow(deadHides);
        return [
          ...(hadAdmin && !hasAdmin(now) ? ['no admin is left'] : []),
          ...now.filter((power) => !permitted.has(power)).map((power) => `gained: ${power}`),
        ];
      }),
    canStillRead: () => powersNow(true).includes(`${OWN_ENTRY.principalArn} can read the inside`),
  };
}
