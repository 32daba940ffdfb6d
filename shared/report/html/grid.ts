/** What one cell of a grid shows. */
export interface Mark {
  label: string;
  /** A class in page.css. */
  tone: string;
  drift: boolean;
  details: string[];
}

export interface Column {
  label: string;
  caption: string;
  /** Why an empty cell here does not mean "no access". */
  gap?: string;
}

export interface Row<Cell = Mark> {
  label: string;
  caption: string;
  /** Spelt out in full, for the details and the search. */
  name: string;
  /** How far to indent it. */
  depth?: number;
  /** One of AWS's own principals, hidden until asked for. */
  aws?: boolean;
  /** By column index. Empty cells are left out. */
  cells: [number, Cell][];
}

/** The access matrix and the picture of VPN reach are both grids. Cells are indexes into `marks`. */
export interface Grid {
  title: string;
  columns: Column[];
  rows: Row<number>[];
  marks: Mark[];
}

/** Puts `team-2` before `team-10`. */
export const byLabel = new Intl.Collator('en', { numeric: true }).compare;

/** A fleet repeats a few marks thousands of times, so each is stored once. */
export function gridOf(title: string, columns: Column[], rows: Row[]): Grid {
  const indexes = new Map<string, number>();
  const marks: Mark[] = [];

  function indexOf(mark: Mark): number {
    const key = JSON.stringify(mark);
    const index = indexes.get(key) ?? marks.push(mark) - 1;
    indexes.set(key, index);
    return index;
  }

  const packed = rows.map(
    (row): Row<number> => ({ ...row, cells: row.cells.map(([column, mark]) => [column, indexOf(mark)]) }),
  );
  return { title, columns, rows: packed, marks };
}
