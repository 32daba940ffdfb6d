import type { Statement } from './assumption.js';

/** Each takes a sign-in, VPN traffic, a fault of AWS's own, or a write to something that the suite did not make. */
export const UNCONFIRMABLE: Statement[] = [
  {
    says: 'A role that was made again gets no access from its old entry.',
    neededBy: 'A dead entry is replaced, and the lock-out guard does not count it.',
  },
  {
    says: "An entry hides its principal's aws-auth mapping, and deleting the entry brings the mapping back.",
    neededBy: 'The revives-mapping and node-access guards, and a move from aws-auth.',
  },
  {
    says: 'Access policies allow what AWS documents, and add to what RBAC allows.',
    neededBy: 'The lock-out and grants-admin guards.',
  },
  {
    says: 'An entry lets its principal in by the time that it reads back.',
    neededBy: "An old admin is removed once the new one's entry has been read.",
  },
  {
    says: "Nodes cannot stay in a cluster without their role's entry or mapping.",
    neededBy: 'The node-access guard.',
  },
  {
    says: "Nobody but AWS can make a service-linked role's entry.",
    neededBy: 'Such an entry is never deleted, since it could not be brought back.',
  },
  {
    says: 'A cluster in CONFIG_MAP mode refuses to list entries, and does not answer with none.',
    neededBy: 'No entry is planned on such a cluster.',
  },
  {
    says: 'A policy that demands tags refuses CreateAccessEntry with AccessDeniedException.',
    neededBy: 'After that error, the call is sent again with its tags.',
  },
  {
    says: 'On a VPN, the longest matching prefix among the rules of all groups decides who passes.',
    neededBy: 'The order of rule changes, and the affects-others guard.',
  },
  {
    says: 'An active rule is in force, and a failed or unlisted one is not.',
    neededBy: 'Each batch of rules waits for those before it.',
  },
  {
    says: 'A busy endpoint answers IncorrectState or ConcurrentMutationLimitExceeded, and takes 10 changes at a time.',
    neededBy: 'A batch is retried on those errors, and waits for room.',
  },
  {
    says: 'An endpoint takes 200 rules by default, and then answers ClientVpnAuthorizationRuleLimitExceeded.',
    neededBy: 'A batch that would fit only in part is not begun.',
  },
  {
    says: 'An endpoint that is in use treats rules as an idle one does, and IPv6 rules as IPv4 ones.',
    neededBy: 'Every change to a rule.',
  },
];
