// Answers the view's question about access: its names, and then its targets, marks, grade, namespace and address.

import { select, waysInDoubt } from '../../../access/select.js';
import { overlaps, rangesIn } from '../../../access/vpn-cells.js';
import { groupBy, remember } from '../../../model/collections.js';
import { weaker } from '../../../model/cover.js';
import type { Grade } from '../../../model/effect.js';
import { isGlob } from '../../../model/glob.js';
import type { TargetType } from '../../../model/target.js';
import { listOf } from '../../../model/text.js';
import type { Marked, PageData, PageHolder, PageTarget } from '../data.js';
import { isAddress } from './finding-search.js';
import { selectNamed } from './named.js';
import type { Term } from './search.js';
import { type Places, selectTargets } from './targets.js';
import { type ClusterWay, isUndeclared, type SelfGrantWay, type VpnWay, type Way } from './unpack.js';
import { markOf, typeOfKey, type View } from './view.js';

export interface Answer<Own = Way> {
  holder: PageHolder;
  ways: Own[];
}

interface Section<Own> extends Places {
  answers: Answer<Own>[];
  /** What was asked for is given by these too, and it is not known whether a person who was named is behind them. */
  unsure: Way[];
}

export interface SelfGrants extends Places {
  ways: SelfGrantWay[];
  /** Says where IAM's policies were not read. */
  unread?: string;
}

export interface Access {
  /** Each is left out where the question is only about the other. */
  clusters?: Section<ClusterWay>;
  vpn?: Section<VpnWay>;
  /** Left out where the view is about marks or use, which these do not have. */
  selfGrants?: SelfGrants;
  /** Why the question cannot be answered. */
  fault?: string;
  /** What each name in the search stands for. */
  terms: Term[];
  /** Ways that the filters dropped, though they may amount to what was asked for. */
  ungraded: Way[];
  escalating: Way[];
  hiddenComponents: number;
  /** Only undeclared access was asked for, and some access was never compared. */
  hasUncompared?: boolean;
  /** A name may be a person's, and people or trust policies were not read. */
  mayMissPeople: boolean;
  /** A name was given, and IAM's policies were not read. */
  mayMissRoles: boolean;
}

export function selectAccess(data: PageData, view: View): Access {
  const address = view.address?.trim() || undefined;
  const question = {
    namespace: view.namespace?.trim().toLowerCase() || undefined,
    grade: view.grade as Grade | undefined,
  };
  const { terms, isFound, unsure, ...named } = selectNamed(data, view.who);
  const names = terms.map(({ text }) => text);
  const mayMissPeople =
    data.lacking.some((source) => source === 'people' || source === 'trust') &&
    terms.some(({ mayBePerson }) => mayBePerson);
  const withoutPolicies = data.withoutPolicies.filter((account) => !view.account || account === view.account);
  const mayMissRoles = names.length > 0 && data.withoutPolicies.length > 0;
  const access: Access = { terms, mayMissPeople, mayMissRoles, ungraded: [], escalating: [], hiddenComponents: 0 };
  function placesOf(type: TargetType): Places {
    const places = selectTargets(data, view, type);
    const isElsewhere = data.names && names.length > 0 && !isFound && !isAskedAlready(names, data.names);
    if (isElsewhere) return { ...places, unsought: 'That name is not in this page.' };
    const isInDoubt =
      mayMissPeople ||
      (type === 'cluster' && mayMissRoles) ||
      (type === 'cluster' && data.lacking.includes('creator')) ||
      (data.names !== undefined && !data.complete);
    if (hasUnknownGroup(places)) return { ...places, isPartlyRead: true, none: 'Unknown' };
    return { ...places, isPartlyRead: places.isPartlyRead || isInDoubt };
  }
  if (address && !isAddress(address)) {
    return { ...access, fault: `${address} is not an address such as 10.0.4.7, or a range such as 10.0.0.0/16.` };
  }
  if (question.namespace && isGlob(question.namespace)) {
    return { ...access, fault: 'Give the name of one namespace, such as kube-system, and not a pattern.' };
  }
  const asksClusters = Boolean(question.namespace || question.grade || view.tab === 'matrix');
  const type = typeOfKey(view.target);
  if (address && type === 'cluster') {
    return { ...access, fault: 'An address asks about VPN endpoints, so it cannot go with a cluster. Clear one.' };
  }
  if (asksClusters && type === 'vpn-endpoint') {
    return { ...access, fault: 'A namespace or a grade asks about clusters, so it cannot go with a VPN. Clear one.' };
  }

  function within<Own extends Way>(ways: Own[], { selected }: Places): Own[] {
    const isSelected = (index: number) => selected.has(index);
    return ways
      .filter(({ targets }) => targets.some(isSelected))
      .map((way) => (way.targets.every(isSelected) ? way : { ...way, targets: way.targets.filter(isSelected) }));
  }
  function isMarked(cover: Marked['cover']): boolean {
    const mark = markOf({ cover });
    access.hasUncompared ||= view.mark === 'undeclared' && mark === 'uncompared';
    return !view.mark || mark === view.mark;
  }
  function sectionOf<Own extends Way>(places: Places, ways: Own[], unsure: Way[]): Section<Own> {
    const byHolder = groupBy(ways, ({ holder }) => data.holders[holder] as PageHolder);
    const answers = [...byHolder].map(([holder, ways]) => ({ holder, ways }));
    return { ...places, answers, unsure };
  }

  if (asksClusters || (!address && type !== 'vpn-endpoint')) {
    const places = placesOf('cluster');
    const showsAll = view.components || data.names || names.length > 0 || question.grade === 'cluster-admin';
    const here = within(named.clusters, places);
    const marked = (way: ClusterWay) => ({
      ...way,
      powers: way.powers.filter(({ cover }) => isMarked(weaker(way.cover, cover))),
    });
    const ways = view.mark ? here.map(marked).filter(({ powers }) => powers.length > 0) : here;
    const isNarrowed = question.grade || question.namespace;
    const asked = isNarrowed ? select(ways, question).map(({ way }) => way) : ways;
    const shown = asked.filter((way) => showsAll || !way.component || isUndeclared(way));
    if (isNarrowed) Object.assign(access, waysInDoubt(ways, question));
    access.hiddenComponents = asked.length - shown.length;
    const inDoubt = select(within(unsure.clusters, places), question).map(({ way }) => way);
    access.clusters = sectionOf(places, shown, inDoubt);
  }
  if (address || (!asksClusters && type !== 'cluster')) {
    const places = placesOf('vpn-endpoint');
    const asked = (all: VpnWay[]) => {
      const ways = within(all, places).filter(({ cover }) => isMarked(cover));
      return address ? reaching(ways, address) : ways;
    };
    access.vpn = sectionOf(places, asked(named.vpn), asked(unsure.vpn));
  }
  if (!view.mark && !data.unused) access.selfGrants = selfGrantsOn(named.selfGrants, access, withoutPolicies);
  return access;
}

/** On the targets that the view's other sections are about. */
function selfGrantsOn(all: SelfGrantWay[], { clusters, vpn }: Access, withoutPolicies: string[]): SelfGrants {
  const sections = [clusters, vpn].filter((section) => section !== undefined);
  const selected = new Map(sections.flatMap((section) => [...section.selected]));
  const ways = all.flatMap((way) => {
    const places = way.places.filter((index) => selected.has(index));
    return places.length > 0
      ? { ...way, places, targets: places.map((index) => selected.get(index) as PageTarget) }
      : [];
  });
  const accounts = new Set([...selected.values()].map(({ account }) => account));
  const lacking = withoutPolicies.filter((account) => accounts.has(account));
  const unread =
    lacking[0] &&
    `IAM's policies were not read in ${listOf(lacking, 3)}, so it is not known who may assume a role there, or let themselves in.`;
  const isSought = sections.some(({ unsought }) => !unsought) && (!unread || lacking.length < accounts.size);
  return {
    ways,
    selected,
    unread,
    gaps: sections.flatMap(({ gaps }) => gaps),
    unsought: isSought ? undefined : (unread ?? sections[0]?.unsought),
    isPartlyRead: Boolean(unread) || sections.some(({ isPartlyRead }) => isPartlyRead),
  };
}

/** What the filters dropped, though it may be what was asked for. The screen, the paper and the CSV all say it. */
export function cautionsOf(
  { terms, clusters, vpn, ungraded, escalating, hasUncompared, mayMissPeople, mayMissRoles }: Access,
  { holders, names: asked, unmatched, unused }: PageData,
  view: View,
): string[] {
  const names = (ways: Way[]) => listOf(ways.map(({ holder }) => holders[holder]?.label ?? ''));
  const unsure = [clusters, vpn].flatMap((section) => section?.unsure ?? []);
  return [
    asked && `This page holds only the access of ${asked.join(', ')}.`,
    unused && `This page holds only the access with no use seen in ${unused}.`,
    ...unmatched,
    ...terms.filter(({ isKnown }) => !isKnown).map(describeUnknown),
    unsure[0] && `It is not known who is in ${names(unsure)}, so a person may also have what those give.`,
    vpn &&
      hasUnknownGroup(vpn) &&
      'It is not known who is in some VPN groups, so a person may also have what those give.',
    mayMissPeople && 'People or trust policies were not read in full, so a person may have more than is shown.',
    mayMissRoles && "IAM's policies were not read, so a name may lead to more roles than are shown.",
    ungraded.length > 0 && `The ungraded access of ${names(ungraded)} may amount to this grade.`,
    escalating.length > 0 && `These can reach ${view.namespace} by first becoming cluster admin: ${names(escalating)}.`,
    hasUncompared && 'Some access here was not compared with the desired state, and may be undeclared too.',
  ].filter((caution) => typeof caution === 'string');
}

const hasUnknownGroup = ({ selected }: Places) => [...selected.values()].some((one) => one.hasUnknownGroup);

const describeUnknown = ({ text, isExclusion }: Term) =>
  isExclusion ? `“${text}” excludes nothing in this page.` : `No name in this page matches “${text}”.`;

const isAskedAlready = (names: string[], asked: string[]) => names.every((name) => asked.includes(name));

export const HIDDEN_COMPONENTS = 'Not shown: the everyday access of nodes and services.';

function reaching(ways: VpnWay[], address: string): VpnWay[] {
  const near = new Map<string, boolean>();
  const found = new Map<string, string[]>();
  return ways
    .filter(({ prefix }) => remember(near, prefix, () => overlaps(prefix, address)))
    .map((way) => ({ ...way, reached: remember(found, `${way.prefix} ${way.holes}`, () => rangesIn(way, address)) }))
    .filter(({ reached }) => reached.length > 0);
}
