// The steps that the checks of EKS and IAM share.
import {
  type AccessScope,
  type CreateAccessEntryRequest,
  paginateListAssociatedAccessPolicies,
} from '@aws-sdk/client-eks';
import { becomes, given, isNotFound, pagesOf, retrying } from '../expect.js';
import { PREFIX } from '../fence.js';
import { hasCode } from '../outcome.js';
import { roleArn, type Scratch } from '../scratch.js';

export const NOT_FOUND = 'ResourceNotFoundException';
export const INVALID = 'InvalidParameterException';
export const VIEW = 'AmazonEKSViewPolicy';
export const EDIT = 'AmazonEKSEditPolicy';

const TRUSTS_NOBODY = JSON.stringify({
  Version: '2012-10-17',
  Statement: [{ Effect: 'Deny', Principal: { AWS: '*' }, Action: 'sts:AssumeRole' }],
});

/** An entry as EKS's calls name it. It need not exist. */
export interface Ref {
  clusterName: string;
  principalArn: string;
}

type Fields = Omit<CreateAccessEntryRequest, keyof Ref>;

export function refOf(scratch: Scratch, roleName = scratch.newName()): Ref {
  return { clusterName: scratch.cluster, principalArn: roleArn(scratch, roleName) };
}

export const roleNameOf = ({ principalArn }: Ref) => principalArn.slice(principalArn.lastIndexOf('/') + 1);

export function generatedUsername({ partition, account }: Scratch, ref: Ref): string {
  return `arn:${partition}:sts::${account}:assumed-role/${roleNameOf(ref)}/{{SessionName}}`;
}

export async function newRole(scratch: Scratch, RoleName = scratch.newName()): Promise<Ref> {
  const made = scratch.iam.createRole({
    RoleName,
    Path: `/${scratch.name}/`,
    AssumeRolePolicyDocument: TRUSTS_NOBODY,
    Tags: [{ Key: PREFIX, Value: scratch.name }],
  });
  await given('a role', made);
  return refOf(scratch, RoleName);
}

/** EKS takes a while to learn of a new role. */
export function create(scratch: Scratch, ref: Ref, fields: Fields = {}) {
  const isTooSoon = (error: unknown) => hasCode(error, INVALID) && /invalid principal/i.test(error.message);
  return retrying(scratch, () => scratch.eks.createAccessEntry({ ...ref, ...fields }), isTooSoon);
}

/** Of a new role, once a read shows it. */
export async function newEntry(scratch: Scratch, fields: Fields = {}): Promise<Ref> {
  const ref = await newRole(scratch);
  await given('an entry', create(scratch, ref, fields));
  await given('an entry', shown(scratch, ref));
  return ref;
}

export async function describe({ eks }: Scratch, ref: Ref) {
  return (await eks.describeAccessEntry(ref)).accessEntry ?? {};
}

export const shown = (scratch: Scratch, ref: Ref) => retrying(scratch, () => describe(scratch, ref), isNotFound);

export function exists(read: Promise<unknown>): Promise<boolean> {
  return read.then(Boolean, (error) => (isNotFound(error) ? false : Promise.reject(error)));
}

export async function deleteEntry(scratch: Scratch, ref: Ref): Promise<void> {
  await scratch.eks.deleteAccessEntry(ref);
  await becomes(scratch, 'Whether the deleted entry exists', () => exists(describe(scratch, ref)), false);
}

export async function identityOf(scratch: Scratch, ref: Ref) {
  const { username, kubernetesGroups = [] } = await describe(scratch, ref);
  return { username, kubernetesGroups: kubernetesGroups.toSorted() };
}

/** A username and two groups that nothing in the cluster is bound to. */
export function newIdentity({ newName }: Scratch) {
  return { username: newName(), kubernetesGroups: [newName(), newName()].sort() };
}

export const policyArn = ({ partition }: Scratch, name: string) =>
  `arn:${partition}:eks::aws:cluster-access-policy/${name}`;

export const inNamespaces = (...names: string[]): AccessScope => ({ type: 'namespace', namespaces: names.sort() });

export function associate(scratch: Scratch, ref: Ref, policy: string, accessScope: AccessScope, limitMs?: number) {
  const send = () => scratch.eks.associateAccessPolicy({ ...ref, policyArn: policyArn(scratch, policy), accessScope });
  return retrying(scratch, send, (error) => hasCode(error, NOT_FOUND), limitMs);
}

export function policyPages({ eks }: Scratch, ref: Ref, pageSize?: number) {
  const pages = paginateListAssociatedAccessPolicies({ client: eks, pageSize }, { ...ref });
  return pagesOf(pages, (page) => page.associatedAccessPolicies);
}

/** Each association as a pair of the policy's name and its scope. */
export async function policiesOf(scratch: Scratch, ref: Ref) {
  const associations = (await policyPages(scratch, ref)).flat();
  return associations
    .map(({ policyArn, accessScope: { type, namespaces = [] } = {} }) => [
      policyArn?.split('/').at(-1),
      { type, namespaces: namespaces.toSorted() },
    ])
    .sort();
}

/** Gives the entry these policies, each in a namespace of its own, and returns them as `policiesOf` does. */
export async function withPolicies(scratch: Scratch, ref: Ref, ...names: string[]) {
  const policies = names.sort().map((name) => [name, inNamespaces(scratch.newName())] as const);
  for (const [name, scope] of policies) await given('a policy', associate(scratch, ref, name, scope));
  await given(
    'a policy',
    becomes(scratch, 'The policies', () => policiesOf(scratch, ref), policies),
  );
  return policies;
}

export async function tag(scratch: Scratch, ref: Ref, tags: Record<string, string>): Promise<void> {
  const { accessEntryArn: resourceArn } = await shown(scratch, ref);
  await retrying(scratch, () => scratch.eks.tagResource({ resourceArn, tags }), isNotFound);
}

export async function tagsOf(scratch: Scratch, ref: Ref) {
  const { tags = {} } = await describe(scratch, ref);
  return Object.fromEntries(Object.entries(tags).filter(([key]) => !/^aws:/i.test(key)));
}
