import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Aws } from '../shared/aws/connection.js';
import { DEFAULT_FUNCTION } from '../shared/model/names.js';
import { type Pins, suggest, type Words } from '../shared/model/suggestion.js';
import { byText } from '../shared/model/text.js';
import { DEFAULT_DESIRED, type WorldOptions } from './options.js';

/** For `suggest`. Give the options with the store and the desired state that the command really uses. */
export function pinsOf(aws: Partial<Pick<Aws, 'account' | 'homeRegion'>>, options: WorldOptions): Pins {
  const { account, role, profile, maxRate, deployed, state, desired = [DEFAULT_DESIRED] } = options;
  const caller = { account: aws.account ?? account, role, profile, maxRate, homeRegion: aws.homeRegion };
  if (deployed) return { ...caller, functionName: options.function };
  return { ...caller, state: state && anywhere(state), desired: desired.map(anywhere) };
}

/** For a command that has connected. With `--role`, the connection's own account is not the one that it is about. */
export function pinsOfRun(aws: Aws, options: WorldOptions): Pins {
  return pinsOf(options.role === undefined ? aws : { homeRegion: aws.homeRegion }, options);
}

/** For a command over several accounts. What their worlds do not share, it will decide again in each. */
export function sharedPins(options: WorldOptions, worlds: Map<string, { pins: Pins }>, only: string[] = []): Pins {
  const all = [...worlds]
    .filter(([id]) => only.length === 0 || only.includes(id))
    .sort(([a], [b]) => byText(a, b))
    .map(([, { pins }]) => pins);
  const { homeRegion = all[0]?.homeRegion } = options;
  const given = pinsOf({ homeRegion }, options);
  const shared = <Key extends 'state' | 'desired'>(key: Key) =>
    all.every((pins) => String(pins[key]) === String(all[0]?.[key])) ? all[0]?.[key] : undefined;
  const hasFile = options.desired !== undefined || existsSync(DEFAULT_DESIRED);
  const account = only.length > 0 ? only : given.account;
  return {
    ...given,
    account,
    state: given.state ?? shared('state'),
    desired: hasFile ? given.desired : shared('desired'),
  };
}

/** A file's, a store's or a parameter's name, as it reads from any directory. */
export function anywhere(location: string): string {
  return /^(s3|ssm):/i.test(location) ? location : resolve(location);
}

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
