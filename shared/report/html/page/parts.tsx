// The pieces that every tab uses.
import { type ComponentChildren, createContext } from 'preact';
import { useContext, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { groupBy, remember } from '../../../model/collections.js';
import { describeLocation, describeTarget, isTargetType, refOf, targetKey } from '../../../model/target.js';
import { listOf } from '../../../model/text.js';
import { gapLabel, type PageData, type PageTarget } from '../data.js';
import { searchFor } from '../select/search.js';
import { describeAmount, type Places } from '../select/targets.js';
import { addressOf, type View, viewOf } from '../select/view.js';

export interface Page {
  data: PageData;
  view: View;
  /** With `isSameStep`, Back passes over the view that this one replaces. */
  go(view: View, isSameStep?: boolean): void;
  /** On paper, nothing is paged or folded away. */
  isPrinting: boolean;
  hasAccounts: boolean;
}

export const PageContext = createContext<Page | undefined>(undefined);

export function usePage(): Page {
  return useContext(PageContext) as Page;
}

interface LinkProps {
  to: View;
  children: ComponentChildren;
  class?: string;
  /** Set on a tab. It stays where it is, and so keeps the focus. */
  isCurrent?: boolean;
  /** The ID of the section that takes the focus. Left out: all of the view. */
  section?: string;
}

export function Link({ to, children, class: className, isCurrent, section }: LinkProps) {
  const { data, go, isPrinting } = usePage();
  if (isPrinting) return <span class={className}>{children}</span>;
  function follow(event: MouseEvent) {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(to);
    if (isCurrent === undefined) focusOn(section);
  }
  return (
    <a
      href={addressOf(viewOf(to, data))}
      class={className}
      aria-current={isCurrent ? 'page' : undefined}
      onClick={follow}
    >
      {children}
    </a>
  );
}

function focusOn(section?: string): void {
  const part = section ? document.getElementById(section) : document.querySelector('main');
  if (!part) return;
  part.tabIndex = -1;
  part.focus({ preventScroll: true });
  if (part.getBoundingClientRect().top < 0) (section ? part : document.querySelector('nav'))?.scrollIntoView();
}

/** Leads to the access of this name, and of no other that has it as a part. */
export function NameLink({ name, children = name }: { name: string; children?: ComponentChildren }) {
  return <Link to={{ tab: 'access', who: searchFor(name) }}>{children}</Link>;
}

export function nameOf(target: PageTarget): string {
  return isTargetType(target.type) ? (target.label ?? target.name) : describeTarget(refOf(target));
}

const namesakes = new WeakMap<PageData, Map<string, PageTarget[]>>();

/** For a sentence. It says where the target is if another has its name. */
export function placeName(target: PageTarget, data: PageData): string {
  const name = nameOf(target);
  const same = remember(namesakes, data, () => groupBy(data.targets, nameOf)).get(name) ?? [];
  if (same.length < 2 || !isTargetType(target.type)) return name;
  const isElsewhere = same.some(({ account }) => account !== target.account);
  return `${name} (${describeLocation(isElsewhere ? target : { region: target.region })})`;
}

export function TargetLink({ target }: { target: PageTarget | undefined }) {
  const { hasAccounts } = usePage();
  if (!target) return null;
  const where = [
    hasAccounts && target.type !== 'account' && target.account,
    isTargetType(target.type) && target.region,
  ];
  return (
    <Link to={{ tab: target.type === 'assertion' ? 'findings' : 'access', target: targetKey(target) }} class="place">
      <b>{nameOf(target)}</b> <small>{where.filter(Boolean).join(' ')}</small>
    </Link>
  );
}

/** The first few of a list, and a button for the rest. */
export function Some<T>({ items, most, draw }: { items: T[]; most: number; draw: (item: T) => ComponentChildren }) {
  const { isPrinting } = usePage();
  const [isOpen, setOpen] = useState(false);
  const isLong = !isPrinting && items.length > most + 1;
  const lastShown = useRef<Element>(null);
  // The keyboard goes on at the first of the new items, and not after the last.
  useLayoutEffect(() => {
    const first = isOpen && lastShown.current?.nextElementSibling;
    if (!(first instanceof HTMLElement)) return;
    if (first.tabIndex < 0) first.tabIndex = -1;
    first.focus();
  }, [isOpen]);
  function toggle({ currentTarget: button }: { currentTarget: HTMLElement }) {
    lastShown.current = button.previousElementSibling;
    setOpen(!isOpen);
    if (isOpen) requestAnimationFrame(() => button.scrollIntoView({ block: 'nearest' }));
  }
  return (
    <>
      {(isLong && !isOpen ? items.slice(0, most) : items).map(draw)}
      {isLong && (
        <button type="button" class="more" aria-expanded={isOpen} onClick={toggle}>
          {isOpen ? 'Show fewer' : `Show ${items.length - most} more`}
        </button>
      )}
    </>
  );
}

const PAGE_SIZE = 20;

/**
 * Only one page of a list is in the document, however long the list. A view's `page` has a number for each of its lists,
 * as in `3.1`, and `slot` says which is this one's.
 */
export function usePaging(length: number, { slot = 0, section = '', label = 'Pages' } = {}) {
  const { view, go, isPrinting } = usePage();
  const pages = isPrinting ? 1 : Math.ceil(length / PAGE_SIZE);
  const numbers = view.page?.split('.') ?? ['1'];
  const within = (number: unknown) => Math.max(1, Math.min(Math.trunc(Number(number)) || 1, pages));
  const page = within(numbers[slot]);
  const viewAt = (number: unknown) => ({
    ...view,
    page: Object.assign([...numbers], { [slot]: within(number) }).join('.'),
  });
  const linkTo = (number: number, text: string) =>
    within(number) !== page && (
      <Link to={viewAt(number)} section={section}>
        {text}
      </Link>
    );
  function jump(event: SubmitEvent & { currentTarget: HTMLFormElement }) {
    event.preventDefault();
    go(viewAt(new FormData(event.currentTarget).get('page')));
    focusOn(section);
  }
  return {
    onPage: <T,>(items: T[]) => (isPrinting ? items : items.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE)),
    pager: pages > 1 && (
      <nav class="pager" aria-label={label}>
        {pages > 2 && linkTo(1, 'First')}
        {linkTo(page - 1, 'Previous')}
        <span>
          Page {page} of {pages}
        </span>
        {linkTo(page + 1, 'Next')}
        {pages > 2 && linkTo(pages, 'Last')}
        {pages > 3 && (
          <form key={page} onSubmit={jump}>
            <input type="number" name="page" min={1} max={pages} required aria-label="Go to page" placeholder="Page" />
            <button type="submit">Go</button>
          </form>
        )}
      </nav>
    ),
  };
}

interface HeadingProps {
  title: string;
  amount: number;
  noun: string;
  /** With `unsure`, an empty list does not mean none. */
  places: Places & { unsure?: unknown[] };
  detail?: string | false;
}

/** A list's size, with what could not be read for it. */
export function Heading({ title, amount, noun, places, detail }: HeadingProps) {
  const { gaps, unsought, unsure = [] } = places;
  const isPartlyRead = places.isPartlyRead || unsure.length > 0;
  const isUnknown = amount === 0 && unsure.length > 0 && !unsought;
  return (
    <>
      <div class="heading">
        <h2>{title}</h2>
        <p role="status" class={gaps.length > 0 || unsought || isUnknown ? 'caution' : 'quiet'}>
          {isUnknown ? 'Unknown' : describeAmount(amount, noun, { ...places, isPartlyRead })}
          {detail}
        </p>
      </div>
      {unsought && <p class="notice">{unsought}</p>}
      {gaps.length > 0 && <Gaps gaps={gaps} isOpen={amount === 0} />}
    </>
  );
}

/** One line until it is opened, so that long reasons cannot push the findings off the screen. */
function Gaps({ gaps, isOpen }: { gaps: PageTarget[]; isOpen: boolean }) {
  const { data, isPrinting, view } = usePage();
  const labels = [...groupBy(gaps, gapLabel)].map(
    ([label, same]) =>
      `${label}: ${listOf(
        same.map((gap) => placeName(gap, data)),
        3,
      )}`,
  );
  return (
    <details class="notice gaps" open={isOpen || isPrinting || Boolean(view.target)}>
      <summary>{labels.join('. ')}</summary>
      <Some
        items={[...groupBy(gaps, ({ reason }) => reason)]}
        most={10}
        draw={([reason, same]) => (
          <div class="gap">
            <div class="places">
              <Some items={same} most={10} draw={(gap) => <TargetLink target={gap} />} />
            </div>
            <p>{reason}</p>
          </div>
        )}
      />
    </details>
  );
}
