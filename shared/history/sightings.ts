import { isSame, remember, uniqueBy } from '../model/collections.js';
import { principalKey } from '../model/iam.js';
import { DIRECTORY } from '../model/people.js';
import { isFullScope, isInScope } from '../model/scope.js';
import { isTargetType, refOf, type TargetRef, targetKey } from '../model/target.js';
import { MINUTE } from '../model/time.js';
import { monthOf } from './archive.js';
import type { Found, Read, Section, Unread, View } from './stored-formats.js';

/** What one read says about one section of a target: its state, that it was not there, or why it cannot say. */
type Sight = { state: string; partial?: boolean } | { absent: true } | Unread;

/** Successive reads of one month, too close together for a gap. The first speaks for all. */
export interface Run {
  first: Read;
  last: Read;
  /** A new copy. To make one for every run of every target would cost more than the rest of a question. */
  reads(): Read[];
}

export function runOf(reads: Read[], start = 0, end = reads.length): Run {
  return { first: reads[start] as Read, last: reads[end - 1] as Read, reads: () => reads.slice(start, end) };
}

/** Successive runs that saw the same. Few reads see a change, so later steps have far less to do. */
export type Sighting = Sight & { month: string; runs: [Run, ...Run[]] };

export const SHORTEST_GAP_MS = 30 * MINUTE;

export const TRUST: Section = { ...DIRECTORY, section: 'trust' };
export const ASSUMERS: Section = { type: 'account', region: '*', name: 'IAM', section: 'assumers' };
export const peopleSection = (holder: string): Section => ({
  ...DIRECTORY,
  name: principalKey(holder),
  section: 'people',
});

const ABSENT: Sight = { absent: true };
const INSIDE_NOT_ASKED: Unread = { cause: 'not-covered', reason: 'The scans did not ask for them.' };
const POLICIES_NOT_ASKED: Unread = { cause: 'not-covered', reason: "The scans did not ask for IAM's policies." };
export const PEOPLE_NOT_ASKED: Unread = { cause: 'not-covered', reason: 'The scans did not ask for people.' };

export const isScheduled = ({ view }: { view: View }) => view.scope.targets === undefined;

/** A repair leaves the directory unread by design, and a narrowed scan may have no use for a role. */
export const isDueToName = ({ scope }: View) => isFullScope(scope) && !scope.withoutNames;

/** Whether it says who had access to the whole target. */
export function isWhole(sight: Sight): boolean {
  return 'absent' in sight || ('state' in sight && !sight.partial);
}

/** The clusters and endpoints that any of these reads found, and the keys of those whose inside any asked for. */
export function targetsIn(reads: Read[]): { targets: TargetRef[]; hasInside: Set<string> } {
  const said = [...outlineOf(reads).said];
  return {
    targets: uniqueBy(said, targetKey).map(refOf),
    hasInside: new Set(said.filter(({ inside }) => inside).map(targetKey)),
  };
}

/** The reads, in runs that share a view. */
export const runsOf = (reads: Read[]) => outlineOf(reads).runs;

/** Covers each read that looked for the section. With `scansCount`, so does each full scan, which found it absent. */
export function sightingsOf(section: Section, reads: Read[], scansCount = false): Sighting[] {
  const sightIn = sightOf(section);
  const sightings: Sighting[] = [];
  for (const run of isTargetType(section.type) ? runsAbout(section.name, reads) : runsOf(reads)) {
    const { view, startedAt } = run.first;
    const sight = sightIn(view) ?? (scansCount && isDueToName(view) && ABSENT);
    if (!sight) continue;
    const open = sightings.at(-1);
    if (open && startedAt.startsWith(open.month) && isSameSight(open, sight)) open.runs.push(run);
    else sightings.push({ ...sight, month: monthOf(startedAt), runs: [run] });
  }
  return sightings;
}

/**
 * The reads that may have looked for a target, in runs that all say the same about it. Nearly every view is new for
 * another target's sake, so this is what keeps a year's work from growing with targets times changes.
 */
function runsAbout(name: string, reads: Read[]): Run[] {
  const { scans, ofAll, byName } = outlineOf(reads);
  const breaks = [...(byName.get(name) ?? []), ...ofAll].sort((a, b) => a.place - b.place);
  const runs: Run[] = [];
  breaks.forEach(({ place, check }, index) => {
    const end = breaks[index + 1]?.place ?? scans.length;
    if (check) runs.push(check);
    if (end > place) runs.push(runOf(scans, place, end));
  });
  return runs;
}

/** Where a target may differ from the scan before: at the scan of this place, or in a check that came just before it. */
interface Break {
  place: number;
  check?: Run;
}

const outlines = new WeakMap<Read[], ReturnType<typeof outline>>();

/** Worked out once for a list, however many targets are looked up in it. The list must not change afterwards. */
const outlineOf = (reads: Read[]) => remember(outlines, reads, () => outline(reads));

function outline(reads: Read[]) {
  // A view belongs to one day's log, so no run goes on into the next month.
  const runs: Run[] = [];
  let start = 0;
  reads.forEach((read, place) => {
    const next = reads[place + 1];
    if (next?.view === read.view && isPrompt(read, next)) return;
    runs.push(runOf(reads, start, place + 1));
    start = place + 1;
  });

  const scans: Read[] = [];
  const ofAll: Break[] = [];
  const byName = new Map<string, Break[]>();
  const said = new Set<Found>();
  const add = (name: string, check?: Run) => remember(byName, name, () => []).push({ place: scans.length, check });
  for (const run of runs) {
    const { scope, targets } = run.first.view;
    const last = scans.at(-1);
    const before = last && !scope.targets && looksAlike(last, run.first) ? last.view.targets : undefined;
    if (scope.targets)
      for (const name of new Set([...scope.targets, ...targets].map(({ name }) => name))) add(name, run);
    else if (!last || !before || !isPrompt(last, run.first)) ofAll.push({ place: scans.length });
    targets.forEach((found, place) => {
      const other = before?.[place];
      if (found === other) return;
      said.add(found);
      if (other) for (const name of new Set([found.name, other.name])) add(name);
    });
    if (!scope.targets) scans.push(...run.reads());
  }
  return { runs, scans, ofAll, byName, said };
}

const isPrompt = (last: Read, next: Read) => next.startedMs - last.startedMs <= SHORTEST_GAP_MS;

/** Whether two scans can be compared target by target. */
function looksAlike(a: Read, b: Read): boolean {
  if (monthOf(a.startedAt) !== monthOf(b.startedAt) || a.view.targets.length !== b.view.targets.length) return false;
  return (['scope', 'regions', 'unlisted'] as const).every((part) => isSame(a.view[part], b.view[part]));
}

type Loose = { state?: string; partial?: boolean; absent?: true } & Partial<Unread>;

function isSameSight(a: Loose, b: Loose): boolean {
  return a.state === b.state && a.partial === b.partial && a.cause === b.cause && a.reason === b.reason;
}

/** What a view says about a section. Undefined if it did not look. */
function sightOf({ section, ...target }: Section): (view: View) => Sight | undefined {
  if (section === 'trust') return ({ trust }) => (trust ? { state: trust } : undefined);
  if (section === 'assumers') return (view) => view.assumers ?? (isDueToName(view) ? POLICIES_NOT_ASKED : undefined);
  if (section === 'people') {
    const find = finder<NonNullable<View['people']>[number]>(({ holder }) => holder === target.name);
    return (view) => (view.people ? find(view.people) : isDueToName(view) ? PEOPLE_NOT_ASKED : undefined);
  }
  const find = finder<Found>(
    ({ name, region, type }) => name === target.name && region === target.region && type === target.type,
  );
  return (view) => {
    const found = find(view.targets);
    const sight = found ?? whyNotFound(target, view);
    if (section === 'terms') {
      if (found && 'terms' in found && found.terms) return { state: found.terms };
      return sight && isWhole(sight) ? ABSENT : undefined;
    }
    return section && found ? insideOf(found, view) : sight;
  };
}

/** Tries the place of the last match first, since one read's list is much like the next's. */
function finder<T>(isWanted: (item: T) => boolean): (items: T[]) => T | undefined {
  let place = 0;
  return (items) => {
    const likely = items[place];
    if (likely && isWanted(likely)) return likely;
    const index = items.findIndex(isWanted);
    if (index < 0) return undefined;
    place = index;
    return items[index];
  };
}

function insideOf(found: Found, view: View): Sight | undefined {
  // A check of named targets, as follows an event, leaves no gap by skipping the inside.
  if (found.inside || view.scope.targets) return found.inside;
  return 'cause' in found && found.cause === 'unreadable' ? found : INSIDE_NOT_ASKED;
}

function whyNotFound(target: TargetRef, { scope, regions, unlisted }: View): Sight | undefined {
  if (!isInScope(target, scope)) return undefined;
  if (scope.targets) return ABSENT;
  if (!regions.includes(target.region)) {
    return { cause: 'not-covered', reason: `${target.region} was not among the desired state's regions.` };
  }
  const listing = unlisted.find(({ type, region }) => region === target.region && type === target.type);
  return listing ? { cause: 'unreadable', reason: listing.reason } : ABSENT;
}
