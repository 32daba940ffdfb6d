import { describeBorrowers, describeGrant } from '../ledger/grants/items.js';
import { groupBy } from '../model/collections.js';
import { describeTerms, type Grant, hasEnded, WHY_KEPT } from '../model/grant.js';
import { tookEffect } from '../model/plan.js';
import type { Report, Status } from '../model/report.js';
import { count } from '../model/text.js';
import { EXIT } from './exit-code.js';
import { groupGaps, nameTargets } from './grouping.js';
import { type Lines, paragraphs, type Terminal, type TerminalOptions, type Tone, terminal } from './terminal.js';
import { gapRows } from './text-blocks.js';

/** The answer to `grant` or `revoke`. `proposed`: nothing has been done yet. */
export function grantText(report: Report, options: TerminalOptions & { proposed?: boolean } = {}): string {
  const term = terminal(options);
  const { plan, refusal, stopped, warnings, grants = [] } = report;
  const calls = plan?.actions.map(({ status, summary, target, reason, holds }) => [
    term.item([status === 'done' ? 'good' : 'caution', status], `${target}: ${summary}`),
    [reason, ...holds.map((hold) => hold.reason)].map((why) => why && term.under(['faint', why])),
  ]);
  const asked = grants.map((grant) => term.prose(['strong', describeGrant(grant)], ` ${describeTerms(grant)}`));
  const people = report.about === 'grant' ? grants.map((grant) => describeBorrowers(grant)).filter(Boolean) : [];
  const notes = [...(plan?.notes ?? []), ...warnings].map(({ message }) => message);
  const verdict =
    refusal?.message ?? stopped ?? (grants.length === 0 ? 'No grant is waiting to be removed.' : undefined);
  return paragraphs([
    calls,
    options.proposed || refusal ? asked : grantBlock(term, report),
    people.map((line) => term.prose(line)),
    notes.map((note) => term.prose(['caution', note])),
    verdict && term.prose(['strong', verdict]),
  ]);
}

/** The answer to `revoke --ended` in several accounts: `reports` are their own, and `merged` has the rest. */
export function revocationsText(merged: Report, reports: Report[], options: TerminalOptions = {}): string {
  const term = terminal(options);
  const unread = merged.targets.filter(({ type }) => type === 'account');
  const isIdle = ({ grants, refusal, stopped }: Report) => !grants?.length && !refusal && !stopped;
  const busy = reports.filter((report) => !isIdle(report));
  const idle = groupBy(reports.filter(isIdle), (report) => grantText(report, options));
  const block = (same: Report[], text: string) => {
    const title = `${same.length > 1 ? 'Accounts' : 'Account'} ${same.map(({ account }) => account).join(', ')}`;
    return [term.prose(['heading', title]), text];
  };
  const alarm = `${count(unread.length, 'account')} may still have grants that have ended.`;
  return paragraphs([
    unread[0] && [
      term.prose(['alarm', 'NOT CHECKED'], ' ', ['strong', alarm]),
      groupGaps(unread, {}).map((same) => gapRows(term, 'unknown', same, [...nameTargets(same), same[0].reason])),
    ],
    ...busy.map((report) => block([report], grantText(report, options))),
    ...[...idle].map(([text, same]) => block(same, text)),
  ]);
}

/** For `status`, `grant` and `revoke`. */
export function grantBlock(term: Terminal, { grants = [], grantsUnreadable, endsUnknown }: Status | Report): Lines {
  if (grantsUnreadable) return term.prose(['critical', 'The grants could not be read: '], grantsUnreadable);
  const items = grants.map((grant) => {
    const isOverdue = !grant.removedAt && hasEnded(grant, new Date());
    return [
      term.item(labelOf(grant, isOverdue), ['strong', describeGrant(grant)], ` ${describeTerms(grant)}`),
      grant.keptBy && term.under(WHY_KEPT[grant.keptBy]),
      isOverdue && term.under(`Its access may still be there. ${grant.notRemoved ?? ''}`.trimEnd()),
    ];
  });
  return [items, endsUnknown && term.prose(['caution', endsUnknown])];
}

function labelOf({ keptBy, removedAt }: Grant, isOverdue: boolean): [Tone, string] {
  if (keptBy) return ['caution', 'ended'];
  if (removedAt) return ['good', 'removed'];
  return isOverdue ? ['critical', 'ended'] : ['caution', 'granted'];
}

export function grantExitCode({ about, plan, refusal, stopped, endsUnknown, grants = [] }: Report): number {
  const actions = plan?.actions ?? [];
  if (refusal || stopped || actions.some(({ status }) => status === 'failed')) return EXIT.failed;
  if (about === 'grant' && !actions.every(tookEffect)) return EXIT.failed;
  if (endsUnknown) return EXIT.notChecked;
  const isDone =
    actions.every(({ status }) => status === 'done') &&
    (about === 'grant' || grants.every(({ removedAt, keptBy = 'grant' }) => removedAt && keptBy === 'grant'));
  return isDone ? EXIT.clean : EXIT.drift;
}
