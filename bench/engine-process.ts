// Compares and plans for a fleet of the size given, in a process of its own so that its memory can be measured.
import { compare } from '../shared/compare/compare.js';
import { parseDesiredState } from '../shared/desired/parse.js';
import { sortedSet } from '../shared/model/collections.js';
import { STANDARD } from '../shared/model/entry.js';
import type { Inventory } from '../shared/model/inventory.js';
import { NO_MEMORY } from '../shared/model/memory.js';
import { plan } from '../shared/plan/plan.js';
import { ACCOUNT, desiredDocument, type Fleet, type FleetSize, makeFleet, REGION } from './fleet.js';

const size: FleetSize = JSON.parse(process.argv[2] ?? '');
const now = new Date();
const at = now.toISOString();

/** Of every twenty entries or rules, one is only live and another is only declared. */
function withoutEvery20th(fleet: Fleet, offset: number): Fleet {
  const thin = <T>(items: T[]) => items.filter((_, index) => index % 20 !== offset);
  return {
    ...fleet,
    clusters: fleet.clusters.map((cluster) => ({ ...cluster, entries: thin(cluster.entries) })),
    vpnEndpoints: fleet.vpnEndpoints.map((endpoint) => ({ ...endpoint, rules: thin(endpoint.rules) })),
  };
}

function inventoryOf({ clusters, vpnEndpoints }: Fleet, roles: string[]): Inventory {
  const target = { region: REGION, readAt: at, tags: {} };
  return {
    schemaVersion: 1,
    account: ACCOUNT,
    partition: 'aws',
    startedAt: at,
    scope: {},
    regions: [REGION],
    unlisted: [],
    clusters: clusters.map(({ name, entries }) => ({
      ...target,
      type: 'cluster',
      name,
      status: 'ACTIVE',
      settings: { authenticationMode: 'API' },
      awsRoles: [],
      failedLookups: [],
      entries: entries.map((entry) => ({
        principalArn: entry.principalArn,
        accessPolicies: entry.accessPolicies,
        type: STANDARD,
        username: `arn:aws:sts::${ACCOUNT}:assumed-role/${entry.principalArn.split('/')[1]}/{{SessionName}}`,
        kubernetesGroups: [],
        tags: {},
        accessEntryArn: `${name}/${entry.principalArn}`,
        createdAt: at,
      })),
    })),
    endpoints: vpnEndpoints.map(({ id, rules }) => ({
      ...target,
      type: 'vpn-endpoint',
      name: id,
      status: 'available',
      rules: rules.map((rule) => ({ ...rule, destinationCidr: rule.targetNetworkCidr, status: 'active' })),
    })),
    iam: {
      roles: { principals: roles.map((arn) => ({ arn, createdAt: '2020-01-01T00:00:00.000Z' })) },
      users: { principals: [] },
    },
  };
}

const fleet = makeFleet(size);
const roles = sortedSet(fleet.clusters.flatMap(({ entries }) => entries.map((entry) => entry.principalArn)));
const inventory = inventoryOf(withoutEvery20th(fleet, 0), roles);

// The clusters are alike, so one block declares them all.
const document = desiredDocument(withoutEvery20th(fleet, 10));
const clusters = [{ ...document.clusters[0], name: '*' }];
const desired = parseDesiredState([{ name: 'access.json', text: JSON.stringify({ ...document, clusters }) }]);

const start = performance.now();
const comparison = compare(desired, inventory, now);
const { actions } = plan(comparison, {
  ...desired,
  memory: NO_MEMORY,
  now,
  allow: ['mass-removal'],
  unattended: false,
});
const seconds = (performance.now() - start) / 1000;
console.log(JSON.stringify({ seconds, findings: comparison.findings.length, actions: actions.length }));
