import { type Group, groupBy, remember, sortedSet, uniqueBy } from '../model/collections.js';
import type { Block, DesiredState } from '../model/desired.js';
import type { ChangeKind, DesiredChange, DesiredDiff, Position, Version } from '../model/diff.js';
import { shortHash } from '../model/hash.js';
import { typesIn } from '../model/scope.js';
import { isAtLeast, worstFirst } from '../model/severity.js';
import { TARGET_TYPES, type TargetType } from '../model/target.js';
import { byText, count, listOf } from '../model/text.js';
import { accountGroups, inAccounts } from './accounts.js';
import { assertionChanges } from './assertions.js';
import { clusterTopics } from './cluster-topics.js';
import { eligibleTopics } from './eligible-topic.js';
import { oversightTopics, topLevelChanges } from './oversight.js';
import { describePlaces, type Place, Places } from './places.js';
import { ruleTopic } from './rule-topic.js';
import { exactNames, regionsRead, statementsOf } from './statements.js';
import { both, type Cause, compareTopics, type Pair, Side, type Verdict } from './topic.js';
import { unnamedChanges } from './unnamed.js';

const MAX_NAMED_TARGETS = 50;

export function diffVersions(versions: Pair<Version>, now: Date): DesiredDiff {
  const states = both(versions, ({ state }) => state);
  const causes: Cause[] = [
    ...topLevelChanges(states).map((verdict) => ({ ...verdict, ...topPosition(verdict, versions), targets: [] })),
    ...typesIn({}).flatMap((type) => causesInAccounts(type, versions, now.getTime())),
    ...assertionChanges(versions, now.getTime()),
    ...unnamedChanges(versions),
  ];
  // One line, such as a block's managedBy, can change many items alike.
  const hashes = new Map<string[], string>();
  const alike = groupBy(causes, ({ kind, severity, says, detail, targets, file, line }) =>
    JSON.stringify([kind, severity, says, detail, remember(hashes, targets, () => shortHash(targets, 64)), file, line]),
  );
  const changes = [...alike.values()].map(changeOf);
  return {
    schemaVersion: 1,
    changes: changes.sort(
      (a, b) => worstFirst(a, b) || byText(a.file, b.file) || a.line - b.line || byText(a.summary, b.summary),
    ),
  };
}

/** What changes alike in several accounts is one cause. */
function causesInAccounts(type: TargetType, versions: Pair<Version>, now: number): Cause[] {
  const groups = accountGroups(both(versions, ({ state }) => state));
  const found = groups.flatMap((group) =>
    causesOn(type, versions, group.states, now).map((one) => ({ group, ...one })),
  );
  if (groups.length === 1) return found;
  return [...groupBy(found, keyOfVerdict).values()].map((same) => {
    const places = same.flatMap(({ group, targets }) => targets.map((place) => ({ group, place })));
    const targets = [...groupBy(places, ({ place }) => place)].map(([place, own]) => {
      const some = own.map(({ group }) => group);
      return inAccounts(place, some, groups);
    });
    return { ...same[0], effects: effectsOf(same), targets };
  });
}

const effectsOf = (verdicts: Verdict[]) => verdicts.flatMap(({ effects = [] }) => effects);

function keyOfVerdict({ kind, severity, subject, says, detail }: Verdict): string {
  return JSON.stringify([kind, severity, subject, says, detail]);
}

function causesOn(type: TargetType, versions: Pair<Version>, states: Pair<DesiredState>, now: number): Cause[] {
  const all = [states.before, states.after];
  const blocks = all.flatMap((state) => [...state.clusters, ...state.vpnEndpoints]);
  const named = blocks.flatMap(({ regions = [] }) => regions);
  const regions = both(states, regionsRead(all, named));
  const places = new Places();
  const contents = new Map<string, number>();
  const names = exactNames(all, type);
  const sides = both(states, (state, when) => {
    const account = [state, states.after, states.before]
      .map((one) => one.account)
      .find((one) => typeof one === 'string');
    // A dropped region is one change, and not one for each thing that was declared there.
    const stillRead = regions[when].filter((region) => regions.after.includes(region));
    return new Side(statementsOf(state, type, { places, contents, names, account, regions: stillRead }), state);
  });
  const groupNames = new Map([...states.before.groupNames, ...states.after.groupNames]);
  const topics = [
    ...(type === 'cluster' ? clusterTopics(sides, now) : [ruleTopic(sides, now, groupNames)]),
    ...eligibleTopics(sides, now),
    ...oversightTopics(sides, now),
  ];
  const verdicts = compareTopics(topics, sides, places);

  const ids = new Map<Place[], number>();
  const descriptions = new Map<string, string[]>();
  const describe = (lists: Place[][]) =>
    remember(descriptions, lists.map((list) => remember(ids, list, () => ids.size)).join(), () =>
      describePlaces(lists.flat(), regions.after),
    );
  const position = positionFinder(type, versions, sides);
  return [...groupBy(verdicts, keyOfVerdict).values()].map((same) => ({
    ...same[0],
    ...position(same[0], same[0].places[0]),
    effects: effectsOf(same),
    targets: describe(same.map((one) => one.places)),
    noun: TARGET_TYPES[type].noun,
  }));
}

function topPosition({ path = [] }: Pick<Verdict, 'path'>, { before, after }: Pair<Version>): Position {
  return after.locate(undefined, path) ?? before.locate(undefined, path) ?? { file: '', line: 1 };
}

/** Points at what was edited, in the new state: the item, or else the keys that decide where an unchanged item applies. */
function positionFinder(type: TargetType, versions: Pair<Version>, sides: Pair<Side>) {
  const { blocks } = TARGET_TYPES[type];
  const nameKey = type === 'cluster' ? 'name' : 'id';
  const keysOf = (block: Block) => ({
    [nameKey]: sortedSet(block.names).join(),
    account: block.accounts?.join() ?? '',
    region: sortedSet(block.regions ?? []).join(),
    matchTags: JSON.stringify(Object.entries(block.matchTags ?? {}).sort()),
  });
  const selection = new Map<Block, string>();
  const selectionOf = (block: Block) => remember(selection, block, () => JSON.stringify(keysOf(block)));
  const bySelection = both(versions, ({ state }) => groupBy<Block, string>(state[blocks], selectionOf));

  return ({ statement, path = [] }: Verdict, place: Place | undefined): Position => {
    if (!statement) return topPosition({ path }, versions);
    const { block, kind, subject } = statement;
    const isNew = versions.after.has(block);
    const [here, there] = isNew ? (['after', 'before'] as const) : (['before', 'after'] as const);
    // The same item in a block that is gone from this side: the block's names, regions or tags were edited.
    const twin = sides[there]
      .about(kind, subject)
      .find((other) => !bySelection[here].has(selectionOf(other.block)) && other.content === statement.content);
    if (twin && !bySelection[there].has(selectionOf(block))) {
      const [mine, theirs] = [keysOf(block), keysOf(twin.block)];
      const key = Object.keys(mine).find((one) => mine[one] !== theirs[one]) ?? nameKey;
      return versions.after.locate(isNew ? block : twin.block, [key]) ?? topPosition({}, versions);
    }
    if (isNew) {
      const isInAddedRegion = place?.regions.every((region) => !isRead(versions.before.state, region));
      const wasWritten =
        bySelection.before.has(selectionOf(block)) &&
        sides.before.about(kind, subject).some((other) => other.content === statement.content);
      if (isInAddedRegion && wasWritten) return topPosition({ path: ['regions'] }, versions);
      return versions.after.locate(block, [...statement.path, ...path]) ?? topPosition({}, versions);
    }
    // What was removed has no line, so its block stands for it.
    const [remaining] = bySelection.after.get(selectionOf(block)) ?? [];
    return (
      versions.after.locate(remaining, remaining ? statement.path.slice(0, 1) : [blocks]) ?? topPosition({}, versions)
    );
  };
}

const isRead = ({ regions }: DesiredState, region: string) => regions === 'all' || regions.includes(region);

function changeOf(same: Group<Cause>): DesiredChange {
  const { kind, severity, says, detail, targets, noun = '', file, line } = same[0];
  const subjects = sortedSet(same.map(({ subject }) => subject));
  const isOne = targets.length === 1 && !targets[0]?.includes('*');
  const howMany =
    targets.length > 3 && !targets.some((one) => one.includes('*')) ? `${count(targets.length, noun)}:` : `${noun}s`;
  const where = targets.length === 0 ? '' : ` On ${isOne ? noun : howMany} ${listOf(targets, MAX_NAMED_TARGETS)}.`;
  const summary = `${subjects.length > 1 ? 'Each of ' : ''}${listOf(subjects)} ${says}.${where}`;
  const effects = uniqueBy(effectsOf(same), (effect) => JSON.stringify(effect));
  const id = shortHash([kind, severity, subjects, says, detail, noun, targets], 12);
  const loss = same.some(isLoss) && { loss: true as const };
  return { id, kind, severity, summary, effects, ...loss, targets, file, line };
}

/** These are graded by what goes unseen or unguarded. The other kinds are graded by what someone gains. */
const OVERSIGHT: ChangeKind[] = ['coverage', 'ignore', 'guard', 'setting', 'no-admin', 'unsure'];

function isLoss({ kind, severity, effects = [], takesAway }: Verdict): boolean {
  const isLessWatched = OVERSIGHT.includes(kind) && isAtLeast(severity, 'high');
  return takesAway || isLessWatched || effects.some(({ change }) => change === 'loses');
}
