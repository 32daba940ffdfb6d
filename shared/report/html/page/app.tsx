import { count } from '../../../model/text.js';
import { FOR_EXCEL } from '../../csv.js';
import { describeCoverage, isLive } from '../data.js';
import { csvOfView, describeFilters } from '../select/csv.js';
import { selectTargets } from '../select/targets.js';
import { TABS, tabsOf } from '../select/view.js';
import { Access } from './access.js';
import { Coverage, Limits, STATUSES } from './coverage.js';
import { Filters } from './filters.js';
import { Findings } from './findings.js';
import { Matrix } from './matrix.js';
import { Link, usePage } from './parts.js';
import { Abridged, RunningHeader } from './print.js';

const CONTENTS = { findings: Findings, access: Access, matrix: Matrix, coverage: Coverage };

export function App({ isAbridged }: { isAbridged: boolean }) {
  const { data, view, isPrinting } = usePage();
  // A grid of many clusters does not fit on paper, so it is printed as a list.
  const Content = CONTENTS[isPrinting && view.tab === 'matrix' ? 'access' : view.tab];
  return (
    <>
      <RunningHeader />
      <header>
        <div class="masthead">
          <div>
            <p class="product">access-drift</p>
            <h1>{data.verdict}</h1>
            <p class="run">{data.run}</p>
          </div>
          <CoverageSummary />
          {isPrinting && <p>{describeFilters(view, data)}</p>}
        </div>
        <div class="bar">
          <nav aria-label="Views">
            {tabsOf(data).map((tab) => (
              <Link key={tab} to={{ ...view, tab, page: undefined }} isCurrent={tab === view.tab}>
                {TABS[tab].title}
              </Link>
            ))}
          </nav>
        </div>
      </header>
      <Filters>
        <button type="button" onClick={() => download(`access-drift-${view.tab}.csv`, csvOfView(data, view))}>
          Export CSV
        </button>
        <button type="button" onClick={() => print()}>
          Print
        </button>
      </Filters>
      <main tabIndex={-1}>
        <EmptyAccount />
        <Abridged isAbridged={isAbridged}>
          <Content />
        </Abridged>
        {isPrinting && view.tab !== 'coverage' && <Coverage />}
        <Limits isOpen={view.tab === 'coverage'} />
      </main>
    </>
  );
}

function EmptyAccount() {
  const { data, view } = usePage();
  const empty =
    (view.account || view.target) &&
    [...selectTargets(data, view).selected.values()].find(({ status }) => status === 'empty');
  return empty ? (
    <p class="notice">Account {empty.account} was read, and no cluster or VPN endpoint was found.</p>
  ) : null;
}

function CoverageSummary() {
  const { data } = usePage();
  const { targets: all, regions, narrowed, warnings, complete, lacking, leftOut } = data;
  const targets = all.filter(isLive);
  const empty = all.filter(({ status }) => status === 'empty').length;
  const shares = Object.entries(STATUSES)
    .map(([status, label]) => ({ status, label, amount: targets.filter((one) => one.status === status).length }))
    .filter(({ amount }) => amount > 0);
  const facts = [
    ...shares.map(({ amount, label }) => `${amount} ${label.toLowerCase()}`),
    empty > 0 && count(empty, 'empty account'),
    count(regions.length, 'region'),
    warnings.length > 0 && count(warnings.length, 'warning'),
    narrowed && 'narrowed',
    lacking.includes('people') && 'people not read',
  ];
  return (
    <Link to={{ tab: 'coverage' }} class={`summary ${complete && lacking.length === 0 ? '' : 'incomplete'}`}>
      <b>{describeCoverage(data)}</b>
      <span class="shares">
        {shares.map(({ status, amount }) => (
          <i key={status} class={status} style={{ flexGrow: amount }} />
        ))}
      </span>
      <small>{facts.filter(Boolean).join(' · ')}</small>
      {leftOut && <small>{leftOut}</small>}
    </Link>
  );
}

function download(name: string, text: string): void {
  const href = URL.createObjectURL(new Blob([FOR_EXCEL, text], { type: 'text/csv' }));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  URL.revokeObjectURL(href);
}
