import { monthOf } from './archive.js';
import type { Read, View } from './stored-formats.js';

/** Successive reads of one month that share a view, and so say the same about every target. */
export interface Series {
  view: View;
  month: string;
  reads: Read[];
  first: Read;
  last: Read;
  longestWaitMs: number;
}

const known = new WeakMap<Read[], Series[]>();

/** Worked out once for a list, however many targets are looked up in it. The list must not change afterwards. */
export function seriesOf(reads: Read[]): Series[] {
  let all = known.get(reads);
  if (all) return all;
  all = [];
  for (const read of reads) {
    const [open, month] = [all.at(-1), monthOf(read.startedAt)];
    if (open?.view === read.view && open.month === month) {
      open.longestWaitMs = Math.max(open.longestWaitMs, read.startedMs - open.last.startedMs);
      open.reads.push(read);
      open.last = read;
    } else {
      all.push({ view: read.view, month, reads: [read], first: read, last: read, longestWaitMs: 0 });
    }
  }
  known.set(reads, all);
  return all;
}
