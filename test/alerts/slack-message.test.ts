import { expect, it } from 'vitest';
import { buildDigest, cutDigest } from '../../shared/alerts/digest.js';
import { slackMessage } from '../../shared/alerts/slack/render.js';
import { iso } from '../ledger/world.js';
import { liveRule } from '../support/builders.js';
import { crowd, handMadeAdmin, ODD_TEXTS, ORIGIN, onClusters, onVpn } from './samples.js';

const fullDigest = 's3://state/reports/digests/1.json';

function render(alerts, origin) {
  const digest = cutDigest({ ...buildDigest({ ...ORIGIN, ...origin }, { alerts, runId: 'run-1' }), fullDigest });
  return withinLimits(slackMessage(JSON.stringify(digest)));
}

function withinLimits(message) {
  expect(message.blocks.length).toBeLessThanOrEqual(50);
  expect(JSON.stringify(message.blocks).length).toBeLessThanOrEqual(12_000);
  for (const { type, text } of message.blocks.filter((block) => block.text)) {
    expect(text.text.length).toBeGreaterThan(0);
    expect(text.text.length).toBeLessThanOrEqual(type === 'header' ? 150 : 3_000);
    expect(text.text).not.toMatch(/\p{Surrogate}|&(?!amp;|lt;|gt;)/u);
  }
  return { ...message, all: message.blocks.map((block) => block.text?.text ?? '').join('\n') };
}

it('shows the account, the person, the link, the commands and the YAML', () => {
  const { text, all } = render(handMadeAdmin());
  expect(text).toBe('access-drift: 1 critical in payments (111122223333)');
  expect(all).toContain('Who: intern at 2026-06-01 11:58 UTC (CreateAccessEntry with console from 203.0.113.7)');
  expect(all).toContain('<https://console.aws.amazon.com/eks/home?region=eu-west-1#/clusters/prod?');
  expect(all).toMatch(
    /```access-drift remediate --finding \w+ --deployed --account 111122223333 --home-region eu-west-1```/,
  );
  expect(all).toContain('```- principalArn: arn:aws:iam::111122223333:user/intern\n');
});

it('shows one cause on 400 clusters in full, though the alerts behind it were cut', () => {
  const { all } = render(onClusters(400));
  expect(all).toContain('user/intern on 400 clusters');
  expect(all).not.toContain('Left out');
});

it('cuts 5,000 findings worst first, and says how many are left and where', () => {
  const { blocks, all } = render(crowd(5_000));
  expect(blocks[1].text.text).toContain('CRITICAL');
  const shown = all.match(/user\/\S+ on cluster prod/g).length;
  expect(shown).toBeGreaterThan(10);
  expect(blocks.at(-1).text.text).toMatch(new RegExp(`^Left out: ${5_000 - shown} more items.*${fullDigest}`));
});

it.each([...ODD_TEXTS, '&'.repeat(250), '🙂<'.repeat(120)])('keeps text inert and within limits: %j', (odd) => {
  const actor = { name: odd, arn: odd, time: iso(0), tool: odd, eventName: odd };
  const rules = Array.from({ length: 30 }, (_, n) => liveRule(`10.${n}.0.0/16`, odd, { description: odd }));
  const { text, blocks, all } = render(onVpn(rules, { actor }), { accountName: odd });
  expect(all).toContain('on VPN endpoint');
  expect(
    `${text}${all}`.replace(/<https:\/\/console\.aws\.amazon\.com\/[^<>|]+\|Open in the console>/g, ''),
  ).not.toMatch(/[<>]/);
  for (const block of blocks.filter((one) => one.text?.type === 'mrkdwn')) {
    expect(block.text.verbatim).toBe(true);
    expect(block.text.text).toMatch(/^(\*[^*\n]+\* {2}<\S+\|Open in the console>|[\w ]+:\n```[^`]+```)$/);
  }
});

it.each([
  ['ALARM', 'access-drift: alarm in 111122223333'],
  ['OK', 'access-drift: alarm cleared in 111122223333'],
])('shows a CloudWatch alarm in state %s', (NewStateValue, title) => {
  const alarm = {
    AlarmName: 'no scan',
    AlarmArn: 'arn:aws-cn:cloudwatch:cn-north-1:111122223333:alarm:no scan',
    AlarmDescription: null,
    AWSAccountId: '111122223333',
    NewStateValue,
    NewStateReason: '1 datapoint was < 1',
  };
  const { text, all } = withinLimits(slackMessage(JSON.stringify(alarm)));
  expect(text).toBe(title);
  expect(all).toContain('https://console.amazonaws.cn/cloudwatch/home?region=cn-north-1#alarmsV2:alarm/no%20scan');
  expect(all).toContain('no scan\n1 datapoint was &lt; 1');
});

it.each(['<!here> hello', '{"source":"access-drift","schemaVersion":2}', 'null', '&'.repeat(9_000)])(
  'shows any other message as text (%#)',
  (body) => {
    const { blocks } = withinLimits(slackMessage(body));
    expect(blocks[1].text.type).toBe('plain_text');
    expect(blocks[1].text.text).toMatch(/^(&lt;!here&gt; hello|\{"source".*|null|(&amp;)+\.\.\.)$/);
  },
);
