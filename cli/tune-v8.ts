import { setFlagsFromString } from 'node:v8';

/** For a command that may hold a whole fleet. Call it after the imports: changing a flag makes Node's own modules slower to load. */
export function tuneV8(): void {
  // On a machine with memory to spare, V8 lets garbage grow to several times what is in use.
  setFlagsFromString('--heap-growing-percent=30');
  // The young generation starts small, and everything that is kept is copied again at each step of its growth.
  setFlagsFromString('--semi-space-growth-factor=16');
  // A scavenge's helper threads cost more processor time than they save.
  setFlagsFromString('--no-parallel-scavenge');
  // A run lasts seconds. With V8's budget for inlining, the compiler takes a third of its processor time.
  setFlagsFromString('--max-inlined-bytecode-size-cumulative=100');
}
