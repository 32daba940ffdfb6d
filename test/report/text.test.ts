import { stripVTControlCharacters } from 'node:util';
import { expect, it } from 'vitest';
import { statusText } from '../../shared/report/status.js';
import { textReport } from '../../shared/report/text.js';
import { NOW, user } from '../support/builders.js';
import { action, admin, finding, HOSTILE, plan, report, reportSaying, target } from './reports.js';

const actor = { name: 'alice', tool: 'console', sourceAddress: '203.0.113.7', time: '2026-06-01T11:58:00Z' };

it('shows gaps, then the worst target, with who gains and who did it, then the next command', () => {
  const text = textReport(
    report({
      desiredState: { version: '7' },
      targets: [
        target('dev'),
        target('prod', 'drifted', { mode: 'enforce' }),
        target('web', 'in-sync'),
        target('pay', 'unknown', { reason: 'AccessDeniedException: no' }),
      ],
      findings: [
        finding({ id: 'f3', target: 'dev', severity: 'medium', managedBy: 'terraform' }),
        finding({ id: 'f2', severity: 'low', kind: 'entry-tags', subject: user('bob'), summary: 'Its tags differ.' }),
        finding({ severity: 'critical', effects: [admin('gains')], actor }),
      ],
    }),
    { next: [{ purpose: 'Next', command: 'access-drift plan' }] },
  );
  expect(text).toMatchInlineSnapshot(`
    "Account 111122223333, read 2026-06-01 12:00 UTC against desired state 7

    NOT CHECKED 1 of 4 targets could not be checked, and may hold access that nobody declared.
      unknown      cluster pay (eu-west-1)
                   AccessDeniedException: no

    cluster prod (eu-west-1)  mode: enforce
      CRITICAL  user/intern  entry-unexpected f1
                It is not declared.
                + user/intern gains cluster admin (AmazonEKSClusterAdminPolicy)
                Changed by alice (console, 203.0.113.7) at 2026-06-01 11:58 UTC
      low       user/bob  entry-tags f2
                Its tags differ.

    cluster dev (eu-west-1)
      medium    user/intern  entry-unexpected f3
                It is not declared.
                Managed by terraform: repair it there.

      in sync   web (eu-west-1)

    3 findings: 1 critical, 1 medium, 1 low.
    NOT CHECKED 1 of 4 targets could not be checked, and may hold access that nobody declared.

    Next:
      access-drift plan"
  `);
});

it('shows a plan with its holds, and the effects of the repair in place of those of the drift', () => {
  const held = action({
    status: 'held',
    holds: [{ guard: 'lock-out', reason: 'No admin would remain.' }],
    effects: [admin('loses')],
  });
  const notes = [{ message: 'aws-auth is unseen.', target: target('prod') }];
  expect(
    textReport(report({ findings: [finding({ effects: [admin('gains')] })], plan: plan([held], notes) })),
  ).toMatchInlineSnapshot(`
    "Account 111122223333, read 2026-06-01 12:00 UTC

    cluster prod (eu-west-1)
      high      user/intern  entry-unexpected f1
                It is not declared.

    Plan for cluster prod (eu-west-1)
      held      1. user/intern: Delete the entry
                - user/intern loses cluster admin (AmazonEKSClusterAdminPolicy)
                Held by lock-out: No admin would remain.
      note      aws-auth is unseen.

    Plan p1: 1 held.
    1 finding: 1 high."
  `);
});

it.each([
  [[target('a', 'in-sync')], 'No drift: 1 target in sync.'],
  [[target('a', 'in-sync'), target('b', 'unknown')], 'No findings on what could be checked.'],
  [[target('a', 'in-sync'), target('b', 'not-covered')], 'No findings on what could be checked.'],
  [[target('a', 'in-sync'), target('b', 'pending')], 'No findings: 1 of 2 targets in sync.'],
  [[target('a', 'unknown'), target('b', 'unknown')], 'No target could be checked.'],
  [[target('a', 'in-sync'), target('b', 'unmanaged')], 'Access was not compared on 1 unmanaged target: b.'],
  [[], 'No cluster or VPN endpoint was found.'],
])('says "No drift", in green, only if every target is in sync: %j', (targets, verdict) => {
  const text = textReport(report({ targets }), { color: true });
  expect(text).toContain(verdict);
  expect(text.includes(`\u001b[32m${verdict}`)).toBe(verdict.startsWith('No drift'));
});

it('says that it was narrowed before it says "No drift"', () => {
  const narrowed = { regions: ['eu-west-1'], clusters: ['a', 'b*'] };
  expect(textReport(report({ targets: [target('a', 'in-sync')], narrowed }))).toContain(
    'Narrowed to region eu-west-1; clusters a, b*. No drift',
  );
});

it('counts what a repair left, and what a reply left out', () => {
  const findings = [finding(), finding({ id: 'f2', severity: 'low' })];
  expect(textReport(report({ findings, remaining: ['f2'] }))).toContain('1 finding left: 1 low.');
  const cut = textReport(report({ findings, truncated: { findings: 8, actions: 3, fullReport: 's3://b/r.json' } }));
  expect(cut).toContain('10 findings: 1 high, 1 low, 8 not shown.');
  expect(cut).toContain('s3://b/r.json');
});

it('wraps prose under its own column, and never a command', () => {
  const command = `access-drift plan --cluster ${'a '.repeat(40)}z`;
  const findings = [finding({ summary: 'word '.repeat(30).trim() })];
  const lines = textReport(report({ findings }), { width: 60, next: [{ purpose: 'Next', command }] }).split('\n');
  expect(lines.filter((line) => line.length > 60)).toEqual([`  ${command}`]);
  expect(lines.filter((line) => line.includes('word')).map((line) => line.indexOf('word'))).toEqual([12, 12, 12, 12]);
});

it('says the same with colour as without', () => {
  const colored = textReport(reportSaying('x'), { color: true });
  expect(colored).toContain('\u001b[');
  expect(stripVTControlCharacters(colored)).toBe(textReport(reportSaying('x')));
});

it('lets no name start a line or drive the terminal', () => {
  const text = textReport(reportSaying(HOSTILE));
  expect(text.split('\n')).toHaveLength(textReport(reportSaying('x')).split('\n').length);
  expect(text.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
});

it('shows the status: failures, gaps, open findings, snoozes and the pause', () => {
  const at = NOW.toISOString();
  const until = '2026-06-01T16:00:00Z';
  const text = statusText({
    lastScan: { at, runId: 'r1', desiredState: { version: '7' } },
    lastFailure: { at, runId: 'r2', reason: 'The parameter is missing.' },
    targets: [target('prod'), target('pay', 'unknown', { reason: 'Denied.' })],
    findings: [finding({ firstSeenAt: at, snoozedUntil: until })],
    snoozes: [
      { finding: 'f1', until, reason: 'outage', requestedBy: 'alice' },
      { principal: '*/break-glass', until },
    ],
    pause: { until },
    unsentAlerts: 2,
  });
  expect(text).toMatchInlineSnapshot(`
    "Last full scan: 2026-06-01 12:00 UTC, against desired state 7
    Run r2 failed at 2026-06-01 12:00 UTC: The parameter is missing.
    2 alerts not sent yet. Only the stack sends alerts.

    NOT CHECKED 1 of 2 targets could not be checked, and may hold access that nobody declared.
      unknown      cluster pay (eu-west-1)
                   Denied.

    cluster prod (eu-west-1)
      high      arn:aws:iam::111122223333:user/intern  entry-unexpected f1
                It is not declared.
                First seen 2026-06-01 12:00 UTC, snoozed until 2026-06-01 16:00 UTC

      paused    Unattended repairs until 2026-06-01 16:00 UTC
      snoozed   Finding f1 until 2026-06-01 16:00 UTC, by alice: outage
      snoozed   */break-glass on every cluster until 2026-06-01 16:00 UTC

    1 open finding: 1 high."
  `);
});

it('does not let an empty store pass for a clean account', () => {
  expect(statusText({ targets: [], findings: [], snoozes: [], unsentAlerts: 0 })).toContain('No full scan is recorded');
});
