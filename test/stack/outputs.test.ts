import { describe, expect, it } from 'vitest';
import { useSandbox } from '../support/sandbox.js';
import { useStack } from '../support/stack.js';
import { admin, desiredState, newsIn, role, SEED } from './account.js';

const sandbox = useSandbox(SEED);
const DRIFTED = desiredState([admin(role('ci'))]).replace('"name":"prod"', '"name":"prod","owner":"payments"');
const states = () => [...sandbox.account.securityHub.findings.values()].map(({ RecordState }) => RecordState);
const seeded = () => sandbox.account.addPrincipal(role('ci'));

describe('with securityHub', () => {
  const stack = useStack(sandbox, { securityHub: 'true' });

  it('alerts though Security Hub is off, says so once, then catches up and archives', async () => {
    seeded();
    const { enabledIn } = sandbox.account.securityHub;
    enabledIn.clear();
    await stack.publish(DRIFTED);
    await stack.run();
    await stack.run();
    expect(stack.digests().map((one) => [one.owner, newsIn(one)])).toEqual([
      ['payments', ['opened prod']],
      [undefined, ['export-failed']],
    ]);
    expect(stack.digests()[1].notices[0].headline).toContain('InvalidAccess');

    enabledIn.add('eu-west-1');
    await stack.run();
    expect([states(), newsIn(stack.digests()[2])]).toEqual([['ACTIVE'], ['export-recovered']]);
    await stack.publish(desiredState());
    await stack.run();
    expect(states()).toEqual(['ARCHIVED']);
  });

  it("lets only the remediate role import, and only as the account's own product", () => {
    const product = (name) => `arn:aws:securityhub:eu-west-1:111122223333:product/${name}`;
    const may = (arn) => (name) => stack.template.allows(name, 'securityhub:BatchImportFindings', arn);
    const functions = ['list', 'compare', 'events', 'remediate'];
    expect(functions.filter(may(product('111122223333/default')))).toEqual(['remediate']);
    expect(functions.filter(may(product('partner/scanner')))).toEqual([]);
  });
});

describe('without it', () => {
  const stack = useStack(sandbox, {});

  it('has no permission, and makes no call', async () => {
    seeded();
    await stack.publish(DRIFTED);
    await stack.run();
    expect(stack.digests()).toHaveLength(1);
    expect(sandbox.calls.filter(({ service }) => service === 'securityhub')).toEqual([]);
    expect(JSON.stringify(stack.template.all('IAM::Policy'))).toContain('sns:Publish');
    expect(JSON.stringify(stack.template.all('IAM::Policy'))).not.toContain('securityhub');
  });
});
