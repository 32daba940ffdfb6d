// SARIF 2.1.0, in the shape that GitHub code scanning reads.
import { isAbsolute, relative, sep } from 'node:path';
import { groupBy } from '../model/collections.js';
import { type Severity, worstFirst } from '../model/severity.js';
import { printable } from '../model/text.js';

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

/** An upload replaces the last one of the same `category`. */
export function sarifLog(
  results: readonly SarifResult[],
  { category, version }: { category: string; version: string },
) {
  const kept = results.toSorted(worstFirst).slice(0, MAX_RESULTS);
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
        automationDetails: { id: `access-drift/${category}/` },
        results: kept.map((result) => ({
          ruleId: ruleId(result),
          level: LEVELS[result.severity].level,
          // In a message, brackets make a link.
          message: { text: printable(result.message).replace(/[\\[\]]/g, '\\$&') },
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

/** Relative to the working directory, which in a workflow is the repository's root. */
function uriOf(file: string): string {
  const steps = (isAbsolute(file) ? relative('', file) : file).split(sep).filter((step) => step !== '.');
  return steps.map(encodeURIComponent).join('/');
}
