// Adds to a YAML or JSON text, and changes no character that is there. The library would lay the whole text out anew.
import { isMap, isNode, isScalar, isSeq, type Node, parseAllDocuments, type YAMLMap, type YAMLSeq } from 'yaml';

/** It takes the place of the text from `at` to `to`, which is none unless a single value becomes a list. */
export interface Splice {
  at: number;
  to?: number;
  text: string;
}

/** The top of each document. The same offsets hold in `text`, whichever its line ends. */
export function mapsIn(text: string): YAMLMap[] {
  const documents = parseAllDocuments(text.replace(/\r(?!\n)/g, '\n'), { uniqueKeys: false });
  return [...documents].flatMap(({ contents }) => (isMap(contents) ? [contents] : []));
}

export function applySplices(text: string, splices: Splice[]): string {
  const lineEnd = /\r\n?|\n/.exec(text)?.[0] ?? '\n';
  const ordered = splices.toSorted((a, b) => a.at - b.at);
  let [result, from] = ['', 0];
  for (const { at, to = at, text: added } of ordered) {
    result += text.slice(from, at) + added.replaceAll('\n', lineEnd);
    from = to;
  }
  return result + text.slice(from);
}

const startOf = (node: unknown) => (isNode(node) ? (node.range?.[0] ?? 0) : 0);

function endOf(node: unknown): number {
  // The range of a block takes in the comments and the indentation that follow it.
  if (isSeq(node) && !node.flow) return endOf(node.items.at(-1));
  if (isMap(node) && !node.flow) return Math.max(endOf(node.items.at(-1)?.key), endOf(node.items.at(-1)?.value));
  return isNode(node) ? (node.range?.[1] ?? 0) : 0;
}

function indentAt(text: string, offset: number): string {
  return ' '.repeat(/[^\r\n\uFEFF]*$/.exec(text.slice(Math.max(0, offset - 500), offset))?.[0].length ?? 0);
}

/** New lines go after the line on which `node` ends, so that a comment stays beside what it is about. */
function linesAfter(text: string, node: unknown, lines: string, indent: string): Splice {
  const end = text.slice(0, endOf(node)).replace(/(\r\n?|\n)$/, '').length;
  const at = end + text.slice(end).search(/[\r\n]|$/);
  return { at, text: `\n${lines.trimEnd().replace(/^(?=.)/gm, indent)}` };
}

/** In brackets or braces only JSON is written, which suits both kinds of file. */
function inFlow(text: string, within: Node, last: unknown, json: string): Splice {
  if (!last) return { at: startOf(within) + 1, text: json };
  const [, indent = ''] = /[\r\n]([ \t]*)\S/.exec(text.slice(startOf(within), endOf(last))) ?? [];
  const isSpread = /[\r\n]/.test(text.slice(startOf(within), endOf(within)));
  return { at: endOf(last), text: isSpread ? `,\n${json.replace(/^/gm, indent)}` : `, ${json}` };
}

/** Items to add, as values and as the lines of a YAML list that starts at the margin. */
export interface Items {
  values: unknown[];
  lines: string;
}

export function addItems(text: string, list: YAMLSeq, { values, lines }: Items): Splice {
  if (!list.flow) return linesAfter(text, list, lines, indentAt(text, startOf(list)));
  const isSpread = /[\r\n]/.test(text.slice(startOf(list), endOf(list)));
  const json = values.map((value) => JSON.stringify(value, null, isSpread ? 2 : 0)).join(isSpread ? ',\n' : ', ');
  return inFlow(text, list, list.items.at(-1), json);
}

/** To the list under a key of a document's top, which may be empty or lack that key. */
export function addUnder(text: string, top: YAMLMap, key: string, items: Items): Splice[] {
  const pair = top.items.find((one) => isScalar(one.key) && one.key.value === key);
  const [list, indent] = [pair?.value, indentAt(text, startOf(top))];
  if (isSeq(list) && (top.flow || list.items.length > 0)) return [addItems(text, list, items)];
  if (top.flow)
    return [inFlow(text, top, top.items.at(-1)?.value, `"${key}": ${JSON.stringify(items.values, null, 2)}`)];
  const lines = items.lines.replace(/^(?=.)/gm, '  ');
  if (!pair) return [linesAfter(text, top, `\n${key}:\n${lines}`, indent)];
  const colon = text.indexOf(':', endOf(pair.key)) + 1;
  return [{ at: colon, to: Math.max(colon, endOf(list)), text: '' }, linesAfter(text, list, lines, indent)];
}

/** After the first key, which is mostly the name. */
export function addKey(text: string, map: YAMLMap, key: string, json: string): Splice {
  const [first] = map.items;
  if (map.flow) return inFlow(text, map, first?.value, `"${key}": ${json}`);
  return linesAfter(text, first?.value, `${key}: ${json}`, indentAt(text, startOf(map)));
}

export const replace = (node: unknown, text: string): Splice => ({ at: startOf(node), to: endOf(node), text });
