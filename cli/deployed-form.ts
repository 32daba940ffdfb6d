import { DEFAULT_FUNCTION } from '../shared/model/names.js';
import { type Pins, suggest, type Words } from '../shared/model/suggestion.js';

const PINS = /^--(desired|state|max-rate|account|role|profile|home-region)(=|$)/;

/** The command that is running, as a request to the stack. */
export function deployedForm(pins: Pins, typed = process.argv.slice(2)): string {
  const words: string[] = [];
  for (let at = 0; at < typed.length; at++) {
    const [, pin, joined] = PINS.exec(typed[at] as string) ?? [];
    if (!pin) words.push(typed[at] as string);
    else if (!joined) {
      const further = pin === 'desired' ? /^[^-]/ : pin === 'account' ? /^\d[\d-]{11,}$/ : undefined;
      at += 1;
      while (further?.test(typed[at + 1] ?? '')) at += 1;
    }
  }
  // The stack does neither of these, and its plan lists the findings too.
  const asked = words[0] === 'scan' || words[0] === 'init' ? ['plan'] : words;
  return suggest(asked as unknown as Words, { ...pins, functionName: DEFAULT_FUNCTION });
}
