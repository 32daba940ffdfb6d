import { ACCOUNT, NOW, REGION, user } from '../support/builders.js';

export const HOSTILE =
  '<img src=x onerror=alert(1)></script> [x](https://example.com) www.example.com @org/team #12 `a` *b* ~~c~~ $d$ |\n# e\u001b[2J\u202e';

export const target = (name, status = 'drifted', fields = {}) => ({
  type: 'cluster',
  region: REGION,
  name,
  status,
  ...fields,
});

export const finding = (fields = {}) => ({
  id: 'f1',
  kind: 'entry-unexpected',
  severity: 'high',
  targetType: 'cluster',
  region: REGION,
  target: 'prod',
  subject: user('intern'),
  summary: 'It is not declared.',
  effects: [],
  repairable: true,
  ...fields,
});

export const action = (fields = {}) => ({
  step: 1,
  operation: 'DeleteAccessEntry',
  targetType: 'cluster',
  region: REGION,
  target: 'prod',
  subject: user('intern'),
  summary: 'Delete the entry',
  findingIds: ['f1'],
  status: 'ready',
  guards: [],
  holds: [],
  dependsOn: [],
  removal: true,
  effects: [],
  ...fields,
});

export const admin = (change) => ({
  change,
  principalArn: user('intern'),
  grade: 'cluster-admin',
  via: 'AmazonEKSClusterAdminPolicy',
});

export const plan = (actions, notes = []) => ({ id: 'p1', actions, notes });

export const report = (fields = {}) => ({
  schemaVersion: 1,
  account: ACCOUNT,
  scannedAt: NOW.toISOString(),
  targets: [target('prod', fields.findings ? 'drifted' : 'in-sync')],
  findings: [],
  warnings: [],
  ...fields,
});

/** Has `text` in every field that AWS, a desired state or a caller can fill. */
export function reportSaying(text) {
  const effects = [
    { change: 'gains', group: text, ranges: ['10.0.0.0/8'] },
    { ...admin('loses'), principalArn: text, via: text, condition: text },
  ];
  const actor = { name: text, tool: text, sourceAddress: text, time: NOW.toISOString() };
  const named = { target: text, subject: text, summary: text, effects, fix: { command: text, edit: text } };
  return report({
    desiredState: { version: '3', source: text },
    targets: [
      target(text),
      target(text, 'in-sync'),
      target(text, 'unknown', { reason: text }),
      target(text, 'pending', { reason: text }),
    ],
    findings: [finding({ ...named, id: 'f2', actor, managedBy: text })],
    warnings: [{ message: text }],
    plan: plan(
      [action({ ...named, reason: text, holds: [{ guard: 'snoozed', reason: text }] })],
      [{ message: text, target: target(text) }],
    ),
    refusal: { code: 'lock-busy', message: text },
    stopped: text,
  });
}
