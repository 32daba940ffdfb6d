import { groupBy, remember } from '../model/collections.js';
import type { ClusterBlock, Expiring } from '../model/desired.js';
import type { LiveEntry } from '../model/entry.js';
import { filterByGlob } from '../model/glob.js';
import { type Death, deathOf, principalKey } from '../model/iam.js';
import type { AwsRole, LiveCluster, ReadFailure } from '../model/inventory.js';
import { parsePrincipalArn, permissionSetOf } from '../model/principal.js';
import { appliesTo, expander, itemsOf, type Sourced } from './blocks.js';
import { unexpired } from './expiry.js';
import type { Declaration } from './merge-entry.js';
import { ambiguity, type Context } from './target-result.js';

/** All that bears on one principal of a cluster. Expired items are still here. */
export interface Subject {
  principalArn: string;
  live?: LiveEntry;
  death?: Death;
  /** The declarations that name it or its permission set. */
  named: Declaration[];
  /** The patterns that match it. */
  matched: Declaration[];
  ignores: Sourced<Expiring>[];
  awsUses: AwsRole[];
  /** On a permission set's old role. */
  successor?: Subject;
  /** Set if nothing can be said about it. */
  failure?: ReadFailure;
}

interface Subjects {
  subjects: Subject[];
  /** Declared permission sets that have neither a role nor an entry. */
  absentSets: string[];
  /** Those that concern no one principal. */
  failures: ReadFailure[];
}

/** Joins a cluster's entries with its blocks, IAM and the roles that AWS uses. */
export function subjectsOf(cluster: LiveCluster, blocks: ClusterBlock[], context: Context): Subjects {
  const awsUses = groupBy(cluster.awsRoles, (role) => principalKey(role.arn));
  const byArn = new Map<string, Subject>();
  const subjectFor = (principalArn: string) =>
    remember<string, Subject>(byArn, principalArn, () => ({
      principalArn,
      live: undefined,
      death: undefined,
      named: [],
      matched: [],
      ignores: [],
      awsUses: (awsUses.size > 0 && awsUses.get(principalKey(principalArn))) || [],
    }));
  for (const live of cluster.entries) {
    const subject = subjectFor(live.principalArn);
    subject.live = live;
    subject.death = deathOf(live, context.iam, cluster.readAt);
  }

  const declarations = itemsOf(blocks, (block) => block.accessEntries).filter(appliesTo(cluster));
  const sets = resolvePermissionSets(declarations, cluster, subjectFor, context);
  const expand = expander(cluster, context.account);
  const patterns: [string, Declaration][] = [];
  for (const declaration of declarations) {
    if (declaration.principalArn === undefined) continue;
    const arn = expand(declaration.principalArn);
    if (arn.includes('*')) patterns.push([arn, declaration]);
    else subjectFor(arn).named.push(declaration);
  }

  // Patterns also apply to entries yet to be made, which would otherwise be drift as soon as they were.
  const arns = [...byArn.keys()];
  for (const [pattern, declaration] of patterns) {
    for (const arn of filterByGlob(arns, pattern)) subjectFor(arn).matched.push(declaration);
  }
  for (const ignore of itemsOf(blocks, (block) => block.ignore)) {
    const pattern = expand(ignore.principalArn);
    const hidden = pattern.includes('*') ? filterByGlob(arns, pattern) : [pattern];
    for (const arn of hidden) byArn.get(arn)?.ignores.push(ignore);
  }

  const subjects = [...byArn.values()];
  // An ignore must not hide access that an ended grant left behind.
  for (const subject of subjects) if (subject.named.some(({ lentOn }) => lentOn)) subject.ignores = [];
  flagMisspellings(subjects, context);
  return { subjects, ...sets };
}

function resolvePermissionSets(
  declarations: Declaration[],
  cluster: LiveCluster,
  subjectFor: (arn: string) => Subject,
  { account, iam, now }: Context,
): Omit<Subjects, 'subjects'> {
  const absentSets: string[] = [];
  const failures: ReadFailure[] = [];
  const liveRoles = groupBy(
    cluster.entries.map((entry) => entry.principalArn),
    permissionSetOf,
  );

  for (const [name, named] of groupBy(declarations, (declaration) => declaration.permissionSet)) {
    if (name === undefined) continue;
    const roles = iam.rolesOf(name);
    const holders = (liveRoles.get(name) ?? [])
      .filter((arn) => parsePrincipalArn(arn)?.account === account)
      .map(subjectFor);
    const inForce = unexpired(named, now);
    const failure = inForce.length > 0 ? unresolvedSet(name, roles, iam.failures.role) : undefined;
    const [role] = roles;
    if (failure) {
      failures.push(failure);
      for (const subject of [...holders, ...roles.map(subjectFor)]) subject.failure = failure;
    } else if (role === undefined) {
      for (const holder of holders) holder.named.push(...named);
      if (holders.length === 0 && inForce.length > 0) absentSets.push(name);
    } else {
      const current = subjectFor(role);
      current.named.push(...named);
      for (const holder of holders) if (holder !== current && inForce.length > 0) holder.successor = current;
    }
  }
  return { absentSets, failures };
}

export function unresolvedSet(
  name: string,
  roles: string[],
  failure: ReadFailure | undefined,
): ReadFailure | undefined {
  if (failure) return { ...failure, reason: `Could not find the role of permission set ${name}: ${failure.reason}` };
  if (roles.length < 2) return undefined;
  return ambiguity(`Permission set ${name} has several roles: ${roles.join(', ')}. Declare one by its principalArn.`);
}

/** EKS refuses an ARN with the wrong path or case, so a repair would delete the working entry and fail to make another. */
function flagMisspellings(subjects: Subject[], { iam, now }: Context): void {
  // IAM gives every spelling of a principal the same answer, which is quicker to compare than their names.
  function identityOf({ principalArn }: Subject) {
    const found = iam.find(principalArn);
    return typeof found === 'object' ? found : principalKey(principalArn);
  }
  for (const namesakes of groupBy(subjects, identityOf).values()) {
    for (const { principalArn, live, named } of namesakes) {
      const [declaration] = unexpired(named, now);
      if (!declaration) continue;
      const principal = iam.find(principalArn);
      const inIam = typeof principal === 'object' && principal.arn !== principalArn ? principal.arn : undefined;
      const inEks = live ? undefined : namesakes.find((other) => other.live && !other.death)?.principalArn;
      if (!inIam && !inEks) continue;
      const spelling = inIam ? `IAM spells it ${inIam}` : `its entry spells it ${inEks}`;
      const failure = ambiguity(`${declaration.origin} declares ${principalArn}, but ${spelling}. Make them agree.`);
      for (const subject of namesakes) subject.failure = failure;
    }
  }
}
