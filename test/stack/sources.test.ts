import { describe, expect, it } from 'vitest';
import { ADMINS, desiredState, directoryCalls, MEMBER, SEED } from '../people/support.js';
import { BUILDS } from '../support/plain-template.js';
import { useSandbox } from '../support/sandbox.js';
import { useStack } from '../support/stack.js';
import { admin, newsIn, principalsOn, role } from './account.js';

const OPEN = { Statement: [{ Effect: 'Allow', Principal: { AWS: '*' }, Action: 'sts:AssumeRole' }] };
const sandbox = useSandbox({
  ...SEED,
  principals: [role('legacy'), { arn: role('ops'), trustPolicy: OPEN }],
  clusters: [{ name: 'prod', authenticationMode: 'API_AND_CONFIG_MAP', entries: [admin(ADMINS), admin(role('ops'))] }],
});

/** For each source, what only it can put in an alert. */
const SIGNS = { kubernetes: 'mapping-unexpected', iam: 'trust-open', people: '"name":"ben"' };
const SOURCES = Object.keys(SIGNS);

async function sourcesSeen(stack, stated = {}): Promise<string[]> {
  const mapping = { rolearn: role('legacy'), username: 'legacy', groups: ['system:masters'] };
  sandbox.account.setAwsAuth('prod', { mapRoles: JSON.stringify([mapping]) });
  await stack.publish(desiredState(undefined, stated));
  await stack.run();
  return SOURCES.filter((source) => JSON.stringify(stack.digests()).includes(SIGNS[source]));
}

describe.each(BUILDS)('with no props, %s', (_, build) => {
  const stack = useStack(sandbox, {}, build);

  it('reads every source', async () => {
    expect(await sourcesSeen(stack)).toEqual(SOURCES);
  });
});

describe('props that are true', () => {
  const stack = useStack(sandbox, { kubernetes: true, iam: true, people: true, allowRemediation: true });

  it('leave the choice to the desired state', async () => {
    expect(await sourcesSeen(stack, { kubernetes: false, iam: false, people: false })).toEqual([]);
    expect(stack.digests()).toHaveLength(1);
  });

  it('do not make an alert of a directory that the account may not read', async () => {
    sandbox.reset(MEMBER);
    await stack.publish(desiredState(undefined, { mode: 'enforce', limits: { grace: '0s' } }));
    await stack.run();
    expect(directoryCalls(sandbox)).not.toEqual([]);
    expect(principalsOn(sandbox, 'prod')).toEqual([role('ops')]);
    expect(stack.digests().flatMap(newsIn).join()).not.toContain('Identity Center');
  });
});

describe.each(SOURCES)('with %s: false', (source) => {
  const stack = useStack(sandbox, { [source]: false });

  it('reads all but that source, whatever the desired state says', async () => {
    expect(await sourcesSeen(stack, { [source]: true })).toEqual(SOURCES.filter((other) => other !== source));
  });
});
