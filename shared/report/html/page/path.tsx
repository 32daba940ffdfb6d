// Draws a path as a chain of steps.
import type { ComponentChildren } from 'preact';
import type { Step as PathStep } from '../../../model/access.js';
import { uniqueBy } from '../../../model/collections.js';
import type { Grade } from '../../../model/effect.js';
import { describeSubject } from '../../../model/kubernetes.js';
import type { Person } from '../../../model/principal.js';
import { describeSteps } from '../../../model/steps.js';
import { describeTime } from '../../../model/text.js';
import type { Marked } from '../data.js';
import { MARKS, markOf } from '../select/view.js';
import { NameLink, Some } from './parts.js';

export const GRADE_LABELS: Record<Grade, string> = {
  'cluster-admin': 'Cluster admin',
  admin: 'Admin',
  write: 'Write',
  secrets: 'Secrets',
  'read-only': 'Read-only',
  node: 'Node',
  ungraded: 'Ungraded',
};

export function Step({ kind, tone = '', children }: { kind: string; tone?: string; children: ComponentChildren }) {
  return (
    <li class={`step ${tone}`}>
      <div>
        <small>{kind}</small> <span>{children}</span>
      </div>
    </li>
  );
}

export function People({ people: all }: { people: Person[] }) {
  const people = uniqueBy(all, ({ name }) => name);
  if (people.length === 0) return null;
  return (
    <Step kind={people.length > 1 ? 'people' : 'person'} tone="people">
      <Some
        items={people}
        most={6}
        draw={({ name, disabled }) => <NameLink name={name}>{disabled ? `${name} (disabled)` : name}</NameLink>}
      />
    </Step>
  );
}

function boxesOf(step: PathStep): [kind: string, name: string][] {
  switch (step.kind) {
    case 'account':
      return [['account', step.id]];
    case 'oidc':
      return [['OIDC provider', step.issuer]];
    case 'subject':
      return [[SUBJECT_KINDS[step.subject.kind], step.subject.name]];
    case 'username':
      return [['username', step.name]];
    case 'binding': {
      const { name, namespace, roleRef } = step.binding;
      return [
        namespace ? ['RoleBinding', `${namespace}/${name}`] : ['ClusterRoleBinding', name],
        [roleRef.kind, roleRef.name],
      ];
    }
    default:
      return [[STEP_KINDS[step.kind], describeSteps([step])]];
  }
}

const STEP_KINDS = { entry: 'EKS', mapping: 'mapping', policy: 'access policy', 'node-type': 'entry type' };
const SUBJECT_KINDS = { User: 'Kubernetes user', Group: 'Kubernetes group', ServiceAccount: 'serviceaccount' };

export function Steps({ steps }: { steps: PathStep[] }) {
  return steps.flatMap((step) => {
    const group = step.kind === 'subject' && step.subject.kind === 'Group' && describeSubject(step.subject);
    return boxesOf(step).map(([kind, name]) => (
      <Step key={kind} kind={kind}>
        {group ? <NameLink name={group}>{name}</NameLink> : name}
      </Step>
    ));
  });
}

export function Mark({ cover }: Marked) {
  const mark = markOf({ cover });
  if (!mark) return null;
  return (
    <span class={`mark ${mark}`}>
      <b>{MARKS[mark]}</b>
      {cover?.expires && ` until ${describeTime(cover.expires)}`}
      {cover?.reason && `: ${cover.reason}`}
    </span>
  );
}
