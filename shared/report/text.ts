import type { Alike } from '../model/cause.js';
import type { Finding } from '../model/finding.js';
import type { Action, ActionStatus } from '../model/plan.js';
import type { Refusal, Report } from '../model/report.js';
import { worstFirst, worstOf } from '../model/severity.js';
import { describeLocation, type Target } from '../model/target.js';
import { count } from '../model/text.js';
import {
  DETAIL_HINT,
  type Detail,
  groupActions,
  groupFindings,
  groupWarnings,
  isGrouped,
  type Place,
} from './grouping.js';
import { gapsOf, isPlannedIn, notesOf, openFindings, warningsOf, withStatus } from './outline.js';
import { paragraphs, type Terminal, type TerminalOptions, type Tone, terminal } from './terminal.js';
import { effectRows, findingBlocks, gapBlock, placeRows, TEXT_COLUMN } from './text-blocks.js';
import {
  describeGaps,
  describeLeftOut,
  describeRun,
  describeTruncation,
  describeWarning,
  nameSubject,
  tallyActions,
  verdictOf,
} from './wording.js';

export interface NextStep {
  purpose: string;
  /** Already quoted for a shell. */
  command: string;
}

export interface TextOptions extends TerminalOptions, Detail {
  next?: NextStep[];
  /** For a reader who has just seen the findings, in the plan that they approved. */
  outcomeOnly?: boolean;
}

const MOST_NAMED_IN_SYNC = 20;

const STATUS_TONES: Record<ActionStatus, Tone> = {
  ready: 'plain',
  done: 'good',
  pending: 'caution',
  held: 'caution',
  skipped: 'faint',
  failed: 'critical',
};

/** Gaps come first, and again in the closing lines, which are all that is left on screen of a long report. */
export function textReport(report: Report, { next = [], outcomeOnly, ...options }: TextOptions = {}): string {
  const term = terminal(options);
  // Nothing was read, so anything more would pass for an empty account.
  if (report.refusal?.code === 'lock-busy') return refusalLine(term, report.refusal);
  const findings = groupFindings(outcomeOnly ? [] : report.findings.toSorted(worstFirst), options);
  const actions = groupActions(report.plan?.actions ?? [], options);
  return paragraphs([
    ...(outcomeOnly ? [] : scanBlocks(term, report, findings, options)),
    ...planBlocks(term, report, actions),
    isGrouped([...findings, ...actions]) ? [term.row(0, undefined, ['faint', DETAIL_HINT])] : [],
    closingBlock(term, report),
    nextBlock(term, next),
  ]);
}

function scanBlocks(term: Terminal, report: Report, findings: Place<Finding>[], options: Detail): string[][] {
  const { row } = term;
  const isPlanned = isPlannedIn(report);
  const inSync = withStatus(report.targets, 'in-sync');
  const leftOut = describeLeftOut(report);
  return [
    [row(0, undefined, ['faint', describeRun(report)], ['caution', leftOut && `. ${leftOut}`])],
    gapBlock(term, report.targets, options),
    ...findingBlocks(term, report, findings, (finding) =>
      isPlanned(finding) ? [] : effectRows(term, finding.effects, finding.account ?? report.account),
    ),
    [
      ...(inSync.length > 0 && !report.about
        ? [row(TEXT_COLUMN, ['good', 'in sync'], nameInSync(inSync, options))]
        : []),
      ...groupWarnings(warningsOf(report), options).map((warning) =>
        row(TEXT_COLUMN, ['caution', 'warning'], describeWarning(warning)),
      ),
    ],
  ];
}

/** An organization's names would bury its findings. */
function nameInSync(targets: Target[], { detail }: Detail): string {
  const accounts = new Set(targets.map(({ account }) => account)).size;
  return accounts > 1 && targets.length > MOST_NAMED_IN_SYNC && !detail
    ? `${count(targets.length, 'target')} in ${count(accounts, 'account')}. --detail names them.`
    : targets.map((target) => `${target.name} (${describeLocation(target)})`).join(', ');
}

function planBlocks(term: Terminal, report: Report, actions: Place<Action>[]): string[][] {
  const { row } = term;
  const notes = notesOf(report);
  const heading = report.runId ? 'Changes to' : 'Plan for';
  return actions.map(({ targets, causes }) => [
    ...placeRows(term, `${heading} `, targets),
    ...causes.flatMap((same) => actionRows(term, same, same[0].account ?? report.account)),
    ...notes(targets).map((message) => row(TEXT_COLUMN, ['faint', 'note'], message)),
  ]);
}

function actionRows(term: Terminal, [action, ...others]: Alike<Action>, account: string): string[] {
  const { step, status, summary, holds, reason } = action;
  const tone = STATUS_TONES[status];
  const subject = action.targetType === 'cluster' ? `${nameSubject(action, account)}: ` : '';
  return [
    term.row(
      TEXT_COLUMN,
      [tone, status],
      ['faint', others.length > 0 ? '' : `${step}. `],
      ['strong', subject],
      summary,
    ),
    ...effectRows(term, action.effects, account),
    ...holds.map((hold) => term.row(TEXT_COLUMN, undefined, ['caution', `Held by ${hold.guard}: `], hold.reason)),
    ...(reason ? [term.row(TEXT_COLUMN, undefined, [tone, reason])] : []),
  ];
}

function refusalLine({ row }: Terminal, { message }: Refusal): string {
  return row(0, undefined, ['critical', 'Nothing was written. '], message);
}

function closingBlock(term: Terminal, report: Report): string[] {
  const { targets, plan, refusal, stopped, truncated } = report;
  const hasGaps = gapsOf(targets).length > 0;
  const worst = worstOf(openFindings(report).map((finding) => finding.severity));
  const isClean = report.remaining
    ? !hasGaps && report.remaining.length === 0
    : targets.length > 0 && targets.every((target) => target.status === 'in-sync');
  const lines: string[] = [];
  const add = (...spans: [Tone, string][]) => lines.push(term.row(0, undefined, ...spans));

  if (plan && plan.actions.length > 0)
    add(['strong', `${report.account ? `Plan ${plan.id}` : 'Plans'}: ${tallyActions(plan.actions)}.`]);
  else if (plan) add(['plain', 'The plan is empty: there is nothing to write.']);
  const isLentTooLong = report.overdueGrants ?? report.grantsUnreadable;
  add([worst ?? (isLentTooLong ? 'caution' : isClean ? 'good' : 'plain'), verdictOf(report)]);
  if (truncated) add(['caution', describeTruncation(truncated)]);
  if (hasGaps) add(['alarm', 'NOT CHECKED'], ['strong', ` ${describeGaps(targets)}`]);
  if (stopped) add(['critical', 'Stopped early: '], ['plain', stopped]);
  if (refusal) lines.push(refusalLine(term, refusal));
  return lines;
}

/** Commands are never wrapped, so that they can be copied. */
function nextBlock({ line }: Terminal, steps: readonly NextStep[]): string[] {
  return steps.flatMap(({ purpose, command }) => [line(`${purpose}:`), line('  ', ['command', command])]);
}
