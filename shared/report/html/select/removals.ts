// The steps that end the paths in a view.
import { stepsOf, withheld } from '../../../access/removal/joined.js';
import { type NamedPart, NOT_THEIRS, namedIn } from '../../../access/removal/named.js';
import { uniqueBy } from '../../../model/collections.js';
import type { Person } from '../../../model/principal.js';
import type { Removal } from '../../../model/removal.js';
import type { PageData, PageTarget } from '../data.js';
import { keyOfAssumer, keyOfGroup, keyOfPerson, withPlace } from '../ends.js';
import { principalsOf, termsOf } from './search.js';
import type { ClusterPath, SelfGrantWay, VpnWay } from './unpack.js';

export type Path = ClusterPath | VpnWay | SelfGrantWay;

const placesOf = (path: Path) => ('places' in path ? path.places : path.targets);

/** Undefined where the page had no room for it. */
function removalOn(data: PageData, path: Path, target: number): Removal | undefined {
  const [places = [], on] = 'places' in path ? [path.ends.steps, path.ends.on] : [path.ends[target], target];
  const removal = data.removals[places[places.length > 1 && 'power' in path ? path.power : 0] ?? -1];
  return removal && withPlace(removal, data.targets[on] as PageTarget);
}

function holderOf(data: PageData, path: Path) {
  return { principal: path.principal, account: data.targets[placesOf(path)[0] ?? -1]?.account ?? '' };
}

export const removalOfPerson = (data: PageData, path: Path, person: Person): Removal | undefined =>
  data.removalsBehind[keyOfPerson(person, holderOf(data, path))];

/** Narrowing one policy would end nothing, so the page holds no such step. */
const OF_ADMINISTRATOR: Removal = {
  key: 'administrator',
  summary: 'End their right to administer the account',
  first: 'Until then they can give themselves this role again. “Can let themselves in” has the step.',
};

function removalOfPart(data: PageData, path: Path, part: NamedPart): Removal | undefined {
  if ('assumer' in part) {
    const { assumer } = part;
    return assumer.administrator ? OF_ADMINISTRATOR : data.removalsBehind[keyOfAssumer(assumer, holderOf(data, path))];
  }
  return data.removalsBehind[(part.wholeGroup ? keyOfGroup : keyOfPerson)(part.person, holderOf(data, path))];
}

/** The steps for a search are those that `who` gives for its names. */
export function removalsFor(data: PageData, search?: string) {
  const { partsAmong, isCommon } = namedIn(principalsOf(termsOf(data, search)));
  return {
    /** Ends the path itself. */
    own(path: Path, target: number): Removal | undefined {
      const removal = removalOn(data, path, target);
      return removal && isCommon(path) ? withheld(removal, `${NOT_THEIRS} Clear the name for the command.`) : removal;
    },
    /** Take only those who were named off it. Empty where it is their own, as a VPN's rule is its group's. */
    theirs(path: Path): (Removal | undefined)[] {
      if (!path.isIndirect) return [];
      return partsAmong(path.people, 'steps' in path ? path.assumedBy : [])
        .filter((part) => !('ranges' in path && 'wholeGroup' in part))
        .map((part) => removalOfPart(data, path, part));
    },
  };
}

/** Those that end the paths themselves. */
export function stepsOfPaths(data: PageData, paths: Path[], search?: string) {
  const { own } = removalsFor(data, search);
  return stepsAmong(paths.flatMap((path) => placesOf(path).map((target) => own(path, target))));
}

/** Each step once. `isWhole` is false if the page had no room for some. */
export function stepsAmong(removals: (Removal | undefined)[]) {
  const steps = removals.flatMap((removal) => (removal ? stepsOf(removal) : []));
  return { steps: uniqueBy(steps, ({ key }) => key), isWhole: removals.every(Boolean) };
}
