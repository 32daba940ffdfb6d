// Runs in the report page. Names reach the document only as text nodes, through `element`.

const PAGE_SIZE = 50;
const data = JSON.parse(document.getElementById('data').textContent);

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter(Boolean));
  return node;
}

function includesWords(search, ...texts) {
  const text = texts.join(' ').toLowerCase();
  const words = search.toLowerCase().split(' ');
  return words.every((word) => text.includes(word));
}

/** Keeps a section's list in step with its filters. Only one page is ever in the document, however long the list. */
function paginate(section, select, draw) {
  const form = section.querySelector('form');
  const pager = section.querySelector('.pager');
  const [status, previous, next] = pager.children;
  let items = [];
  let start = 0;

  function show() {
    const page = items.slice(start, start + PAGE_SIZE);
    draw(page);
    const range = items.length > PAGE_SIZE ? `${start + 1}–${start + page.length} of ` : '';
    const { noun } = pager.dataset;
    status.textContent = `${range}${items.length.toLocaleString('en')} ${items.length === 1 ? noun.slice(0, -1) : noun}`;
    previous.hidden = next.hidden = items.length <= PAGE_SIZE;
    // A button that became `disabled` would drop the keyboard's focus.
    previous.ariaDisabled = start === 0;
    next.ariaDisabled = start + PAGE_SIZE >= items.length;
  }

  function filter() {
    items = select(new FormData(form));
    start = 0;
    show();
  }

  form.addEventListener('input', filter);
  form.addEventListener('submit', (event) => event.preventDefault());
  for (const button of [previous, next]) {
    button.addEventListener('click', () => {
      if (button.ariaDisabled === 'true') return;
      start += button.value * PAGE_SIZE;
      show();
      if (section.getBoundingClientRect().top < 0) section.scrollIntoView();
    });
  }
  filter();
}

function showFindings(section, findings) {
  const matches = (filters, { severity, target, subject, summary, kind, id, effects, remarks }) =>
    filters.getAll('severity').includes(severity) &&
    ['', target].includes(filters.get('target')) &&
    includesWords(
      filters.get('search'),
      target,
      subject,
      summary,
      kind,
      id,
      ...effects.map(({ text }) => text),
      ...remarks,
    );
  const list = section.querySelector('ol');
  paginate(
    section,
    (filters) => findings.filter((finding) => matches(filters, finding)),
    (page) => list.replaceChildren(...page.map(findingItem)),
  );
}

function findingItem({ severity, label, subject, target, summary, effects, remarks, fix, kind, id }) {
  return element(
    'li',
    {},
    element('span', { className: `severity ${severity}` }, severity),
    element(
      'div',
      {},
      element(
        'h3',
        { title: subject },
        label ? [label, element('span', { className: 'quiet' }, ` on ${target}`)] : target,
      ),
      element('p', {}, summary),
      effects.map(({ change, text }) => element('p', { className: change }, text)),
      remarks.map((remark) => element('p', { className: 'quiet' }, remark)),
      fix && element('p', { className: 'fix' }, 'Repair: ', element('code', {}, fix.command)),
      fix?.edit && element('p', { className: 'fix' }, `In the editor: ${fix.edit}`),
    ),
    element('span', { className: 'identity quiet' }, kind, element('code', {}, id)),
  );
}

function showGrids(section, grids) {
  if (grids.length === 0) return;
  const table = section.querySelector('table');
  const details = section.querySelector('.details');
  let grid;
  let shown;

  function select(filters) {
    grid = withColumns(grids[filters.get('grid') ?? 0], filters.get('columns'));
    return grid.rows.filter(
      (row) =>
        (!row.aws || filters.has('aws')) &&
        (!filters.has('drift') || row.cells.some(([, mark]) => grid.marks[mark].drift)) &&
        includesWords(filters.get('search'), row.name, row.label),
    );
  }

  function draw(rows) {
    shown = rows;
    const corner = element('th', { scope: 'col' }, table.ariaLabel);
    const head = element(
      'tr',
      {},
      corner,
      grid.columns.map((column) => header('col', column)),
    );
    const body = element(
      'tbody',
      {},
      rows.map((row) => gridRow(grid, row)),
    );
    table.replaceChildren(element('thead', {}, head), body);
    table.parentElement.scrollTop = 0;
    table.querySelector('td')?.setAttribute('tabindex', 0);
    details.replaceChildren(
      element('p', { className: 'quiet' }, 'Click a cell, or move with the arrow keys, to see why.'),
    );
  }

  // The grid is one stop for the Tab key, which returns to the cell that last had the focus.
  table.addEventListener('focusin', ({ target: cell }) => {
    table.querySelector('[tabindex="0"]').tabIndex = -1;
    cell.tabIndex = 0;
    details.replaceChildren(...cellDetails(grid, shown[cell.parentElement.sectionRowIndex], cell.cellIndex - 1));
  });
  table.addEventListener('keydown', moveFocus);
  paginate(section, select, draw);
}

/** Keeps the columns that match, and the rows that have something in them, or might have. */
function withColumns(grid, search) {
  if (!search.trim()) return grid;
  const columns = grid.columns.filter(({ label, caption }) => includesWords(search, label, caption));
  const places = grid.columns.map((column) => columns.indexOf(column));
  const rows = grid.rows
    .map((row) => ({
      ...row,
      cells: row.cells.map(([column, mark]) => [places[column], mark]).filter(([place]) => place >= 0),
    }))
    .filter(({ cells }) => cells.length > 0 || columns.some(({ gap }) => gap));
  return { ...grid, columns, rows };
}

function header(scope, { label, caption, depth = 0 }) {
  const cell = element('th', { scope }, label, caption && element('small', {}, caption));
  cell.style.setProperty('--depth', depth);
  return cell;
}

function gridRow({ columns, marks }, row) {
  const held = new Map(row.cells);
  const cells = columns.map(({ gap }, column) => {
    const mark = marks[held.get(column)] ?? (gap && { label: '?', tone: 'unread' });
    const className = mark && `mark ${mark.tone}${mark.drift ? ' drift' : ''}`;
    return element('td', { tabIndex: -1 }, mark && element('span', { className }, mark.label));
  });
  return element('tr', {}, header('row', row), cells);
}

function cellDetails({ columns, marks }, row, column) {
  const { label, gap } = columns[column];
  const mark = marks[new Map(row.cells).get(column)];
  const lines = [...(mark?.details ?? (gap ? [] : ['Nothing is granted here.'])), gap && `Not checked: ${gap}`];
  return [element('h3', {}, `${row.name} · ${label}`), ...lines.filter(Boolean).map((line) => element('p', {}, line))];
}

function moveFocus(event) {
  const { cellIndex: column, parentElement: row } = event.target;
  const { sectionRowIndex: index, cells, parentElement: body } = row;
  const destination = {
    ArrowUp: [index - 1, column],
    ArrowDown: [index + 1, column],
    ArrowLeft: [index, Math.max(column - 1, 1)],
    ArrowRight: [index, column + 1],
    Home: [index, 1],
    End: [index, cells.length - 1],
  }[event.key];
  if (!destination || event.altKey || event.metaKey) return;
  event.preventDefault();
  body.rows[destination[0]]?.cells[destination[1]]?.focus();
}

showFindings(document.getElementById('findings'), data.findings);
showGrids(document.getElementById('access'), data.access);
showGrids(document.getElementById('reach'), data.reach);
