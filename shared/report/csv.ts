import { stringify } from 'csv-stringify/sync';
import { printable } from '../model/text.js';

export type CsvRow = Record<string, string | undefined>;

/** Safe to open in a spreadsheet, even one that splits cells at semicolons: no cell is taken for a formula. */
export function csvOf(columns: string[], rows: CsvRow[]): string {
  return stringify(rows, {
    header: true,
    columns,
    escape_formulas: true,
    quoted_match: /[;\s]/,
    cast: { string: printable },
  });
}
