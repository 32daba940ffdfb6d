// The steps that end the paths in a view.
import { stepsOf } from '../../../access/removal/joined.js';
import type { Assumer } from '../../../model/assumer.js';
import { uniqueBy } from '../../../model/collections.js';
import type { Person } from '../../../model/principal.js';
import type { Removal } from '../../../model/removal.js';
import type { PageData, PageTarget } from '../data.js';
import { keyOfAssumer, keyOfPerson, withPlace } from '../ends.js';
import type { ClusterPath, SelfGrantWay, VpnWay } from './unpack.js';

export type Path = ClusterPath | VpnWay | SelfGrantWay;

const placesOf = (path: Path) => ('places' in path ? path.places : path.targets);

/** Undefined where the page had no room for it. */
export function removalOn(data: PageData, path: Path, target: number): Removal | undefined {
  const [places = [], on] = 'places' in path ? [path.ends.steps, path.ends.on] : [path.ends[target], target];
  const removal = data.removals[places[places.length > 1 && 'power' in path ? path.power : 0] ?? -1];
  return removal && withPlace(removal, data.targets[on] as PageTarget);
}

function holderOf(data: PageData, path: Path) {
  return { principal: path.principal, account: data.targets[placesOf(path)[0] ?? -1]?.account ?? '' };
}

export const removalOfPerson = (data: PageData, path: Path, person: Person): Removal | undefined =>
  data.removalsBehind[keyOfPerson(person, holderOf(data, path))];

/** Each step once. `isWhole` is false if the page had no room for some. */
function stepsAmong(removals: (Removal | undefined)[]) {
  const steps = removals.flatMap((removal) => (removal ? stepsOf(removal) : []));
  return { steps: uniqueBy(steps, ({ key }) => key), isWhole: removals.every(Boolean) };
}

/** Those that end the paths themselves. */
export function stepsOfPaths(data: PageData, paths: Path[]) {
  return stepsAmong(paths.flatMap((path) => placesOf(path).map((target) => removalOn(data, path, target))));
}

/** Those that take only these people and assumers off a holder's path. */
export function stepsBehind(data: PageData, path: Path, people: Person[], assumers: Assumer[]) {
  return stepsAmong([
    ...people.map((person) => removalOfPerson(data, path, person)),
    ...assumers.map((assumer) => data.removalsBehind[keyOfAssumer(assumer, holderOf(data, path))]),
  ]);
}
