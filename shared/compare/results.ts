import type { Finding } from '../model/finding.js';
import type { Severity } from '../model/severity.js';
import type { Target, TargetRef } from '../model/target.js';
import type { Doubt, TargetResult } from './context.js';
import { newFinding, reportedOnly } from './findings.js';

const MAX_REASONS = 3;

export function unknownStatus(doubts: Doubt[]): Pick<Target, 'status' | 'reason' | 'transient'> {
  const reasons = [...new Set(doubts.map((doubt) => doubt.reason))];
  const more = reasons.length > MAX_REASONS ? ` (And ${reasons.length - MAX_REASONS} more.)` : '';
  const reason = reasons.slice(0, MAX_REASONS).map(asSentence).join(' ') + more;
  return { status: 'unknown', reason, transient: doubts.every((doubt) => doubt.transient) };
}

/** A target that may not be written to. What is certain about it is still reported. */
export function readOnly(target: Target, findings: Finding[] = []): TargetResult<never> {
  return { target, findings: findings.map(reportedOnly), warnings: [] };
}

export function unmanaged(target: TargetRef, severity: Severity, holds: string): Finding {
  const list = target.type === 'cluster' ? 'accessEntries' : 'authorizationRules';
  const summary = `No block gives it ${list}, so nothing checks ${holds}.`;
  return newFinding(target, target.name, { kind: 'target-unmanaged', severity, summary });
}

function asSentence(reason: string, index: number, all: string[]): string {
  return index === all.length - 1 || reason.endsWith('.') ? reason : `${reason}.`;
}
