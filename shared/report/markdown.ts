import type { PhrasingContent } from 'mdast';
import { gfmStrikethroughToMarkdown } from 'mdast-util-gfm-strikethrough';
import { toMarkdown } from 'mdast-util-to-markdown';
import { groupBy } from '../model/collections.js';
import type { Effect } from '../model/effect.js';
import { summarizeEffects } from '../model/effect-summary.js';
import type { Finding } from '../model/finding.js';
import { ownerAdvice } from '../model/finding.js';
import type { Action } from '../model/plan.js';
import type { Report } from '../model/report.js';
import { type Severity, worstFirst } from '../model/severity.js';
import { describeTarget, type Target, type TargetRef, targetKey, targetOf } from '../model/target.js';
import { count, printable } from '../model/text.js';
import { gapsOf, notesOf, plannedFindingIds, warningsOf } from './outline.js';
import type { NextStep } from './text.js';
import * as wording from './wording.js';

/** GitHub refuses a comment of more than 65,536 characters. The rest is room for a workflow's own words. */
const MARKDOWN_LIMIT_BYTES = 60_000;
const TITLES_BYTES = 1000;
const MOST_EFFECTS = 12;

export const MARKS: Record<Severity, string> = { critical: '🟥', high: '🟧', medium: '🟨', low: '🟦', info: '⬜' };

interface Section<T> {
  title: string;
  noun: string;
  items: readonly T[];
  render(item: T): string;
  /** Items with the same heading are listed together under it. */
  headingOf?(item: T): string;
}

/** For a pull-request comment or a job summary. What does not fit is left out from each section's end, and counted. */
export function markdownReport(report: Report, next: readonly NextStep[] = []): string {
  const head = headOf(report);
  const tail = next.flatMap(({ purpose, command }) => [inline(`${purpose}:`), shellBlock(command)]);
  let room = MARKDOWN_LIMIT_BYTES - TITLES_BYTES - bytesOf([...head, ...tail]);

  function take<T>(section: Section<T>, share: number): string[] {
    const blocks = fit(section, room * share);
    room -= bytesOf(blocks);
    return blocks;
  }

  const gaps = take(gapSection(report), 1 / 4);
  const warnings = take(warningSection(report), 1 / 10);
  const findings = take(findingSection(report), report.plan?.actions.length ? 1 / 3 : 1);
  const actions = take(actionSection(report), 1);
  return [...head, ...gaps, ...actions, ...findings, ...warnings, ...tail].join('\n\n');
}

function bytesOf(blocks: readonly string[]): number {
  return blocks.reduce((bytes, block) => bytes + Buffer.byteLength(`${block}\n\n`), 0);
}

function fit<T>({ title, noun, items, render, headingOf }: Section<T>, room: number): string[] {
  if (items.length === 0) return [];
  const shown: { heading: string; text: string }[] = [];
  const headings = new Set<string>();
  for (const item of items) {
    const heading = headingOf?.(item) ?? '';
    const text = render(item);
    room -= bytesOf(headings.has(heading) ? [text] : [heading, text]);
    if (room < 0) break;
    headings.add(heading);
    shown.push({ heading, text });
  }
  const left = items.length - shown.length;
  return [
    `### ${title}`,
    ...[...groupBy(shown, ({ heading }) => heading)].flatMap(([heading, group]) => [
      heading,
      group.map(({ text }) => text).join('\n'),
    ]),
    left > 0 ? `**${count(left, `more ${noun}`)} did not fit here.** \`--format json\` has everything.` : '',
  ].filter(Boolean);
}

function headOf(report: Report): string[] {
  const { plan, targets, truncated, refusal } = report;
  const planTitle = plan && `Access plan: ${wording.tallyActions(plan.actions) || 'nothing to write'}`;
  const alerts = [
    gapsOf(targets).length > 0 && wording.describeGaps(targets),
    truncated && wording.describeTruncation(truncated),
    refusal?.message,
  ];
  return [
    `## ${planTitle ?? 'Access scan'}`,
    ...alerts.flatMap((alert) => (alert ? [`> [!WARNING]\n> ${inline(alert)}`] : [])),
    inline(strong(wording.verdictOf(report)), ` ${wording.describeRun(report)}.`),
  ];
}

function gapSection({ targets }: Report): Section<Target> {
  return {
    title: 'Not checked',
    noun: 'target',
    items: gapsOf(targets),
    render: (gap) => `- ${inline(strong(gap.status), ` ${describeTarget(gap)}: ${gap.reason ?? ''}`)}`,
  };
}

function warningSection(report: Report): Section<string> {
  const items = warningsOf(report).map(wording.describeWarning);
  return { title: 'Warnings', noun: 'warning', items, render: (warning) => `- ${inline(warning)}` };
}

function findingSection(report: Report): Section<Finding> {
  const planned = plannedFindingIds(report);
  return {
    title: 'Findings',
    noun: 'finding',
    items: report.findings.toSorted(worstFirst),
    headingOf: (finding) => targetHeading(targetOf(finding)),
    render(finding) {
      const { id, severity, summary, effects, actor, managedBy, fix } = finding;
      const subject = code(wording.nameSubject(finding, report.account));
      return listItem(`${MARKS[severity]} ${inline(strong(severity), ' ', subject, `: ${summary} `, code(id))}`, [
        ...(planned.has(id) ? [] : effectLines(effects, report.account)),
        ...(actor ? [inline(wording.describeActor(actor))] : []),
        ...(managedBy ? [inline(ownerAdvice(finding))] : []),
        ...(fix ? fixLines(fix) : []),
      ]);
    },
  };
}

function actionSection(report: Report): Section<Action> {
  const notes = notesOf(report);
  return {
    title: 'Changes',
    noun: 'action',
    items: report.plan?.actions ?? [],
    headingOf(action) {
      const target = targetOf(action);
      const quotes = (notes.get(targetKey(target)) ?? []).map(({ message }) => `> ${inline(message)}`);
      return [targetHeading(target), ...quotes].join('\n\n');
    },
    render(action) {
      const { step, status, summary, effects, holds, reason } = action;
      const subject = action.targetType === 'cluster' ? [code(wording.nameSubject(action, report.account)), ': '] : [];
      return listItem(inline(strong(`Step ${step}, ${status}`), ' ', ...subject, summary), [
        ...effectLines(effects, report.account),
        ...holds.map((hold) => `✋ ${inline('Held by ', code(hold.guard), `: ${hold.reason}`)}`),
        ...(reason ? [inline(reason)] : []),
      ]);
    },
  };
}

function targetHeading(target: TargetRef): string {
  return `#### ${inline(describeTarget(target))}`;
}

export function listItem(text: string, details: readonly string[]): string {
  return [`- ${text}`, ...details.map((detail) => `  - ${detail}`)].join('\n');
}

function effectLines(effects: readonly Effect[], account: string): string[] {
  const all = summarizeEffects(effects, (arn) => wording.namePrincipal(arn, account));
  const lines = all
    .slice(0, MOST_EFFECTS)
    .map(({ change, text }) => `${change === 'gains' ? '➕' : '➖'} ${inline(text)}`);
  const left = all.length - lines.length;
  return left > 0 ? [...lines, `and ${left} more gains and losses`] : lines;
}

const LONGEST_TEXT = 1000;

/** Whole or not at all, since half a command means something else. */
function fixLines({ command, edit = '' }: NonNullable<Finding['fix']>): string[] {
  if ([command, edit].some((text) => printable(text).length > LONGEST_TEXT)) {
    return [inline('Its repair is too long to show. ', code('--format json'), ' has it.')];
  }
  return [inline('Repair: ', code(command)), ...(edit ? [inline('In the editor: ', code(edit))] : [])];
}

/** Words that GitHub would turn into a mention, a reference, a link, an emoji or a formula, however they are escaped. */
const LIVE_WORD = /[@#$]|:\S|www\.|gh-\d/i;

function code(text: string): PhrasingContent {
  return { type: 'inlineCode', value: clip(text) };
}

function strong(text: string): PhrasingContent {
  return { type: 'strong', children: prose(text) };
}

/** One line of Markdown. Plain strings are taken as text from anyone, and stay text. */
export function inline(...parts: (string | PhrasingContent)[]): string {
  const children = parts.flatMap((part) => (typeof part === 'string' ? prose(part) : [part]));
  return toMarkdown({ type: 'paragraph', children }, { extensions: [gfmStrikethroughToMarkdown()] }).trimEnd();
}

function shellBlock(command: string): string {
  return toMarkdown({ type: 'code', lang: 'sh', value: printable(command) }).trimEnd();
}

function prose(text: string): PhrasingContent[] {
  const nodes: PhrasingContent[] = [];
  for (const word of clip(text).split(/( +)/)) {
    const last = nodes.at(-1);
    if (LIVE_WORD.test(word) && !/^\d\d:\d\d$/.test(word)) nodes.push(code(word));
    else if (last?.type === 'text') last.value += word;
    else if (word) nodes.push({ type: 'text', value: word });
  }
  return nodes;
}

function clip(text: string): string {
  const shown = printable(text);
  return shown.length > LONGEST_TEXT ? `${shown.slice(0, LONGEST_TEXT)}…` : shown;
}
