// Compares and plans for a fleet of the size given, in a process of its own so that its memory can be measured.
import { compare } from '../shared/compare/compare.js';
import { parseDesiredState } from '../shared/desired/parse.js';
import { sortedSet } from '../shared/model/collections.js';
import { NO_MEMORY } from '../shared/model/memory.js';
import { plan } from '../shared/plan/plan.js';
import { desiredDocument, type FleetSize, makeFleet } from './fleet.js';
import { inventoryOf, withoutEvery20th } from './inventory.js';

const size: FleetSize = JSON.parse(process.argv[2] ?? '');
const now = new Date();

const fleet = makeFleet(size);
const roles = sortedSet(fleet.clusters.flatMap(({ entries }) => entries.map((entry) => entry.principalArn)));
const inventory = inventoryOf(withoutEvery20th(fleet, 0), roles, now);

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
