// Serves a fleet in a process of its own, and answers each message with the traffic since the last.
import { startSandbox } from '../sandbox/sandbox.js';
import { makeFleet } from './fleet.js';
import { fillClusters } from './inside.js';
import type { Setup, Traffic } from './server.js';

const { size, inside, options }: Setup = JSON.parse(process.argv[2] ?? '');
const sandbox = await startSandbox(makeFleet(size), { ...options, recordCalls: false });
if (inside) fillClusters(sandbox.account, inside);
// The clusters' ports are opened now, so that the first scan does not pay for it.
for (const { name } of sandbox.account.clusters.values()) await sandbox.clusterAddress(name);

const NO_TRAFFIC: Traffic = { calls: 0, eksCalls: 0, kubernetesCalls: 0, throttled: 0 };
let traffic = { ...NO_TRAFFIC };

sandbox.onCall((call, phase) => {
  if (phase === 'before') return;
  traffic.calls += 1;
  if (call.service === 'eks') traffic.eksCalls += 1;
  if (call.service === 'kubernetes') traffic.kubernetesCalls += 1;
  if (call.status === 429) traffic.throttled += 1;
});

process.on('message', (changes: Setup['options']) => {
  Object.assign(sandbox.options, changes);
  process.send?.(traffic);
  traffic = { ...NO_TRAFFIC };
});
process.on('disconnect', () => process.exit());
process.send?.(sandbox.url);
