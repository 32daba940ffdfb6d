// One side of a diff: a state, and where each part of it was written.
import { remember } from '../model/collections.js';
import { type Block, type DesiredState, EMPTY_STATE } from '../model/desired.js';
import type { Path, Position, Version } from '../model/diff.js';
import { readDesiredState } from './parse.js';
import type { SourceFile } from './source-file.js';
import type { YamlDocument } from './yaml.js';
import { below, isRecord } from './yaml-tree.js';

/** No files at all are a state that declares nothing. Without its files, a state knows only the lines of its blocks. */
export function versionOf(source: DesiredState | readonly SourceFile[]): Version {
  const { state, documents, unnamed } =
    'clusters' in source
      ? { state: source, documents: [], unnamed: [] }
      : source.length > 0
        ? readDesiredState(source)
        : { state: EMPTY_STATE, documents: [], unnamed: [] };
  const written = new Map<Block, { document: YamlDocument; at: Path; value: unknown } | undefined>();
  for (const key of ['clusters', 'vpnEndpoints'] as const) {
    const found = documents.flatMap((document) =>
      itemsOf(below(document.value, key)).map((value, index) => ({ document, at: [key, index], value })),
    );
    for (const [index, block] of state[key].entries()) written.set(block, found[index]);
  }

  function locate(block: Block | undefined, path: Path): Position | undefined {
    const source = block && written.get(block);
    if (source) {
      const { document, at, value } = source;
      return { file: document.file, line: document.lineOf([...at, ...asWritten(value, path)]) };
    }
    const document = documents.find(({ value }) => path.reduce(below, value) !== undefined) ?? documents[0];
    if (document) return { file: document.file, line: document.lineOf(path) };
    const [, file, line] = /^(.*):(\d+)$/s.exec((block ?? [...written.keys()][0])?.origin ?? '') ?? [];
    return file === undefined ? undefined : { file, line: block ? Number(line) : 1 };
  }

  return { state, unnamed, has: (block) => written.has(block), locate };
}

const itemsOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

const labels = new WeakMap<object, string[]>();

/** The model splits `ignore` in two, turns a map of entries into a list, and copies a block's owner to its items. */
function asWritten(block: unknown, path: Path): Path {
  const [key = '', index = 0, ...rest] = path;
  if (path.length < 2) return path;
  if (key === 'ignore' || key === 'ignoredSubjects') {
    const isSubject = (item: unknown) => ['group', 'user', 'serviceAccount'].some((field) => below(item, field));
    const items = [...itemsOf(below(block, 'ignore')).entries()].filter(
      ([, item]) => isSubject(item) === (key !== 'ignore'),
    );
    return ['ignore', items[Number(index)]?.[0] ?? 0, ...rest];
  }
  const list = below(block, key);
  const label = (isRecord(list) && remember(labels, list, () => Object.keys(list))[Number(index)]) || index;
  const [field] = rest;
  const isInherited =
    (field === 'managedBy' || field === 'repairAdditions') && below(below(list, label), field) === undefined;
  return isInherited && below(block, field) !== undefined ? [field] : [key, label, ...rest];
}
