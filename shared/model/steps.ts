// Asks a path's steps, and puts them in words. Histories hold the words and plan IDs hash them, so they never change.

import type { AccessPath, Condition, Step } from './access.js';
import type { AccessEffect } from './effect.js';
import { policyName } from './entry.js';
import { describeBinding, describeRole, describeSubject, type RbacSubject } from './kubernetes.js';

interface Stepped {
  steps: readonly Step[];
}

export const ENTRY: Step = { kind: 'entry' };
export const MAPPING: Step = { kind: 'mapping' };

export function stepOf<Kind extends Step['kind']>({ steps }: Stepped, kind: Kind) {
  return steps.find((step): step is Extract<Step, { kind: Kind }> => step.kind === kind);
}

export function isBy(path: Stepped, kind: Step['kind']): boolean {
  return stepOf(path, kind) !== undefined;
}

/** Whether the path goes through this Kubernetes user, group or service account. */
export function isThrough(path: Stepped, { kind, name }: RbacSubject): boolean {
  const subject = stepOf(path, 'subject')?.subject;
  return subject?.kind === kind && subject.name === name;
}

/** Whether an IAM principal signs in. If not, the holder is the Kubernetes subject itself. */
export function isByIam(path: Stepped): boolean {
  return isBy(path, 'entry') || isBy(path, 'mapping');
}

/** The Kubernetes subject that holds a route, where no IAM principal does. */
export function ownSubjectOf(route: Stepped & { powers: readonly Stepped[] }): RbacSubject | undefined {
  const [power] = route.powers;
  return power && !isByIam(route) ? stepOf(power, 'subject')?.subject : undefined;
}

const SIGN_INS = new Set<Step['kind']>(['entry', 'mapping', 'account', 'oidc']);

/** What carries the access, however the principal signs in. */
export function afterSignIn({ steps }: Stepped): Step[] {
  return steps.filter(({ kind }) => !SIGN_INS.has(kind));
}

/** As in `aws-auth`, `group deployers`, `RoleBinding web/deploy`, `ClusterRole edit`. */
export function viaOf(steps: readonly Step[]): string[] {
  // `flatMap` takes several times as long, and every path of a plan or an answer comes here.
  return ([] as string[]).concat(...steps.map(wordsOf));
}

export function describeSteps(steps: readonly Step[]): string {
  return viaOf(steps).join(' > ');
}

function wordsOf(step: Step): string | string[] {
  switch (step.kind) {
    case 'entry':
      return 'access entry';
    case 'mapping':
      return 'aws-auth';
    case 'account':
      return `account ${step.id}`;
    case 'oidc':
      return `OIDC provider ${step.issuer}`;
    case 'subject':
      return describeSubject(step.subject);
    case 'username':
      return `username ${step.name}`;
    case 'binding':
      // One that is declared and does not exist has no name.
      return [...(step.binding.name === '' ? [] : [describeBinding(step.binding)]), describeRole(step.binding.roleRef)];
    case 'policy':
      return policyName(step.arn);
    case 'node-type':
      return step.type;
  }
}

/** The `condition` of a row or an effect, which follows "only if". */
export function conditionOf({ conditions }: { conditions?: readonly Condition[] }): { condition?: string } {
  return conditions ? { condition: conditions.map(describeCondition).join(', and ') } : {};
}

/** An effect keeps what its people are found by, since they are named later. */
export function conditionInEffect(way: {
  conditions?: readonly Condition[];
}): Pick<AccessEffect, 'condition' | 'session'> {
  const session = way.conditions?.find((condition) => condition.kind === 'session-name');
  return { ...conditionOf(way), ...(session && { session: { template: session.template, name: session.name } }) };
}

function describeCondition(condition: Condition): string {
  switch (condition.kind) {
    case 'session-name':
      return `the session is named so that ${condition.template} is ${condition.name}`;
    case 'principal-created':
      return 'someone creates a principal of that name';
    case 'dead-entry':
      return 'its dead access entry does not hide the mapping';
    case 'group-claim':
      return 'the provider puts someone in that group';
  }
}

/** A path as JSON shows it. */
export type WordedPath = Omit<AccessPath, 'steps' | 'conditions'> & { via: string[]; condition?: string };

export function inWords(path: AccessPath): WordedPath {
  const { principal, grade, escalation, namespaces, steps } = path;
  return {
    principal,
    grade,
    ...(escalation && { escalation }),
    ...(namespaces && { namespaces }),
    via: viaOf(steps),
    ...conditionOf(path),
  };
}
