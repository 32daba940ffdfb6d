import type { Scratch } from '../scratch.js';

export interface Statement {
  says: string;
  /** The write that depends on it, and how. */
  neededBy: string;
}

export interface Assumption extends Statement {
  id: string;
  /** Returns if it holds. Each check makes what it needs, so that any one can run alone. */
  check(scratch: Scratch): Promise<void>;
}
