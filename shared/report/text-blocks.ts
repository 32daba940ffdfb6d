import type { Effect } from '../model/effect.js';
import { summarizeEffects } from '../model/effect-summary.js';
import type { Finding } from '../model/finding.js';
import { ownerAdvice } from '../model/finding.js';
import { describeTarget, type Target, targetKey } from '../model/target.js';
import { byTarget, gapsOf } from './outline.js';
import type { Terminal } from './terminal.js';
import { describeActor, describeGaps, namePrincipal, nameSubject } from './wording.js';

// The parts that the text forms of a report and of the status have in common.

/** Where text starts, to the right of a severity or an action's status. */
export const TEXT_COLUMN = 12;
const REASON_COLUMN = 15;

export function gapBlock({ row }: Terminal, targets: readonly Target[]): string[] {
  const gaps = gapsOf(targets);
  if (gaps.length === 0) return [];
  return [
    row(0, undefined, ['alarm', 'NOT CHECKED'], ' ', ['strong', describeGaps(targets)]),
    ...gaps.flatMap((gap) => [
      row(REASON_COLUMN, ['caution', gap.status], ['strong', describeTarget(gap)]),
      ...(gap.reason ? [row(REASON_COLUMN, undefined, gap.reason)] : []),
    ]),
  ];
}

export function effectRows({ row }: Terminal, effects: readonly Effect[], account: string): string[] {
  return summarizeEffects(effects, (arn) => namePrincipal(arn, account)).map(({ change, text }) =>
    row(TEXT_COLUMN, undefined, change === 'gains' ? ['caution', `+ ${text}`] : ['low', `- ${text}`]),
  );
}

/** The command is never wrapped, so that it can be copied. */
function fixRows({ line, row }: Terminal, { command, edit }: NonNullable<Finding['fix']>): string[] {
  return [
    line(' '.repeat(TEXT_COLUMN), ['faint', 'Repair: '], ['command', command]),
    ...(edit ? [row(TEXT_COLUMN, undefined, ['faint', 'In the editor: '], edit)] : []),
  ];
}

/** One block for each target. `more` adds lines under a finding's summary. */
export function findingBlocks<F extends Finding>(
  term: Terminal,
  { account, targets, findings }: { account: string; targets: readonly Target[]; findings: readonly F[] },
  more: (finding: F) => string[],
): string[][] {
  const { line, row } = term;
  const enforced = new Set(targets.filter((target) => target.mode === 'enforce').map(targetKey));

  function findingRows(finding: F): string[] {
    const { severity, kind, id, summary, actor, managedBy, fix } = finding;
    const label = severity === 'critical' ? 'CRITICAL' : severity;
    return [
      row(TEXT_COLUMN, [severity, label], ['strong', nameSubject(finding, account)], '  ', ['faint', `${kind} ${id}`]),
      row(TEXT_COLUMN, undefined, summary),
      ...more(finding),
      ...(actor ? [row(TEXT_COLUMN, undefined, describeActor(actor))] : []),
      ...(managedBy ? [row(TEXT_COLUMN, undefined, ['faint', ownerAdvice(finding)])] : []),
      ...(fix ? fixRows(term, fix) : []),
    ];
  }

  return byTarget(findings).map(({ target, items }) => [
    line(['strong', describeTarget(target)], enforced.has(targetKey(target)) ? ['faint', '  mode: enforce'] : ''),
    ...items.flatMap(findingRows),
  ]);
}
