// SARIF 2.1.0, in the shape that GitHub code scanning reads.
import { isAbsolute, relative, sep } from 'node:path';
import { groupBy, sortedSet } from '../model/collections.js';
import { shortHash } from '../model/hash.js';
import { type Severity, worstFirst } from '../model/severity.js';
import { listOf, printable } from '../model/text.js';

export interface SarifResult {
  rule: { id: string; description: string };
  severity: Severity;
  message: string;
  file: string;
  line: number;
  /** Equal for the same result in a later run, wherever its line has moved. */
  fingerprint: string;
}

/** GitHub refuses a run with more. */
const MAX_RESULTS = 25_000;

const LEVELS: Record<Severity, { level: string; score: string }> = {
  critical: { level: 'error', score: '9.5' },
  high: { level: 'error', score: '8.0' },
  medium: { level: 'warning', score: '5.5' },
  low: { level: 'note', score: '2.0' },
  info: { level: 'note', score: '0.1' },
};

/**
 * An upload replaces the last one of the same `category`. So a log with anything `unchecked`, or with too many results,
 * is marked as unsuccessful and gets a category that only a log with the same gaps shares.
 */
export function sarifLog(
  results: readonly SarifResult[],
  { category, version, unchecked = [] }: { category: string; version: string; unchecked?: readonly string[] },
) {
  const sorted = results.toSorted(worstFirst);
  const kept = sorted.slice(0, MAX_RESULTS);
  const cut = sorted.slice(MAX_RESULTS);
  const gaps = [...sortedSet(unchecked), ...(cut.length > 0 ? [`${cut.length} results beyond the limit`] : [])];
  const suffix = gaps.length > 0 ? `incomplete-${shortHash([gaps, cut.map((one) => one.fingerprint)], 12)}/` : '';
  const failure = {
    executionSuccessful: false,
    toolExecutionNotifications: [{ level: 'error', message: messageOf(`Not checked: ${listOf(gaps, 20, '; ')}.`) }],
  };
  // GitHub takes the severity from the rule, so each severity needs a rule of its own.
  const ruleId = ({ rule, severity }: SarifResult) => `${rule.id}/${severity}`;
  const rules = [...groupBy(kept, ruleId)].flatMap(([id, same]) =>
    same.slice(0, 1).map(({ rule: { description: text }, severity }) => ({
      id,
      shortDescription: { text },
      fullDescription: { text },
      help: { text },
      defaultConfiguration: { level: LEVELS[severity].level },
      properties: { tags: ['security'], 'security-severity': LEVELS[severity].score },
    })),
  );
  return {
    $schema: 'https://json.schemastore.org/sarif-2.1.0.json',
    version: '2.1.0',
    runs: [
      {
        tool: { driver: { name: 'access-drift', version, rules } },
        automationDetails: { id: `access-drift/${category}/${suffix}` },
        ...(gaps.length > 0 && { invocations: [failure] }),
        results: kept.map((result) => ({
          ruleId: ruleId(result),
          level: LEVELS[result.severity].level,
          message: messageOf(result.message),
          locations: [
            {
              physicalLocation: {
                artifactLocation: { uri: uriOf(result.file) },
                region: { startLine: result.line, endLine: result.line },
              },
            },
          ],
          partialFingerprints: { primaryLocationLineHash: result.fingerprint },
        })),
      },
    ],
  };
}

/** In a message, brackets make a link. */
function messageOf(text: string) {
  return { text: printable(text).replace(/[\\[\]]/g, '\\$&') };
}

/** Relative to the working directory, which in a workflow is the repository's root. */
function uriOf(file: string): string {
  const steps = (isAbsolute(file) ? relative('', file) : file).split(sep).filter((step) => step !== '.');
  return steps.map(encodeURIComponent).join('/');
}
