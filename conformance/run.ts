import type { Assumption } from './assumptions/assumption.js';
import { ENTRIES } from './assumptions/entries.js';
import { POLICIES } from './assumptions/policies.js';
import { PRINCIPALS } from './assumptions/principals.js';
import { RULES } from './assumptions/rules.js';
import { cleanUp, findUnremovable, type Leftover } from './clean-up.js';
import { type Outcome, outcomeOf } from './outcome.js';
import type { Scratch } from './scratch.js';

export const ASSUMPTIONS = [...ENTRIES, ...POLICIES, ...PRINCIPALS, ...RULES];

export type Result = Assumption & Outcome;

export interface Run {
  results: Result[];
  left: Leftover[];
}

interface RunOptions {
  /** The IDs to check. Left out: all. */
  only?: string[];
  /** Ends the checks, but not the clean-up. */
  signal: AbortSignal;
  onResult(result: Result): void;
  onCleanUp(): void;
}

export async function runChecks(scratch: Scratch, { only, signal, onResult, onCleanUp }: RunOptions): Promise<Run> {
  const { sleep } = scratch;
  const interrupted = new Promise<void>((resolve) => signal.addEventListener('abort', () => resolve()));
  const isChosen = ({ id }: Assumption) => only?.includes(id) ?? true;

  async function outcomeFor(assumption: Assumption): Promise<Outcome> {
    const leftOut = (reason: string): Outcome => ({ verdict: 'not checked', reason, leftOut: true });
    if (!isChosen(assumption)) return leftOut('--only leaves it out.');
    if (!scratch.endpoint && RULES.includes(assumption)) return leftOut('It needs --endpoint.');
    try {
      signal.throwIfAborted();
      await assumption.check(scratch);
      return { verdict: 'holds' };
    } catch (error) {
      return signal.aborted ? { verdict: 'not checked', reason: 'The run was interrupted.' } : outcomeOf(error);
    }
  }

  const results: Result[] = [];
  let left: Leftover[];
  try {
    Object.assign(scratch, { signal, sleep: (ms: number) => Promise.race([sleep(ms), interrupted]) });
    await findUnremovable(scratch);
    for (const assumption of ASSUMPTIONS) {
      const result = { ...assumption, ...(await outcomeFor(assumption)) };
      results.push(result);
      if (isChosen(assumption)) onResult(result);
    }
    onCleanUp();
  } finally {
    Object.assign(scratch, { signal: undefined, sleep });
    left = await cleanUp(scratch);
  }
  return { results, left };
}

export const EXIT = { holds: 0, notBegun: 1, differs: 2, notChecked: 3, leftBehind: 4 };

export function exitCodeOf({ results, left }: Run): number {
  if (left.length > 0) return EXIT.leftBehind;
  if (results.some(({ verdict }) => verdict === 'differs')) return EXIT.differs;
  const asked = results.filter((result) => !('leftOut' in result));
  return asked.length > 0 && asked.every(({ verdict }) => verdict === 'holds') ? EXIT.holds : EXIT.notChecked;
}
