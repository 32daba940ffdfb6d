// Where the source suggests a command of ours.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { SUGGESTIBLE } from '../../shared/model/suggestion.js';

export const COMMAND_NAME = `(?:${SUGGESTIBLE.join('|')})`;

/** A list of words that is passed to a function, or a call that repeats the running command for the stack. */
const SITE = new RegExp(
  `(?<!z\\.enum)\\(\\s*(?:\\w+,\\s*)?\\[\\s*('${COMMAND_NAME}'[^\\]]*)\\]|(?<!function )deployedForm\\(`,
  'g',
);

/** Each file's name and its code, without comments. */
export const SOURCES = ['shared', 'cli', 'functions', 'infra']
  .flatMap((folder) => readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((name) => join(folder, name)))
  .filter((file) => /\.tsx?$/.test(file))
  .map((file) => ({ file, code: readFileSync(file, 'utf8').replace(/^\s*(\/\/|\/?\*).*$/gm, '') }));

/** The words that each site spells out, by a name such as `cli/next-steps.ts plan --unattended`. Repeats are numbered. */
export const SITES = new Map<string, string[]>();
for (const { file, code } of SOURCES) {
  for (const [, list = "'--deployed'"] of code.matchAll(SITE)) {
    const spelled = [...list.matchAll(/'([\w-]+)'/g)].map(([, word]) => word);
    const words = spelled.filter((word, index) => index === 0 || word.startsWith('--'));
    const name = [file, ...words].join(' ');
    const earlier = [...SITES.keys()].filter((other) => other.replace(/ \d+$/, '') === name).length;
    SITES.set(earlier > 0 ? `${name} ${earlier + 1}` : name, words);
  }
}
