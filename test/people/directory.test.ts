import { describe, expect, it } from 'vitest';
import { directoryId } from '../../sandbox/sandbox.js';
import { readAccess, who } from '../../shared/index.js';
import { directoryFailures } from '../../shared/model/people.js';
import { admin, VPN } from '../stack/account.js';
import { useSandbox } from '../support/sandbox.js';
import { ADMINS, callsTo, DBA, DIRECTORY, directoryCalls, MANAGEMENT, MEMBER, SEED, ssoRole } from './support.js';

const sandbox = useSandbox(SEED, { admitAllCallers: true });
const peopleOf = async (holder: string, people: unknown = true) =>
  (await who({ people })).access.find(({ principal }) => principal === holder).people;
const reasons = async () => directoryFailures(await readAccess({ people: true })).map(({ reason }) => reason);

describe('"not found"', () => {
  it.each([
    ['every call', {}],
    ['a group', { operation: 'DescribeGroup' }],
    ['a user', { operation: 'DescribeUser' }],
  ])('for %s is unknown, unless the store says that it lacks that user or group', async (_, filter) => {
    sandbox.fail({ service: 'identitystore', ...filter, error: { code: 'ResourceNotFoundException' } });
    expect(await peopleOf(ADMINS)).toBeUndefined();
    expect(await reasons()).toEqual([expect.stringContaining('ResourceNotFoundException')]);
  });

  it('for the store itself is unknown', async () => {
    const { directory } = sandbox.account;
    sandbox.onCall(({ operation }) => {
      if (operation === 'ListAccountAssignments') directory.identityStoreId = 'd-0000000000';
    });
    expect(await peopleOf(ADMINS)).toBeUndefined();
  });
});

describe('a customer managed key', () => {
  it.each([
    ['denied', /^AccessDeniedException.*allow this caller kms:Decrypt/],
    ['disabled', /^ValidationException.*exists and is enabled/],
    ['deleted', /^ResourceNotFoundException.*exists and is enabled/],
  ])('that is %s is the one reason given', async (keyFault, reason) => {
    sandbox.reset({ ...SEED, directory: { ...DIRECTORY, keyFault } });
    const given = await reasons();
    expect(given).toEqual([expect.stringMatching(reason)]);
    expect(given[0]).not.toMatch(/management account|wrong instance/);
  });

  it('is named if AWS names it', async () => {
    const key = `arn:aws:kms:eu-west-1:${MANAGEMENT}:key/5d1c7a90`;
    const message = `User: reader is not authorized to perform: kms:Decrypt on resource: ${key}`;
    sandbox.fail({ service: 'identitystore', error: { code: 'AccessDeniedException', message } });
    expect(await reasons()).toEqual([expect.stringContaining(`${key}. A customer managed key`)]);
  });
});

describe("the organization's instance", () => {
  const UNMARKED = ADMINS.replace('/eu-west-1/', '/');
  const withUnmarkedRole = (directory) =>
    sandbox.reset({ ...SEED, principals: [], clusters: [{ name: 'prod', entries: [admin(UNMARKED)] }], directory });
  const DELEGATED = { ...DIRECTORY, ownerAccount: MANAGEMENT, delegatedAdministrator: '111122223333' };

  it.each([
    ["the account's own is in the home region", { region: 'us-east-1', accountInstanceRegion: 'eu-west-1' }],
    ["the account's own is in us-east-1", { region: 'eu-west-1', accountInstanceRegion: 'us-east-1' }],
    ['the home region has a replica', { region: 'us-east-1', additionalRegions: ['eu-west-1'] }],
    ['only a replica can be guessed', { region: 'eu-central-1', additionalRegions: ['eu-west-1'] }],
  ])('is read though %s', async (_, where) => {
    withUnmarkedRole({ ...DELEGATED, ...where });
    expect(await peopleOf(UNMARKED)).toEqual(['ana', 'ben', 'cy']);
  });

  it('is read in its primary region when another of its regions is named', async () => {
    sandbox.reset({ ...SEED, directory: { ...DIRECTORY, additionalRegions: ['us-east-1'] } });
    expect(await peopleOf(ADMINS, { region: 'us-east-1' })).toEqual(['ana', 'ben', 'cy']);
  });

  it('is found in the home region though us-east-1 is denied', async () => {
    withUnmarkedRole(DIRECTORY);
    sandbox.fail({ service: 'sso', region: 'us-east-1', error: 'denied' });
    expect(await peopleOf(UNMARKED)).toEqual(['ana', 'ben', 'cy']);
  });

  it("is asked for by region if only the account's own is found", async () => {
    withUnmarkedRole({ ...DELEGATED, region: 'eu-central-1', accountInstanceRegion: 'eu-west-1' });
    expect(await reasons()).toEqual([expect.stringMatching(/account's own.*--people-region/)]);
  });
});

describe('users who cannot be listed', () => {
  const members = Array.from({ length: 12 }, (_, n) => `user-${n}`).sort();
  const groups = [{ name: 'Databases', members }];

  it('are described, in a store that Active Directory fills', async () => {
    sandbox.reset({ ...SEED, directory: { ...DIRECTORY, groups, usesActiveDirectory: true } });
    expect(await peopleOf(DBA)).toEqual(members);
    expect(callsTo(sandbox, 'ListUsers')).toHaveLength(1);
  });

  it('are described by a caller who may not list', async () => {
    sandbox.reset({ ...SEED, directory: { ...DIRECTORY, groups } });
    sandbox.fail({ operation: 'ListUsers', error: 'denied' });
    expect(await peopleOf(DBA)).toEqual(members);
  });
});

describe('a caller who may not read it', () => {
  function addHolders(): void {
    for (let n = 10; n < 30; n++) {
      sandbox.account.putEntry('prod', admin(ssoRole(`Team${n}`).replace('111122223333', `0000000000${n}`)));
      sandbox.account.putRule(VPN, {
        targetNetworkCidr: `10.${n}.0.0/16`,
        accessGroupId: directoryId('group', `${n}`),
      });
    }
  }

  it.each([
    ['without permissions', 'sso', 1],
    ['in a member account that may not read the store', 'identitystore', 3],
  ])('%s makes few calls, and is given one reason and one cure', async (_, service, calls) => {
    sandbox.reset(MEMBER);
    addHolders();
    sandbox.fail({ service, error: 'denied' });
    const given = await reasons();
    expect(directoryCalls(sandbox)).toHaveLength(calls);
    expect(given).toEqual([expect.stringMatching(/^AccessDeniedException: [^.]+\. Grant .*--people-role\.$/)]);
  });

  it('is not sent to another account from the management account', async () => {
    sandbox.fail({ operation: 'ListAccountAssignments', error: 'denied' });
    expect(await reasons()).toEqual([
      expect.stringMatching(/Grant the read permissions that docs\/deploying.md lists\.$/),
    ]);
  });

  it("still names this account's people if only other accounts' are refused", async () => {
    addHolders();
    sandbox.fail({ service: 'sso', when: ({ input }) => input.AccountId?.startsWith('0000'), error: 'denied' });
    expect(await peopleOf(ADMINS)).toEqual(['ana', 'ben', 'cy']);
  });
});
