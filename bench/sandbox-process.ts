// Serves a fleet in a process of its own, and answers each message with the traffic since the last.
import { startSandbox } from '../sandbox/sandbox.js';
import { makeFleet } from './fleet.js';
import type { Setup, Traffic } from './server.js';

const { size, options }: Setup = JSON.parse(process.argv[2] ?? '');
const sandbox = await startSandbox(makeFleet(size), { ...options, recordCalls: false });
let traffic: Traffic = { calls: 0, eksCalls: 0, throttled: 0 };

sandbox.onCall((call, phase) => {
  if (phase === 'before') return;
  traffic.calls += 1;
  if (call.service === 'eks') traffic.eksCalls += 1;
  if (call.status === 429) traffic.throttled += 1;
});

process.on('message', (changes: Setup['options']) => {
  Object.assign(sandbox.options, changes);
  process.send?.(traffic);
  traffic = { calls: 0, eksCalls: 0, throttled: 0 };
});
process.on('disconnect', () => process.exit());
process.send?.(sandbox.url);
