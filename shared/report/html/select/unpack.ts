// Turns the page's packed tables back into the ways that the engine's `select` takes.

import { admitted } from '../../../access/behind.js';
import type { AccessPath, Power } from '../../../model/access.js';
import type { Assumer } from '../../../model/assumer.js';
import { remember } from '../../../model/collections.js';
import { weaker } from '../../../model/cover.js';
import type { Person } from '../../../model/principal.js';
import type { SelfGrantRoute } from '../../../model/who.js';
import {
  behindOf,
  type Held,
  type Marked,
  type PageData,
  type PageHolder,
  type PageRoute,
  type PageSelfGrant,
  type PageTarget,
  type VpnPath,
} from '../data.js';
import { unpackUse } from '../uses.js';

/** `people` are those whom it admits, and whom the question leaves in. So are its assumers. `isIndirect` is `select`'s. */
export type Way = Held & { principal: string; people?: Person[]; assumedBy?: Assumer[]; isIndirect?: boolean };
export type ClusterWay = Way &
  Omit<PageRoute, 'powers'> & {
    powers: readonly (Power & Marked)[];
    /** The place of the list that `powers` were chosen from. */
    allPowers: number;
  };
/** `power` is its place among all of its route's. */
export type ClusterPath = Way & AccessPath & Pick<PageRoute, 'component' | 'dormant'> & { power: number };
/** `reached` is the part of the address or range that was asked about. */
export type VpnWay = Way & VpnPath & { ranges: string[]; reached?: string[] };

/** `places` are its targets' indexes. */
export type SelfGrantWay = Omit<SelfGrantRoute, 'start'> &
  Pick<PageSelfGrant, 'ends'> & { places: number[]; isIndirect?: boolean };

const tables = new WeakMap<PageData, (ClusterWay | VpnWay)[]>();

/** Each has all its keys from the start, since copies that add a key are several times slower to read. */
export function waysIn(data: PageData): (ClusterWay | VpnWay)[] {
  function wayOf({
    holder,
    targets,
    idle,
    uses,
    ends,
    cover,
    steps,
    conditions,
    component,
    dormant,
    powers,
  }: PageRoute): ClusterWay {
    const { principal } = data.holders[holder] as PageHolder;
    const { people: all, assumedBy } = behindOn(data, { holder, idle });
    const people = all && admitted({ conditions }, all);
    return {
      holder,
      targets,
      idle,
      uses,
      ends,
      cover,
      steps,
      conditions,
      component,
      dormant,
      powers: data.powers[powers] ?? [],
      allPowers: powers,
      principal,
      people,
      assumedBy,
    };
  }
  function vpnWayOf(path: VpnPath): VpnWay {
    const { principal } = data.holders[path.holder] as PageHolder;
    return { ranges: [path.prefix], principal, people: behindOn(data, path).people, ...path };
  }
  return remember(tables, data, () => [...data.routes.map(wayOf), ...data.vpnPaths.map(vpnWayOf)]);
}

export function behindOn(data: PageData, { holder, idle }: Pick<Held, 'holder' | 'idle'>) {
  const behind = behindOf(data, data.holders[holder] as PageHolder);
  if (!idle) return behind;
  const names = new Set(idle);
  return { ...behind, people: behind.people?.filter(({ name }) => names.has(name)) };
}

const selfGrants = new WeakMap<PageData, SelfGrantWay[]>();

export function selfGrantsIn(data: PageData): SelfGrantWay[] {
  return remember(selfGrants, data, () =>
    data.selfGrants.map(({ principal, targets: places, means, people = -1, ends }) => {
      const targets = places.map((index) => data.targets[index] as PageTarget);
      const how = data.means[means] as PageData['means'][number];
      return {
        account: targets[0]?.account ?? '',
        principal,
        targets,
        places,
        ends,
        ...how,
        people: data.people[people],
      };
    }),
  );
}

const arns = new WeakMap<PageData, string[]>();

/** Every IAM principal that the page names. */
export function principalsIn(data: PageData): string[] {
  return remember(arns, data, () => {
    const own = data.holders.flatMap(({ assumedBy }) => assumedBy?.own ?? []);
    const named = [...data.holders, ...data.assumers.flat(), ...own, ...data.selfGrants];
    return [...new Set(named.map(({ principal }) => principal))].filter((principal) => principal.startsWith('arn:'));
  });
}

/** There are as many as a group's members times its bindings, so ask only for those that are shown. */
export function pathsOf({ powers: lists }: PageData, ways: ClusterWay[]): ClusterPath[] {
  return ways.flatMap(({ powers, allPowers, ...way }) =>
    powers.map((power, place) => ({
      ...way,
      ...power,
      power: lists[allPowers]?.indexOf(power, place) ?? place,
      steps: way.steps.concat(power.steps),
      cover: weaker(way.cover, power.cover),
    })),
  );
}

/** Its use on each of its targets, with the people whom it has there. */
export function usesOn(data: PageData, way: Way) {
  const isTheirs = way.people !== behindOn(data, way).people;
  return way.targets.map((target) => {
    const use = way.uses?.[target];
    return { target, people: way.people, ...(use && unpackUse(use, way.people, isTheirs)) };
  });
}

export function isUndeclared({ cover, powers = [] }: Marked & { powers?: readonly Marked[] }): boolean {
  return cover?.standing === 'undeclared' || powers.some((power) => power.cover?.standing === 'undeclared');
}
