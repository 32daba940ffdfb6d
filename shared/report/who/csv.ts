import { type Held, isBySession } from '../../access/behind.js';
import { removeAt } from '../../access/removal/joined.js';
import { rowsOf } from '../../access/who/rows.js';
import { isGlob } from '../../model/glob.js';
import { type Person, permissionSetOf } from '../../model/principal.js';
import type { TargetType } from '../../model/target.js';
import type { Answer, ClusterRoute, Holder, Removals, VpnRoute } from '../../model/who.js';
import { type Columns, columns, csvChunks, hasOtherAssumers, type Line, PLACE, USE } from '../csv.js';
import { REMOVE } from './removal.js';
import { selfGrantLines } from './self-grant.js';
import { describeName } from './wording.js';

const COLUMNS = {
  ...PLACE,
  ...columns('principal', 'grade', 'namespaces', 'ranges', 'via', 'escalation', 'condition', 'component', 'note'),
};

const WITH_PEOPLE = { ...COLUMNS, ...columns('person', 'person_group', 'trusts', 'trust_open') };

/** The page's file has them too. */
export function whoColumns(hasPeople: boolean, hasUse: boolean): Columns<Line> {
  return {
    ...(hasPeople ? WITH_PEOPLE : COLUMNS),
    ...columns('assumed_by'),
    ...(hasUse && USE),
    ...REMOVE,
    dormant: ({ way }) => way?.dormant && 'true',
  };
}

/** One row for each way in, and for each person who has it. What was not seen is in rows too, so that the file cannot be passed on without it. */
export function whoCsv(answer: Answer): Iterable<string> {
  const hasUse = answer.question.unused || (answer.routes[0] ?? answer.vpn[0])?.seen;
  return csvChunks(whoColumns(Boolean(answer.holders), Boolean(hasUse)), linesOf(answer));
}

function* linesOf(answer: Answer): Generator<Line> {
  const { account, readAt, question, targets, names = [], routes, vpn, cannotSee } = answer;
  const holders = new Map(answer.holders?.map((holder) => [holder.principal, holder]));
  const namesPeople = Boolean(answer.names?.some(({ is, name }) => is.includes('person') && !isGlob(name)));

  function* accessLines(type: TargetType, route: ClusterRoute | VpnRoute, ways: Iterable<Line['way']>) {
    const target = { type, region: route.region, name: route.target };
    const people = withSteps(route, peopleOn(route, holders.get(route.principal), namesPeople));
    for (const way of ways) {
      for (const { person, note, remove = way?.remove } of people) {
        yield {
          row: 'access',
          account: route.account,
          target,
          way,
          person,
          use: route.seen?.(person).use,
          note,
          remove,
        };
      }
    }
  }

  for (const target of targets.filter(({ status }) => status !== 'read')) {
    yield { row: 'gap', account: target.account, target, note: target.reason };
  }
  for (const route of routes) yield* accessLines('cluster', route, rowsOf(route));
  for (const route of vpn) yield* accessLines('vpn-endpoint', route, [{ ...route, ...removeAt(route) }]);
  for (const route of answer.selfGrant ?? []) {
    const holder = permissionSetOf(route.principal) ? holders.get(route.principal) : undefined;
    yield* selfGrantLines(route, withSteps(route, peopleOn(route, holder, namesPeople)));
  }

  const filters = Object.entries(question).flatMap(([key, value]) =>
    value ? ` Only ${key}: ${[value].flat().join(' ')}.` : [],
  );
  const notes = [
    `Read at ${readAt}.${filters.join('')}`,
    ...names.filter(({ status }) => status !== 'known').map(describeName),
    ...cannotSee.map((limit) => `Not shown: ${limit}`),
  ];
  yield* notes.map((note) => ({ row: 'note', account, note }));
}

/** A person's line has the step that ends their path alone. */
function withSteps({ removalOfPerson }: Removals, people: ReturnType<typeof peopleOn>) {
  return people.map((line) => ({ ...line, remove: line.person && removalOfPerson?.(line.person) }));
}

function noteOn({ through, condition, disabled }: Person): string {
  const chain = `They can assume the role from the permission set ${through}${condition ? `, only if ${condition}` : ''}.`;
  return [disabled && DISABLED, through && chain].filter(Boolean).join(' ');
}

const DISABLED = 'They are disabled in Identity Center. This would work again if they were enabled.';

/** A line for each person on the way, or one that says why there is none, and one for those who are not people. */
export function peopleOn(
  route: Held & Pick<ClusterRoute, 'people' | 'assumedBy'>,
  holder: Partial<Holder> | undefined,
  withDisabled: boolean,
): Pick<Line, 'person' | 'note'>[] {
  if (!holder?.status) return [{}];
  if (holder.status === 'unknown') return [{ note: 'Its people are unknown.' }];
  if (!route.people) return [holder.status === 'known' ? {} : { note: `Its people cannot be named. ${holder.reason}` }];
  const listed = route.people.filter(({ disabled }) => withDisabled || !disabled);
  const none = `Identity Center lists no enabled user${isBySession(route) ? ' of that name' : ''}.`;
  if (listed.length === 0) return [{ note: none }];
  const lines = listed.map((person) => ({ person, note: noteOn(person) }));
  return hasOtherAssumers(route.assumedBy, listed) ? [...lines, {}] : lines;
}
