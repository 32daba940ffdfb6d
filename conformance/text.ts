// All that a run prints.
import type { Statement } from './assumptions/assumption.js';
import { UNCONFIRMABLE } from './assumptions/unconfirmable.js';
import type { Leftover } from './clean-up.js';
import { NETWORKS, PREFIX } from './fence.js';
import { ASSUMPTIONS, type Result, type Run } from './run.js';
import type { Scratch } from './scratch.js';

/** A service's words must not move the cursor, or start a line that looks like a command of ours. */
export const oneLine = (text: string) => text.replace(/\p{Cc}+/gu, ' ');

const lines = (all: (string | false | undefined)[]) =>
  all.flatMap((line) => (typeof line === 'string' ? oneLine(line) : [])).join('\n');

export function intentText({ account, caller, region, cluster, endpoint, name }: Scratch): string {
  const redirects = Object.keys(process.env).filter((variable) => variable.startsWith('AWS_ENDPOINT_URL'));
  return lines([
    `Account   ${account}, as ${caller}`,
    `Region    ${region}`,
    `Cluster   ${cluster}`,
    `Endpoint  ${endpoint ?? 'none, so rules are not checked'}`,
    redirects.length > 0 && `Calls go where ${redirects.join(' and ')} says, which may not be AWS.`,
    '',
    `This run makes these, and then removes them. Their names begin with ${name}.`,
    `- Up to 40 IAM roles, tagged ${PREFIX}. They have no permissions, and nobody can assume them.`,
    `- Access entries for those roles on ${cluster}, some with the View or the Edit policy.`,
    endpoint &&
      `- Up to 25 rules on ${endpoint}, within ${NETWORKS.map((network) => `${network}.0/24`).join(' and ')}. One is for all groups.`,
    '',
  ]);
}

export function resultText(result: Result): string {
  const head = `${result.verdict.padEnd(12)}${result.id}: ${result.says}`;
  const indented = (...details: string[]) => lines([head, ...details.map((line) => ' '.repeat(14) + line)]);
  if (result.verdict === 'holds') return head;
  if (result.verdict === 'not checked') return indented(result.reason);
  return indented(
    result.what,
    `expected:  ${JSON.stringify(result.expected)}`,
    `observed:  ${JSON.stringify(result.observed) ?? 'nothing'}`,
    `needed by: ${result.neededBy}`,
  );
}

export function leftoverText(left: Leftover[]): string {
  if (left.length === 0) return 'Nothing that this run made is left.';
  const commands = left.flatMap(({ reason, command }) => [`# ${reason}`, command]);
  return lines(['These may be left. To remove them, run:', '', ...commands]);
}

export function summaryText({ results, left }: Run): string {
  const count = (verdict: Result['verdict']) => results.filter((result) => result.verdict === verdict).length;
  const counts = `Hold: ${count('holds')}. Differ: ${count('differs')}. Not checked: ${count('not checked')}.`;
  const beyond = `No call of this suite can confirm ${UNCONFIRMABLE.length} more, which --list shows.`;
  return `\n${counts} ${beyond}\n${leftoverText(left)}`;
}

export function listText(): string {
  const row = (label: string, { says, neededBy }: Statement) => [`${label} ${says}`, `    Needed by: ${neededBy}`];
  return lines([
    ...ASSUMPTIONS.flatMap((assumption) => row(`${assumption.id}:`, assumption)),
    '',
    'No call of this suite can confirm these:',
    ...UNCONFIRMABLE.flatMap((statement) => row('-', statement)),
  ]);
}
