import type { RecentRepair, Status } from '../model/report.js';
import { describeTime } from '../model/text.js';
import type { Terminal } from './terminal.js';
import { TEXT_COLUMN } from './text-blocks.js';

const MOST_SHOWN = 3;

/** When, by whom, and whether it was undone. */
export function describeRepair({ at, requestedBy, writtenBy, undo, undone }: RecentRepair): string {
  const who = requestedBy ? `, by ${requestedBy}` : writtenBy ? `, as ${writtenBy}` : '';
  const reversal = undo ? `, to undo ${undo.of ?? 'an earlier run'}` : '';
  const fate = undone ? `. ${undone.partly ? 'Partly undone' : 'Undone'} by ${undone.runId}` : '';
  return `${describeTime(at)}${who}${reversal}${fate}`;
}

export function repairBlock({ line, row }: Terminal, { repairs = [], repairsUnreadable }: Status): string[] {
  if (repairsUnreadable)
    return [row(0, undefined, ['caution', 'Recent repairs could not be listed: '], repairsUnreadable)];
  if (repairs.length === 0) return [];
  return [
    line(['heading', 'Recent repairs']),
    ...repairs.flatMap((repair) => {
      const { runId, undo, undone, unreadable } = repair;
      const label = undone && !undone.partly ? 'undone' : undo ? 'undo' : 'repair';
      return [
        row(TEXT_COLUMN, ['faint', label], ['strong', runId], ` at ${describeRepair(repair)}`),
        ...describeWrites(repair).map((text) => row(TEXT_COLUMN, undefined, text)),
        ...(unreadable ? [row(TEXT_COLUMN, undefined, ['caution', unreadable])] : []),
      ];
    }),
  ];
}

function describeWrites({ actions, moreActions }: RecentRepair): string[] {
  const lines = actions.slice(0, MOST_SHOWN).map(({ targetType, target, subject, summary, status }) => {
    const outcome = status === 'done' ? '' : ` (${status === 'ready' ? 'outcome not recorded' : status})`;
    return `${targetType === 'cluster' ? `${subject} on ${target}` : target}: ${summary}${outcome}`;
  });
  return moreActions || actions.length > MOST_SHOWN ? [...lines, 'and more'] : lines;
}
