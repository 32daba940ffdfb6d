import type { Checkup, SourceStatus, StackCheckup } from '../model/checkup.js';
import { sortedSet } from '../model/collections.js';
import { ALL_SOURCES, SOURCES, type Source } from '../model/sources.js';
import type { TargetRef } from '../model/target.js';
import { count, describeTime, listOf } from '../model/text.js';
import { byCause } from '../model/unread.js';
import { describePlace } from './grouping.js';
import { jsonOf } from './json.js';
import {
  type Lines,
  paragraphs,
  type Span,
  type Terminal,
  type TerminalOptions,
  type Tone,
  terminal,
} from './terminal.js';
import type { NextStep } from './text.js';

type Account = Checkup['accounts'][number];

const TONES: Record<SourceStatus, Tone> = { read: 'good', off: 'faint', refused: 'bad', failed: 'caution' };
const SHORT_NAMES: Partial<Record<Source, string>> = { 'identity-providers': 'oidc', usage: 'logs' };
const CELL = 'refused'.length;

export function checkupText(checkup: Checkup, next: NextStep[], options: TerminalOptions = {}): string {
  const term = terminal(options);
  const { accounts, cures, policy } = checkup;
  const inStacks = accounts.flatMap(({ id, stack }) =>
    (stack?.unread ?? []).map(({ reason = '', ...target }) => ({ target: { ...target, account: id }, reason })),
  );
  const ofStacks = (field: 'reason' | 'desiredStateFailure') =>
    accounts.flatMap(({ id, stack }) =>
      stack?.[field]
        ? { target: { type: 'account', account: id, region: '*', name: id } as const, reason: stack[field] }
        : [],
    );
  const hiding = accounts.flatMap(({ targets = [] }) => targets.filter(({ hidesCreator }) => hidesCreator));
  const cause = (title: string, reason: string) => [term.prose(['strong', title]), term.row(2, undefined, reason)];
  return paragraphs([
    term.prose(describeTested(checkup)),
    table(term, accounts),
    ...cures.map(({ sources, targets, reason }) =>
      cause(
        `Could not read ${listOf(sources.map((source) => SOURCES[source].name))}: ${describePlace(targets)}`,
        reason,
      ),
    ),
    ...byCause(inStacks, ({ reason }) => reason).map(({ targets, reason }) =>
      cause(`The stack's last scan could not read ${describePlace(targets)}`, reason),
    ),
    ...byCause(ofStacks('desiredStateFailure'), ({ reason }) => reason).map(({ targets, reason }) =>
      cause(`Could not read the stack's desired state: ${describePlace(targets)}`, reason),
    ),
    ...byCause(ofStacks('reason'), ({ reason }) => reason).map(({ targets, reason }) =>
      cause(`The stack's last scan is not known: ${describePlace(targets)}`, reason),
    ),
    hiding.length > 0 &&
      term.prose(
        `No API shows the creator, who is an admin, of ${count(hiding.length, 'cluster')} in CONFIG_MAP mode. So "who" exits with 3 there, until the mode is API_AND_CONFIG_MAP.`,
      ),
    policy && [
      'Add this policy to the reader:',
      jsonOf(policy)
        .split('\n')
        .map((text) => term.line(text)),
    ],
    next.map(({ purpose, command }) => [term.line(`${purpose}:`), term.line('  ', ['command', command])]),
    term.prose(verdictOf(checkup)),
  ]);
}

function describeTested({ caller, accounts }: Checkup): string {
  const roles = accounts.flatMap(({ reader }) => (reader && reader !== caller && reader.split('/')[1]) || []);
  const who = roles.length > 0 ? `the role ${listOf(roles)}, as assumed by ${caller}` : caller;
  const regions = sortedSet(accounts.flatMap((account) => account.regions ?? []));
  const where = regions.length > 3 ? count(regions.length, 'region') : listOf(regions);
  return `This tests the access of ${who}${where && `, in ${where}`}. A stack has roles of its own, whose access shows only in its last scan.`;
}

function table({ line, row }: Terminal, accounts: Account[]): Lines {
  const targets = accounts.flatMap((account) => account.targets ?? []);
  const columns = ALL_SOURCES.filter((source) => targets.some(({ sources }) => sources[source]));
  const headOf = (source: Source) => SHORT_NAMES[source] ?? source;
  const nameOf = ({ name, region }: TargetRef) => `  ${name} (${region})`;
  const width = Math.max(0, ...targets.map((target) => nameOf(target).length)) + 1;
  const cells = (first: string, cellOf: (source: Source) => [Tone, string]) =>
    line(
      first.padEnd(width),
      ...columns.map((source): Span => {
        const [tone, text] = cellOf(source);
        return [tone, ` ${source === columns.at(-1) ? text : text.padEnd(Math.max(CELL, headOf(source).length))}`];
      }),
    );
  return [
    columns.length > 0 && cells('', (source) => ['strong', headOf(source)]),
    accounts.map((account) => [
      line(
        ['heading', `Account ${account.id}${account.name ? ` (${account.name})` : ''}`],
        ': ',
        ...describeAccount(account),
      ),
      account.stack?.lastFailure &&
        row(2, undefined, ['bad', "The stack's last run failed: "], account.stack.lastFailure),
      account.targets?.map(({ sources, ...target }) =>
        cells(nameOf(target), (source) =>
          sources[source] ? [TONES[sources[source]], sources[source]] : ['faint', '-'],
        ),
      ),
    ]),
  ];
}

function describeAccount({ status, reason, stack, sources = {} }: Account): Span[] {
  if (!stack) return [status === 'skipped' ? ['faint', `skipped. ${reason}`] : ['bad', 'not read']];
  const own = Object.entries(sources).flatMap(([source, one]): Span[] => [`; ${source} `, [TONES[one], one]]);
  return [describeStack(stack), ...own];
}

function describeStack({ status, version = 'older than 0.3.0', region, lastScanAt, reason }: StackCheckup): string {
  if (status !== 'deployed') return status === 'none' ? 'no stack' : 'stack not known';
  const scan = lastScanAt ? `last scan ${describeTime(lastScanAt)}` : reason ? 'last scan not known' : 'no scan yet';
  return `stack ${version} in ${region}, ${scan}`;
}

function verdictOf({ complete, cures, accounts }: Checkup): Span {
  if (cures.length > 0) return ['caution', `Not everything can be read: ${count(cures.length, 'cause')} above.`];
  if (accounts.some(({ stack }) => stack?.desiredStateFailure))
    return ['caution', "These credentials can read every target, but not a stack's desired state."];
  if (!complete) return ['caution', 'These credentials can read everything, but a stack could not in its last run.'];
  const read = accounts.filter(({ status }) => status === 'read');
  const targets = read.flatMap((account) => account.targets ?? []);
  const isAnyOff = [...read, ...targets].some(({ sources = {} }) => Object.values(sources).includes('off'));
  const where = `${count(targets.length, 'target')} in ${count(read.length, 'account')}`;
  const verdict = `These credentials can read everything${isAnyOff ? ' that is not off' : ''}: ${where}.`;
  const isStackUnknown = read.some(({ stack }) => stack?.reason);
  return isStackUnknown ? ['caution', `${verdict} What a stack can read is not known.`] : ['good', verdict];
}
