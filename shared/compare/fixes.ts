// How a person repairs what is inside a cluster. The tool itself never writes to Kubernetes.

import { candidatesOf, certainPaths, holdingOf, isAwsAuthUnread, noteOnDoubtfulAdmin } from '../access/admins.js';
import { mappingKey, signInKey } from '../access/paths.js';
import { type AccessPath, isFullAdmin } from '../model/access.js';
import { bindingKind, commandsInside } from '../model/by-hand.js';
import type { ClusterDiff } from '../model/comparison.js';
import type { Finding, Fix } from '../model/finding.js';
import { shortHash } from '../model/hash.js';
import type { Iam } from '../model/iam.js';
import { type LiveCluster, wasRead } from '../model/inventory.js';
import {
  type AwsAuth,
  type Binding,
  isAnonymous,
  type Mapping,
  type RbacSubject,
  type RoleRef,
} from '../model/kubernetes.js';
import { inAccount, shellCommand } from '../model/shell.js';
import { isBy, isByIam, isThrough, stepOf } from '../model/steps.js';

/** What a fix may take away. */
interface Taking {
  takes(path: AccessPath): boolean;
  /** The mapping that it puts in force. */
  puts?: Mapping;
  /** What it takes was not read. */
  isUnseen?: boolean;
}

export type Fixes = ReturnType<typeof fixesFor>;

export function fixesFor(
  { region, name, rbac }: LiveCluster,
  { partition, account }: { partition: string; account: string },
) {
  const { kubectl, editAwsAuth, unbind } = commandsInside({ region, name }, { partition, account });

  const takings = new Map<Fix, Taking>();
  function taking(fix: Fix, takes: Taking['takes'], puts?: Mapping): Fix {
    takings.set(fix, { takes, puts });
    return fix;
  }

  return {
    /** Of the fixes made so far. */
    takings,
    editAwsAuth,

    /** Where a principal has several items, removing the last would put another in force. */
    removeMapping: ({ principal, list }: Mapping) =>
      taking(editAwsAuth(`Remove every item for ${principal} from ${list}.`), isOfMapping(principal)),

    addMapping(mapping: Mapping, { absent }: AwsAuth): Fix {
      const item = itemOf(mapping);
      // An item of its own outranks what `mapAccounts` gave the principal.
      const outranks = (path: AccessPath) =>
        isBy(path, 'mapping') && signInKey(path.principal) === signInKey(mapping.principal);
      if (!absent) return taking(editAwsAuth(`Add this item to ${mapping.list}: ${item}`), outranks, mapping);
      return {
        command: kubectl('kube-system', 'create', 'configmap', 'aws-auth', `--from-literal=${mapping.list}=- ${item}`),
      };
    },

    replaceMapping: (wanted: Mapping) =>
      taking(
        editAwsAuth(`In ${wanted.list}, replace the item for ${wanted.principal} with: ${itemOf(wanted)}`),
        isOfMapping(wanted.principal),
        wanted,
      ),

    removeProvider(provider: { name: string; issuerUrl: string }): Fix {
      const where = [`--region=${region}`, `--cluster-name=${name}`];
      const which = `--identity-provider-config=${JSON.stringify({ type: 'oidc', name: provider.name })}`;
      const command = shellCommand(['aws', 'eks', 'disassociate-identity-provider-config', ...where, which]);
      const fix = { command: inAccount(account, command) };
      takings.set(fix, {
        takes: (path) => stepOf(path, 'oidc')?.issuer === provider.issuerUrl,
        isUnseen: !wasRead(rbac),
      });
      return fix;
    },

    unbind(subject: RbacSubject, bindings: Binding[]): Fix {
      const takes = (path: AccessPath) =>
        isThrough(path, subject) && bindings.some((binding) => binding === stepOf(path, 'binding')?.binding);
      return taking(unbind(subject, bindings), takes);
    },

    bind(subject: RbacSubject, roleRef: RoleRef, namespace: string | undefined): Fix {
      const words = `${subject.name}-${roleRef.name}`.toLowerCase().match(/[a-z\d]+/g) ?? ['binding'];
      // A binding of the plain name may exist, for another role or subject.
      const bindingName = `${words.join('-').slice(0, 50)}-${shortHash([subject, roleRef], 6)}`;
      const holder = subject.kind === 'ServiceAccount' ? subject.name.replace('/', ':') : subject.name;
      const flags = [`--${roleRef.kind.toLowerCase()}=${roleRef.name}`, `--${subject.kind.toLowerCase()}=${holder}`];
      return { command: kubectl(namespace, 'create', bindingKind(namespace), bindingName, ...flags) };
    },

    narrowRole({ roleRef, namespace }: Binding, limit: string): Fix {
      const isRole = roleRef.kind === 'Role';
      const aggregated = isRole
        ? ''
        : ' If it has an aggregationRule, remove them from the ClusterRoles that it selects.';
      const fix = {
        command: kubectl(isRole ? namespace : undefined, 'edit', `${roleRef.kind.toLowerCase()}/${roleRef.name}`),
        edit: `Remove the rules that give more than ${limit}.${aggregated}`,
      };
      // It is narrowed for all who are bound to it.
      return taking(fix, (path) => {
        const bound = stepOf(path, 'binding')?.binding;
        const isSameName = bound?.roleRef.kind === roleRef.kind && bound.roleRef.name === roleRef.name;
        return isSameName && (!isRole || bound.namespace === namespace);
      });
    },
  };
}

function isOfMapping(principal: string): Taking['takes'] {
  const key = signInKey(principal);
  return (path) => isBy(path, 'mapping') && mappingKey(path) === key;
}

/** JSON is YAML too, and its quotes keep a leading zero or a `{{` from being misread. */
function itemOf({ list, principal, username, groups }: Mapping): string {
  if (list === 'mapAccounts') return JSON.stringify(principal);
  return JSON.stringify({
    [list === 'mapRoles' ? 'rolearn' : 'userarn']: principal,
    ...(username !== '' && { username }),
    ...(groups.length > 0 && { groups }),
  });
}

const FIRST =
  'Its repair may take the last working cluster admin. Declare an admin of this account, such as an entry with AmazonEKSClusterAdminPolicy, put that in place, and scan again for the command.';

/**
 * The lock-out guard's question, asked of each fix that a person is told to run.
 * Gives each finding as it is, or with what must come first in place of its command. Only a declared admin counts as
 * one that remains, so the fixes that are left can all be run, in any order.
 */
export function sparingLastAdmin(
  findings: Finding[],
  takings: ReadonlyMap<Fix, Taking>,
  cluster: ClusterDiff,
  iam: Iam,
): Finding[] {
  const { access, live } = cluster;
  const candidates = candidatesOf(cluster);
  const certain = candidates
    .filter(({ confirmed }) => confirmed)
    .flatMap((one) => certainPaths(holdingOf(access, one.principalArn, one.live, one.dead), one, cluster))
    .filter(isFullAdmin);
  // Two fixes may each take one declared admin, as when both of their roles are to be narrowed.
  const all = [...takings.values()];
  if (certain.some((path) => all.every((taking) => !taking.takes(path) || leavesAdmin(taking)))) return findings;

  function mayBeWayIn(path: AccessPath): boolean {
    if (isByIam(path)) return iam.find(path.principal) !== 'absent';
    const subject = stepOf(path, 'subject')?.subject;
    const mayBeMapped = subject !== undefined && subject.kind !== 'ServiceAccount' && !isAnonymous(subject);
    return isBy(path, 'oidc') || (isAwsAuthUnread(live) && mayBeMapped);
  }
  const atStake = access
    .paths(
      ({ grade, joint }) => grade === 'cluster-admin' || joint !== undefined || (!access.rbac && grade === 'ungraded'),
    )
    .filter(mayBeWayIn);

  function leavesAdmin({ puts }: Taking): boolean {
    if (!puts) return false;
    const after = access.withInside({ awsAuth: { mappings: [puts], faults: [] }, rbac: live.rbac });
    const arn = access.principalOf(puts);
    const others = all.filter((other) => other.puts !== puts);
    const lasts = (path: AccessPath) => !cluster.isDrift(path) && !others.some(({ takes }) => takes(path));
    return (
      access.isConfirmed(arn) &&
      !after.doubtAbout(arn, undefined) &&
      // The new item joins a list that may be in doubt as a whole.
      !access.mappingOf(arn)?.doubt &&
      after.withEntry(arn, undefined).some((path) => isFullAdmin(path) && lasts(path))
    );
  }

  const first = FIRST + noteOnDoubtfulAdmin(candidates, cluster);
  return findings.map((finding) => {
    const taking = finding.fix && takings.get(finding.fix);
    const isLast = taking && (taking.isUnseen || atStake.some(taking.takes)) && !leavesAdmin(taking);
    return isLast ? { ...finding, fix: { first } } : finding;
  });
}
