import { joinRemovals } from '../../../access/removal/joined.js';
import { rangesIn } from '../../../access/vpn-cells.js';
import type { Removal } from '../../../model/removal.js';
import { inWords } from '../../../model/steps.js';
import { describeTarget, targetKey } from '../../../model/target.js';
import { type Columns, columns, csvChunks, type Line, PLACE } from '../../csv.js';
import { peopleOn, whoColumns } from '../../who/csv.js';
import { selfGrantLines } from '../../who/self-grant.js';
import {
  type Cause,
  describeCoverage,
  gapLabel,
  type Marked,
  type PageData,
  type PageFinding,
  type PageHolder,
  type PageTarget,
} from '../data.js';
import { type Access, cautionsOf, HIDDEN_COMPONENTS, selectAccess } from './access.js';
import { commandsOf, selectFindings } from './findings.js';
import { type Path, removalOfPerson, removalsFor, stepsAmong } from './removals.js';
import { type Places, selectTargets } from './targets.js';
import { type ClusterPath, pathsOf, type SelfGrantWay, usesOn, type VpnWay } from './unpack.js';
import { activeFilters, FILTERS, markOf, type View } from './view.js';

interface PageLine extends Line, Marked {
  target?: PageTarget;
  holder?: PageHolder;
  cause?: Cause;
  finding?: PageFinding;
  command?: string;
}

const FINDING: Columns<PageLine> = {
  id: ({ finding }) => finding?.id,
  severity: ({ cause }) => cause?.severity,
  kind: ({ cause }) => cause?.kind,
  subject: ({ finding }) => finding?.subject,
  summary: ({ cause }) => cause?.summary,
  effects: ({ cause }) => cause?.effects.map(({ text }) => text).join('; '),
  owner: ({ cause }) => cause?.owner,
  command: ({ command }) => command,
};

/** Beside those of `who`. A VPN's group and endpoint go by IDs, which mean nothing to a reader. */
const ACCESS: Columns<PageLine> = {
  principal_name: ({ holder }) => holder?.label,
  target_name: ({ target }) => target?.label ?? target?.name,
  person_disabled: ({ person }) => person?.disabled && 'true',
  mark: markOf,
  until: ({ cover }) => cover?.expires,
};

const OPEN_TRUST = 'Its trust policy is open to anyone.';

const COVERAGE: Columns<PageLine> = { status: ({ row, target }) => (row === 'target' ? target?.status : undefined) };

export function describeFilters(view: View, { targets }: PageData): string {
  const filters = activeFilters(view).map((name) => {
    const target = name === 'target' && targets.find((one) => targetKey(one) === view.target);
    const floor = name === 'grade' || name === 'severity' ? ' or more' : '';
    return `${FILTERS[name]}: ${target ? describeTarget(target) : view[name]}${floor}`;
  });
  return filters.length > 0 ? `Filters: ${filters.join('; ')}.` : 'Filters: none.';
}

/** Every page of the view. What was not read is in rows too, so that the file cannot be passed on without it. */
export function csvOfView(data: PageData, view: View): string {
  const { own, lines, places, notes = [] } = tableOf(data, view);
  const gaps = [...new Set(places.flatMap(({ gaps }) => gaps))].map((gap) => ({
    ...lineOn('gap', gap),
    note: `${gapLabel(gap)}. ${gap.reason ?? ''}`,
  }));
  const unsought = places.flatMap(({ unsought }) => (unsought ? `Not read. ${unsought}` : []));
  const limits = data.cannotSee.map(({ text }) => `Not shown: ${text}`);
  const remarks = [
    `${data.run}. ${describeCoverage(data)}. ${describeFilters(view, data)}`,
    ...notes,
    ...unsought,
    ...data.warnings,
    ...limits,
  ];
  const all = [...gaps, ...lines, ...remarks.flatMap((note) => (note ? { row: 'note', note } : []))];
  return [...csvChunks<PageLine>({ ...PLACE, ...own, ...columns('note') }, all)].join('');
}

interface Table {
  own: Columns<PageLine>;
  lines: PageLine[];
  places: Places[];
  notes?: (string | false | undefined)[];
}

function tableOf(data: PageData, view: View): Table {
  if (view.tab === 'coverage') {
    const places = selectTargets(data, view);
    const lines = [...places.selected.values()].map((target) => lineOn('target', target));
    return { own: COVERAGE, lines, places: [places] };
  }
  if (view.tab === 'findings') {
    const selection = selectFindings(data, view);
    const lines = selection.causes.flatMap((cause) =>
      cause.findings.map((finding) => ({
        ...{ ...lineOn('finding', data.targets[finding.target]), cause, finding },
        command: commandsOf({ findings: [finding] }, data).join('; '),
        note: [...finding.remarks, cause.advice, cause.edit].filter(Boolean).join('. '),
      })),
    );
    return { own: FINDING, lines, places: [selection] };
  }
  const access = selectAccess(data, view);
  const { clusters, vpn, selfGrants, fault, hiddenComponents } = access;
  const notes = [
    fault,
    ...cautionsOf(access, data, view),
    hiddenComponents > 0 && HIDDEN_COMPONENTS,
    selfGrants?.unread,
  ];
  const places = [clusters, vpn].filter((section) => section !== undefined);
  const { own, theirs } = removalsFor(data, view.who);
  const removalOn: Remover = (path, target) => {
    const { steps, isWhole } = stepsAmong(theirs(path));
    if (!isWhole) return undefined;
    return steps[0] ? joinRemovals(steps) : own(path, target);
  };
  return {
    own: { ...whoColumns(true, Boolean((data.routes[0] ?? data.vpnPaths[0])?.uses)), ...ACCESS },
    lines: [
      ...accessLines(access, data, removalOn),
      ...(selfGrants?.ways ?? []).flatMap((way) => linesOfSelfGrant(way, data, removalOn)),
    ],
    places,
    notes,
  };
}

type Remover = (path: Path, target: number) => Removal | undefined;

function accessLines({ clusters, vpn }: Access, data: PageData, removalOn: Remover): PageLine[] {
  const { targets, holders } = data;
  const intoClusters = clusters?.answers.flatMap(({ ways }) => pathsOf(data, ways)) ?? [];
  return [...intoClusters, ...(vpn?.answers.flatMap(({ ways }) => ways) ?? [])].flatMap((path) => {
    const { cover } = path;
    const holder = holders[path.holder] as PageHolder;
    const { trusts, trustOpen, assumedByUnknown, status, reason } = holder;
    const assumedBy = assumedByUnknown ? undefined : path.assumedBy;
    const way = { ...wordsOf(path), trusts, trustOpen, assumedBy, assumedByUnknown };
    return usesOn(data, path).flatMap(({ target, people, seen }) => {
      const ofPath = removalOn(path, target);
      return peopleOn({ ...path, people, assumedBy }, { status, reason }, true).map(({ person, note }) => ({
        ...{ ...lineOn('access', targets[target]), way, holder, cover, person },
        use: seen?.(person).use,
        remove: person ? removalOfPerson(data, path, person) : ofPath,
        note: [cover?.reason && `${cover.reason}.`, trustOpen && OPEN_TRUST, note].filter(Boolean).join(' '),
      }));
    });
  });
}

function linesOfSelfGrant(way: SelfGrantWay, data: PageData, removalOn: Remover): PageLine[] {
  const people = peopleOn(way, way.people && { status: 'known' }, true).map((line) => ({
    ...line,
    remove: line.person ? removalOfPerson(data, way, line.person) : removalOn(way, way.ends.on),
  }));
  return [...selfGrantLines(way, people)] as PageLine[];
}

function wordsOf(path: ClusterPath | VpnWay): Line['way'] {
  if ('steps' in path) return { ...inWords(path), component: path.component, dormant: path.dormant };
  return { ...path, ranges: path.reached ?? rangesIn(path), via: [`authorization rule ${path.prefix}`] };
}

const lineOn = (row: string, target: PageTarget | undefined): PageLine => ({ row, account: target?.account, target });
