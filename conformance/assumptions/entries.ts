import { randomUUID } from 'node:crypto';
import { paginateListAccessEntries } from '@aws-sdk/client-eks';
import { becomes, given, listedOnce, pagesOf, refused, same, stays } from '../expect.js';
import type { Assumption } from './assumption.js';
import {
  create,
  deleteEntry,
  describe,
  generatedUsername,
  INVALID,
  identityOf,
  inNamespaces,
  NOT_FOUND,
  newEntry,
  newIdentity,
  newRole,
  policiesOf,
  policyArn,
  shown,
  tag,
  tagsOf,
  VIEW,
  withPolicies,
} from './steps.js';

export const ENTRIES: Assumption[] = [
  {
    id: 'entry-defaults',
    says: "A new entry is STANDARD, has no groups or policies, and has a username made from its role's name without the path.",
    neededBy: 'CreateAccessEntry is read back, and counts as done only if it shows this.',
    async check(scratch) {
      const ref = await newRole(scratch);
      await create(scratch, ref, { kubernetesGroups: [] });
      const identity = { username: generatedUsername(scratch, ref), kubernetesGroups: [] };
      await becomes(scratch, 'The entry', () => identityOf(scratch, ref), identity);
      same('The type', (await shown(scratch, ref)).type, 'STANDARD');
      await becomes(scratch, 'The policies', () => policiesOf(scratch, ref), []);
    },
  },
  {
    id: 'entry-fields',
    says: 'A username and groups read back as they were given, whether or not the cluster knows them.',
    neededBy: 'CreateAccessEntry would otherwise never count as done.',
    async check(scratch) {
      const ref = await newRole(scratch);
      const identity = { ...newIdentity(scratch), username: `${scratch.newName()}:Ops:{{SessionName}}` };
      await create(scratch, ref, { type: 'STANDARD', ...identity });
      await becomes(scratch, 'The entry', () => identityOf(scratch, ref), identity);
    },
  },
  {
    id: 'entry-duplicate',
    says: 'A second entry for one principal is refused with ResourceInUseException, and the first is unchanged.',
    neededBy: "After that error from CreateAccessEntry, the entry is someone else's, and a rollback leaves it.",
    async check(scratch) {
      const identity = newIdentity(scratch);
      const ref = await newEntry(scratch, identity);
      await refused('A second entry', create(scratch, ref, newIdentity(scratch)), 'ResourceInUseException');
      await stays(scratch, 'The first entry', () => identityOf(scratch, ref), identity);
    },
  },
  {
    id: 'entry-token',
    says: 'CreateAccessEntry, sent again with the same token, answers with the entry that it made.',
    neededBy: "The SDK repeats a CreateAccessEntry whose answer was lost. That entry must not pass for someone else's.",
    async check(scratch) {
      const fields = { clientRequestToken: randomUUID() };
      const ref = await newEntry(scratch, fields);
      const { accessEntryArn } = await shown(scratch, ref);
      same("The entry's ARN", (await create(scratch, ref, fields)).accessEntry?.accessEntryArn, accessEntryArn);
    },
  },
  {
    id: 'entry-missing',
    says: 'Each call on an entry that does not exist fails with ResourceNotFoundException.',
    neededBy: 'That error confirms a DeleteAccessEntry, and makes AssociateAccessPolicy wait for a new entry.',
    async check(scratch) {
      const { eks, newName } = scratch;
      const ref = await newRole(scratch);
      const policy = { policyArn: policyArn(scratch, VIEW), accessScope: inNamespaces(newName()) };
      await refused('Describing it', eks.describeAccessEntry(ref), NOT_FOUND);
      await refused('Listing its policies', eks.listAssociatedAccessPolicies(ref), NOT_FOUND);
      await refused('Updating it', eks.updateAccessEntry({ ...ref, username: newName() }), NOT_FOUND);
      await refused('Giving it a policy', eks.associateAccessPolicy({ ...ref, ...policy }), NOT_FOUND);
      await refused('Deleting it', eks.deleteAccessEntry(ref), NOT_FOUND);
    },
  },
  {
    id: 'cluster-missing',
    says: 'DescribeCluster fails with ResourceNotFoundException for a cluster that does not exist.',
    neededBy: 'It tells an entry that DeleteAccessEntry removed from one whose whole cluster is gone.',
    check: ({ eks, newName }) => refused('Describing it', eks.describeCluster({ name: newName() }), NOT_FOUND),
  },
  {
    id: 'update-resets',
    says: 'An update resets the username or the groups, whichever it leaves out.',
    neededBy: 'UpdateAccessEntry always carries both, and brings back the generated username by leaving it out.',
    async check(scratch) {
      const ref = await newEntry(scratch, newIdentity(scratch));
      const read = () => identityOf(scratch, ref);
      const { username, kubernetesGroups } = newIdentity(scratch);
      await scratch.eks.updateAccessEntry({ ...ref, kubernetesGroups });
      const generated = generatedUsername(scratch, ref);
      await becomes(scratch, 'After an update of the groups alone', read, { username: generated, kubernetesGroups });
      await scratch.eks.updateAccessEntry({ ...ref, username });
      await becomes(scratch, 'After an update of the username alone', read, { username, kubernetesGroups: [] });
    },
  },
  {
    id: 'update-groups',
    says: "An update's list of groups replaces the old one, and an empty list clears it.",
    neededBy: 'UpdateAccessEntry is the only way to take a group away.',
    async check(scratch) {
      const first = newIdentity(scratch);
      const ref = await newEntry(scratch, first);
      for (const kubernetesGroups of [[scratch.newName()], []]) {
        const identity = { ...first, kubernetesGroups };
        await scratch.eks.updateAccessEntry({ ...ref, ...identity });
        await becomes(scratch, 'The entry', () => identityOf(scratch, ref), identity);
      }
    },
  },
  {
    id: 'update-keeps',
    says: "An update leaves the entry's policies, ARN and creation time alone.",
    neededBy: 'UpdateAccessEntry is planned as taking no policy away, and as not reviving a dead entry.',
    async check(scratch) {
      const ref = await newEntry(scratch);
      const policies = await withPolicies(scratch, ref, VIEW);
      async function read() {
        const { accessEntryArn, createdAt } = await shown(scratch, ref);
        return { accessEntryArn, createdAt };
      }
      const before = await read();
      await scratch.eks.updateAccessEntry({ ...ref, ...newIdentity(scratch) });
      await stays(scratch, 'The policies', () => policiesOf(scratch, ref), policies);
      same('The entry', await read(), before);
    },
  },
  {
    id: 'delete-drops',
    says: 'Deleting an entry drops its policies. One made in its place has none, and has another ARN.',
    neededBy: 'A replace is DeleteAccessEntry, then CreateAccessEntry. The lock-out guard tells the two by their ARNs.',
    async check(scratch) {
      const ref = await newEntry(scratch);
      await withPolicies(scratch, ref, VIEW);
      const { accessEntryArn } = await shown(scratch, ref);
      await deleteEntry(scratch, ref);
      await create(scratch, ref);
      await stays(scratch, "The new entry's policies", () => policiesOf(scratch, ref), []);
      const isNew = async () => (await describe(scratch, ref)).accessEntryArn !== accessEntryArn;
      await becomes(scratch, 'Whether its ARN is new', isNew, true);
    },
  },
  {
    id: 'node-entry',
    says: 'An EC2_LINUX entry may not be given groups. EKS chooses its username, and puts it in system:nodes.',
    neededBy: "CreateAccessEntry sends only a node entry's type, also when an undo brings one back.",
    async check(scratch) {
      const ref = await newRole(scratch);
      const withGroups = { type: 'EC2_LINUX', kubernetesGroups: [scratch.newName()] };
      await refused('A node entry with groups', create(scratch, ref, withGroups), INVALID);
      await create(scratch, ref, { type: 'EC2_LINUX' });
      async function read() {
        const { type, username, kubernetesGroups } = await describe(scratch, ref);
        return { type, username, isNode: kubernetesGroups?.includes('system:nodes') };
      }
      const username = 'system:node:{{EC2PrivateDNSName}}';
      await becomes(scratch, 'The entry', read, { type: 'EC2_LINUX', username, isNode: true });
    },
  },
  {
    id: 'reserved-group',
    says: 'An entry cannot be put in a group whose name starts with system:.',
    neededBy: 'A move from aws-auth uses AssociateAccessPolicy in place of system:masters.',
    async check(scratch) {
      const ref = await newEntry(scratch);
      const kubernetesGroups = [`system:${scratch.newName()}`];
      await refused('Such a group', scratch.eks.updateAccessEntry({ ...ref, kubernetesGroups }), INVALID);
    },
  },
  {
    id: 'tags-merge',
    says: 'TagResource adds to the tags of an entry, and UntagResource removes only those that it names.',
    neededBy: 'TagResource and UntagResource carry only the tags that change.',
    async check(scratch) {
      const ref = await newEntry(scratch);
      const read = () => tagsOf(scratch, ref);
      await tag(scratch, ref, { kept: '1', changed: '1' });
      await tag(scratch, ref, { changed: '2', added: '2' });
      await becomes(scratch, 'The tags', read, { kept: '1', changed: '2', added: '2' });
      const { accessEntryArn: resourceArn } = await shown(scratch, ref);
      await scratch.eks.untagResource({ resourceArn, tagKeys: ['changed', 'added'] });
      await becomes(scratch, 'The tags that are left', read, { kept: '1' });
    },
  },
  {
    id: 'tags-missing',
    says: "Tagging an entry that does not exist fails with NotFoundException, unlike EKS's other calls.",
    neededBy: 'TagResource waits for a new entry on that error alone.',
    async check(scratch) {
      const ref = await newEntry(scratch);
      const { accessEntryArn = '' } = await shown(scratch, ref);
      const resourceArn = accessEntryArn.replace(/[^/]+$/, randomUUID());
      await refused('Tagging it', scratch.eks.tagResource({ resourceArn, tags: { a: '1' } }), 'NotFoundException');
    },
  },
  {
    id: 'entry-pages',
    says: "The pages of ListAccessEntries give each principal once, with its role's path.",
    neededBy: 'CreateAccessEntry is planned for whoever is not listed, and the lock-out guard counts those who are.',
    async check(scratch) {
      const refs = [await newRole(scratch), await newRole(scratch), await newRole(scratch)];
      for (const ref of refs) await given('three entries', create(scratch, ref));
      const { eks: client, cluster: clusterName } = scratch;
      const read = () =>
        pagesOf(paginateListAccessEntries({ client, pageSize: 2 }, { clusterName }), (page) => page.accessEntries);
      const arns = refs.map((ref) => ref.principalArn);
      await listedOnce(scratch, read, 2, arns);
    },
  },
];
