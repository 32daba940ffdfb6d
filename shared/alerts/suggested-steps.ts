import { Document, visit } from 'yaml';
import type { FindingAlert } from '../model/alert.js';
import { type Finding, factsOfStored, isOwnersToRepair, repairFlags } from '../model/finding.js';
import { refusesReader } from '../model/sources.js';
import { suggest } from '../model/suggestion.js';
import { isTargetType, TARGET_TYPES } from '../model/target.js';
import { printable } from '../model/text.js';
import { takeWhileFits } from '../report/fit.js';
import type { Cause } from './causes.js';
import type { Origin } from './origin.js';

/** Something to copy: a shell command or YAML. Never shortened, since half of either means something else. */
export interface Step {
  label: string;
  code: string;
}

const MAX_FINDINGS_IN_COMMAND = 50;
const MAX_CODE = 2_000;

/** Has no character that is special in a glob, in YAML or in a Slack code block. */
const PLAIN = /^[\w+=,.@:/-]+$/;

export function letReaderIn(unread: { reason: string }[], origin: Origin): Step[] {
  if (!unread.some(({ reason }) => refusesReader(reason))) return [];
  return [{ label: 'Print a script that lets the stack in', code: suggest(['reader-access'], origin) }];
}

export function nextSteps({ first, alerts }: Cause<FindingAlert>, origin: Origin): Step[] {
  if (first.event === 'repaired')
    return [{ label: 'Undo the whole run', code: suggest(['undo', first.runId], origin) }];
  if (['closed', 'accepted', 'came-and-went'].includes(first.event)) return [];
  const findings = alerts.map(({ finding }) => finding);
  return [
    ...repair(findings, origin),
    ...repairByHand(first.finding, findings),
    snooze(first.finding, findings.length, origin),
    ...declare(first.finding, findings),
  ];
}

function repair(findings: Finding[], origin: Origin): Step[] {
  const ours = findings.filter((finding) => finding.repairable && !isOwnersToRepair(finding));
  if (ours.length === 0) return [];
  const flags = repairFlags(ours.slice(0, MAX_FINDINGS_IN_COMMAND));
  const label = ours.length > MAX_FINDINGS_IN_COMMAND ? `Repair the first ${MAX_FINDINGS_IN_COMMAND}` : 'Repair';
  return [{ label, code: suggest(['remediate', ...flags], origin) }];
}

/** One command for each cluster, or for each role. The edit is a step of its own: as a comment, some shells would run it. */
function repairByHand({ fix }: Finding, findings: Finding[]): Step[] {
  if (!fix?.command) return [];
  const edit = fix.edit && printable(fix.edit);
  const alike = findings.flatMap((other) =>
    other.fix?.command && other.fix.edit === fix.edit ? other.fix.command : [],
  );
  const commands = takeWhileFits([...new Set(alike)].map(printable), MAX_CODE);
  if (commands.length === 0 || (edit?.length ?? 0) > MAX_CODE) return [];
  const repaired = alike.filter((one) => commands.includes(printable(one))).length;
  const which = repaired < findings.length ? ` ${repaired} of the ${findings.length}` : '';
  return [
    { label: `Repair${which} with ${fix.command.split(' ')[0]}`, code: commands.join('\n') },
    ...(edit ? [{ label: 'In the editor', code: edit }] : []),
  ];
}

function snooze({ id, subject, targetType }: Finding, amount: number, origin: Origin): Step {
  const flags = ['--for', '4h', '--reason', 'looking into it'];
  const name = /^(?:arn:|user |group |serviceaccount )(.*)$/.exec(subject)?.[1] ?? '';
  if (amount > 1 && targetType === 'cluster' && PLAIN.test(name)) {
    return { label: 'Snooze on every cluster', code: suggest(['snooze', '--principal', subject, ...flags], origin) };
  }
  return { label: amount > 1 ? 'Snooze the first' : 'Snooze', code: suggest(['snooze', id, ...flags], origin) };
}

function declare({ kind, declaration, targetType }: Finding, findings: Finding[]): Step[] {
  const facts = factsOfStored(kind);
  if (!facts || !declaration || !isTargetType(targetType)) return [];
  const code = escapedYaml([declaration]);
  if (code.length > MAX_CODE) return [];
  const isShared = findings.every((other) => JSON.stringify(other.declaration) === JSON.stringify(declaration));
  const list = facts.inside?.list ?? TARGET_TYPES[targetType].list;
  return [{ label: `Or declare ${isShared ? 'it' : 'the first'} under ${list}`, code }];
}

/** Odd strings go in double quotes, where a control character or a backtick can be an escape and keep its value. */
function escapedYaml(value: unknown): string {
  const document = new Document(value, { aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, node) {
      if (typeof node.value === 'string' && !PLAIN.test(node.value)) node.type = 'QUOTE_DOUBLE';
    },
  });
  const lines = document.toString({ lineWidth: 0, doubleQuotedAsJSON: true }).trimEnd().split('\n');
  return lines.map(printable).join('\n').replaceAll('`', '\\u0060');
}
