import { describe, expect, it } from 'vitest';
import { buildDigest, cutDigest } from '../../shared/alerts/digest.js';
import { digestText } from '../../shared/alerts/digest-text.js';
import { slackMessage } from '../../shared/alerts/slack/render.js';
import { markdownReport } from '../../shared/report/markdown.js';
import { textReport } from '../../shared/report/text.js';
import { followUp, handMadeAdmin, ORIGIN, onVpn } from '../alerts/samples.js';
import { compareVpn } from '../compare/support.js';
import { liveRule, rule } from '../support/builders.js';
import { action, finding, plan, report } from './reports.js';

const send = (alerts) => cutDigest(buildDigest(ORIGIN, { alerts, runId: 'run-1' }));

describe.each([45, 199])('an undeclared 0.0.0.0/0 beside %i groups', (groups) => {
  const own = Array.from({ length: groups }, (_, n) => [`10.${n}.7.0/24`, `team-${n}`]);
  const live = [...own.map(([cidr, group]) => liveRule(cidr, group)), liveRule('0.0.0.0/0')];
  const { findings } = compareVpn(
    live,
    own.map(([cidr, group]) => rule(cidr, group)),
  );
  const [{ effects }] = findings;
  const broad = { ...onVpn([liveRule('0.0.0.0/0')])[0], finding: findings[0] };
  const told = new RegExp(`and ${groups - 3} more, and every other group gain 128.0.0.0/1, .* and \\d+ more ranges`);

  it.each([
    ['a scan', () => textReport(report({ findings }))],
    ['a plan', () => textReport(report({ plan: plan([action({ effects })]) }))],
    ['Markdown', () => markdownReport(report({ findings }))],
    ['email', () => digestText(send([broad]))],
    ['Slack', () => JSON.stringify(slackMessage(JSON.stringify(send([broad]))))],
  ])('takes a few lines in %s', (_, render) => {
    const text = render();
    expect(text.length).toBeLessThan(2_000);
    expect(text).toMatch(told);
  });

  it('displaces no other alert, and keeps its own effects for the full digest', () => {
    const [admin] = handMadeAdmin();
    const digest = send([broad, admin]);
    expect(digest.alerts.map(({ id, shortened }) => [id, shortened])).toEqual([
      [broad.id, true],
      [admin.id, undefined],
    ]);
    expect(Buffer.byteLength(JSON.stringify(digest))).toBeLessThan(240_000);
    expect(broad.finding.effects).toHaveLength(groups + 1);
  });
});

it('shows losses and the change for everyone, however many groups gain something different', () => {
  const gains = Array.from({ length: 100 }, (_, n) => ({
    change: 'gains',
    group: `g${n}`,
    ranges: [`10.${n}.0.0/16`],
  }));
  const effects = [
    ...gains,
    { change: 'gains', group: '*', ranges: ['172.16.0.0/12'] },
    { change: 'loses', group: 'ops', ranges: ['192.168.0.0/16'] },
  ];
  const lines = textReport(report({ findings: [finding({ effects })] })).match(/(?<=^ +)[+-] .*/gm);
  expect([lines.length, lines[0], ...lines.slice(-2)]).toEqual([
    7,
    '+ every other group gains 172.16.0.0/12',
    '+ 96 more groups gain other ranges',
    '- ops loses 192.168.0.0/16',
  ]);
});

const LONG = 'x'.repeat(300_000);

it.each([
  ['summary', (alert) => ({ finding: { ...alert.finding, summary: LONG } })],
  ['declaration', (alert) => ({ finding: { ...alert.finding, declaration: { username: LONG } } })],
  ['hold', () => ({ enforcement: { state: 'blocked', guards: [], reason: LONG } })],
])('lets no alert with a long %s displace another', (_, fieldsOf) => {
  const [admin] = handMadeAdmin();
  expect(send([followUp(admin, 'worsened', fieldsOf(admin)), admin]).alerts).toHaveLength(2);
});
