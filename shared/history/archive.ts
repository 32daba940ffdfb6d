import pMap from 'p-map';
import { isSame, remember, sortedSet } from '../model/collections.js';
import { shortHash } from '../model/hash.js';
import { DAY_LOGS, STORE_PREFIXES } from '../model/names.js';
import { refOf, targetKey } from '../model/target.js';
import { byText } from '../model/text.js';
import { readDocument, requireSameAccount, type Store, updateDocument } from '../store/store.js';
import { subjectOf } from './states.js';
import {
  DAY_LOG,
  type DayLog,
  type Found,
  monthSchema,
  type NewRead,
  type Read,
  type Section,
  type TargetMonth,
} from './stored-formats.js';

export const ACCESS = `${STORE_PREFIXES.history}access/`;

export const STORE_CALLS = { concurrency: 8 };

/** How many days' logs are searched, each way, for the reads on either side of a span. */
const MOST_DAYS_SEARCHED = 31;

/** Of a month's documents. The sections that version 2 did not change are still written as version 1. */
export const NEWEST_MONTH = 2;
const versionOf = ({ section }: Section) => (section && section !== 'people' ? 2 : 1);

export const dayOf = (time: string) => time.slice(0, 10);
export const monthOf = (time: string) => time.slice(0, 7);

export const dayKey = (day: string) => `${DAY_LOGS}${day}.json`;
// Hashed, since cluster names may differ by letter case alone and some file systems' names may not.
export const monthKey = (month: string, { section, ...target }: Section) =>
  `${ACCESS}${month}/${shortHash(targetKey(target), 16)}${section ? `.${section}` : ''}.json`;

export const readMonth = (store: Store, key: string) =>
  readDocument<TargetMonth>(store, key, monthSchema(), NEWEST_MONTH);

/** Quicker copies of documents. Where one gives undefined, the document itself is fetched. */
export interface Copies {
  reads(day: string): Promise<Read[] | undefined>;
  /** With at least the subjects that are wanted, who must be the same in every call. */
  document(month: string, key: string, isWanted: (subject: string) => boolean): Promise<TargetMonth | undefined>;
}

function readsIn(log: DayLog | undefined): Read[] {
  const views = new Map(log?.views.map((view) => [view.id, view]));
  return (log?.reads ?? []).flatMap(({ runId, startedAt, finishedAt, view: id }) => {
    const view = views.get(id);
    return view ? { runId, startedAt, startedMs: Date.parse(startedAt), finishedAt, view } : [];
  });
}

/** The history's documents, for one run or one question. It fetches each day's log once. */
export class Archive {
  private readonly logs = new Map<string, DayLog | undefined>();
  private readonly lastFound = new Map<string, Map<string, Found>>();
  private listed?: string[];

  constructor(
    readonly store: Store,
    private readonly copies?: Copies,
  ) {}

  /** The days on which something was read, oldest first. */
  async days(): Promise<string[]> {
    this.listed ??= (await this.store.list(DAY_LOGS)).flatMap(
      (key) => /\/(\d{4}-\d\d-\d\d)\.json$/.exec(key)?.[1] ?? [],
    );
    return this.listed;
  }

  async log(day: string): Promise<DayLog | undefined> {
    if (!this.logs.has(day)) {
      const log = await readDocument<DayLog>(this.store, dayKey(day), DAY_LOG);
      for (const view of log?.views ?? []) view.targets = view.targets.map((found) => this.shared(found));
      this.logs.set(day, log);
    }
    return this.logs.get(day);
  }

  /** A change to one target makes a new view of them all. Keeping one copy of the rest saves most of the memory. */
  private shared(found: Found) {
    const last = this.lastFound.get(found.region)?.get(found.name);
    if (last && isSame(last, found)) return last;
    remember(this.lastFound, found.region, () => new Map()).set(found.name, found);
    return found;
  }

  /** Oldest first. */
  async readsOn(days: string[]): Promise<Read[]> {
    const ofDay = async (day: string) => (await this.copies?.reads(day)) ?? readsIn(await this.log(day));
    return ([] as Read[]).concat(...(await pMap(days, ofDay, STORE_CALLS)));
  }

  /** The reads of a span, and of as many days on each side as it takes for those `outside` it to be enough. */
  async readsAround(since: string, until: string, isEnough: (outside: Read[], all: Read[]) => boolean) {
    const days = await this.days();
    const earlier = days.filter((day) => day < dayOf(since)).slice(-MOST_DAYS_SEARCHED);
    const later = days.filter((day) => day > dayOf(until)).slice(0, MOST_DAYS_SEARCHED);
    let reads = await this.readsOn(days.filter((day) => day >= dayOf(since) && day <= dayOf(until)));
    for (;;) {
      const before = earlier.length > 0 ? reads.filter(({ finishedAt }) => finishedAt <= since) : [];
      const after = later.length > 0 ? reads.filter(({ startedAt }) => startedAt > until) : [];
      const back = earlier.length > 0 && !isEnough(before, reads) ? earlier.splice(-1) : [];
      const on = later.length > 0 && !isEnough(after, reads) ? later.splice(0, 1) : [];
      if (back.length + on.length === 0) return reads;
      reads = [...(await this.readsOn(back)), ...reads, ...(await this.readsOn(on))];
    }
  }

  /** Harmless to repeat. */
  async addRead(account: string, { view, ...times }: NewRead): Promise<void> {
    const day = dayOf(times.startedAt);
    const read = { ...times, view: view.id };
    const add = (log: DayLog = { schemaVersion: 1, account, views: [], reads: [] }) => {
      requireSameAccount(this.store, log.account, account);
      const isRepeat = log.reads.some(
        (other) => other.runId === read.runId && other.startedAt === read.startedAt && other.view === read.view,
      );
      if (isRepeat) return log;
      return {
        ...log,
        views: log.views.some(({ id }) => id === view.id) ? log.views : [...log.views, view],
        reads: [...log.reads, read].sort((a, b) => byText(a.startedAt + a.finishedAt, b.startedAt + b.finishedAt)),
      };
    };
    this.logs.set(day, await updateDocument(this.store, dayKey(day), add, DAY_LOG));
    this.listed = sortedSet([...(await this.days()), day]);
  }

  /** Tells which targets have a checkpoint in this month, for one call. */
  async checkpointsIn(month: string): Promise<(target: Section) => boolean> {
    const keys = new Set(await this.store.list(`${ACCESS}${month}/`));
    return (target) => keys.has(monthKey(month, target));
  }

  /** With `isWanted`, it has only those subjects' items. */
  async targetMonth(month: string, target: Section, isWanted?: (subject: string) => boolean) {
    const key = monthKey(month, target);
    const copy = isWanted && (await this.copies?.document(month, key, isWanted));
    const document = copy ?? (await readMonth(this.store, key));
    if (!isWanted) return document;
    for (const state of document?.states ?? []) state.grants = state.grants.filter((item) => isWanted(subjectOf(item)));
    return document;
  }

  async changeTargetMonth(month: string, target: Section, change: (known: TargetMonth) => Partial<TargetMonth>) {
    const empty: TargetMonth = { schemaVersion: 1, target: refOf(target), states: [], attributions: [] };
    const merge = (known = empty): TargetMonth => ({ ...known, ...change(known), schemaVersion: versionOf(target) });
    await updateDocument(this.store, monthKey(month, target), merge, monthSchema(), NEWEST_MONTH);
  }
}
