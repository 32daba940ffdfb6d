// Compares a cluster's RBAC by what is granted: a subject, a role and a scope, whatever the binding is called.

import type { BoundSubject, ClusterAccess, Rights } from '../model/access.js';
import { type Group, groupBy, remember, sortedSet } from '../model/collections.js';
import type { ClusterBlock, DeclaredBinding } from '../model/desired.js';
import { GRADE_WORDS } from '../model/effect.js';
import { type Escalation, escalationIn } from '../model/escalation.js';
import type { Finding } from '../model/finding.js';
import {
  type Binding,
  describeBinding,
  describeRole,
  describeSubject,
  isAnonymous,
  type Rbac,
} from '../model/kubernetes.js';
import { conditionInEffect, describeSteps } from '../model/steps.js';
import { byText, listOf } from '../model/text.js';
import { expander, ownerOf } from './blocks.js';
import { givenBy, rightsThrough } from './bounds.js';
import { declareBinding } from './declaration.js';
import { declaredBindings, exceeds, judgeBinding, type Widening } from './declared-bindings.js';
import { amongMany, type Holder, holdersIn } from './effects.js';
import { asExpired, asNoLongerIgnored, hasExpired, unexpired } from './expiry.js';
import { newFinding, ownedBy, severityOf } from './findings.js';
import type { InsideContext, Part } from './target-result.js';

/** A subject, a role and a scope, with one binding that gives it or would. */
interface Grant extends BoundSubject {
  binding: Binding;
  rights?: Rights;
  /** Those in force that allow it or, if there are none, the expired ones. */
  declarations: DeclaredBinding[];
}

type Widened = Grant & Widening;

/** By subject and role, the namespaces where they are bound. Undefined is the whole cluster. */
type Held = Map<string, Set<string | undefined>>;

export function compareBindings(rbac: Rbac, blocks: ClusterBlock[], context: InsideContext): Part {
  const { cluster, access } = context;
  const declared = declaredBindings(blocks, expander(cluster, context.account));
  const held: Held = new Map();
  const undeclared: Grant[] = [];
  const widened: Widened[] = [];
  const warnings = new Set<string>();

  for (const binding of rbac.bindings) {
    for (const subject of binding.subjects) {
      const bound = { subject, binding };
      const rights = rightsThrough(access, bound);
      remember(held, keyOfRole(bound), () => new Set()).add(binding.namespace);
      const { standing, declarations, widening } = judgeBinding(bound, declared, context);
      if (widening) widened.push({ subject, binding, rights, declarations, ...widening });
      else if (standing === 'undeclared') undeclared.push({ subject, binding, rights, declarations });
      if (standing === 'declared' && !access.rbac?.rulesOf(binding)) {
        warnings.add(
          `${describeBinding(binding)} is declared, but its ${describeRole(binding.roleRef)} does not exist.`,
        );
      }
    }
  }
  const absent = absentGrants(declared, held, context);

  // Few clusters have drift, and only those need their routes.
  const holders = undeclared.length + widened.length > 0 ? holdersIn(access) : () => [];
  const bindings = absent.map(({ binding }) => binding);
  const wouldHold = absent.length > 0 ? holdersIn(access.withInside({ rbac: { ...rbac, bindings } })) : () => [];
  const findings = [
    ...alike(undeclared, keyOf).map((same) => {
      const [{ subject }] = same;
      const named = amongMany(undeclared, same[0], holders(subject));
      return asNoLongerIgnored(unexpected(same, named, context), declared.ignoring(subject));
    }),
    ...alike(absent, keyOf).map((same) => {
      const isHeldEverywhere = held.get(keyOfRole(same[0]))?.has(undefined);
      return missing(same, isHeldEverywhere ? [] : amongMany(absent, same[0], wouldHold(same[0].subject)), context);
    }),
    ...alike(widened, (one) => `${describeSubject(one.subject)}\n${roleOf(one)}`).map((same) =>
      roleWidened(same, holders(same[0].subject), context),
    ),
  ];
  return {
    findings,
    failures: [],
    warnings: warnings.size > 0 ? [listOf([...warnings].sort(), 5, ' ')] : [],
  };
}

function keyOfRole({ subject, binding: { roleRef } }: BoundSubject): string {
  return `${subject.kind} ${subject.name}/${roleRef.kind}/${roleRef.name}`;
}

function keyOf(bound: BoundSubject): string {
  return `${keyOfRole(bound)}/${bound.binding.namespace ?? ''}`;
}

/** In an order that does not depend on the read's. */
function alike<T extends BoundSubject>(grants: T[], key: (grant: T) => string): Group<T>[] {
  const byBinding = (a: T, b: T) => byText(describeBinding(a.binding), describeBinding(b.binding));
  return [...groupBy(grants, key)].sort(([a], [b]) => byText(a, b)).map(([, same]) => same.sort(byBinding));
}

/** A pattern is never missing. Nor is a namespace, where the role is both declared and held on the whole cluster. */
function absentGrants(declared: ReturnType<typeof declaredBindings>, held: Held, context: InsideContext) {
  const absent: Grant[] = [];
  for (const item of declared.all) {
    const { subject, roleRef } = item;
    if (subject.name.includes('*') || hasExpired(item, context.now)) continue;
    const everywhere = { subject, binding: { name: '', roleRef } };
    const places = held.get(keyOfRole(everywhere));
    if (places?.has(undefined) && unexpired(declared.allowing(everywhere), context.now).length > 0) continue;
    for (const namespace of item.namespaces ?? [undefined]) {
      if (namespace?.includes('*') || places?.has(namespace)) continue;
      const binding = { ...everywhere.binding, namespace, subjects: [subject] };
      absent.push({ subject, binding, rights: context.access.rightsOf(binding), declarations: [item] });
    }
  }
  return absent;
}

export function roleOf({ binding: { roleRef, namespace } }: BoundSubject): string {
  return roleRef.kind === 'Role' ? `Role ${namespace}/${roleRef.name}` : describeRole(roleRef);
}

export function describeGrant({ binding: { roleRef, namespace } }: Pick<BoundSubject, 'binding'>): string {
  return `${describeRole(roleRef)} ${namespace === undefined ? 'on the whole cluster' : `in ${namespace}`}`;
}

function effectsOf(grant: Grant, change: 'gains' | 'loses', holders: Holder[], namespaces = [grant.binding.namespace]) {
  const { subject, binding, rights } = grant;
  if (!rights) return [];
  const via = describeSteps([
    { kind: 'subject', subject },
    { kind: 'binding', binding },
  ]);
  const scope = namespaces.every((namespace) => namespace !== undefined) && { namespaces: sortedSet(namespaces) };
  const given = { change, ...rights, via, ...scope };
  return holders.map((holder) => ({ principalArn: holder.principal, ...given, ...conditionInEffect(holder) }));
}

function unexpected(same: Group<Grant>, holders: Holder[], { cluster, access, fixes }: InsideContext): Finding {
  const [grant] = same;
  const { subject, rights, declarations } = grant;
  const bindings = [...new Set(same.map(({ binding }) => binding))];
  const effects = effectsOf(grant, 'gains', holders);
  const isDangling = !access.rbac?.rulesOf(grant.binding);
  const sentences = [
    `Has ${describeGrant(grant)}, which is not declared, through ${listOf(bindings.map(describeBinding), 3)}.`,
    isDangling && 'That role does not exist, so whoever creates it decides what this grants.',
    isAnonymous(subject) && 'This subject is every caller who has not signed in.',
    subject.name.includes('*') && 'The * is plain text to Kubernetes, but would make a pattern in the desired state.',
  ];
  const finding = newFinding(cluster, describeSubject(subject), {
    kind: 'binding-unexpected',
    item: describeGrant(grant),
    severity: isAnonymous(subject) ? 'critical' : rights || isDangling ? severityOf(effects) : 'low',
    summary: sentences.filter(Boolean).join(' '),
    effects,
    declaration: declareBinding(grant, givenBy(access, grant)),
    fix: fixes.unbind(subject, bindings),
  });
  return ownedBy(declarations.length > 0 ? asExpired(finding, declarations) : finding, ownerOf(declarations));
}

/** With no holders, nobody loses anything yet. */
function missing(same: Group<Grant>, holders: Holder[], { cluster, access, fixes }: InsideContext): Finding {
  const [grant] = same;
  const { subject, binding } = grant;
  const effects = effectsOf(grant, 'loses', holders);
  const sentences = [
    `Lacks the declared ${describeGrant(grant)}.`,
    holders.length === 0 && 'For now, it has that role on the whole cluster.',
    !access.rbac?.rulesOf(binding) && 'That role does not exist either.',
  ];
  const finding = newFinding(cluster, describeSubject(subject), {
    kind: 'binding-missing',
    item: describeGrant(grant),
    severity: holders.length === 0 ? 'low' : severityOf(effects),
    summary: sentences.filter(Boolean).join(' '),
    effects,
    fix: fixes.bind(subject, binding.roleRef, binding.namespace),
  });
  return ownedBy(finding, ownerOf(same.flatMap(({ declarations }) => declarations)));
}

/** One finding for a subject and a role, in however many namespaces it is bound. */
function roleWidened(same: Group<Widened>, holders: Holder[], context: InsideContext): Finding {
  const { cluster, access, fixes } = context;
  // A role gives most on the whole cluster, and then in kube-system.
  const boundIn = (namespace?: string) => same.find(({ binding }) => binding.namespace === namespace);
  const grant = boundIn(undefined) ?? boundIn('kube-system') ?? same[0];
  const { subject, binding, declarations } = grant;
  const likeness = (one: Widened) => `${one.rights?.grade} ${one.rights?.escalation} ${one.newWaysUp}`;
  const effects = alike(same, likeness).flatMap((some) => {
    const [first] = some;
    const [rights, way] = [first.rights, first.newWaysUp[0]];
    const shown = way && rights?.grade !== 'cluster-admin' && { escalation: wordsFor(way, first, access) };
    const namespaces = some.map((one) => one.binding.namespace);
    return effectsOf({ ...first, rights: rights && { ...rights, ...shown } }, 'gains', holders, namespaces);
  });
  const { says, most } = describeExcess(same, access);
  const namespaces = sortedSet(same.flatMap((one) => one.binding.namespace ?? []));
  const expires = firstEnd(same);
  const finding = newFinding(cluster, describeSubject(subject), {
    kind: 'role-widened',
    item: roleOf(grant),
    severity: isAnonymous(subject) ? 'critical' : severityOf(effects),
    summary: `Has ${roleOf(grant)}, which ${says}.`,
    effects,
    declaration: {
      ...declareBinding(grant, givenBy(access, grant, same)),
      ...(binding.namespace !== undefined && { namespaces }),
      ...(expires && { expires }),
    },
    fix: fixes.narrowRole(binding, most),
  });
  return ownedBy(finding, ownerOf(declarations));
}

/** The words of a role's first way up name where it leads. */
function wordsFor(way: Escalation, grant: Grant, access: ClusterAccess): string {
  const [first] = givenBy(access, grant).escalations;
  return (way === first && grant.rights?.escalation) || escalationIn(way, grant.binding.namespace);
}

function describeExcess(same: Group<Widened>, access: ClusterAccess): { says: string; most: string } {
  const above = same.find(({ rights, limit }) => exceeds(rights, limit));
  const { rights, limit, declarations } = above ?? same[0];
  const most = limit ? GRADE_WORDS[limit] : 'public information';
  const agreed = declarations.some(({ maxGrade }) => maxGrade)
    ? `its maxGrade is ${limit}`
    : `${declarations.length > 0 ? 'with no maxGrade it may give' : 'by default it gives'} at most ${most}`;
  const grown = `now gives ${GRADE_WORDS[rights?.grade ?? 'ungraded']}; ${agreed}`;
  const ways = [...new Set(same.flatMap((one) => one.newWaysUp.map((way) => wordsFor(way, one, access))))];
  if (ways.length === 0 || rights?.grade === 'cluster-admin') return { says: grown, most };
  const way = `has a way up to cluster admin that is not declared: it ${listOf(ways, 3, '; it ')}`;
  return { says: above ? `${grown}. It also ${way}` : way, most: `${most}, and those by which it ${ways[0]}` };
}

/** A declaration that raises the bound must not make temporary access permanent. */
function firstEnd(grants: Grant[]): string | undefined {
  const byTime = (a: string, b: string) => Date.parse(a) - Date.parse(b);
  const ends = grants.flatMap(({ declarations }) => {
    const times = declarations.flatMap(({ expires }) => expires ?? []);
    return times.length === declarations.length ? times.sort(byTime).slice(-1) : [];
  });
  return ends.sort(byTime)[0];
}
