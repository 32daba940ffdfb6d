import { type Options, stringify } from 'csv-stringify/sync';
import { type Assumer, describeAssumer, setsAmong } from '../model/assumer.js';
import { remember } from '../model/collections.js';
import type { LastUse } from '../model/last-use.js';
import { type Person, permissionSetOf } from '../model/principal.js';
import type { Removal } from '../model/removal.js';
import type { TargetRef } from '../model/target.js';
import { printable } from '../model/text.js';
import type { ClusterRow, VpnRow } from '../model/who.js';

/** A spreadsheet that splits at semicolons does not heed quotes that open in the middle of its cell. */
const FORMULA_AFTER_SEMICOLON = /;(?=[\s"]*[=+\-@＝＋－＠])/g;

/** Safe to open in a spreadsheet, even one that splits cells at semicolons or tabs: no cell is taken for a formula. */
const AS_TEXT: Options = {
  escape_formulas: true,
  quoted_match: /[;\s]/,
  cast: { string: (text) => printable(text).replace(FORMULA_AFTER_SEMICOLON, ";'") },
};

/** A byte-order mark. Without it, Excel garbles accents. */
export const FOR_EXCEL = '\uFEFF';

const ROWS_IN_A_CHUNK = 256;

/** The file in chunks of whole lines. It takes rows only as chunks are asked for, so a file of any size fits in memory. */
export function* csvChunks<Row>(columns: Columns<Row>, rows: Iterable<Row>): Generator<string> {
  const cells = Object.values(columns);
  let records: (string | undefined)[][] = [Object.keys(columns)];
  for (const row of rows) {
    if (records.length === ROWS_IN_A_CHUNK) {
      yield stringify(records, AS_TEXT);
      records = [];
    }
    records.push(cells.map((cell) => cell(row)));
  }
  yield stringify(records, AS_TEXT);
}

/** What one line is about. It refers to its parts, which many lines share, since merging them for each is slow. */
export interface Line {
  /** Its kind, such as `access`, `gap` or `note`. */
  row: string;
  account?: string;
  target?: TargetRef;
  way?: Partial<Omit<ClusterRow & VpnRow, 'people' | 'peopleUnknown'>>;
  person?: Pick<Person, 'name' | 'group' | 'through' | 'disabled'>;
  /** On a person's line, it is theirs. */
  use?: LastUse;
  note?: string;
  remove?: Removal;
}

/** By heading, in the order of the file. */
export type Columns<Row> = Record<string, (row: Row) => string | undefined>;

/** A spreadsheet's cell holds 32,767 characters, and a file repeats it for each way in. */
const MOST_ASSUMERS = 50;
const assumersCells = new WeakMap<Assumer[], Map<string, string>>();

/** A person's line has only their own permission set's chains, or a file would grow with people times assumers. */
function assumersCell(all: Assumer[], { account = '', person }: Line): string {
  return remember(
    remember(assumersCells, all, () => new Map<string, string>()),
    person ? `${account} ${person.through}` : account,
    () => {
      const assumers = person ? setsAmong(all).filter((one) => permissionSetOf(one.principal) === person.through) : all;
      const shown = assumers.slice(0, MOST_ASSUMERS).map((one) => describeAssumer(one, account));
      const rest = assumers.length - shown.length;
      return [...shown, ...(rest > 0 ? [`and ${rest} more, which --format json lists`] : [])].join('; ');
    },
  );
}

/** Whether a way needs a line with no person, beside those of these people, to name all who can assume its role. */
export function hasOtherAssumers(assumers: Assumer[] | undefined, people: Pick<Person, 'through'>[]): boolean {
  const sets = new Set(people.flatMap(({ through }) => through ?? []));
  return Boolean(assumers?.some(({ principal, outside }) => outside || !sets.has(permissionSetOf(principal) ?? '')));
}

/** The columns that the files of `who`, the history and the page share. Each is a field of the JSON, as text. */
const COLUMNS = {
  row: ({ row }) => row,
  account: ({ account }) => account,
  region: ({ target }) => target?.region,
  target_type: ({ target }) => target?.type,
  target: ({ target }) => target?.name,
  principal: ({ way }) => way?.principal,
  grade: ({ way }) => way?.grade,
  namespaces: ({ way }) => way?.namespaces?.join(' '),
  ranges: ({ way }) => way?.ranges?.join(' '),
  via: ({ way }) => way?.via?.join(' > '),
  escalation: ({ way }) => way?.escalation,
  condition: ({ way }) => way?.condition,
  component: ({ way }) => way?.component,
  trusts: ({ way }) => way?.trusts?.join('; '),
  trust_open: ({ way }) => way?.trustOpen && 'true',
  assumed_by: (line) => {
    const { assumedBy, assumedByUnknown } = line.way ?? {};
    return assumedBy ? assumersCell(assumedBy, line) : assumedByUnknown && `unknown: ${assumedByUnknown}`;
  },
  person: ({ person }) => person?.name,
  person_group: ({ person }) => person?.group,
  last_used: ({ use }) => use?.lastUsed,
  unused_since: ({ use }) => use?.unusedSince,
  usage_unknown: ({ use }) => use?.usageUnknown,
  note: ({ note }) => note,
} satisfies Columns<Line>;

/** Spread these among a file's own columns. */
export function columns(...headings: (keyof typeof COLUMNS)[]): Columns<Line> {
  return Object.fromEntries(headings.map((heading) => [heading, COLUMNS[heading]]));
}

export const USE = columns('last_used', 'unused_since', 'usage_unknown');

/** Every file begins with these. */
export const PLACE = columns('row', 'account', 'region', 'target_type', 'target');
