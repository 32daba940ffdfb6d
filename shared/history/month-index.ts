// A month arranged by principal, so that a question about a few names need not fetch everyone's record.
// It is only ever a copy. It names the stamp of each document that it copied, and each part carries a hash of itself.
// Whatever is absent, stale or damaged is passed over for the documents themselves.
import { hash } from 'node:crypto';
import pMap from 'p-map';
import { groupBy, isSame, remember, sortedSet } from '../model/collections.js';
import { DAY_LOGS, STORE_PREFIXES } from '../model/names.js';
import { parsePrincipalArn, permissionSetOf } from '../model/principal.js';
import type { Stamp, Store } from '../store/store.js';
import { ignoreUnusable } from '../store/store.js';
import { ACCESS, Archive, type Copies, dayKey, monthOf, NEWEST_MONTH, readMonth, STORE_CALLS } from './archive.js';
import { subjectOf } from './states.js';
import type { Attribution, Found, Item, Read, TargetMonth, View } from './stored-formats.js';

const INDEX = `${STORE_PREFIXES.history}index/`;
const PARTS = 32;
/** Of a month's documents, the smallest are copied, up to this much. A function must hold them all at once. */
const MOST_BYTES = 16_000_000;
/** With fewer documents, a month is as quickly read as it is. */
const FEWEST_DOCUMENTS = 20;
const MOST_MONTHS_A_RUN = 3;

type Marks = Record<string, string>;

/** One document's items of a part's subjects, for each state. `frame` is the document without any. */
type Copy = { items: Item[][]; attributions: Attribution[]; frame?: TargetMonth };

/** The parts, by name. `head` is written last. */
interface Parts {
  head: { marks: Marks; principals: string[] };
  /** Nearly all of a view repeats the one before, so each thing that was found is kept once and named by its place. */
  reads: {
    found: Found[];
    views: (Omit<View, 'targets'> & { targets: number[] })[];
    days: [day: string, [runId: string, startedAt: string, startedMs: number, finishedAt: string, view: number][]][];
  };
  /** The clusters' documents, by key. */
  [part: number]: Record<string, Copy>;
}

/** Every question needs part 0: the Kubernetes subjects, what groups give, and the roles that lead to people. */
function partOf(subject: string): number {
  if (!parsePrincipalArn(subject) || permissionSetOf(subject)) return 0;
  return 1 + (Number.parseInt(hash('sha256', subject).slice(0, 6), 16) % (PARTS - 1));
}

const markOf = ({ bytes, mark }: Stamp) => `${bytes} ${mark}`;
const sha = (text: string) => hash('sha256', text);

/**
 * Copies are not validated, so each part hashes the newest format that its writer could copy. All but the head also hash
 * the head's marks, so that the parts of two writers cannot be mixed.
 */
function partsOf(store: Store, month: string, marks?: Marks) {
  const edition = sha(JSON.stringify([NEWEST_MONTH, marks]));
  const keyOf = (name: keyof Parts) => `${INDEX}${month}/${name}.json`;
  const opening = (name: keyof Parts, data: string) =>
    `{"schemaVersion":1,"check":"${sha(keyOf(name) + edition + sha(data))}","data":`;
  return {
    async get<Name extends keyof Parts>(name: Name): Promise<Parts[Name] | undefined> {
      // Whoever may read only the record itself still gets an answer.
      const body = (await store.get(keyOf(name)).catch(() => undefined))?.body ?? '';
      const data = body.slice(opening(name, '').length, -1);
      return body.startsWith(opening(name, data)) ? JSON.parse(data) : undefined;
    },
    async put<Name extends keyof Parts>(name: Name, part: Parts[Name]) {
      const data = JSON.stringify(part);
      await store.put(keyOf(name), `${opening(name, data)}${data}}`);
    },
  };
}

/** Reads each part once. */
export function monthIndex(store: Store): Copies {
  const listings = new Map<string, Promise<Map<string, Stamp> | undefined>>();
  const heads = new Map<string, Promise<Parts['head'] | undefined>>();
  const logs = new Map<string, Promise<Map<string, Read[]>>>();
  const parts = new Map<string, Promise<Parts[number][] | undefined>>();

  /** The month's head, if its copy of this document is current. */
  async function headFor(month: string, folder: string, key: string) {
    const head = await remember(heads, month, () => partsOf(store, month).get('head'));
    const stamp = head && (await remember(listings, folder, async () => store.stamps?.(folder)))?.get(key);
    return stamp && head.marks[key] === markOf(stamp) ? head : undefined;
  }

  async function partsFor(month: string, { marks, principals }: Parts['head'], isWanted: (subject: string) => boolean) {
    const wanted = new Set([0, ...principals.filter(isWanted).map(partOf)]);
    const found = await pMap(wanted, (part) => partsOf(store, month, marks).get(part), STORE_CALLS);
    return found.every((part) => part !== undefined) ? found : undefined;
  }

  return {
    async reads(day) {
      const month = monthOf(day);
      const head = await headFor(month, DAY_LOGS, dayKey(day));
      if (!head) return undefined;
      const unpacked = async () => unpack(await partsOf(store, month, head.marks).get('reads'));
      return (await remember(logs, month, unpacked)).get(day);
    },
    async document(month, key, isWanted) {
      const head = await headFor(month, `${ACCESS}${month}/`, key);
      const found = head && (await remember(parts, month, () => partsFor(month, head, isWanted)));
      const copies = found?.flatMap((part) => part[key] ?? []) ?? [];
      const frame = copies[0]?.frame;
      if (!frame) return undefined;
      const states = frame.states.map((state, place) => ({
        ...state,
        grants: copies.flatMap(({ items }) => items[place] ?? []),
      }));
      return { ...frame, states, attributions: copies.flatMap(({ attributions }) => attributions) };
    },
  };
}

/** Brings up to date the newest of the months that have changed. That also empties the index of one that has expired. */
export async function indexMonths(store: Store, most = MOST_MONTHS_A_RUN): Promise<void> {
  if (!store.stamps) return;
  const logs = [...(await store.stamps(DAY_LOGS))];
  const indexed = (await store.list(INDEX)).map((key) => monthOf(key.slice(INDEX.length)));
  const months = sortedSet([...logs.map(([key]) => monthOf(key.slice(DAY_LOGS.length))), ...indexed]);
  let left = most;
  for (const month of months.reverse()) {
    const stamps = [...(await store.stamps(`${ACCESS}${month}/`))].filter(([key]) => !key.includes('.people'));
    const days = logs.filter(([key]) => key.startsWith(DAY_LOGS + month));
    // A store's first scan is spared the work, since it may be its only one.
    if ((logs.length < 2 || stamps.length < FEWEST_DOCUMENTS) && !indexed.includes(month)) continue;
    // Stamps are taken first, so a document that changes while it is copied counts as stale.
    const sources = [...days, ...stamps];
    const marks = Object.fromEntries(sources.map(([key, stamp]) => [key, markOf(stamp)]));
    if (isSame((await partsOf(store, month).get('head'))?.marks, marks)) continue;

    const parts = partsOf(store, month, marks);
    await parts.put('reads', await pack(new Archive(store), month));
    const placed = new Map<string, number>();
    const partFor = (subject: string) => remember(placed, subject, () => partOf(subject));
    const split = (await clusterDocuments(store, stamps)).map(
      ([key, document]) => [key, splitBy(partFor, document)] as const,
    );
    const write = (part: number) =>
      parts.put(part, Object.fromEntries(split.flatMap(([key, of]) => of(part).map((copy) => [key, copy]))));
    await pMap(Array(PARTS).keys(), write, STORE_CALLS);
    const principals = [...placed].flatMap(([subject, part]) => (part > 0 ? subject : []));
    await partsOf(store, month).put('head', { marks, principals });
    if (--left === 0) return;
  }
}

async function pack(archive: Archive, month: string): Promise<Parts['reads']> {
  const { found, views, days }: Parts['reads'] = { found: [], views: [], days: [] };
  const places = new Map<Found | View, number>();
  const placeOf = (one: Found) => remember(places, one, () => found.push(one) - 1);
  const placeOfView = (view: View) =>
    remember(places, view, () => views.push({ ...view, targets: view.targets.map(placeOf) }) - 1);
  for (const day of (await archive.days()).filter((one) => monthOf(one) === month)) {
    const reads = await archive.readsOn([day]).catch(ignoreUnusable);
    if (reads)
      days.push([
        day,
        reads.map((one) => [one.runId, one.startedAt, one.startedMs, one.finishedAt, placeOfView(one.view)]),
      ]);
  }
  return { found, views, days };
}

/** By day. */
function unpack({ found, views, days }: Parts['reads'] = { found: [], views: [], days: [] }): Map<string, Read[]> {
  const whole = views.map((view) => ({ ...view, targets: view.targets.map((place) => found[place] as Found) }));
  const readOf = ([runId, startedAt, startedMs, finishedAt, view]: (typeof days)[number][1][number]): Read => ({
    runId,
    startedAt,
    startedMs,
    finishedAt,
    view: whole[view] as View,
  });
  return new Map(days.map(([day, reads]) => [day, reads.map(readOf)]));
}

async function clusterDocuments(store: Store, stamps: [string, Stamp][]) {
  let total = 0;
  const fitting = stamps
    .toSorted(([, a], [, b]) => a.bytes - b.bytes)
    .filter(([, { bytes }]) => {
      total += bytes;
      return total <= MOST_BYTES;
    });
  const read = async ([key]: [string, Stamp]) => {
    const document = await readMonth(store, key).catch(ignoreUnusable);
    return document?.target.type === 'cluster' ? [[key, document] as const] : [];
  };
  return (await pMap(fitting, read, STORE_CALLS)).flat();
}

/** Only part 0 has the states themselves. The others have their items, if any, at the same places. */
function splitBy(partFor: (subject: string) => number, document: TargetMonth) {
  const items = document.states.map(({ grants }) => groupBy(grants, (item) => partFor(subjectOf(item))));
  const authors = groupBy(document.attributions, ({ subject }) => partFor(subject));
  const frame = { ...document, states: document.states.map((state) => ({ ...state, grants: [] })), attributions: [] };
  return (part: number): Copy[] => {
    const copy = { items: items.map((state) => state.get(part) ?? []), attributions: authors.get(part) ?? [] };
    if (part === 0) return [{ ...copy, frame }];
    return copy.attributions.length + copy.items.flat().length > 0 ? [copy] : [];
  };
}
