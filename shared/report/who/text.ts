import { isServiceAccounts, rightsOf } from '../../access/who/cluster-routes.js';
import { withoutAccount } from '../../access/who/conclude.js';
import { didYouMean } from '../../access/who/names.js';
import { canBeAdmin } from '../../model/access.js';
import { inAnyAccount } from '../../model/account.js';
import { type Alike, groupAlike } from '../../model/cause.js';
import { groupBy, remember } from '../../model/collections.js';
import type { Grade } from '../../model/effect.js';
import { AUTHENTICATED } from '../../model/kubernetes.js';
import { accountOf } from '../../model/principal.js';
import { ALL_GROUPS } from '../../model/rule.js';
import { conditionOf, isBy, isByIam, isThrough } from '../../model/steps.js';
import { TARGET_TYPES } from '../../model/target.js';
import { count, describeTime, listOf } from '../../model/text.js';
import { byCause } from '../../model/unread.js';
import type { Answer, ClusterRoute, Holder, VpnRoute } from '../../model/who.js';
import { FEWEST_GROUPED, nameTargets } from '../grouping.js';
import {
  type Lines,
  paragraphs,
  type Span,
  type Terminal,
  type TerminalOptions,
  type Tone,
  terminal,
} from '../terminal.js';
import { gapRows } from '../text-blocks.js';
import { describeAccounts, describeLeftOut } from '../wording.js';
import { behindTeller } from './behind.js';
import { type FoldedRow, foldRoutes } from './fold.js';
import { hasOwnPeople, type Namesakes, namesakesIn } from './namesakes.js';
import { type Namer, placeNamer, placeOf as placeOfRoute } from './places.js';
import { removalBlock } from './removal.js';
import { selfGrantBlock } from './self-grant.js';
import { linesOfUse } from './usage.js';
import { describeName, describePath, describeQuestion, nameHolder, peopleLines, wayUp } from './wording.js';

const HEADINGS: Record<Grade, [tone: Tone, title: string, meaning: string]> = {
  'cluster-admin': ['critical', 'Cluster admin', 'can do anything'],
  admin: ['heading', 'Admin', 'can run workloads and grant access'],
  write: ['heading', 'Write', 'can change things'],
  secrets: ['heading', 'Secrets', 'can read Secrets'],
  'read-only': ['heading', 'Read-only', 'can look, but not at Secrets'],
  node: ['heading', 'Nodes', 'what a kubelet needs'],
  ungraded: ['caution', 'Ungraded', 'may be anything'],
};

const COMPONENTS: Record<NonNullable<ClusterRoute['component']>, [singular: string, plural?: string]> = {
  node: ['node role'],
  aws: ['role that AWS uses', 'roles that AWS uses'],
  'service-account': ['service account'],
  reader: ['access-drift reader'],
};

/** A longer name gets a line to itself. */
const WIDEST_NAME = 28;
const MOST_LISTED = 16;

const DORMANT = '! it names their session, so it would work again if they came back';
const INCOMPLETE = 'This answer is incomplete: what was not read could change it.';

export function whoText(answer: Answer, options: TerminalOptions = {}): string {
  const term = terminal(options);
  const { question, targets, routes, cannotSee, unread = [] } = answer;
  // Most add-ons' controllers have a way up, and would bury the people whom a question about admins is about.
  const isCounted = ({ component }: ClusterRoute) =>
    !question.principals && (question.grade === 'cluster-admin' ? component === 'service-account' : Boolean(component));
  const namesakes = namesakesIn(answer);
  const shown = foldRoutes(
    routes.filter((route) => !isCounted(route)),
    namesakes,
  ).filter((row) => question.principals || !isEveryones(row));
  const namer = placeNamer(targets, !answer.account);
  const holders = new Map(answer.holders?.map((holder) => [holder.principal, holder]));

  const onClusters = [
    ...gradeBlocks(term, shown, namer.clusters, holders, answer, namesakes),
    selfGrantBlock(term, answer, namer, holders),
  ];
  // Each may add to the numbered lists.
  const later = [...endpointBlocks(term, answer, namer, holders), removalBlock(term, answer, namer)];

  return paragraphs([
    titleBlock(term, answer),
    unreadBlock(term, answer),
    ...onClusters,
    namer.lists().map((list, index) => term.row(8, ['faint', `[${index + 1}]`], ['faint', list])),
    componentBlock(term, routes.filter(isCounted)),
    ...later,
    describeOutcome(answer).map((sentence) => term.prose(sentence)),
    [
      term.line(['strong', 'What this cannot see']),
      ...[...unneeded(answer), ...cannotSee.slice(unread.length)].map((limit) => term.row(4, ['faint', '-'], limit)),
    ],
    !answer.complete && term.prose(['caution', INCOMPLETE]),
  ]);
}

/** Said once for everyone who signs in, and not again for each of them. A whole account is worth its own line. */
function isEveryones({ route, power }: FoldedRow): boolean {
  return isByIam(route) && !isBy(route, 'account') && isThrough(power, { kind: 'Group', name: AUTHENTICATED });
}

function titleBlock({ prose }: Terminal, answer: Answer): Lines {
  const { question, targets, regions, readAt } = answer;
  const found = Object.entries(TARGET_TYPES).flatMap(([wanted, { noun }]) => {
    const names = targets.filter(({ type }) => type === wanted).map(({ name }) => name);
    return names.length > 0 ? count(names.length, noun) : [];
  });
  const where = regions.length > 3 ? count(regions.length, 'region') : regions.join(', ');
  const leftOut = describeLeftOut(answer);
  const asked = describeQuestion(question).replace(/^./, (letter) => letter.toUpperCase());
  const read = `${found.join(' and ') || 'nothing found'}${where && ` in ${where}`}, read ${describeTime(readAt)}`;
  return [
    prose(['strong', question.principals ? asked : `Who has ${describeQuestion(question)}`]),
    prose(['faint', `${describeAccounts(answer)}: ${read}`]),
    // At the top, since the admins that it hides are the ones that people came to look for.
    leftOut && prose(['caution', leftOut]),
  ];
}

function unreadBlock(term: Terminal, { targets, unread = [], accounts }: Answer): Lines {
  const uncovered = byCause(
    targets.filter(({ status }) => status === 'not-covered').map((target) => ({ target })),
    ({ target }) => target.reason ?? '',
  );
  const causes = [
    ...unread.filter(({ couldChangeAnswer }) => couldChangeAnswer).map((cause) => ({ ...cause, status: 'unknown' })),
    ...uncovered.map((cause) => ({ ...cause, status: 'not-covered' })),
  ];
  if (causes.length === 0) return [];
  const amount = count(targets.filter(({ status }) => status !== 'read' && status !== 'pending').length, 'target');
  return [
    term.prose(['alarm', 'NOT READ'], ' ', ['strong', `${amount} may give access that is not shown.`]),
    causes.map(({ status, targets, reason }) => {
      const [first, ...rest] = accounts ? targets : targets.map(withoutAccount);
      return first && gapRows(term, status, [first, ...rest], [nameTargets([first, ...rest]).join('; '), reason]);
    }),
  ];
}

/** The directory and IAM's policies can go unread and leave the rows as they are. That is no alarm, so it is told at the end. */
function unneeded({ unread = [] }: Answer): string[] {
  return unread
    .filter(({ couldChangeAnswer }) => !couldChangeAnswer)
    .map(({ sources, reason }) =>
      sources.includes('policies')
        ? `Who can assume each role, and who can let themselves in. ${reason}`
        : `The people marked unknown, since Identity Center could not be read: ${reason}`,
    );
}

function gradeBlocks(
  term: Terminal,
  rows: FoldedRow[],
  nameClusters: (places: string[]) => string,
  holders: Map<string, Holder>,
  answer: Answer,
  namesakes: Namesakes,
): Lines[] {
  const keyOf = ({ principal }: ClusterRoute) => String(namesakes.get(principal)?.id ?? principal);
  /** What is said of one account's role is said of its namesakes too. */
  function spanForAll({ principal, account }: ClusterRoute, span: Span): Span {
    if (!namesakes.has(principal)) return span;
    return typeof span === 'string' ? inAnyAccount(span, account) : [span[0], inAnyAccount(span[1], account)];
  }
  const nameOf = ({ route }: Pick<FoldedRow, 'route'>) =>
    namesakes.get(route.principal)?.name ?? nameHolder(route, answer.account);
  const column = columnFor(rows.map(nameOf));
  const { peopleOn, linesOf } = behindTeller(answer.question, holders);
  const told = new Set<string>();
  const firstWith = new Map<string, string>();

  /** Who is behind a role is the same at every grade, so it is spelt out at the strongest. */
  function behindOnce(routes: ClusterRoute[]): Span[] {
    const general = routes.find((route) => !hasOwnPeople(route));
    const route = general ?? routes[0];
    if (!route) return [];
    const { own, trusts } = linesOf(route, route === general);
    const isLong = own.length + trusts.length > 1 || route.people?.[0]?.through;
    if (general && isLong && told.has(keyOf(route))) return [['faint', 'who is behind it: as above']];
    if (general) told.add(keyOf(route));
    // Roles that trust their account mostly let the same crowd in.
    const name = nameOf({ route });
    // A name that several accounts have may stand above more than once.
    const first =
      route.assumedBy && own.length > 1 && !namesakes.has(route.principal)
        ? remember(firstWith, JSON.stringify([accountOf(route.principal), own]), () => name)
        : name;
    const lines: Span[] = first === name ? own : [['faint', `can be assumed by the same as ${first}`]];
    return [...lines, ...trusts].map((line) => spanForAll(route, line));
  }

  function placeOf({ clusters, power: { namespaces } }: FoldedRow): string {
    const within =
      namespaces && `, in ${namespaces.length > 1 ? 'namespaces' : 'namespace'} ${listOf(namespaces, MOST_LISTED)}`;
    return `on ${nameClusters(clusters)}${within ?? ''}`;
  }

  /** The logs show sign-ins, so a holder's ways mostly share their use, which is told after the last of them. */
  function linesOfWays(ways: FoldedRow[]): Span[] {
    const tails = ways.map(({ route, used }) => [
      ...(hasOwnPeople(route) ? peopleOn(route) : []),
      ...linesOfUse(used, (routes) => nameClusters(routes.map(placeOfRoute))),
    ]);
    return ways.flatMap((way, index) => {
      const [tail = [], next] = tails.slice(index, index + 2);
      return [
        ...detailsOf(way).map((line) => spanForAll(way.route, line)),
        ...(way.route.seen && `${tail}` === `${next}` ? [] : tail),
      ];
    });
  }

  const holderRows = (own: FoldedRow[]): Lines => [
    [...groupBy(own, placeOf)].map(([place, ways], index) => [
      labelled(term, column, index === 0 ? own[0] && nameOf(own[0]) : undefined, place),
      linesOfWays(ways).map((detail) => term.row(column + 2, undefined, detail)),
    ]),
    behindOnce(own.map(({ route }) => route)).map((line) => term.row(column, undefined, line)),
  ];

  return [...groupBy(rows, ({ power }) => power.grade)].map(([grade, own]) => {
    const [tone, title, meaning] = HEADINGS[grade];
    const peopleFirst = own.toSorted((a, b) => Number(isServiceAccounts(a.route)) - Number(isServiceAccounts(b.route)));
    // A root user and its whole account have one ARN.
    const byHolder = groupBy(peopleFirst, (row) => `${keyOf(row.route)} ${nameOf(row)}`);
    return [term.line([tone, title], ['faint', ` (${meaning})`]), [...byHolder.values()].map(holderRows)];
  });
}

function detailsOf({ route, power: { grade, steps, escalation, isMerged } }: FoldedRow): Span[] {
  const { condition } = conditionOf(route);
  const details: Span[] = [['faint', describePath([...route.steps, ...steps], isMerged)]];
  if (escalation) details.push(['bad', `! ${wayUp(grade)}: it ${escalation}`]);
  if (condition) details.push(['caution', `? only if ${condition}`]);
  if (route.dormant) details.push(['caution', DORMANT]);
  return details;
}

function componentBlock({ prose }: Terminal, rows: ClusterRoute[]): Lines {
  const amountOf = (wanted: ClusterRoute[]) => new Set(wanted.map(({ principal }) => principal)).size;
  const parts = Object.entries(COMPONENTS).flatMap(([kind, [singular, plural]]) => {
    const own = rows.filter(({ component }) => component === kind);
    const escalating = amountOf(own.filter((route) => canBeAdmin(rightsOf(route))));
    const counted = count(amountOf(own), singular, plural);
    return own.length > 0 ? `${counted}${escalating > 0 ? ` (${escalating} can become cluster admin)` : ''}` : [];
  });
  const also = `Also ${parts.join(', ')}. To list them, give `;
  return parts.length > 0 && prose(['faint', also], ['command', "'*'"], ['faint', ' as the name.']);
}

/** Among several accounts, endpoints of one name that give the same are shown once. */
function endpointBlocks(term: Terminal, answer: Answer, namer: Namer, holders: Map<string, Holder>): Lines[] {
  const { account, targets, vpn } = answer;
  const rowsOn = groupBy(vpn, placeOfRoute);
  const endpoints = targets.flatMap((target) => {
    const rows = target.type === 'vpn-endpoint' && rowsOn.get(placeOfRoute({ ...target, target: target.name }));
    return rows ? { ...target, rows } : [];
  });
  const likenessOf = ({ label, region, rows }: (typeof endpoints)[number]) => [
    [label, region],
    rows.map((row) => [row.principal, row.ranges, row.via, row.condition, row.people, linesOfUse([row])]),
  ];
  return groupAlike(endpoints, likenessOf, account ? Infinity : FEWEST_GROUPED).map((same) => {
    const [{ label = 'endpoint', name, region, rows, account: own }] = same;
    const place =
      same.length > 1
        ? `(${same.length} endpoints, ${region}) in ${namer.accounts(same.map((one) => one.account))}`
        : `(${name}, ${account ? '' : `${own}, `}${region})`;
    return [term.line(['heading', `VPN ${label}`], ['faint', ` ${place}`]), endpointRows(term, rows, answer, holders)];
  });
}

function endpointRows(
  term: Terminal,
  rows: Alike<VpnRoute>,
  { question }: Answer,
  holders: Map<string, Holder>,
): Lines {
  const nameOf = ({ principal }: VpnRoute) =>
    principal === ALL_GROUPS ? 'all groups' : (holders.get(principal)?.groupName ?? principal);
  const column = columnFor(rows.map(nameOf));
  const isOpen = ({ principal }: VpnRoute) => principal === ALL_GROUPS;
  return [
    // An authorization policy covers the whole endpoint.
    rows[0].condition && term.row(2, undefined, ['caution', `? only if ${rows[0].condition}`]),
    [...rows.filter(isOpen), ...rows.filter((row) => !isOpen(row))].map((row) => {
      const reach = question.address
        ? `by the ${row.via.join(', ')}, the longest prefix that matches`
        : listOf(row.ranges, MOST_LISTED);
      return [
        labelled(term, column, nameOf(row), [isOpen(row) ? 'caution' : 'plain', reach]),
        [...peopleLines(holders.get(row.principal), row), ...linesOfUse([row])].map((line) =>
          term.row(column, undefined, line),
        ),
      ];
    }),
  ];
}

function describeOutcome({ question, complete, routes, vpn, selfGrant = [], names = [] }: Answer): string[] {
  const missed = names
    .filter(({ status }) => status !== 'known')
    .map((name) => `${describeName(name)} ${didYouMean(name) || 'A name must match in full, or be a pattern with *.'}`);
  const asked = names.filter(({ name }) => !name.startsWith('!'));
  if (
    routes.length + vpn.length + selfGrant.length > 0 ||
    (asked[0] && asked.every(({ status }) => status === 'unmatched'))
  )
    return missed;
  const known = asked.filter(({ status, name }) => status === 'known' && name !== '*').map(describeName);
  const nothing = `What was read shows no ${describeQuestion(question)}.`;
  return [[...known, nothing, ...(complete ? [] : ['That is no proof that there is none.'])].join(' '), ...missed];
}

function columnFor(names: string[]): number {
  return names.reduce((widest, { length }) => (length > WIDEST_NAME ? widest : Math.max(widest, length)), 8) + 4;
}

function labelled({ row }: Terminal, column: number, name: string | undefined, text: Span): string {
  if (name === undefined) return row(column, undefined, text);
  if (name.length + 4 <= column) return row(column, ['strong', name], text);
  return `${row(2, undefined, ['strong', name])}\n${row(column, undefined, text)}`;
}
