// The library's `toJS` forgets where values came from, and its alias limit refuses honest files that use one anchor often.
import { type Alias, isAlias, isMap, isScalar, type ParsedNode, type Scalar, type YAMLMap, type YAMLSeq } from 'yaml';
import { quote } from './source-file.js';

export type Path = readonly PropertyKey[];

const MAX_VALUES = 1_000_000;
const CHARACTERS_PER_VALUE = 100;

class TooLarge extends Error {
  constructor(
    message: string,
    readonly offset: number,
  ) {
    super(message);
  }
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** `budget` counts the values of the file `text` as if its aliases were written out. */
export function toTree(root: ParsedNode | null, text: string, budget: { values: number }) {
  const faults: { offset: number; message: string }[] = [];
  const anchors = new Map<string, { value: unknown; size: number }>();
  const offsets = new Map<unknown, Map<PropertyKey, number>>();
  const report = (node: ParsedNode, message: string) => faults.push({ offset: node.range[0], message });

  function spend(node: ParsedNode, size: number): void {
    budget.values += size;
    if (budget.values <= MAX_VALUES) return;
    const limit = MAX_VALUES.toLocaleString('en');
    throw new TooLarge(`With its aliases written out, this file has more than ${limit} values.`, node.range[0]);
  }

  function convert(node: ParsedNode | null): unknown {
    if (node === null) return null;
    if (isAlias(node)) return fromAlias(node);
    if (node.tag?.startsWith('!')) {
      report(node, `YAML reads ${node.tag} as a tag. If it is a value, put it in quotes: ${quote(node.tag)}.`);
      return undefined;
    }
    const before = budget.values;
    spend(node, 1);
    const value = isScalar(node) ? fromScalar(node) : isMap(node) ? fromMap(node) : fromList(node);
    if (node.anchor) anchors.set(node.anchor, { value, size: budget.values - before });
    return value;
  }

  function fromAlias(node: Alias.Parsed): unknown {
    const anchor = anchors.get(node.source);
    if (anchor) spend(node, anchor.size);
    else {
      const written = quote(`*${node.source}`);
      report(node, `No anchor &${node.source} ends before this alias. If it is a glob, put it in quotes: ${written}.`);
    }
    return anchor?.value;
  }

  /** As it was typed: YAML would make 012345678901 a shorter number, and the namespace 1e3 a thousand. */
  function fromScalar(node: Scalar.Parsed): string | null {
    spend(node, Math.floor(node.source.length / CHARACTERS_PER_VALUE));
    const undecodable = text.slice(node.range[0], node.range[1]).includes('\uFFFD');
    if (undecodable) report(node, 'This is not UTF-8 text. Save the file as UTF-8.');
    return node.value === null ? null : node.source;
  }

  function fromList(node: YAMLSeq.Parsed): unknown[] {
    const list = node.items.map((item) => convert(item));
    offsets.set(list, new Map(node.items.map((item, index) => [index, (item.range ?? node.range)[0]])));
    return list;
  }

  function fromMap(node: YAMLMap.Parsed): Record<string, unknown> | undefined {
    const map: Record<string, unknown> = {};
    const places = new Map<PropertyKey, number>();
    const written = new Set<string>();
    offsets.set(map, places);

    for (const pair of node.items) {
      const key = convert(pair.key);
      if (typeof key !== 'string') {
        const braces = 'YAML reads {{ }} as a map. Put the value in quotes, as in "admin:{{SessionName}}".';
        report(node, isMap(pair.key) ? braces : 'A key must be text.');
        return undefined;
      }
      const value = convert(pair.value);
      if (key === '<<') {
        for (const source of [value].flat()) {
          if (isRecord(source)) inherit(map, places, source);
          else report(pair.key, '<< takes an alias of a map, or a list of them.');
        }
      } else if (key === '__proto__') report(pair.key, '__proto__ cannot be a key.');
      else if (written.has(key)) report(pair.key, `Duplicate key ${quote(key)}. Keep one, or join the two.`);
      else {
        written.add(key);
        map[key] = value;
        places.set(key, pair.key.range[0]);
      }
    }
    return map;
  }

  function inherit(map: Record<string, unknown>, places: Map<PropertyKey, number>, source: Record<string, unknown>) {
    for (const [key, offset] of offsets.get(source) ?? []) {
      if (places.has(key)) continue;
      map[String(key)] = source[String(key)];
      places.set(key, offset);
    }
  }

  function convertRoot(): unknown {
    try {
      return convert(root) ?? null;
    } catch (error) {
      if (!(error instanceof TooLarge)) throw error;
      faults.push(error);
      return null;
    }
  }

  const value = convertRoot();

  function offsetOf(path: Path): number {
    let offset = root?.range[0] ?? 0;
    let current = value;
    for (const key of path) {
      const found = offsets.get(current)?.get(key);
      if (found === undefined) break;
      offset = found;
      current = below(current, key);
    }
    return offset;
  }

  return { value, faults, offsetOf };
}

export function below(value: unknown, key: PropertyKey): unknown {
  return isRecord(value) ? value[String(key)] : Array.isArray(value) ? value[Number(key)] : undefined;
}
