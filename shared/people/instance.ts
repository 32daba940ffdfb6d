// Finds the organization's instance of IAM Identity Center, and says what to do when it cannot be read.
import { IdentitystoreClient } from '@aws-sdk/client-identitystore';
import { paginateListInstances, SSOAdminClient } from '@aws-sdk/client-sso-admin';
import { AssumeRoleCommand, STSClient } from '@aws-sdk/client-sts';
import type { Reading } from '../inventory/reading.js';
import { allPages, required } from '../inventory/replies.js';
import { errorCode, UserError } from '../model/errors.js';
import type { Inventory, ReadFailure } from '../model/inventory.js';
import type { PeopleSource } from '../model/people.js';
import { parsePrincipalArn, permissionSetOf } from '../model/principal.js';

export interface Instance {
  admin: SSOAdminClient;
  store: IdentitystoreClient;
  InstanceArn: string;
  IdentityStoreId: string;
  region: string;
  abortSignal: AbortSignal;
}

export const NAME_THE_REGION = 'Name its primary region in people.region, or with --people-region.';

const CURES = {
  role: 'Check that the role exists and trusts this caller. In the stack, the people prop must name it too.',
  permission: 'Grant the read permissions that docs/people.md lists. In the stack, the people prop does that.',
  administrator:
    "Only the management account and Identity Center's delegated administrator may read permission sets: name a role there in people.roleArn, or with --people-role.",
};

/** The failure, followed by its cures if it is a refusal. */
export function explained({ failureOf }: Reading, ...cures: (keyof typeof CURES)[]) {
  return (error: unknown): { failure: ReadFailure } => {
    const failure = failureOf(error);
    if (!errorCode(error).startsWith('AccessDenied')) return { failure };
    // AWS names the resource, so one cause would otherwise give a reason for each permission set.
    const refusal = failure.reason.replace(/ on resource: \S+/, '').replace(/\.?$/, '.');
    return { failure: { ...failure, reason: [refusal, ...cures.map((cure) => CURES[cure])].join(' ') } };
  };
}

export async function findInstance(given: Reading, inventory: Inventory, roleArns: string[]) {
  const { people } = inventory.scope;
  const { region, roleArn }: PeopleSource = typeof people === 'object' ? people : {};
  // Identity Center's rate limit is the organization's, so all accounts of a run ask through one connection.
  const { origin } = given.aws;
  const reading = origin ? { ...given, aws: origin } : given;
  const identity = roleArn ? await assume(reading, roleArn).catch(explained(reading, 'role')) : undefined;
  if (identity && 'failure' in identity) return identity;
  const regions = region ? [region] : likelyRegions(inventory, roleArns, reading.aws.homeRegion);
  const caller = parsePrincipalArn(roleArn ?? '')?.account ?? (await origin?.identity())?.account ?? inventory.account;
  return search(reading, regions, caller, identity).catch(explained(reading, 'permission'));
}

type Identity = Awaited<ReturnType<typeof assume>>;

/** The session lasts an hour, which is longer than the largest directory takes. */
async function assume({ aws, abortSignal }: Reading, RoleArn: string) {
  const command = new AssumeRoleCommand({ RoleArn, RoleSessionName: 'access-drift' });
  const given = required(await aws.client(STSClient).send(command, { abortSignal }), 'Credentials');
  const credentials = {
    accessKeyId: required(given, 'AccessKeyId'),
    secretAccessKey: required(given, 'SecretAccessKey'),
    sessionToken: given.SessionToken,
  };
  return { credentials };
}

/** The path of a permission set's role names Identity Center's region, unless that is us-east-1. */
function likelyRegions({ account, partition, iam }: Inventory, roleArns: string[], homeRegion: string): string[] {
  const listed = iam && 'principals' in iam.roles ? iam.roles.principals.map(({ arn }) => arn) : [];
  const own = [...roleArns, ...listed].find((arn) => permissionSetOf(arn) && arn.split(':')[4] === account);
  const named = parsePrincipalArn(own ?? '')?.path.split('/')[3];
  return [...new Set([named || homeRegion, own && !named && partition === 'aws' ? 'us-east-1' : homeRegion])];
}

async function search(reading: Reading, regions: string[], caller: string, identity?: Identity): Promise<Instance> {
  const { aws, abortSignal } = reading;
  for (const region of regions) {
    const admin = aws.client(SSOAdminClient, region, identity);
    const listed = await allPages(paginateListInstances({ client: admin }, {}, { abortSignal }), (page) =>
      required(page, 'Instances'),
    );
    const active = listed.filter(({ Status = 'ACTIVE' }) => Status === 'ACTIVE');
    // A member account may also have an instance of its own, which cannot have permission sets.
    const chosen = active.find(({ OwnerAccountId }) => OwnerAccountId !== caller) ?? active[0];
    if (!chosen) continue;
    return {
      admin,
      store: aws.client(IdentitystoreClient, region, identity),
      InstanceArn: required(chosen, 'InstanceArn'),
      IdentityStoreId: required(chosen, 'IdentityStoreId'),
      region,
      abortSignal,
    };
  }
  throw new UserError(`IAM Identity Center has no instance in ${regions.join(' or ')}. ${NAME_THE_REGION}`);
}
