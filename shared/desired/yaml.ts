import { LineCounter, parseAllDocuments, type YAMLError } from 'yaml';
import { type Fault, MAX_YAML_BYTES, megabytes, type SourceFile } from './source-file.js';
import { type Path, toTree } from './yaml-tree.js';

export interface YamlDocument {
  file: string;
  /** Plain data in which every scalar is text or null. */
  value: unknown;
  /** The line of the key or item at `path`, or else of the nearest one above it. */
  lineOf(path: Path): number;
}

/** Reads YAML, and so JSON. Empty documents, and those whose meaning is in doubt, are left out. */
export function readYaml({ name, text }: SourceFile): { documents: YamlDocument[]; faults: Fault[] } {
  const refuse = (message: string) => ({ documents: [], faults: [{ file: name, line: 1, message }] });
  if (text.length > MAX_YAML_BYTES) return refuse(`This is larger than the limit of ${megabytes(MAX_YAML_BYTES)}.`);
  if (text.includes('\0')) return refuse('This is not UTF-8 text. Save it as UTF-8.');

  const source = text.replace(/\r\n?/g, '\n');
  const lineCounter = new LineCounter();
  const lineAt = (offset: number) => Math.max(1, lineCounter.linePos(offset).line);
  const textOf = (line: number) => source.slice(lineCounter.lineStarts[line - 1], lineCounter.lineStarts[line]);
  const documents: YamlDocument[] = [];
  const faults: Fault[] = [];
  const budget = { values: 0 };

  // The library's own check for duplicate keys takes quadratic time.
  for (const parsed of parseAllDocuments(source, { lineCounter, uniqueKeys: false, prettyErrors: false })) {
    // What follows a syntax error is mostly its echo.
    const [error] = parsed.errors;
    if (error) {
      const line = lineAt(error.pos[0]);
      faults.push({ file: name, line, message: explainSyntax(error, textOf(line)) });
      continue;
    }
    const tree = toTree(parsed.contents, source, budget);
    for (const { offset, message } of tree.faults) faults.push({ file: name, line: lineAt(offset), message });
    if (tree.value !== null) {
      documents.push({ file: name, value: tree.value, lineOf: (path) => lineAt(tree.offsetOf(path)) });
    }
  }
  return { documents, faults };
}

function explainSyntax(error: YAMLError, line: string): string {
  if (error.code === 'RESOURCE_EXHAUSTION') return 'This is nested too deeply.';
  if (/^(<{7}|={7}|>{7})/.test(line)) return 'This is a merge conflict marker. Finish the merge.';
  const needsQuotes = /\{\{|\$\{|[\s[,][*!]/.test(line);
  const hint = needsQuotes ? ' Put quotes around a value that holds {{ }} or ${ }, or starts with * or !.' : '';
  return `Not valid YAML or JSON: ${error.message}.${hint}`;
}
