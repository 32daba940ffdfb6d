// Finds the organization's instance of IAM Identity Center.
import { IdentitystoreClient } from '@aws-sdk/client-identitystore';
import { type InstanceMetadata, paginateListInstances, SSOAdminClient } from '@aws-sdk/client-sso-admin';
import { startSession } from '../../aws/connection.js';
import { UserError } from '../../model/errors.js';
import type { Inventory } from '../../model/inventory.js';
import { accountOf, parsePrincipalArn, permissionSetOf } from '../../model/principal.js';
import type { PeopleSource } from '../../model/target.js';
import { askingOnce, type Once, type Reading } from '../reading.js';
import { allPages, required } from '../replies.js';
import type { Failures } from './failures.js';

export interface Instance {
  admin: SSOAdminClient;
  store: IdentitystoreClient;
  InstanceArn: string;
  IdentityStoreId: string;
  region: string;
  /** The caller is in the account that owns it: the management account, unless it is an account's own instance. */
  isOwn: boolean;
  abortSignal: AbortSignal;
  once: Once;
}

export const NAME_THE_REGION = 'Name its primary region in people.region, or with --people-region.';

export async function findInstance(given: Reading, inventory: Inventory, roleArns: string[], { explained }: Failures) {
  const { people } = inventory.scope;
  const { region, roleArn }: PeopleSource = typeof people === 'object' ? people : {};
  // Identity Center's rate limit is the organization's, so all accounts of a run ask through one connection.
  const { origin } = given.aws;
  const reading = origin ? { ...given, aws: origin } : given;
  const identity = roleArn ? await assume(reading, roleArn).catch(explained('role')) : undefined;
  if (identity && 'failure' in identity) return identity;
  const regions = region ? [region] : likelyRegions(inventory, roleArns, reading.aws.homeRegion);
  const caller = parsePrincipalArn(roleArn ?? '')?.account ?? (await origin?.identity())?.account ?? inventory.account;
  return search(reading, regions, caller, askingOnce(given, roleArn), identity).catch(explained('administrator'));
}

type Identity = Awaited<ReturnType<typeof assume>>;

/** The session lasts an hour, which is longer than the largest directory takes. */
async function assume({ aws, abortSignal }: Reading, RoleArn: string) {
  return { credentials: await startSession(aws, RoleArn, abortSignal) };
}

/** The path of a permission set's role names Identity Center's region, unless that is us-east-1. */
function likelyRegions({ account, partition, iam }: Inventory, roleArns: string[], homeRegion: string): string[] {
  const listed = iam && 'principals' in iam.roles ? iam.roles.principals.map(({ arn }) => arn) : [];
  const own = [...roleArns, ...listed].find((arn) => permissionSetOf(arn) && accountOf(arn) === account);
  const named = parsePrincipalArn(own ?? '')?.path.split('/')[3];
  const likeliest = named || (own && partition === 'aws' ? 'us-east-1' : homeRegion);
  return [...new Set([likeliest, homeRegion])];
}

async function search(
  reading: Reading,
  regions: string[],
  caller: string,
  once: Once,
  identity?: Identity,
): Promise<Instance> {
  const { aws, abortSignal } = reading;
  const found: (InstanceMetadata & { PrimaryRegion: string })[] = [];
  const errors: unknown[] = [];
  // A member account may also have an instance of its own, in any region, which cannot have permission sets.
  const organizations = () => found.find(({ OwnerAccountId }) => OwnerAccountId !== caller);

  for (const region of regions) {
    if (organizations()) break;
    const pages = paginateListInstances({ client: aws.client(SSOAdminClient, region, identity) }, {}, { abortSignal });
    try {
      const listed = await once(region, () => allPages(pages, (page) => required(page, 'Instances')));
      const active = listed.filter(({ Status = 'ACTIVE' }) => Status === 'ACTIVE');
      found.push(...active.map((one) => ({ ...one, PrimaryRegion: one.PrimaryRegion ?? region })));
    } catch (error) {
      // An organization may deny all use of the region that was guessed first.
      if (reading.failureOf(error).transient) throw error;
      errors.push(error);
    }
  }
  const chosen = organizations() ?? found[0];
  if (!chosen) {
    throw (
      errors[0] ?? new UserError(`IAM Identity Center has no instance in ${regions.join(' or ')}. ${NAME_THE_REGION}`)
    );
  }
  // Its additional regions list it too, but serve no permission sets.
  const region = chosen.PrimaryRegion;
  return {
    admin: aws.client(SSOAdminClient, region, identity),
    store: aws.client(IdentitystoreClient, region, identity),
    InstanceArn: required(chosen, 'InstanceArn'),
    IdentityStoreId: required(chosen, 'IdentityStoreId'),
    region,
    isOwn: chosen.OwnerAccountId === caller,
    abortSignal,
    once: (question, ask) => once(`${chosen.InstanceArn} ${question}`, ask),
  };
}
