// The page on paper.
import type { ComponentChildren } from 'preact';
import { groupBy } from '../../../model/collections.js';
import { describeCoverage } from '../data.js';
import { countFindings, selectFindings } from '../select/findings.js';
import { PageContext, usePage } from './parts.js';

/** About 900 findings, or 100 sheets. A browser needs a minute and gigabytes to lay out ten times as many. */
const MOST_ELEMENTS = 20_000;

/** Draws the page for paper and back again. Nothing is laid out until `beforeprint` ends, so a trial is cheap. */
export function drawWhenPrinting(draw: (paper?: Paper) => void): void {
  let unfolded: HTMLDetailsElement[] = [];
  addEventListener('beforeprint', () => {
    draw('whole');
    if (document.querySelectorAll('.view > :not(#coverage) *').length > MOST_ELEMENTS) draw('abridged');
    // The steps that remove access are printed only where the reader opened them.
    const folded = document.querySelectorAll<HTMLDetailsElement>('details:not([open], .removal)');
    for (const details of folded) details.open = true;
    unfolded.push(...folded);
  });
  addEventListener('afterprint', () => {
    for (const details of unfolded) details.open = false;
    unfolded = [];
    draw();
  });
}

export type Paper = 'whole' | 'abridged';

/** It repeats as a table's head does, since Firefox has no margin boxes. */
export function RunningHeader() {
  const { data } = usePage();
  return (
    <div class="running">
      <p>
        {data.run}. {describeCoverage(data)}. {data.narrowed}
      </p>
    </div>
  );
}

/** Keeps a view that is too long for paper as it is on screen. */
export function Abridged({ isAbridged, children }: { isAbridged: boolean; children: ComponentChildren }) {
  const page = usePage();
  return (
    <PageContext.Provider value={isAbridged ? { ...page, isPrinting: false } : page}>
      {isAbridged && (
        <p class="notice">
          <b>This view is too long to print in full.</b> Only one page of its list follows. Narrow the filters, or
          export it as CSV.
        </p>
      )}
      {isAbridged && page.view.tab === 'findings' && <Tally />}
      <div class={isAbridged ? 'view abridged' : 'view'}>{children}</div>
    </PageContext.Provider>
  );
}

function Tally() {
  const { data, view } = usePage();
  const kinds = groupBy(selectFindings(data, view).causes, ({ severity, kind }) => `${severity} ${kind}`);
  return (
    <table class="tally">
      <thead>
        <tr>
          <th>Severity and kind</th>
          <th>Findings</th>
          <th>Targets</th>
        </tr>
      </thead>
      <tbody>
        {[...kinds].map(([name, causes]) => (
          <tr key={name}>
            <th>{name}</th>
            <td>{countFindings(causes).toLocaleString('en')}</td>
            <td>{new Set(causes.flatMap(({ findings }) => findings.map(({ target }) => target))).size}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
