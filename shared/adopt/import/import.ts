import { type Declaration, type DraftBlock, type ReviewNote, reviewLines, writeDraft } from '../../desired/draft.js';
import { clusterName } from '../../desired/eks-values.js';
import { check, checkOption } from '../../desired/issues.js';
import { quote, type SourceFile } from '../../desired/source-file.js';
import * as value from '../../desired/values.js';
import { groupBy, sortedSet } from '../../model/collections.js';
import { UserError } from '../../model/errors.js';
import { byText, listOf } from '../../model/text.js';
import { carryEntry, carryRule, type Note } from './carry.js';
import type { ImportFormat } from './formats.js';
import { asText, type Found, isLoss, type Place } from './found.js';
import { carryInside, listCharts, listInside, NOT_IN_FILE, placeInside } from './inside.js';
import { carryMappings, migrate } from './mappings.js';
import { readFormat } from './read-format.js';
import { unnamedIn } from './terraform-unnamed.js';

export interface ImportOptions {
  /** These three stand in wherever the file lacks one. */
  cluster?: string;
  endpoint?: string;
  region?: string;
  /** Picks one account from a state that spans several, or says which of those in aws-auth is the cluster's. */
  account?: string;
  /** Leave `regions` and `account` to another file of the desired state. */
  partial?: boolean;
  /** Drop what a plan changes and the result cannot declare, so that the rest can be published before the apply. */
  namedOnly?: boolean;
  /** Write aws-auth's mappings under `awsAuth`, in place of the entries that would replace them. */
  asMappings?: boolean;
  /** `false` leaves out a state's role bindings, aws-auth and identity providers. */
  kubernetes?: boolean;
}

export interface Imported {
  text: string;
  /** One line for each thing that was left out or changed. */
  review: string[];
  entries: number;
  rules: number;
  mappings: number;
  bindings: number;
  /** The lines of `review` that stand for access which was not carried over. */
  leftOut: number;
}

interface Carried {
  type: DraftBlock['type'];
  name: string;
  region?: string;
  managedBy?: string;
  declaration: Declaration;
}

/** These tools never look for a policy that they did not associate. */
const BLIND_TO_ADDITIONS = ['terraform', 'pulumi'];

export function importState(format: ImportFormat, file: SourceFile, options: ImportOptions = {}): Imported {
  if (options.asMappings && format !== 'aws-auth') {
    throw new UserError(
      '--as-mappings needs the whole ConfigMap. Give that to import aws-auth, or leave the option out.',
    );
  }
  const found = readFormat(format, file, options);
  const accounts = accountsIn(found);
  const account = chooseAccount(accounts, file, options);
  const isInAccount = (place: Place) => (place.account ?? account) === account;
  const notes = [...found.notes];
  const unnamed = () => (options.namedOnly ? [] : unnamedIn(found, notes));
  const supplier = new Supplier(file, options, found, isInAccount);

  function carryAll<T extends Place & { managedBy?: string }>(
    type: Carried['type'],
    items: T[],
    subjectOf: (item: T) => string,
    carry: (item: T, note: Note) => Declaration | undefined,
  ): Carried[] {
    return items.filter(isInAccount).flatMap((item) => {
      const { name, region } = locate(type, item);
      const note: Note = (message) => notes.push({ subject: subjectOf(item), on: name, message });
      // An endpoint's ID is unique, but a cluster's name may be in every account.
      if (type === 'cluster' && accounts.length > 1 && !item.account) {
        note('Left out: the file spans accounts, and does not say which this is in.');
        return [];
      }
      const declaration = carry(item, note);
      return declaration ? [{ type, name, region, managedBy: item.managedBy, declaration }] : [];
    });
  }

  function locate(type: Carried['type'], place: Place) {
    const name = supplier.require(type === 'cluster' ? 'cluster' : 'endpoint', place.name);
    const region = supplier.take('region', place.region);
    if (type === 'cluster' && region === undefined) {
      notes.push({
        subject: `cluster ${name}`,
        message: 'Its region is not known, so it matches in any. Add --region.',
      });
    }
    return { name, region };
  }

  function write(blocks: DraftBlock[]): Imported {
    const isAlone = !options.partial && blocks.some(({ type }) => type === 'cluster');
    const review = [...notes, ...supplier.unused(), ...(isAlone ? [NOT_IN_FILE] : [])];
    const isPlaced = blocks.length > 0 && blocks.every(({ regions }) => regions.length > 0);
    const regions = isPlaced ? sortedSet(blocks.flatMap(({ regions }) => regions)) : 'all';
    const heading = [
      `Written by access-drift import ${format}. Its lists are exclusive: whatever else is live on these targets is drift.`,
    ];
    const settings = options.partial ? {} : ({ account, regions } as const);
    const text = writeDraft({ heading, review, settings, blocks, unnamed: unnamed() });
    const total = (list: 'items' | 'awsAuth' | 'roleBindings', type = 'cluster') =>
      blocks.flatMap((block) => (block.type === type && block[list]) || []).length;
    return {
      text,
      review: reviewLines(review),
      leftOut: reviewLines(review.filter(isLoss)).length,
      entries: total('items'),
      rules: total('items', 'vpn-endpoint'),
      mappings: total('awsAuth'),
      bindings: total('roleBindings'),
    };
  }

  const { awsAuth = [] } = found;
  if (options.asMappings) {
    const { name, region } = locate('cluster', {});
    const mappings = awsAuth.flatMap((one) => one.mappings);
    const items = carryMappings(mappings, notes).map((declaration) => ({ declaration }));
    return write([{ type: 'cluster', names: [name], regions: region ? [region] : [], awsAuth: items }]);
  }

  const wanted = [...found.entries, ...awsAuth.flatMap((mappings) => migrate(mappings, account, notes))];
  const entries = carryAll('cluster', wanted, (entry) => asText(entry.principalArn) ?? 'An entry', carryEntry);
  const rules = carryAll('vpn-endpoint', found.rules, (rule) => asText(rule.targetNetworkCidr) ?? 'A rule', carryRule);
  const { kubernetes = true } = options;
  notes.push(
    ...(kubernetes
      ? listCharts(found.charts ?? [])
      : listInside((found.inside ?? []).filter(isInAccount), 'That is what --no-kubernetes asks for.')),
  );
  const placed = kubernetes ? placeInside(found, options.cluster, notes) : [];
  const elsewhere = options.account === undefined ? placed.filter((item) => !isInAccount(item)) : [];
  notes.push(...listInside(elsewhere, 'The file spans accounts. Choose one with --account.'));
  const inside = placed.filter(isInAccount);
  const insideBlocks = carryInside(inside, notes, (place) => {
    const name = supplier.require('cluster', place.name);
    const known = [...entries, ...(found.clusters ?? []).filter(isInAccount)].filter((other) => other.name === name);
    const regions = sortedSet(known.flatMap(({ region }) => asText(region) ?? []));
    return locate('cluster', { name, region: place.region ?? (regions.length === 1 ? regions[0] : undefined) });
  }).map((block) => ({ ...block, managedBy: format }));

  const blocks = [...blocksOf([...entries, ...rules]), ...insideBlocks];
  if (blocks.length === 0 && !options.partial && unnamed().every(({ unseen }) => unseen)) {
    const nothing = `${file.name} holds no access entry or VPN authorization rule that can be carried over.`;
    throw new UserError([nothing, ...reviewLines(notes)].join('\n  '));
  }
  return write(blocks);
}

/** With no entry or rule, the file is about the account of its clusters, if they share one. */
function accountsIn({ entries, rules, clusters = [], inside = [] }: Found): string[] {
  const of = (places: Place[]) => sortedSet(places.flatMap(({ account }) => check(value.account, account).data ?? []));
  const [granting, others] = [of([...entries, ...rules]), of([...clusters, ...inside])];
  return granting.length === 0 && others.length === 1 ? others : granting;
}

/** Adding up two accounts' clusters of one name would give each the other's grants. */
function chooseAccount(accounts: string[], file: SourceFile, options: ImportOptions): string | undefined {
  if (options.account !== undefined) return checkOption(value.account, options.account, '--account');
  if (accounts.length <= 1) return accounts[0];
  throw new UserError(`${file.name} spans the accounts ${accounts.join(', ')}. Choose one with --account.`);
}

function blocksOf(carried: Carried[]): DraftBlock[] {
  const blockKey = ({ type, region, name, managedBy }: Carried) => [type, region, name, managedBy].join(' ');
  const itemKey = (item: Carried) => `${blockKey(item)} ${JSON.stringify(item.declaration)}`;
  const ordered = carried.map((item) => ({ item, key: itemKey(item) })).sort((a, b) => byText(a.key, b.key));
  return [...groupBy(ordered, ({ item }) => blockKey(item)).values()].map((same) => {
    const { type, name, region, managedBy } = same[0].item;
    return {
      type,
      names: [name],
      regions: region === undefined ? [] : [region],
      managedBy,
      repairAdditions: (type === 'cluster' && BLIND_TO_ADDITIONS.includes(managedBy ?? '')) || undefined,
      items: same.map(({ item }) => ({ declaration: item.declaration })),
    };
  });
}

const SUPPLIED = { cluster: clusterName, endpoint: value.endpointId, region: value.region };
type Key = keyof typeof SUPPLIED;

/** Prefers the file's own value to an option, and remembers which options were needed. */
class Supplier {
  readonly #given = new Map<Key, string>();
  readonly #used = new Set<string>();

  constructor(
    private readonly file: SourceFile,
    options: Partial<Record<Key, string>>,
    { entries, rules, awsAuth = [], inside = [] }: Found,
    isWanted: (place: Place) => boolean,
  ) {
    for (const key of ['cluster', 'endpoint', 'region'] as const) {
      const given = options[key];
      if (given !== undefined) this.#given.set(key, checkOption(SUPPLIED[key], given, `--${key}`));
    }
    const clusters = [...entries, ...awsAuth, ...inside].filter(isWanted);
    const endpoints = rules.filter(isWanted);
    this.#refuseSeveral('cluster', clusters, 'name');
    this.#refuseSeveral('endpoint', endpoints, 'name');
    this.#refuseSeveral('region', [...clusters, ...endpoints], 'region');
  }

  /** One option for two variables would give each target the other's grants. */
  #refuseSeveral(key: Key, places: Place[], part: 'name' | 'region'): void {
    const written = sortedSet(places.flatMap((place) => asText(place[part]) ?? []));
    const unusable = written.filter((text) => check(SUPPLIED[key], text).fault);
    if (unusable.length < 2) return;
    throw new UserError(
      `${this.file.name} gives its ${key}s as ${listOf(unusable.map(quote))}, and one --${key} cannot stand for several. Fill them in first, for instance with envsubst.`,
    );
  }

  take(key: Key, inFile: unknown): string | undefined {
    const { data } = check(SUPPLIED[key], inFile);
    if (data !== undefined) return data;
    this.#used.add(key);
    return this.#given.get(key);
  }

  require(key: 'cluster' | 'endpoint', inFile: unknown): string {
    const name = this.take(key, inFile);
    if (name !== undefined) return name;
    throw new UserError(`${this.file.name} names no valid ${key} for its access. Name it with --${key}.`);
  }

  unused(): ReviewNote[] {
    return [...this.#given.keys()]
      .filter((key) => !this.#used.has(key))
      .map((key) => ({ subject: `--${key}`, message: 'Not used: it only supplies what the file lacks.' }));
  }
}
