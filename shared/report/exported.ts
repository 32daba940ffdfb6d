// Findings as other tools list them: each by itself, with no report around it.
import { summarizeEffects } from '../model/effect-summary.js';
import { type Finding, ownerAdvice } from '../model/finding.js';
import { shortHash } from '../model/hash.js';
import { shortPrincipal } from '../model/principal.js';
import { describeTarget, type Target, targetKey, targetOf } from '../model/target.js';
import { listOf } from '../model/text.js';
import { describeActor } from './wording.js';

export const NOT_CHECKED = 'not-checked';

export type ExportedFinding = Omit<Finding, 'kind'> & { kind: Finding['kind'] | typeof NOT_CHECKED };

/** Those tools have no list of targets, so one that could not be read would look clean without this. */
export function gapFinding(target: Target): ExportedFinding {
  const { type, region, name, reason = '' } = target;
  return {
    id: shortHash([targetKey(target), NOT_CHECKED], 12),
    kind: NOT_CHECKED,
    severity: 'high',
    targetType: type,
    region,
    target: name,
    subject: name,
    summary: `It could not be checked, and may hold access that nobody declared. ${reason}`.trim(),
    effects: [],
    repairable: false,
  };
}

export function describeSubject(finding: ExportedFinding, account: string): string {
  const where = describeTarget(targetOf(finding));
  return finding.subject === finding.target ? where : `${shortPrincipal(finding.subject, account)} on ${where}`;
}

export function describeDetails(finding: ExportedFinding, account: string): string {
  const { summary, actor, owner, managedBy } = finding;
  const effects = summarizeEffects(finding.effects, (arn) => shortPrincipal(arn, account)).map(({ text }) => text);
  const sentences = [
    summary,
    effects.length > 0 && `Effect: ${listOf(effects, 5, '; ')}.`,
    actor && `${describeActor(actor)}.`,
    owner && `Owner: ${owner}.`,
    managedBy && ownerAdvice(finding),
  ];
  return sentences.filter(Boolean).join(' ');
}
