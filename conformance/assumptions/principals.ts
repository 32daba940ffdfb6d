import { paginateListRoles } from '@aws-sdk/client-iam';
import { becomes, given, isNotFound, listedOnce, pagesOf, refused, retrying, stays } from '../expect.js';
import { Difference } from '../outcome.js';
import type { Scratch } from '../scratch.js';
import type { Assumption } from './assumption.js';
import {
  create,
  deleteEntry,
  describe,
  exists,
  INVALID,
  newEntry,
  newRole,
  policiesOf,
  type Ref,
  refOf,
  roleNameOf,
  shown,
  VIEW,
  withPolicies,
} from './steps.js';

const getRole = async ({ iam }: Scratch, ref: Ref) => (await iam.getRole({ RoleName: roleNameOf(ref) })).Role;

async function deleteRole(scratch: Scratch, ref: Ref): Promise<void> {
  await given('to delete a role', scratch.iam.deleteRole({ RoleName: roleNameOf(ref) }));
  const gone = becomes(scratch, 'Whether the role exists', () => exists(getRole(scratch, ref)), false);
  await given('to delete a role', gone);
}

function expectOlder(scratch: Scratch, ref: Ref, older: 'role' | 'entry'): Promise<void> {
  async function compare() {
    const role = (await getRole(scratch, ref))?.CreateDate;
    const entry = (await describe(scratch, ref)).createdAt;
    if (role && entry && (role <= entry ? 'role' : 'entry') === older) return;
    throw new Difference('The creation times', `the ${older} first`, { role, entry });
  }
  return retrying(scratch, compare, (error) => error instanceof Difference || isNotFound(error));
}

export const PRINCIPALS: Assumption[] = [
  {
    id: 'role-lookup',
    says: 'GetRole finds a role by its name in any letter case, and gives its ARN with the path.',
    neededBy: 'Before a removal, the lock-out guard asks IAM whether the admin who remains exists.',
    async check(scratch) {
      const ref = await newRole(scratch);
      const RoleName = roleNameOf(ref).replace(/n\d+$/, (end) => end.toUpperCase());
      const read = async () => (await scratch.iam.getRole({ RoleName })).Role?.Arn;
      await becomes(scratch, "The role's ARN", read, ref.principalArn);
    },
  },
  {
    id: 'role-missing',
    says: 'GetRole fails with NoSuchEntity for a role that does not exist.',
    neededBy: 'Before a removal, the lock-out guard takes only that error to mean that an admin is gone.',
    check: (scratch) => refused('Asking for it', getRole(scratch, refOf(scratch)), 'NoSuchEntityException'),
  },
  {
    id: 'role-pages',
    says: 'The pages of ListRoles give each role once.',
    neededBy: 'An entry whose role is not listed counts as dead, and DeleteAccessEntry as taking nothing from it.',
    async check(scratch) {
      const refs = [await newRole(scratch), await newRole(scratch), await newRole(scratch)];
      const read = () =>
        pagesOf(paginateListRoles({ client: scratch.iam, pageSize: 2 }, { PathPrefix: `/${scratch.name}/` }), (page) =>
          page.Roles?.map((role) => role.Arn),
        );
      const arns = refs.map((ref) => ref.principalArn);
      await listedOnce(scratch, read, 2, arns);
    },
  },
  {
    id: 'principal-unknown',
    says: 'An entry for a role that EKS cannot find is refused as an "invalid principal".',
    neededBy: 'CreateAccessEntry waits for a new role on those words alone.',
    check: (scratch) =>
      refused('Such an entry', scratch.eks.createAccessEntry(refOf(scratch)), INVALID, 'invalid principal'),
  },
  {
    id: 'principal-path',
    says: "An entry keeps its role's path, and the same ARN without the path is refused.",
    neededBy: 'A move from aws-auth, which drops paths, looks up the whole ARN for CreateAccessEntry.',
    async check(scratch) {
      const ref = await newEntry(scratch);
      const read = async () => (await describe(scratch, ref)).principalArn;
      await becomes(scratch, "The entry's principal", read, ref.principalArn);
      // EKS knows the role by now, so a refusal cannot be for its youth. With the entry there, it could be as a duplicate.
      await given('to delete an entry', deleteEntry(scratch, ref));
      const principalArn = ref.principalArn.replace(`/${scratch.name}/`, '/');
      await refused('An entry without the path', scratch.eks.createAccessEntry({ ...ref, principalArn }), INVALID);
    },
  },
  {
    id: 'role-older',
    says: "A role's creation time is not after that of an entry made for it, however soon.",
    neededBy: 'Otherwise a working entry would count as dead, and be replaced with DeleteAccessEntry.',
    check: async (scratch) => expectOlder(scratch, await newEntry(scratch), 'role'),
  },
  {
    id: 'role-deleted',
    says: 'An entry and its policies outlive their role, and the entry can still be deleted.',
    neededBy: 'DeleteAccessEntry removes such entries, and the lock-out guard does not count them as admins.',
    async check(scratch) {
      const ref = await newEntry(scratch);
      const policies = await withPolicies(scratch, ref, VIEW);
      await deleteRole(scratch, ref);
      await stays(scratch, "The entry's policies", () => policiesOf(scratch, ref), policies);
      await deleteEntry(scratch, ref);
    },
  },
  {
    id: 'role-recreated',
    says: 'When a role is made again, its old entry stays, and is older than the role. A new entry is not.',
    neededBy: 'Those times alone show a dead entry, and that DeleteAccessEntry and CreateAccessEntry have mended it.',
    async check(scratch) {
      const ref = await newEntry(scratch);
      const { accessEntryArn } = await shown(scratch, ref);
      await deleteRole(scratch, ref);
      // IAM keeps whole seconds.
      await scratch.sleep(2000);
      await newRole(scratch, roleNameOf(ref));
      await stays(
        scratch,
        "The entry's ARN",
        async () => (await describe(scratch, ref)).accessEntryArn,
        accessEntryArn,
      );
      await expectOlder(scratch, ref, 'entry');
      await deleteEntry(scratch, ref);
      await create(scratch, ref);
      await expectOlder(scratch, ref, 'role');
    },
  },
];
