// Runs in the browser. Preact puts names into the document only as text.
import './page.css';
import './print.css';
import { render } from 'preact';
import type { PageData } from '../data.js';
import { addressOf, readAddress, viewOf } from '../select/view.js';
import { App } from './app.js';
import { type Page, PageContext } from './parts.js';
import { drawWhenPrinting, type Paper } from './print.js';

const data: PageData = JSON.parse(document.getElementById('data')?.textContent ?? '');
const root = document.getElementById('page') as HTMLElement;
let view = readAddress(location.hash, data);

const go: Page['go'] = (next, isSameStep) => {
  view = viewOf(next, data);
  draw();
  history[isSameStep ? 'replaceState' : 'pushState'](null, '', addressOf(view));
};

/** It draws at once, which printing needs. */
function draw(paper?: Paper): void {
  const hasAccounts = data.targets.some(({ account }) => account !== data.targets[0]?.account);
  render(
    <PageContext.Provider value={{ data, view, go, isPrinting: paper !== undefined, hasAccounts }}>
      <App isAbridged={paper === 'abridged'} />
    </PageContext.Provider>,
    root,
  );
}

addEventListener('popstate', () => {
  view = readAddress(location.hash, data);
  draw();
});
drawWhenPrinting(draw);
draw();
