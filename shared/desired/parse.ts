import { statedAccounts } from '../model/account.js';
import { groupBy, sortedSet, uniqueBy, without } from '../model/collections.js';
import {
  type Assertion,
  type ClusterBlock,
  type DesiredState,
  EMPTY_STATE,
  type EndpointBlock,
} from '../model/desired.js';
import { explainIssues } from './issues.js';
import { splitEntries, splitRules } from './on-request.js';
import { type DesiredDocument, documentSchema } from './schema.js';
import { type Fault, quote, refusal, type SourceFile } from './source-file.js';
import { readYaml, type YamlDocument } from './yaml.js';
import { below, isRecord, type Path } from './yaml-tree.js';

const REQUIRED = {
  version: 'Add version: 1.',
  regions: 'Add a list such as regions: [eu-west-1], or regions: all.',
};

/** Each is a pass over all access, in every scan. */
const MAX_ASSERTIONS_IN_ACCOUNT = 100;

interface Valid extends YamlDocument {
  content: DesiredDocument;
}

/** Validates every file and adds them up. Throws one UserError that lists every fault. */
export function parseDesiredState(files: readonly SourceFile[]): DesiredState {
  const { state, unnamed } = readDesiredState(files);
  // A state without that access would show it as drift once it exists, and a repair would remove it.
  const awaited = unnamed.filter(({ unseen }) => !unseen);
  const faults = [...groupBy(awaited, ({ address }) => address)].map(([address, [{ file, line }]]) => {
    const message = `${address} gives access that is not named yet, so only diff reads this file. Import again after the apply, or with --named-only to go ahead without that access.`;
    return { file, line, message };
  });
  if (faults.length > 0) throw refusal('The desired state', faults);
  return state;
}

/** With the documents, which know the line of each value, and with the access that is not named yet. */
export function readDesiredState(files: readonly SourceFile[]) {
  const read = files.map((file) => ({ file, ...readYaml(file) }));
  const documents = read.flatMap((result) => result.documents);
  const faults = read.flatMap((result) => result.faults);
  const faultyLines = new Set(faults.map(({ file, line }) => `${file}:${line}`));
  const valid: Valid[] = [];

  for (const { file, documents, faults: unreadable } of read) {
    // It may have been cut short, and whatever it granted would then be revoked.
    if (documents.length === 0 && unreadable.length === 0) {
      faults.push({ file: file.name, line: 1, message: 'This file is empty. Remove it, or write version: 1 in it.' });
    }
  }
  for (const document of documents) {
    const result = documentSchema.safeParse(withoutExtensions(document.value), { reportInput: true });
    if (result.success) valid.push({ ...document, content: result.data });
    for (const { path, message } of explainIssues(result.error?.issues ?? [])) {
      if (!faultyLines.has(originOf(document, path))) faults.push(faultAt(document, path, message));
    }
  }

  const allRead = read.every((result) => result.documents.length > 0);
  const state = addUp(valid, faults);
  const all = faults.concat(
    allRead ? missingKeys(documents, state) : [],
    neverRead(valid, 'region', state.regions === 'all' ? [] : state.regions),
    neverRead(valid, 'account', statedAccounts(state)),
    clashingAssertions(valid),
  );
  if (all.length > 0) throw refusal('The desired state', all);
  const unnamed = valid.flatMap(({ content, file, lineOf }) =>
    content.unnamed.map((item, index) => ({ ...item, file, line: lineOf(['unnamed', index]) })),
  );
  return { state, documents, unnamed };
}

const originOf = (document: YamlDocument, path: Path) => `${document.file}:${document.lineOf(path)}`;

function faultAt(document: YamlDocument, path: Path, message: string): Fault {
  return { file: document.file, line: document.lineOf(path), message };
}

function withoutExtensions(value: unknown): unknown {
  return isRecord(value) ? Object.fromEntries(Object.entries(value).filter(([key]) => !key.startsWith('x-'))) : value;
}

function missingKeys(documents: YamlDocument[], { regions }: DesiredState): Fault[] {
  return Object.entries(REQUIRED)
    .filter(([key]) => key !== 'regions' || regions.length === 0)
    .filter(([key]) => !documents.some(({ value }) => isRecord(value) && key in value))
    .flatMap(([key, advice]) =>
      documents.slice(0, 1).map((first) => faultAt(first, [], `${key} is missing. ${advice}`)),
    );
}

/** A block for a region or an account that no run reads would look in force and check nothing. */
function neverRead(documents: Valid[], field: 'region' | 'account', read: string[]): Fault[] {
  if (read.length === 0) return [];
  const list = field === 'region' ? 'regions' : 'the top-level account';
  return documents.flatMap((document) => {
    const inBlocks = (['clusters', 'vpnEndpoints'] as const).flatMap((key) =>
      document.content[key].map((block, index) => ({ path: [key, index, field], values: block[field] })),
    );
    const inAssertions = document.content.assertions.map(({ accounts, question }, index) => ({
      path: ['assertions', index, `${field}s`],
      values: field === 'region' ? question.regions : accounts,
    }));
    return [...inBlocks, ...inAssertions].flatMap(({ path, values = [] }) =>
      without(values, read).map((value) =>
        faultAt(document, path, `${path.at(-1)}: ${quote(value)} is never read. Add it to ${list}.`),
      ),
    );
  });
}

/** Within an account, an assertion's name is all that tells its findings from another's. */
function clashingAssertions(documents: Valid[]): Fault[] {
  const all = documents.flatMap((document) =>
    document.content.assertions.map((one, index) => ({ ...one, document, path: ['assertions', index, 'name'] })),
  );
  const accounts = sortedSet(['', ...all.flatMap(({ accounts = [] }) => accounts)]);
  const faults = accounts.flatMap((account) => {
    const own = all.filter(({ accounts }) => accounts?.includes(account) ?? true);
    const excess = own[MAX_ASSERTIONS_IN_ACCOUNT];
    if (excess) {
      const message = `An account can have at most ${MAX_ASSERTIONS_IN_ACCOUNT} assertions. Join some with lists or globs.`;
      return faultAt(excess.document, excess.path, message);
    }
    return [...groupBy(own, ({ name }) => name)].flatMap(([name, [first, ...others]]) => {
      const message = `name: ${quote(name)} is taken by ${originOf(first.document, first.path)}. Rename one, or give each its own accounts.`;
      return others.map(({ document, path }) => faultAt(document, path, message));
    });
  });
  return uniqueBy(faults, (fault) => JSON.stringify(fault));
}

function addUp(documents: Valid[], faults: Fault[]): DesiredState {
  const stated = new Map<string, { json: string; origin: string }>();

  function agree(document: Valid, path: string[], value: unknown): void {
    if (value === undefined) return;
    const name = path.join('.');
    const json = JSON.stringify(value);
    const first = stated.get(name);
    if (!first) stated.set(name, { json, origin: originOf(document, path) });
    else if (first.json !== json) {
      const message = `${name} differs from ${first.origin}. It applies to every file: keep one, or make them equal.`;
      faults.push(faultAt(document, path, message));
    }
  }

  function setting<T>(path: string[], pick: (content: DesiredDocument) => T | undefined): T | undefined {
    for (const document of documents) agree(document, path, pick(document.content));
    return documents.map(({ content }) => pick(content)).find((value) => value !== undefined);
  }

  const groupNames = new Map<string, string>();
  for (const document of documents) {
    for (const [id, label] of Object.entries(document.content.groupNames ?? {})) {
      agree(document, ['groupNames', id], label);
      groupNames.set(id, label);
    }
  }

  const people = setting(['people'], (content) => content.people);
  const assertions = documents.flatMap(assertionsIn);
  return {
    regions: setting(['regions'], ({ regions }) => regions) ?? regionsOfPartial(documents),
    account: setting(['account'], ({ account }) => account),
    mode: setting(['mode'], ({ mode }) => mode) ?? EMPTY_STATE.mode,
    unmanaged: setting(['unmanaged'], ({ unmanaged }) => unmanaged) ?? EMPTY_STATE.unmanaged,
    limits: {
      maxRemovals:
        setting(['limits', 'maxRemovals'], ({ limits }) => limits?.maxRemovals) ?? EMPTY_STATE.limits.maxRemovals,
      graceMs: setting(['limits', 'grace'], ({ limits }) => limits?.grace) ?? EMPTY_STATE.limits.graceMs,
    },
    groupNames,
    ...(setting(['kubernetes'], ({ kubernetes }) => kubernetes) === false && { kubernetes: false }),
    ...(setting(['iam'], ({ iam }) => iam) === false && { iam: false }),
    ...(people !== undefined && { people }),
    clusters: documents.flatMap(clusterBlocks),
    vpnEndpoints: documents.flatMap(endpointBlocks),
    ...(assertions.length > 0 && { assertions }),
  };
}

/** A file of partial blocks works alone, and cannot contradict the `regions` of the files that it is added to. */
function regionsOfPartial(documents: Valid[]): string[] {
  const blocks = documents.flatMap(({ content }) => [...content.clusters, ...content.vpnEndpoints]);
  const isPlaced = blocks.every((block) => 'partial' in block && block.partial && block.region);
  return isPlaced ? sortedSet(blocks.flatMap(({ region = [] }) => region)) : [];
}

function assertionsIn(document: Valid): Assertion[] {
  return document.content.assertions.map((one, index) => ({
    origin: originOf(document, ['assertions', index]),
    ...one,
  }));
}

/** Each item with what it takes from its block, and with its line. Entries may be written as a map. */
function placed<Item, Shared>(document: Valid, list: Path, items: Item[] | undefined, shared: Shared) {
  const written = list.reduce(below, document.value);
  const labels = isRecord(written) ? Object.keys(written) : [];
  return items?.map((item, index) => ({
    line: document.lineOf([...list, labels[index] ?? index]),
    ...shared,
    ...item,
  }));
}

function clusterBlocks(document: Valid): ClusterBlock[] {
  return document.content.clusters.map((block, index) => {
    const { name, account, region, matchTags, mode, allow, owner, managedBy, repairAdditions, ignore, ...rest } = block;
    const { accessEntries, awsAuth, roleBindings, identityProviders, kubernetes, partial, ...settings } = rest;
    const ignoredSubjects = ignore.flatMap((item) => ('subject' in item ? [item] : []));
    const at = (key: string) => ['clusters', index, key];
    return {
      origin: originOf(document, ['clusters', index]),
      names: name,
      ...(account && { accounts: account }),
      regions: region,
      matchTags,
      mode,
      ...(mode && { modeOrigin: originOf(document, ['clusters', index, 'mode']) }),
      allow,
      ...(owner && { owner }),
      settings,
      ...(kubernetes !== undefined && { kubernetes }),
      ...(partial && { partial }),
      ...splitEntries(placed(document, at('accessEntries'), accessEntries, { managedBy, repairAdditions })),
      awsAuth: placed(document, at('awsAuth'), awsAuth, { managedBy }),
      roleBindings: placed(document, at('roleBindings'), roleBindings, { managedBy }),
      identityProviders,
      ignore: ignore.flatMap((item) => ('subject' in item ? [] : [item])),
      ...(ignoredSubjects.length > 0 && { ignoredSubjects }),
    };
  });
}

function endpointBlocks(document: Valid): EndpointBlock[] {
  return document.content.vpnEndpoints.map(
    ({ id, account, region, managedBy, authorizationRules, ...rest }, index) => ({
      origin: originOf(document, ['vpnEndpoints', index]),
      names: id,
      ...(account && { accounts: account }),
      regions: region,
      ...rest,
      ...(rest.mode && { modeOrigin: originOf(document, ['vpnEndpoints', index, 'mode']) }),
      ...splitRules(placed(document, ['vpnEndpoints', index, 'authorizationRules'], authorizationRules, { managedBy })),
    }),
  );
}
