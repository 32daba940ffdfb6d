import { Composer, type CST, Lexer, LineCounter, Parser, type YAMLError } from 'yaml';
import { type Fault, MAX_YAML_BYTES, megabytes, type SourceFile } from './source-file.js';
import { type Path, toTree } from './yaml-tree.js';

export interface YamlDocument {
  file: string;
  /** Plain data in which every scalar is text or null. */
  value: unknown;
  /** The line of the key or item at `path`, or else of the nearest one above it. */
  lineOf(path: Path): number;
}

/** The library needs some hundreds of bytes for each. An entry with a group and a policy on a namespace has 59. */
const MAX_TOKENS = 3_000_000;
const MAX_DEPTH = 50;

/** Reads YAML, and so JSON. Empty documents, and those whose meaning is in doubt, are left out. */
export function readYaml({ name, text }: SourceFile): { documents: YamlDocument[]; faults: Fault[] } {
  const refuse = (message: string, line = 1) => ({ documents: [], faults: [{ file: name, line, message }] });
  if (text.length > MAX_YAML_BYTES) return refuse(`This is larger than the limit of ${megabytes(MAX_YAML_BYTES)}.`);
  if (text.includes('\0')) return refuse('This is not UTF-8 text. Save it as UTF-8.');

  const source = text.replace(/\r\n?/g, '\n');
  const lineCounter = new LineCounter();
  const tokens = tokenize(source, lineCounter);
  if (typeof tokens === 'string') return refuse(tokens, lineCounter.lineStarts.length);

  const lineAt = (offset: number) => Math.max(1, lineCounter.linePos(offset).line);
  const textOf = (line: number) => source.slice(lineCounter.lineStarts[line - 1], lineCounter.lineStarts[line]);
  const documents: YamlDocument[] = [];
  const faults: Fault[] = [];
  const budget = { values: 0 };

  // The library's own check for duplicate keys takes quadratic time.
  for (const parsed of new Composer({ uniqueKeys: false }).compose(tokens)) {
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

/** Gives the reason instead, as soon as a limit is passed: `parseAllDocuments` would run out of memory first. */
export function tokenize(source: string, lineCounter: LineCounter): CST.Token[] | string {
  const parser = new Parser(lineCounter.addNewLine);
  const tokens: CST.Token[] = [];
  let read = 0;
  lineCounter.addNewLine(0);
  for (const lexeme of new Lexer().lex(source)) {
    for (const token of parser.next(lexeme)) tokens.push(token);
    // The stack also holds the document and the scalar being read.
    if (parser.stack.length > MAX_DEPTH + 2) return `This is nested more than ${MAX_DEPTH} levels deep.`;
    if (++read > MAX_TOKENS) return `This file has more than ${MAX_TOKENS.toLocaleString('en')} tokens. Split it up.`;
  }
  return tokens.concat([...parser.end()]);
}

function explainSyntax(error: YAMLError, line: string): string {
  if (line.includes('\u00A0')) return 'This line has a no-break space, as text from a web page does. Use a plain one.';
  if (line.startsWith('```')) return 'This is a Markdown fence. Remove it.';
  if (/^\s*\/[/*]/.test(line)) return 'Only # starts a comment.';
  if (/^(<{7}|={7}|>{7})/.test(line)) return 'This is a merge conflict marker. Finish the merge.';
  const needsQuotes = /\{\{|\$\{|[\s[,][*!]/.test(line);
  const hint = needsQuotes ? ' Put quotes around a value that holds {{ }} or ${ }, or starts with * or !.' : '';
  return `Not valid YAML or JSON: ${error.message}.${hint}`;
}
