// Joins a cluster's aws-auth with its blocks and with IAM.

import { NODE_GROUPS, signInKey, withoutRolePath } from '../access/paths.js';
import { callerName } from '../access/rbac.js';
import { fillTemplate, namesMatching } from '../access/templates.js';
import type { Step } from '../model/access.js';
import { groupBy, remember, sortedSet, without } from '../model/collections.js';
import type { ClusterBlock, DeclaredMapping, Expiring } from '../model/desired.js';
import type { ReadFailure } from '../model/inventory.js';
import { AUTHENTICATED, EC2_USERNAME, type Mapping, NODE_USERNAMES } from '../model/kubernetes.js';
import { doubtFrom, isOfNodes } from './aws-entries.js';
import { contradiction, expander, itemsOf, type Sourced } from './blocks.js';
import { unexpired } from './expiry.js';
import { GlobIndex } from './glob-index.js';
import { unresolvedSet } from './subjects.js';
import { ambiguity, type InsideContext } from './target-result.js';

type MappingDeclaration = Sourced<DeclaredMapping>;

/** All that bears on one principal or account in aws-auth. Expired items are still here. */
export interface Mapped {
  /** As aws-auth has it, or should. */
  principal: string;
  live?: Mapping;
  /** Further items that may be in force instead of `live`. */
  twins: Mapping[];
  /** The declarations that name it or its permission set. */
  named: MappingDeclaration[];
  /** Those, and the patterns that apply to it. */
  written: MappingDeclaration[];
  ignores: Sourced<Expiring>[];
  /** It is the role of a node group or a Fargate profile. */
  isNodeRole: boolean;
}

export interface MappingVerdict {
  isIgnored?: true;
  inForce: MappingDeclaration[];
  /** As it should be after a repair. Left out: it should not exist. */
  wanted?: Mapping;
}

type MappingContext = Omit<InsideContext, 'fixes'>;

export function declaredMappings(mappings: Mapping[], blocks: ClusterBlock[], context: MappingContext) {
  const { iam, now } = context;
  const expand = expander(context.cluster, context.account);
  const byKey = new Map<string, Mapped>();
  const nodeRoles = new Set(context.cluster.awsRoles.filter(isOfNodes).map(({ arn }) => signInKey(arn)));
  const mappedFor = (principal: string) =>
    remember<string, Mapped>(byKey, signInKey(principal), () => ({
      principal,
      twins: [],
      named: [],
      written: [],
      ignores: [],
      isNodeRole: nodeRoles.has(signInKey(principal)),
    }));
  for (const live of mappings.filter(({ dead }) => !dead)) {
    const one = mappedFor(live.principal);
    // Of two users' ARNs that differ only in letter case, the authenticator may pick either.
    if (one.live) one.twins.push(live);
    else one.live = live;
  }

  const declarations = itemsOf(blocks, (block) => block.awsAuth).map((item) => ({
    ...item,
    username: item.username && expand(item.username),
    groups: item.groups.map(expand),
  }));
  const patterns = new GlobIndex<MappingDeclaration[]>();
  for (const item of declarations) {
    const principal = expand(item.principalArn ?? item.account ?? '');
    if (principal.includes('*')) patterns.at(principal.toLowerCase(), () => []).push(item);
    else if (principal !== '') mappedFor(principal).named.push(item);
  }

  const absentSets: string[] = [];
  const failures: ReadFailure[] = [];
  for (const [name, named] of groupBy(declarations, (item) => item.permissionSet)) {
    if (name === undefined) continue;
    const roles = iam.rolesOf(name);
    const isInForce = unexpired(named, now).length > 0;
    const failure = isInForce && unresolvedSet(name, roles, iam.failures.role);
    if (failure) {
      failures.push(failure);
      for (const key of byKey.keys())
        if (key.includes(`:role/awsreservedsso_${name.toLowerCase()}_`)) byKey.delete(key);
    } else if (roles[0]) mappedFor(withoutRolePath(roles[0])).named.push(...named);
    else if (isInForce) absentSets.push(name);
  }

  const ignores = new GlobIndex<Sourced<Expiring>[]>();
  for (const item of itemsOf(blocks, (block) => block.ignore)) {
    ignores.at(expand(item.principalArn).toLowerCase(), () => []).push(item);
  }
  /** An ignore may spell a role as aws-auth does, or with its path, as the role's entry does. */
  const ignoring = (mapping: Mapping) =>
    [mapping.principal, context.access.principalOf(mapping)].flatMap((arn) =>
      ignores.matching(arn.toLowerCase()).flat(),
    );
  for (const one of byKey.values()) {
    // A broad pattern, meant for people's roles, must neither let a whole account in nor turn a node group's mapping into drift.
    const takesPatterns = one.principal.includes(':') && !one.isNodeRole;
    one.written = takesPatterns ? [...one.named, ...patterns.matching(one.principal.toLowerCase()).flat()] : one.named;
    if (one.live) one.ignores = ignoring(one.live);
  }
  return { byKey, ignoring, absentSets, failures };
}

export function judgeMapping(one: Mapped, context: MappingContext): MappingVerdict | ReadFailure {
  const { live, principal, written, ignores } = one;
  const inForce = unexpired(written, context.now);
  if (inForce.length === 0 && unexpired(ignores, context.now).length > 0)
    return { isIgnored: true, inForce, wanted: live };
  const conflict = contradiction(inForce, `the aws-auth username of ${principal}`, (item) => item.username);
  if (conflict) return ambiguity(conflict);

  const wanted = wantedOf(one, inForce, context);
  const failed = context.cluster.failedLookups.find(({ lookup }) => lookup !== 'capability');
  if (failed && live && !wanted && isAsEksWrites(live)) return doubtFrom(failed, principal);
  return { inForce, wanted };
}

/** Whether a principal who signs in with these names takes this step, which is the first after the sign-in. */
export function leadsTo(
  { username, groups }: Pick<DeclaredMapping, 'username' | 'groups'>,
  principal: string,
  step: Step | undefined,
): boolean {
  if (step?.kind === 'username') return step.name === username;
  if (step?.kind !== 'subject') return true;
  const name = callerName(step.subject);
  const own = step.subject.kind === 'Group' ? [...groups, AUTHENTICATED] : [username ?? ''];
  return own.some((one) => one === name || namesMatching(fillTemplate(one, principal), [name]).length > 0);
}

function isAsEksWrites({ username, groups }: Mapping): boolean {
  return NODE_USERNAMES.includes(username) && without(groups, NODE_GROUPS).length === 0;
}

/** Adds up the declarations, and what EKS gives the role of a node group or a Fargate profile. */
export function wantedOf(
  { principal, live, isNodeRole }: Mapped,
  declarations: MappingDeclaration[],
  context: MappingContext,
) {
  const ofNodes = isNodeRole ? live : undefined;
  if (declarations.length === 0 && !ofNodes) return undefined;
  const given = ofNodes?.groups.filter((group) => NODE_GROUPS.includes(group)) ?? [];
  const unstated = () => (live && !isBoundTo(live, context) ? live.username : ofNodes ? EC2_USERNAME : '');
  const list = !principal.includes(':') ? 'mapAccounts' : principal.includes(':role/') ? 'mapRoles' : 'mapUsers';
  return {
    list: live?.list ?? list,
    principal,
    username: declarations.find((item) => item.username !== undefined)?.username ?? unstated(),
    groups: sortedSet([...given, ...declarations.flatMap((item) => item.groups)]),
  } satisfies Mapping;
}

/** Whether the username gives anything. Kubernetes' own bindings count, since a mapping can take any name. */
function isBoundTo(mapping: Mapping, { access }: MappingContext): boolean {
  if (!access.rbac || NODE_USERNAMES.includes(mapping.username)) return false;
  const pathsAs = (username: string) => access.ofMapping({ ...mapping, username, groups: [] }).length;
  return pathsAs(mapping.username) > pathsAs('');
}
