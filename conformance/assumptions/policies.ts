import { becomes, given, listedOnce } from '../expect.js';
import type { Assumption } from './assumption.js';
import {
  associate,
  create,
  EDIT,
  inNamespaces,
  newEntry,
  newRole,
  policiesOf,
  policyArn,
  policyPages,
  VIEW,
  withPolicies,
} from './steps.js';

/** How long a repair waits for EKS at each step. */
const REPAIR_WAIT_MS = 8000;

export const POLICIES: Assumption[] = [
  {
    id: 'associate-soon',
    says: 'A new entry takes a policy within eight seconds, and shows it within eight more.',
    neededBy: 'AssociateAccessPolicy waits that long. If it fails, the new entry is deleted again.',
    async check(scratch) {
      const ref = await newRole(scratch);
      await given('an entry', create(scratch, ref));
      const scope = inNamespaces(scratch.newName());
      await associate(scratch, ref, VIEW, scope, REPAIR_WAIT_MS);
      await becomes(scratch, 'The policies', () => policiesOf(scratch, ref), [[VIEW, scope]], REPAIR_WAIT_MS);
    },
  },
  {
    id: 'associate-replaces',
    says: 'Associating a policy again replaces its scope, whether that widens or narrows it.',
    neededBy: 'One AssociateAccessPolicy changes a scope, and takes back a namespace that was lent.',
    async check(scratch) {
      const { newName } = scratch;
      const ref = await newEntry(scratch);
      await withPolicies(scratch, ref, VIEW);
      for (const scope of [inNamespaces(newName(), newName()), { type: 'cluster' as const }, inNamespaces(newName())]) {
        await associate(scratch, ref, VIEW, scope);
        await becomes(scratch, 'The policies', () => policiesOf(scratch, ref), [[VIEW, { namespaces: [], ...scope }]]);
      }
    },
  },
  {
    id: 'associate-adds',
    says: 'A second policy leaves the first alone. Its namespaces read back as given, wildcards included.',
    neededBy: 'AssociateAccessPolicy is planned as taking nothing away, and is read back.',
    async check(scratch) {
      const ref = await newEntry(scratch);
      const first = await withPolicies(scratch, ref, VIEW);
      const scope = inNamespaces(`${scratch.newName()}-*`);
      await associate(scratch, ref, EDIT, scope);
      await becomes(scratch, 'The policies', () => policiesOf(scratch, ref), [[EDIT, scope], ...first]);
    },
  },
  {
    id: 'disassociate',
    says: 'Disassociating removes one policy at any scope, and leaves the entry and its other policies.',
    neededBy: 'DisassociateAccessPolicy is never used to change a scope, and the lock-out guard counts on the rest.',
    async check(scratch) {
      const ref = await newEntry(scratch);
      const policies = await withPolicies(scratch, ref, EDIT, VIEW);
      await scratch.eks.disassociateAccessPolicy({ ...ref, policyArn: policyArn(scratch, EDIT) });
      const rest = policies.filter(([name]) => name !== EDIT);
      await becomes(scratch, 'The policies', () => policiesOf(scratch, ref), rest);
    },
  },
  {
    id: 'policy-pages',
    says: 'The pages of ListAssociatedAccessPolicies give each policy once.',
    neededBy: 'The record that undoes a DeleteAccessEntry holds the policies that were listed.',
    async check(scratch) {
      const ref = await newEntry(scratch);
      await withPolicies(scratch, ref, EDIT, VIEW);
      const read = async () => (await policyPages(scratch, ref, 1)).map((page) => page.map((one) => one.policyArn));
      await listedOnce(scratch, read, 1, [policyArn(scratch, EDIT), policyArn(scratch, VIEW)]);
    },
  },
];
