// The files of a desired state, with the accounts and targets that they lack. Pure.
import { isMap, isSeq, parse, type YAMLMap } from 'yaml';
import { parseDesiredState } from '../../desired/parse.js';
import { meaningOf } from '../../desired/same.js';
import type { SourceFile } from '../../desired/source-file.js';
import { type AccountResult, statedAccounts } from '../../model/account.js';
import { groupBy, sortedSet, without } from '../../model/collections.js';
import type { DesiredState } from '../../model/desired.js';
import { describeError, UserError } from '../../model/errors.js';
import type { Grant } from '../../model/grant.js';
import { type Baseline, baselineOfAccounts } from './baseline.js';
import { keyOf, type Lacking, LISTS } from './lacking.js';
import { addItems, addKey, addUnder, applySplices, type Items, mapsIn, replace, type Splice } from './splice.js';

export interface Update extends Pick<Baseline, 'review' | 'clusters' | 'endpoints' | 'assertions'> {
  /** Those that are new or have changed. */
  files: SourceFile[];
  accounts: string[];
  /** The blocks and assertions that were kept from applying to some new accounts. */
  narrowed: { origin: string; notIn: string[] }[];
}

type List = (typeof LISTS)[number];
type Read = { id: string; value: Lacking };

/** Holds a place in a list of accounts, so that no new block is taken to be for all of them. */
const ANY_OTHER = 'any other';

/** `into` is the file that takes the new blocks, and need not be among `files`. */
export function updateFiles(
  files: SourceFile[],
  into: string,
  results: AccountResult<Lacking>[],
  grants: Grant[],
): Update {
  const state = parseDesiredState(files);
  const read = results.filter((result) => 'value' in result);
  const stated = statedAccounts(state);
  const accounts = read.filter(({ value }) => value.isNew).map(({ id }) => id);
  const all = sortedSet([...stated, ...accounts]);
  // A file that names no account may be used in any.
  const except = { ...state, account: all[0] ? all : [...read.map(({ id }) => id), ANY_OTHER] };
  const { text, ...written } = baselineOfAccounts(read, state.regions, { except, grants });
  const added = { name: into, text };

  const narrowed: Update['narrowed'] = [];
  const expected = { ...state };
  const splices: (Splice & { name: string })[] = [];
  const whole = files.some(({ name }) => name === into) ? files : [...files, { name: into, text: 'version: 1\n' }];
  const tops = whole.flatMap((file) => mapsIn(file.text).map((top) => ({ ...file, top })));

  for (const list of LISTS) {
    const nodes = tops.flatMap(({ top, ...file }) => itemsUnder(top, list).map((node) => ({ ...file, node })));
    const items = (state[list] ?? []).map((item, index) => {
      const notIn = unmetBy(read, keyOf(list, index));
      const place = nodes[index];
      if (!notIn[0]) return item;
      const only = without(all, notIn);
      const key = list === 'assertions' ? 'accounts' : 'account';
      if (place && isMap(place.node))
        splices.push({ ...addKey(place.text, place.node, key, listed(only)), name: place.name });
      narrowed.push({ origin: item.origin, notIn });
      return { ...item, accounts: only };
    });
    Object.assign(expected, { [list]: items });
  }
  for (const { name, text, top } of accounts[0] ? tops : []) {
    const node = top.get('account', true) as unknown;
    const lines = accounts.map((id) => `- "${id}"`).join('\n');
    if (node)
      splices.push({
        ...(isSeq(node) ? addItems(text, node, { values: accounts, lines }) : replace(node, listed(all))),
        name,
      });
  }
  const own = tops.filter(({ name }) => name === into);
  const additions = LISTS.flatMap((list) => {
    const items = itemsIn(text, list);
    const holder = own.findLast(({ top }) => top.has(list));
    const home = holder ?? own.at(-1);
    if (!items || !home) return [];
    return addUnder(home.text, home.top, list, items).map((splice) => ({ ...splice, name: into, isKey: !holder }));
  });
  // Where a list ends the file, its new items must come before any new key.
  splices.push(...additions.sort((a, b) => Number(a.isKey) - Number(b.isKey)));

  const byFile = groupBy(splices, ({ name }) => name);
  const after = whole.map(({ name, text }) => ({ name, text: applySplices(text, byFile.get(name) ?? []) }));
  if (splices.length > 0) checkResult(after, expected, added, all);
  return { ...written, files: after.filter(({ name }) => byFile.has(name)), accounts, narrowed };
}

const listed = (ids: string[]) => `[${ids.map((id) => `"${id}"`).join(', ')}]`;

const unmetBy = (read: Read[], key: string) => read.flatMap(({ id, value }) => (value.unmet.includes(key) ? id : []));

function itemsUnder(top: YAMLMap, list: List): unknown[] {
  const node = top.get(list, true) as unknown;
  return isSeq(node) ? node.items : [];
}

/** Of a baseline's text, in which only a list's own lines are indented. */
function itemsIn(text: string, list: List): Items | undefined {
  const [, lines] = new RegExp(`^${list}:\\n((?: .*\\n|\\n)+)`, 'm').exec(text) ?? [];
  return lines ? { values: parse(lines), lines: `\n${lines.replace(/^ {2}/gm, '')}` } : undefined;
}

/** An anchor can carry an edit to other blocks, so the result must mean exactly what was meant. */
function checkResult(after: SourceFile[], expected: DesiredState, added: SourceFile, accounts: string[]): void {
  const refuse = (why: string) => new UserError(`Nothing was written, since ${why}`);
  let result: DesiredState;
  try {
    result = parseDesiredState(after);
  } catch (error) {
    throw refuse(`validate would refuse the result. ${describeError(error)}`);
  }
  const more = parseDesiredState([added, { name: 'settings', text: 'regions: all' }]);
  const isAsMeant = LISTS.every(
    (list) => meaningOf(result[list] ?? []) === meaningOf([...(expected[list] ?? []), ...(more[list] ?? [])]),
  );
  if (!isAsMeant || String(statedAccounts(result)) !== String(accounts)) {
    throw refuse('an anchor or an alias would change other blocks too. Write out the account list, and those blocks.');
  }
}
