// Joins a cluster's aws-auth with its blocks and with IAM.

import { signInKey, withoutRolePath } from '../access/paths.js';
import { groupBy, remember } from '../model/collections.js';
import type { ClusterBlock, DeclaredMapping, Expiring } from '../model/desired.js';
import type { ReadFailure } from '../model/inventory.js';
import type { Mapping } from '../model/kubernetes.js';
import { expander, itemsOf, type Sourced } from './blocks.js';
import { unexpired } from './expiry.js';
import { GlobIndex } from './glob-index.js';
import { unresolvedSet } from './subjects.js';
import type { InsideContext } from './target-result.js';

export type MappingDeclaration = Sourced<DeclaredMapping>;

/** All that bears on one principal or account in aws-auth. Expired items are still here. */
export interface Mapped {
  /** As aws-auth has it, or should. */
  principal: string;
  live?: Mapping;
  /** Further items that may be in force instead of `live`. */
  twins: Mapping[];
  /** The declarations that name it or its permission set. */
  named: MappingDeclaration[];
  /** The patterns that match it. */
  matched: MappingDeclaration[];
}

export function declaredMappings(mappings: Mapping[], blocks: ClusterBlock[], context: Omit<InsideContext, 'fixes'>) {
  const { iam, now } = context;
  const expand = expander(context.cluster, context.account);
  const byKey = new Map<string, Mapped>();
  const mappedFor = (principal: string) =>
    remember<string, Mapped>(byKey, signInKey(principal), () => ({ principal, twins: [], named: [], matched: [] }));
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

  // A pattern of ARNs must not let a whole account in.
  const mapped = [...byKey.values()];
  for (const one of mapped)
    if (one.principal.includes(':')) one.matched = patterns.matching(one.principal.toLowerCase()).flat();

  const ignores = new GlobIndex<Expiring[]>();
  for (const item of blocks.flatMap((block) => block.ignore)) {
    ignores.at(expand(item.principalArn).toLowerCase(), () => []).push(item);
  }
  /** An ignore may spell a role as aws-auth does, or with its path, as the role's entry does. */
  const ignoring = (mapping: Mapping) =>
    [mapping.principal, context.access.principalOf(mapping)].flatMap((arn) =>
      ignores.matching(arn.toLowerCase()).flat(),
    );
  return { mapped, ignoring, absentSets, failures };
}
