import type { Answer, AssumerPeriod, Change, Period, PersonPeriod } from '../../history/answer.js';
import type { Term } from '../../history/stored-formats.js';
import { inAnyAccount } from '../../model/account.js';
import { describeAssumer } from '../../model/assumer.js';
import { groupAlike } from '../../model/cause.js';
import { groupBy, uniqueBy } from '../../model/collections.js';
import { describeTerms } from '../../model/grant.js';
import { permissionSetOf, shortPrincipal } from '../../model/principal.js';
import { type TargetRef, targetKey } from '../../model/target.js';
import { byText, count, listOf } from '../../model/text.js';
import { describePlace, nameTargets } from '../grouping.js';
import { type Lines, paragraphs, type Terminal, type TerminalOptions, terminal } from '../terminal.js';
import { describeAccounts, describeRevision } from '../wording.js';
import { type Block, dayOf, foldGaps, foldPeriods, recordsOf } from './fold.js';

const COLUMN = 12;
const MOST_NAMES = 16;
const MOST_ASSUMERS = 5;

const DEAD_REASONS = {
  orphaned: 'no access: its role or user had been deleted',
  stale: 'no access: its role or user had been re-created',
};

const GAPS_IN = { kubernetes: 'aws-auth and RBAC of', people: 'people in', assumers: 'who could assume roles in' };

const LEGEND = {
  changing: 'A change lies somewhere around this time, so this may or may not have held.',
  presumed: 'Nothing was read about then, so this is inferred from what came before or after.',
};

export function historyText(answer: Answer, options: TerminalOptions = {}): string {
  const term = terminal(options);
  const { row } = term;
  const { account, since, until, periods, gaps } = answer;
  const when = since === until ? `at ${moment(since)}` : `from ${moment(since)} to ${moment(until)}`;
  const nothing =
    gaps.length > 0 ? 'No access is recorded, which is no proof that there was none.' : 'No read found such access.';
  const peopleOn = peopleTeller();
  return paragraphs([
    [row(0, undefined, ['strong', `Access in ${describeAccounts(answer).replace(/^A/, 'a')} ${when}`])],
    gapBlock(term, answer),
    ...foldPeriods(answer).map((block) => targetBlock(term, block, account, peopleOn)),
    periods.length === 0 ? [row(0, undefined, nothing)] : [],
    Object.entries(LEGEND)
      .filter(([word]) =>
        periods.some((period) =>
          [period, ...(period.people ?? []), ...(period.assumedBy ?? [])].some(({ certainty }) => certainty === word),
        ),
      )
      .map(([word, meaning]) => row(COLUMN, ['caution', word], ['faint', meaning])),
    recordLines(term, answer),
  ]);
}

/** A record that starts later than the others says nothing of the time before, so its accounts are named. */
function recordLines({ prose, row }: Terminal, answer: Answer): Lines {
  const records = recordsOf(answer);
  const whose = (some: typeof records) =>
    some.length < records.length ? ` in ${some.map(({ id }) => id).join(', ')}` : '';
  const starts = groupAlike(records, ({ recordStartsAt }) => dayOf(recordStartsAt)).map(
    (same) => describeReads(same.map(({ recordStartsAt }) => recordStartsAt).sort()) + whose(same),
  );
  const regions = groupAlike(records, ({ regions }) => regions).map(
    (same) => `Regions other than ${same[0].regions.join(', ')}${whose(same)}.`,
  );
  return (
    records.length > 0 && [
      prose(`The record starts ${starts.join(', and ')}. It cannot see:`),
      [...regions, ...answer.cannotSee].map((limit) => row(4, ['faint', '-'], ['faint', limit])),
    ]
  );
}

function gapBlock({ row }: Terminal, answer: Answer): Lines {
  if (answer.gaps.length === 0) return [];
  const warning = `${count(answer.gaps.length, 'gap')} in the record. Access could have come and gone unseen.`;
  return [
    row(0, undefined, ['alarm', 'NOT SEEN'], ' ', ['strong', warning]),
    foldGaps(answer).map(({ gaps, from, to }) => {
      const [{ account, section, reason }] = gaps;
      const places = gaps.flatMap(({ target, account }): TargetRef[] =>
        target ? [target] : account ? [{ type: 'account', region: '*', name: account }] : [],
      );
      const [first, ...rest] = uniqueBy(places, targetKey);
      const place = first ? describePlace([first, ...rest]) : 'everything';
      const when = [from && `from ${moment(from)}`, to ? `until ${moment(to)}` : from && 'on'].filter(Boolean);
      const what = [...(section ? [GAPS_IN[section]] : []), place, ...when].join(' ');
      return [
        row(COLUMN, ['caution', 'gap'], ['strong', what], `: ${rest[0] ? inAnyAccount(reason, account) : reason}`),
        first && nameTargets([first, ...rest]).map((names) => row(COLUMN, undefined, names)),
      ];
    }),
  ];
}

function targetBlock(
  term: Terminal,
  { targets, periods, firstReads, lastReads }: Block,
  home: string,
  peopleOn: (period: Period) => string[],
): Lines {
  const title = `${describePlace(targets)}${periods[0].section ? ', through aws-auth and RBAC' : ''}`;
  const remark = firstReads[0] && `What shows no start was there at the first read, ${describeReads(firstReads)}.`;
  const { account = home } = periods[0];
  const isShared = targets.some((target) => target.account !== targets[0].account);
  return [
    term.line(['heading', title], ['faint', lastReads[0] ? `, last read ${describeReads(lastReads)}` : '']),
    nameTargets(targets).map((names) => term.row(2, undefined, names)),
    periods.map((period) => [
      periodLines(term, period, account, firstReads, isShared),
      peopleOn(period).map((line) => term.row(COLUMN, undefined, ['faint', line])),
    ]),
    remark && term.row(2, undefined, ['faint', remark]),
  ];
}

/** `times` are in order. */
function describeReads(times: string[]): string {
  return describeWhen({ after: times[0] ?? '', by: times.at(-1) ?? '' });
}

function periodLines(
  { row }: Terminal,
  period: Period,
  account: string,
  firstReads: string[],
  isShared: boolean,
): string[] {
  const { certainty, began, ended, firstSeenAt } = period;
  const general = (text: string) => inAnyAccount(text, isShared ? account : undefined);
  const [who, what] = describeGrant(period, account, general);
  const details = [
    began && `Began ${describeChange(began)}`,
    firstSeenAt && !firstReads.includes(firstSeenAt) && `Already there when first read, at ${moment(firstSeenAt)}`,
    ended && `Ended ${describeChange(ended)}`,
    ...(period.terms ?? []).map(describeTerm),
    ...(period.onRequest ?? []).map((grant) => `Granted on request ${describeTerms(grant)}`),
    ...assumerLines(period, account),
  ];
  return [
    row(COLUMN, [certainty === 'seen' ? 'faint' : 'caution', certainty], ['strong', who], `: ${general(what)}`),
    ...details.flatMap((detail) => (detail ? row(COLUMN, undefined, ['faint', general(detail)]) : [])),
  ];
}

function describeTerm({ kind, reason, expires, requestedBy }: Term): string {
  const verb = { declared: 'Declared', ignored: 'Ignored', snoozed: 'Snoozed' }[kind];
  return `${verb}${expires ? ` until ${moment(expires)}` : ''}${requestedBy ? ` by ${requestedBy}` : ''}${reason ? `: ${reason}` : ''}`;
}

function assumerLines({ assumedBy = [], assumedByUnknown }: Period, account: string): string[] {
  const known = [...groupBy(assumedBy, describeTimes)].map(([when, alike]) => {
    const names = alike.map((assumer) => describeAssumer(assumer, account));
    const rest = names.length > MOST_ASSUMERS ? ', whom --format json lists' : '';
    return `Could assume it${when}: ${listOf(names, MOST_ASSUMERS, '; ')}${rest}`;
  });
  return assumedByUnknown ? [...known, `Who could assume it is not known. ${assumedByUnknown}`] : known;
}

function describeTimes({ certainty, began, firstSeenAt, ended }: AssumerPeriod): string {
  return [
    began && `, began ${describeWhen(began)}`,
    firstSeenAt && `, first read at ${moment(firstSeenAt)}`,
    ended && `, ended ${describeWhen(ended)}`,
    certainty !== 'seen' && `, ${certainty}`,
  ]
    .filter(Boolean)
    .join('');
}

/** An account's administrators can assume nearly every role, so their people are named under the first of those only. */
function peopleTeller(): (period: Period) => string[] {
  const told = new Set<string>();
  return (period) => {
    const sets = period.assumedBy?.flatMap((one) => (one.administrator && permissionSetOf(one.principal)) || []) ?? [];
    const people = period.people?.filter(({ through }) => through && sets.includes(through)) ?? [];
    const lines = peopleLines(period).filter((line) => !told.has(line));
    for (const line of people.length > 0 ? peopleLines({ ...period, people }) : []) told.add(line);
    return lines;
  };
}

function peopleLines({ people, peopleUnknown, assumedBy }: Period): string[] {
  if (!people) return peopleUnknown && !assumedBy?.length ? [`People: cannot be named. ${peopleUnknown}`] : [];
  if (people.length === 0) return ['People: Identity Center listed no enabled user'];
  return [...groupBy(people, describeMembership)].map(([how, alike]) => {
    const names = alike.map(({ name }) => name).sort(byText);
    const rest = names.length > MOST_NAMES ? ', whom --format csv lists' : '';
    return `People ${how}: ${listOf(names, MOST_NAMES)}${rest}`;
  });
}

function describeMembership({ group, through, certainty, began, ended, endedAsDisabled }: PersonPeriod): string {
  return [
    group === undefined ? 'assigned directly' : `in group ${group}`,
    through && `through permission set ${through}`,
    began && `joined ${describeWhen(began)}`,
    ended && `${endedAsDisabled ? 'disabled' : 'left'} ${describeWhen(ended)}`,
    certainty !== 'seen' && certainty,
  ]
    .filter(Boolean)
    .join(', ');
}

function describeWhen({ after, by }: Pick<Change, 'after' | 'by'>): string {
  return moment(after) === moment(by) ? `at ${moment(by)}` : `between ${moment(after)} and ${moment(by)}`;
}

function describeGrant(
  { grant, access, gradedInside }: Period,
  account: string,
  general: (text: string) => string,
): [who: string, what: string] {
  if ('targetNetworkCidr' in grant) {
    const { accessGroupId = 'all groups', groupName, targetNetworkCidr } = grant;
    return [groupName ? `${groupName} (${accessGroupId})` : accessGroupId, targetNetworkCidr];
  }
  const ways = access.map(({ grade, via, namespaces, escalation, condition, people }) => {
    const whom = people && `which fits ${people.length > 0 ? listOf(people, MOST_NAMES) : 'none of its people'}`;
    const how = [via, escalation && `it ${escalation}`, condition && `only if ${condition}`, whom]
      .filter(Boolean)
      .join(', ');
    return `${grade}${namespaces ? ` in ${namespaces.join(', ')}` : ''} (${how})`;
  });
  if (gradedInside) ways.push('whatever RBAC gave its groups and username');
  const what =
    'dead' in grant && grant.dead ? DEAD_REASONS[grant.dead] : ways.join('; ') || 'an entry with no policy or group';
  return [shortPrincipal(general(grant.principalArn).replace('${account}', account), account), what];
}

function describeChange(change: Change): string {
  const { datedBy, actor, desiredState } = change;
  const when = describeWhen(change);
  const how = [actor?.tool, actor?.sourceAddress].filter(Boolean).join(', ');
  const who = actor ? `by ${actor.name}${how && ` (${how})`}` : 'author not known';
  return `${when}${datedBy === 'cloudtrail' ? ' (CloudTrail)' : ''}, ${who}, under ${describeRevision(desiredState)}`;
}

/** To the second, since two reads can share a minute. */
function moment(iso: string): string {
  return `${iso.slice(0, 19).replace('T', ' ')} UTC`;
}
