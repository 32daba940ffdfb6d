// Draws a path as a chain of steps.
import type { ComponentChildren } from 'preact';
import type { Grade } from '../../../model/effect.js';
import { describeTime } from '../../../model/text.js';
import type { Marked } from '../data.js';
import { MARKS } from '../select/view.js';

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

/** Splits one of a path's `via` into what it is and its name. */
export function stepOf(step: string): [kind: string, name: string] {
  if (step === 'access entry') return ['EKS', step];
  if (step === 'aws-auth') return ['mapping', step];
  const [, kind, name] = /^(OIDC provider|\S+) (.*)$/s.exec(step) ?? [];
  if (kind && name) return [kind === 'group' || kind === 'user' ? `Kubernetes ${kind}` : kind, name];
  return [/^[A-Z\d_]+$/.test(step) ? 'entry type' : 'access policy', step];
}

export function Mark({ mark, until, reason }: Marked) {
  if (!mark) return null;
  return (
    <span class={`mark ${mark}`}>
      <b>{MARKS[mark]}</b>
      {until && ` until ${describeTime(until)}`}
      {reason && `: ${reason}`}
    </span>
  );
}
