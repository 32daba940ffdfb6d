import fc from 'fast-check';
import { split } from 'shlex';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { buildDigest } from '../../shared/alerts/digest.js';
import { digestText } from '../../shared/alerts/digest-text.js';
import { parseDesiredState } from '../../shared/desired/parse.js';
import { ADMIN, INTERN, iso, PROD } from '../ledger/world.js';
import { liveRule } from '../support/builders.js';
import { crowd, followUp, handMadeAdmin, ODD_TEXTS, ORIGIN, onClusters, onProd, onVpn } from './samples.js';

const digestOf = (alerts, origin) => buildDigest({ ...ORIGIN, ...origin }, { alerts, runId: 'run-1' });
const noticeOf = (alerts, origin) => digestOf(alerts, origin).notices[0];

it('says what, where, who, the effect, when enforcement acts and what to do next', () => {
  expect(digestText(digestOf(handMadeAdmin()))).toMatchInlineSnapshot(`
    "access-drift: 1 critical in payments (111122223333)

    [CRITICAL - New] user/intern on cluster prod (eu-west-1): Has an undeclared entry with AmazonEKSClusterAdminPolicy on the whole cluster.
      Effect: user/intern gains cluster admin (AmazonEKSClusterAdminPolicy)
      Who: intern at 2026-06-01 11:58 UTC (CreateAccessEntry with console from 203.0.113.7)
      Enforcement: repair is due at the first scheduled run from 2026-06-01 12:15 UTC
      Console: https://console.aws.amazon.com/eks/home?region=eu-west-1#/clusters/prod?selectedTab=cluster-access-tab
      Repair:
        access-drift remediate --finding a67260e2af86 --deployed --account 111122223333 --home-region eu-west-1
      Snooze:
        access-drift snooze a67260e2af86 --for 4h --reason 'looking into it' --deployed --account 111122223333 --home-region eu-west-1
      Or declare it under accessEntries:
        - principalArn: arn:aws:iam::111122223333:user/intern
          accessPolicies:
            - policyArn: AmazonEKSClusterAdminPolicy
              accessScope:
                type: cluster
    "
  `);
});

it('says "not known yet" rather than guess who', () => {
  expect(noticeOf(onProd([ADMIN])).facts).toContainEqual({ label: 'Who', text: 'not known yet' });
});

it('offers no repair that would be left to the owner, and one for what the owner cannot see', () => {
  const owned = (more) =>
    noticeOf(
      handMadeAdmin().map((alert) => ({ ...alert, finding: { ...alert.finding, managedBy: 'terraform', ...more } })),
    );
  expect(owned({}).steps.map(({ label }) => label)).not.toContain('Repair');
  expect(owned({}).facts).toContainEqual({ label: 'Managed by', text: 'terraform: repair it there' });
  expect(owned({ addition: true }).steps[0].code).toMatch(
    /remediate --finding \w+ --allow managed-elsewhere --deployed/,
  );
});

it('gives YAML that a desired state accepts', () => {
  const pasted = noticeOf(handMadeAdmin()).steps.at(-1).code.replace(/^/gm, '      ');
  const text = `version: 1\nregions: [eu-west-1]\nclusters:\n  - name: prod\n    accessEntries:\n${pasted}\n`;
  const [block] = parseDesiredState([{ name: 'access.yaml', text }]).clusters;
  expect(block.accessEntries).toMatchObject([{ principalArn: INTERN, accessPolicies: [{}] }]);
});

it('names the function only when it is not the default, quoted for a shell', () => {
  const { steps } = noticeOf(handMadeAdmin(), { functionName: `it's $(odd)` });
  expect(steps[0].code).toContain(`'it'"'"'s $(odd)'`);
  expect(split(steps[0].code).slice(-6, -4)).toEqual(['--function', `it's $(odd)`]);
});

it.each([
  ['aws-cn', 'console.amazonaws.cn'],
  ['aws-us-gov', 'console.amazonaws-us-gov.com'],
  ['aws-iso', undefined],
])('links to the console of %s, if it is known', (partition, host) => {
  const { link } = noticeOf(onVpn([liveRule('10.0.0.0/8')]), { partition });
  expect(link && new URL(link).host).toBe(host);
});

describe('one cause', () => {
  it('on 40 clusters is one notice, with one command for them all', () => {
    const alerts = onClusters(40);
    const { notices } = digestOf(alerts);
    expect(notices).toHaveLength(1);
    expect(notices[0].headline).toMatch(/^user\/intern on 40 clusters: /);
    expect(notices[0].facts[0].text).toMatch(/^c0 \(eu-west-1\), .* and 30 more$/);
    for (const { finding } of alerts) expect(notices[0].steps[0].code).toContain(`--finding ${finding.id}`);
    expect(notices[0].steps[1].code).toContain(`--principal ${INTERN}`);
  });

  it('says so when its command covers only some', () => {
    expect(noticeOf(onClusters(51)).steps[0].label).toBe('Repair the first 50');
  });

  it('joins targets that fail with the same error', () => {
    const unknown = (name, code) => ({
      id: name,
      event: 'target-unknown',
      severity: 'high',
      target: { ...PROD, name },
      message: `${code}: no access to ${name}`,
    });
    const { notices } = digestOf([unknown('a', 'AccessDenied'), unknown('b', 'AccessDenied'), unknown('c', 'Timeout')]);
    expect(notices.map(({ headline }) => headline.split(':')[0])).toEqual(['2 clusters', 'cluster c (eu-west-1)']);
  });
});

describe("a finding's alerts in one digest", () => {
  const [first] = handMadeAdmin();

  it('read as found and repaired, with the way to undo it', () => {
    const digest = digestOf([first, followUp(first, 'repaired', { runId: 'run-2' })]);
    expect(digest.alerts.map(({ event }) => event)).toEqual(['opened', 'repaired']);
    expect(digest.title).toBe('access-drift: 1 resolved in payments (111122223333)');
    expect(digest.notices).toMatchObject([
      {
        label: 'Found and repaired',
        steps: [{ code: 'access-drift undo run-2 --deployed --account 111122223333 --home-region eu-west-1' }],
      },
    ]);
  });

  it('read as new and held, with the reason', () => {
    const enforcement = { state: 'blocked', guards: ['lock-out'], reason: 'No other admin remains.' };
    const { notices } = digestOf([first, followUp(first, 'repair-blocked', { enforcement })]);
    expect(notices).toMatchObject([{ label: 'New, not repaired' }]);
    expect(notices[0].facts.at(-1).text).toBe('held by lock-out. No other admin remains.');
  });

  it('do not let an old closing hide a new opening', () => {
    const { notices } = digestOf([followUp(first, 'closed'), { ...first, firstSeenAt: iso(30) }]);
    expect(notices.map(({ label }) => label)).toEqual(['New', 'Resolved']);
  });

  it('are not called resolved when their target has stopped being managed', () => {
    const unmanaged = { ...first, id: 'u', finding: { ...first.finding, id: 'u', kind: 'target-unmanaged' } };
    expect(digestOf([unmanaged, followUp(first, 'closed')]).notices[1].label).toBe('No longer checked');
  });
});

it("gives a failed run's reason on one line", () => {
  const failure = {
    id: 'a',
    event: 'run-failed',
    runId: 'run-1',
    severity: 'high',
    message: '2 faults:\n  one\n  two',
  };
  expect(noticeOf([failure]).facts[0]).toEqual({ label: 'Why', text: '2 faults: one two' });
});

it('puts the worst first', () => {
  expect(digestOf(crowd(3)).notices.map(({ severity }) => severity)).toEqual(['critical', 'medium', 'medium']);
});

describe('odd text', () => {
  it.each(ODD_TEXTS)('cannot start a line or drive a terminal: %j', (odd) => {
    const textWith = (name) => {
      const actor = { name, arn: name, time: iso(0), tool: name, eventName: name };
      return digestText(
        digestOf(onVpn([liveRule('10.0.0.0/8', name, { description: name })], { actor }), { accountName: name }),
      );
    };
    const lines = textWith(odd).split('\n');
    expect(lines).toHaveLength(textWith('plain').split('\n').length);
    expect(lines.join('')).not.toMatch(/[\p{Cc}\p{Zl}\p{Bidi_Control}]/u);
    for (const line of lines.filter((one) => one.startsWith('    access-drift'))) expect(line).toMatch(/^[\w '-]+$/);
  });

  it('keeps its value in the YAML', () => {
    const text = fc.oneof(
      fc.constantFrom(...ODD_TEXTS, '012', 'null', '-', 'a:', '@a'),
      fc.string({ unit: 'binary', minLength: 1 }),
    );
    fc.assert(
      fc.property(text, (odd) => {
        const { code } = noticeOf(onVpn([liveRule('10.0.0.0/8', odd, { description: odd })])).steps.at(-1);
        expect(code).not.toContain('`');
        expect(parse(code)).toEqual([{ targetNetworkCidr: '10.0.0.0/8', accessGroupId: odd, description: odd }]);
      }),
    );
  });
});
