import type { ComponentChildren } from 'preact';
import { useMemo, useRef, useState } from 'preact/hooks';
import { sortedSet } from '../../../model/collections.js';
import { RANKED_GRADES } from '../../../model/effect.js';
import { isGlob } from '../../../model/glob.js';
import { SEVERITIES } from '../../../model/severity.js';
import { describeLocation, isTargetType, targetKey } from '../../../model/target.js';
import { gapLabel, isGap, type PageData } from '../data.js';
import { namesIn, searchFor } from '../select/search.js';
import { activeFilters, FILTERS, type Filter, MARKS, offersTarget, TABS, type View } from '../select/view.js';
import { Link, nameOf, usePage } from './parts.js';
import { GRADE_LABELS } from './path.js';

type Choice = [value: string, text: string];

const MOST_SUGGESTIONS = 300;

const PLACEHOLDERS: Partial<Record<Filter, string>> = {
  search: 'Name, severity, address or prod-*',
  who: 'Name or ARN',
  namespace: 'Any',
  address: '10.0.4.7',
};

/** On a phone they are folded away, so that the findings come first. */
export function Filters({ children }: { children: ComponentChildren }) {
  const { view } = usePage();
  const [isOpen, setOpen] = useState(false);
  const active = activeFilters(view).length;
  return (
    <search class={isOpen ? 'open' : ''} aria-label="Filters">
      <div class="actions">
        <button type="button" class="toggle" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          Filters{active > 0 && ` (${active})`}
        </button>
        {active > 0 && <Link to={{ tab: view.tab }}>Clear</Link>}
        {children}
      </div>
      <div class="fields">
        {TABS[view.tab].filters.map((name) => (
          <Field key={name} name={name} />
        ))}
      </div>
    </search>
  );
}

function Field({ name }: { name: Filter }) {
  const { data, view, go, hasAccounts } = usePage();
  const value = view[name] ?? '';
  const placeholder = PLACEHOLDERS[name];
  const choices = useMemo(() => choicesOf(name, data, hasAccounts, view), [name, view.account, view.tab]);
  // Thousands of options are not drawn again for each key that is pressed.
  const options = useMemo(
    () =>
      choices.map(([value, text]) => (
        <option key={value} value={value}>
          {text}
        </option>
      )),
    [choices],
  );
  const set = (next: string, isSameStep = false) =>
    go({ ...view, page: undefined, ...(name === 'account' && { target: undefined }), [name]: next }, isSameStep);
  const typing = useRef<{ text: string; isDeleting: boolean } | undefined>(undefined);
  /** A search is one step in the history, however many letters it has. Deleting or replacing it starts the next. */
  function type(text: string) {
    const last = typing.current?.text === value ? typing.current : undefined;
    const isLonger = text.startsWith(value);
    typing.current = { text, isDeleting: !isLonger && value.startsWith(text) };
    set(text, Boolean(last && (isLonger || last.isDeleting)));
  }
  function endSearch() {
    typing.current = undefined;
  }

  if (name === 'components') {
    return (
      <label class="check">
        <input
          type="checkbox"
          checked={Boolean(value)}
          onChange={({ currentTarget }) => set(currentTarget.checked ? 'shown' : '')}
        />
        {FILTERS[name]}
      </label>
    );
  }
  if (!placeholder && !value && (choices.length === 0 || (name === 'account' && !hasAccounts))) return null;
  return (
    <div class="field" data-name={name}>
      <label for={name}>{FILTERS[name]}</label>
      {placeholder ? (
        <>
          <input
            {...{ id: name, value, placeholder }}
            type="search"
            list={`${name}-choices`}
            autocomplete="off"
            autocapitalize="off"
            spellcheck={false}
            onInput={({ currentTarget }) => type(currentTarget.value)}
            onBlur={endSearch}
            onKeyDown={({ key }) => key === 'Enter' && endSearch()}
          />
          <datalist id={`${name}-choices`}>{options}</datalist>
        </>
      ) : (
        <select id={name} value={value} autocomplete="off" onChange={({ currentTarget }) => set(currentTarget.value)}>
          <option value="">Any</option>
          {options}
          {value && !choices.some(([known]) => known === value) && <option value={value}>{value}</option>}
        </select>
      )}
    </div>
  );
}

function choicesOf(name: Filter, data: PageData, hasAccounts: boolean, { account, tab }: View): Choice[] {
  const plain = (values: string[]) =>
    sortedSet(values)
      .slice(0, MOST_SUGGESTIONS)
      .map((value): Choice => [value, value]);
  const orMore = (label: string, index: number) => (index === 0 ? label : `${label} or more`);
  switch (name) {
    case 'who':
      return plain(namesIn(data).map(({ name }) => (isGlob(name) || /[,;"]/.test(name) ? searchFor(name) : name)));
    case 'namespace':
      return plain(data.powers.flat().flatMap(({ namespaces = [] }) => namespaces.filter((one) => !isGlob(one))));
    case 'account':
      return sortedSet(data.targets.map((target) => target.account)).map((id) => [id, id]);
    case 'owner':
      return plain(data.causes?.flatMap(({ owner }) => owner ?? []) ?? []);
    case 'target':
      return data.targets
        .filter((target) => (!account || target.account === account) && offersTarget(tab, targetKey(target)))
        .map((target) => {
          const location = describeLocation({
            region: target.region,
            account: hasAccounts ? target.account : undefined,
          });
          const where = isTargetType(target.type)
            ? location
            : hasAccounts && target.type !== 'account' && target.account;
          const gap = isGap(target) ? ` – ${gapLabel(target).toLowerCase()}` : '';
          return [targetKey(target), `${nameOf(target)}${where ? ` (${where})` : ''}${gap}`];
        });
    case 'grade':
      return RANKED_GRADES.map((grade, index) => [grade, orMore(GRADE_LABELS[grade], index)]);
    case 'severity':
      return SEVERITIES.map((severity, index) => [severity, orMore(severity, index)]);
    case 'mark':
      return data.causes ? Object.entries(MARKS) : [];
    default:
      return [];
  }
}
