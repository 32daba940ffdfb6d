// What a stack's alerts, alarms and outputs suggest, and what the CLI suggests beside one.
import { beforeEach, describe, expect, it } from 'vitest';
import { buildDigest, cutDigest } from '../../shared/alerts/digest.js';
import { digestText } from '../../shared/alerts/digest-text.js';
import { crowd, ORIGIN } from '../alerts/samples.js';
import { ADMINS, DIRECTORY } from '../people/support.js';
import { useStack } from '../support/stack.js';
import { ACCOUNT, AS_MEMBER, admin, arn, documentOf, GRANT, MEMBER, SEED, seedOf, useAccounts } from './account.js';
import { paste } from './paste.js';

const { sandbox, cwd, write, start, run, json, add, has } = useAccounts({
  ...SEED,
  ...seedOf(ACCOUNT, ['prod', 'test']),
  principals: [...SEED.principals, ADMINS],
  directory: DIRECTORY,
});
const LAST_SCAN = 'Last full scan';
const emailOf = () => sandbox.account.messages.findLast(({ message }) => message.startsWith('access-drift:')).message;

describe('a stack with its own names', () => {
  const names = { remediateFunctionName: 'team-remediate', desiredStateParameter: '/team/access' };
  const stack = useStack(sandbox, { allowRemediation: 'true', emails: 'a@example.com', securityHub: 'true', ...names });
  const THERE = '--function team-remediate';

  /** The email that a scheduled run sends. */
  async function alerted(document = documentOf()): Promise<string> {
    await stack.publish(document);
    await stack.run();
    return emailOf();
  }

  it('repairs and undoes by its alerts, in their own account only', async () => {
    add('stray');
    const email = await alerted();
    add('stray', MEMBER);
    const invoked = [];
    sandbox.accounts.get(MEMBER).functions.set('eu-west-1/team-remediate', async (event) => invoked.push(event));
    const refused = await paste('shared/alerts/suggested-steps.ts remediate', email, {
      env: AS_MEMBER,
      confirms: true,
    });
    expect([refused.code, invoked]).toEqual([1, []]);
    expect(refused.stdout).toContain(`is for account ${ACCOUNT}, but these credentials are for ${MEMBER}`);

    await paste('shared/alerts/suggested-steps.ts remediate', email, { confirms: true });
    expect(has('stray')).toBe(false);
    await paste('shared/alerts/suggested-steps.ts undo', emailOf(), { confirms: true });
    expect(has('stray')).toBe(true);
  });

  it('snoozes a finding', async () => {
    add('stray');
    await paste('shared/alerts/suggested-steps.ts snooze', await alerted());
    expect((await json(`status ${THERE}`)).findings).toMatchObject([{ snooze: { reason: 'looking into it' } }]);
  });

  it('snoozes a principal on every cluster', async () => {
    add('stray', ACCOUNT, 'test');
    add('stray');
    await paste('shared/alerts/suggested-steps.ts snooze --principal', await alerted());
    expect((await json(`status ${THERE}`)).findings).toMatchObject([{ snooze: {} }, { snooze: {} }]);
  });

  it('ends a grant', async () => {
    await stack.publish(documentOf());
    await run(`${GRANT} ${THERE}`);
    expect(has('responder')).toBe(true);
    await paste('shared/alerts/notice.ts revoke', emailOf());
    expect(has('responder')).toBe(false);
  });

  it('shows since when someone is an admin', async () => {
    for (const name of ['prod', 'test']) sandbox.account.putEntry(name, { ...admin('ops'), principalArn: ADMINS });
    const accessEntries = [admin('ops'), { ...admin('ops'), principalArn: ADMINS }];
    await stack.publish(documentOf({ accessEntries }));
    await stack.run();
    sandbox.account.directory.join('Platform', 'gus');
    await stack.run();
    const { code, stdout } = await paste('shared/alerts/notice.ts history', emailOf());
    expect([code, stdout]).toEqual([0, expect.stringMatching(/gus[\s\S]*prod|prod[\s\S]*gus/)]);
  });

  it('says what is known of a cluster that it cannot read, and what lets it in', async () => {
    sandbox.options.admitAllCallers = false;
    const email = await alerted(documentOf({ kubernetes: true }));
    const status = await paste('shared/alerts/notice.ts status', email);
    expect(status.stdout).toContain('(401)');
    const entry = `cluster eu-west-1 prod API \\\n    ${stack.template.one('IAM::Role', 'list').arn} `;
    expect((await paste('shared/alerts/suggested-steps.ts reader-access', email)).stdout).toContain(entry);
    expect((await paste('cli/next-steps.ts reader-access', status.stderr)).stdout).toContain(entry);
  });

  it('leads from a digest that was cut, and from the alert after an upgrade, to all that is open', async () => {
    add('stray');
    await alerted();
    const { functionName, parameter } = stack.digests()[0];
    const origin = { ...ORIGIN, functionName, parameter };
    const cut = digestText(cutDigest(buildDigest(origin, { alerts: crowd(200), runId: 'run' })));
    expect((await paste('shared/alerts/digest-text.ts status', cut)).stdout).toContain('role/stray');

    const news = {
      event: 'newly-read',
      severity: 'high',
      message: 'More is read.',
      worst: [],
      findings: 1,
      unreadable: [],
    };
    const email = digestText(buildDigest(origin, { alerts: [{ id: 'a', ...news }], runId: 'run' }));
    expect((await paste('shared/alerts/notice.ts status 2', email)).stdout).toContain('role/stray');
    // Only the reader knows where their files are.
    await paste('shared/alerts/notice.ts init --except --out', email, { cwd: cwd() });
    await paste('shared/alerts/notice.ts publish', email, { cwd: cwd() });
    await stack.run();
    expect((await json(`status ${THERE}`)).findings).toEqual([]);
  });

  it('gives Security Hub a command that repairs, or else one that shows more', async () => {
    add('stray');
    await alerted(documentOf({ endpointPublicAccess: false }));
    const advice = [...sandbox.account.securityHub.findings.values()].map((one) => one.Remediation.Recommendation.Text);
    expect((await paste('shared/alerts/security-hub/asff.ts status', advice.join('\n'))).stdout).toContain(
      'endpointPublicAccess',
    );
    await paste('shared/alerts/security-hub/asff.ts remediate', advice.join('\n'), { confirms: true });
    expect(has('stray')).toBe(false);
  });

  it('is set up by its outputs, and explained by its alarms', async () => {
    const outputs = Object.values(stack.template.outputs)
      .map(({ Value }) => Value)
      .join('\n');
    expect((await paste('infra/stacks.ts reader-access', outputs)).stdout).toContain(
      stack.template.one('IAM::Role', 'list').arn,
    );
    await paste('infra/stacks.ts publish', outputs, { cwd: cwd() });
    await paste('infra/stacks.ts test-alert', outputs);
    expect(emailOf()).toContain('This is a test.');
    await stack.run();
    expect((await paste('infra/stacks.ts status', outputs)).stdout).toContain(LAST_SCAN);
    for (const name of ['ScanOverdue', 'RunsFailing']) {
      const { AlarmDescription } = stack.template.one('CloudWatch::Alarm', name);
      expect((await paste('infra/access-drift.ts status', AlarmDescription)).stdout).toContain(LAST_SCAN);
    }
  });

  it('says how to check on a request whose answer was not heard', async () => {
    add('stray');
    await alerted();
    const reconnect = sandbox.fail({ operation: 'Invoke', error: 'disconnect' });
    const lost = await run(`remediate --yes ${THERE}`);
    reconnect();
    expect((await paste('cli/invoke.ts status', lost)).stdout).toContain(LAST_SCAN);

    const answer = sandbox.fail({ operation: 'Invoke', error: 'hang' });
    const { child, result } = start(`remediate --yes ${THERE}`);
    const stop = sandbox.onCall(
      ({ operation }, phase) => operation === 'Invoke' && phase === 'after' && child.kill('SIGINT'),
    );
    const { stderr } = await result;
    answer();
    stop();
    expect((await paste('cli/send-request.ts status', stderr)).stdout).toContain(LAST_SCAN);
  });

  it('adds the role that led to it to the commands in its answers', async () => {
    await stack.publish(documentOf());
    add('responder');
    const refused = await run(`${GRANT} ${THERE} --account ${ACCOUNT} --role operator`, AS_MEMBER);
    await paste('shared/run/grant.ts remediate --finding', refused, { env: AS_MEMBER, confirms: true });
    expect(has('responder')).toBe(false);
  });
});

describe('the CLI beside a stack', () => {
  const stack = useStack(sandbox, { allowRemediation: 'true' });
  const denied = (operation: string) =>
    sandbox.fail({ operation, when: ({ accessKeyId }) => accessKeyId === 'sandbox', error: 'denied' });
  beforeEach(() => stack.publish(documentOf()));

  it('leads from a scan to a repair that leaves a grant alone', async () => {
    await run(`${GRANT} --deployed`);
    add('stray');
    const planned = await paste('cli/next-steps.ts plan', await run('scan'));
    await paste('cli/next-steps.ts remediate', planned.stdout);
    expect([has('stray'), has('responder')]).toEqual([false, true]);
  });

  it('hands a repair to the stack, where it cannot tell that there is one', async () => {
    add('stray');
    denied('GetFunctionConfiguration');
    await paste('cli/world.ts --deployed', await run('remediate --cluster prod --yes'));
    expect(has('stray')).toBe(false);
  });

  it('hands a repair to the stack, where it may not use its store', async () => {
    add('stray');
    denied('GetObject');
    await paste('cli/world.ts --deployed 2', await run('remediate --cluster prod --yes'));
    expect(has('stray')).toBe(false);
  });

  it('publishes a file that a repair was refused for', async () => {
    add('stray');
    write('access.yaml', documentOf({}, { limits: { maxRemovals: 5 } }));
    await paste('cli/world.ts publish --parameter', await run('remediate --yes'));
    expect(has('stray')).toBe(true);
    await run('remediate --yes');
    expect(has('stray')).toBe(false);
  });

  it('clears away a grant, a snooze and a repair that only the default directory knows', async () => {
    const HERE = '--state .access-drift';
    add('stray');
    const { runId } = await json(`remediate --yes ${HERE}`);
    await paste('cli/left-behind.ts undo', await run(`undo ${runId} --yes`), { confirms: true });
    expect(has('stray')).toBe(true);

    await run(`${GRANT} ${HERE}`);
    await run(`snooze --principal ${arn('stray')} --for 1h --reason outage ${HERE}`);
    const refused = await run('remediate --yes');
    expect([has('responder'), has('stray')]).toEqual([true, true]);
    await paste('cli/left-behind.ts revoke', refused);
    await paste('cli/left-behind.ts snooze --clear', refused);
    expect(has('responder')).toBe(false);
    await run('remediate --yes');
    expect(has('stray')).toBe(false);
  });
});
