import { DEFAULT_FUNCTION, DEFAULT_PARAMETER } from './names.js';
import { shellCommand } from './shell.js';

/** What a pasted command needs in order to act where this run did, whatever the reader's directory, profile and region. */
export interface Pins {
  account?: string | string[];
  role?: string;
  profile?: string;
  homeRegion?: string;
  maxRate?: number;
  /** The stack's remediate function, if the command is for the stack. It rules out `state` and `desired`. */
  functionName?: string;
  /** An absolute path or an s3:// URL. */
  state?: string;
  /** Absolute paths, or `ssm:NAME`. */
  desired?: string[];
  /** Where `publish` stores the desired state. */
  parameter?: string;
}

/** The pins that each command takes, beside the account, the profile and the region. */
const TAKES = {
  scan: ['role', 'state', 'desired'],
  plan: ['role', 'stack', 'state', 'desired'],
  remediate: ['role', 'stack', 'state', 'desired'],
  undo: ['role', 'stack', 'state', 'desired'],
  grant: ['role', 'stack', 'state', 'desired'],
  revoke: ['role', 'stack', 'state', 'desired'],
  status: ['role', 'stack', 'state'],
  snooze: ['role', 'stack', 'state'],
  pause: ['role', 'stack', 'state'],
  resume: ['role', 'stack', 'state'],
  history: ['stack', 'state'],
  init: ['role', 'state'],
  publish: ['role', 'parameter'],
  who: ['role'],
  review: ['role', 'desired'],
  'reader-access': ['role', 'stack', 'desired'],
  'test-alert': ['stack'],
  'migration-check': [],
  diff: [],
} satisfies Record<string, ('role' | 'stack' | 'state' | 'desired' | 'parameter')[]>;

export const SUGGESTIBLE = Object.keys(TAKES);

/** A command and its own arguments, as in `['revoke', '--ended']`. */
export type Words = readonly [keyof typeof TAKES, ...string[]];
export type Suggest = (words: Words) => string;

/** Makes every command of ours that a hint, an alert, an error or a page prints. */
export function suggest(words: Words, pins: Pins): string {
  const { account, role, profile, homeRegion, maxRate, functionName, state, desired, parameter } = pins;
  const takes: string[] = TAKES[words[0]];
  const taken = (pin: string, given: string[]) => (takes.includes(pin) ? given : []);
  const store =
    functionName === undefined
      ? [
          ...taken('desired', flag('--desired', desired)),
          ...taken('state', flag('--state', state)),
          ...flag('--max-rate', maxRate?.toString()),
        ]
      : taken('stack', ['--deployed', ...(functionName === DEFAULT_FUNCTION ? [] : ['--function', functionName])]);
  return shellCommand([
    'access-drift',
    ...words,
    ...store,
    ...taken('parameter', flag('--parameter', parameter === DEFAULT_PARAMETER ? undefined : parameter)),
    ...flag('--account', account),
    ...taken('role', flag('--role', role)),
    ...flag('--profile', profile),
    ...flag('--home-region', homeRegion),
  ]);
}

const COMMAND = new RegExp(
  `(access-drift (?:${SUGGESTIBLE.join('|')}) (?:(?!: access-drift ).)*?--home-region [a-z\\d-]+)`,
);

/** The text around suggested commands, with each command at an odd index, since none may be wrapped, cut or escaped. */
export function splitAtCommands(text: string): string[] {
  return text.split(COMMAND);
}

export function flag(name: string, value: string | readonly string[] | undefined): string[] {
  return value === undefined ? [] : [name, value].flat();
}
