import { type Declaration, type DraftBlock, type ReviewNote, reviewLines, writeDraft } from '../desired/draft.js';
import { clusterName } from '../desired/eks-values.js';
import { check, checkOption } from '../desired/issues.js';
import { endpointId } from '../desired/schema.js';
import type { SourceFile } from '../desired/source-file.js';
import * as value from '../desired/values.js';
import { groupBy, sortedSet } from '../model/collections.js';
import { UserError } from '../model/errors.js';
import { byText } from '../model/text.js';
import { carryEntry, carryMapping, carryRule, type Note } from './carry.js';
import type { ImportFormat } from './formats.js';
import { asText, type Found, type Place } from './found.js';
import { inForce, mappingSubject, migrate } from './mappings.js';
import { readFormat } from './read-format.js';

export interface ImportOptions {
  /** These three stand in wherever the file lacks one. */
  cluster?: string;
  endpoint?: string;
  region?: string;
  /** Picks one account from a state that spans several, or says which of those in aws-auth is the cluster's. */
  account?: string;
  /** Leave `regions` and `account` to another file of the desired state. */
  partial?: boolean;
  /** Write aws-auth's mappings under `awsAuth`, in place of the entries that would replace them. */
  asMappings?: boolean;
}

export interface Imported {
  text: string;
  /** One line for each thing that was left out or changed. */
  review: string[];
  entries: number;
  rules: number;
  mappings: number;
}

interface Carried {
  type: DraftBlock['type'];
  name: string;
  region?: string;
  managedBy?: string;
  declaration: Declaration;
}

const SUPPLIED = { cluster: clusterName, endpoint: endpointId, region: value.region };

export function importState(format: ImportFormat, file: SourceFile, options: ImportOptions = {}): Imported {
  if (options.asMappings && format !== 'aws-auth') {
    throw new UserError(
      '--as-mappings needs the whole ConfigMap. Give that to import aws-auth, or leave the option out.',
    );
  }
  const found = readFormat(format, file);
  const account = chooseAccount(found, file, options);
  const notes = [...found.notes];
  const supplier = new Supplier(file, options);

  function carryAll<T extends Place & { managedBy?: string }>(
    type: Carried['type'],
    items: T[],
    subjectOf: (item: T) => string,
    carry: (item: T, note: Note) => Declaration | undefined,
  ): Carried[] {
    return items
      .filter((item) => (item.account ?? account) === account)
      .flatMap((item) => {
        const { name, region } = locate(type, item);
        const declaration = carry(item, (message) => notes.push({ subject: subjectOf(item), on: name, message }));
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

  function write(blocks: DraftBlock[], counts: Pick<Imported, 'entries' | 'rules' | 'mappings'>): Imported {
    const review = [...notes, ...supplier.unused()];
    const isPlaced = blocks.every(({ regions }) => regions.length > 0);
    const regions = isPlaced ? sortedSet(blocks.flatMap(({ regions }) => regions)) : 'all';
    const heading = [
      `Written by access-drift import ${format}. Its lists are exclusive: whatever else is live on these targets is drift.`,
    ];
    const settings = options.partial ? {} : ({ account, regions } as const);
    return { text: writeDraft({ heading, review, settings, blocks }), review: reviewLines(review), ...counts };
  }

  const { awsAuth = [] } = found;
  if (options.asMappings) {
    const { name, region } = locate('cluster', {});
    const items = inForce(
      awsAuth.flatMap(({ mappings }) => mappings),
      notes,
    ).flatMap((mapping) => {
      const declaration = carryMapping(mapping, (message) => notes.push({ subject: mappingSubject(mapping), message }));
      return declaration ? [{ declaration }] : [];
    });
    const block: DraftBlock = { type: 'cluster', names: [name], regions: region ? [region] : [], awsAuth: items };
    return write([block], { entries: 0, rules: 0, mappings: items.length });
  }

  const wanted = [...found.entries, ...awsAuth.flatMap((mappings) => migrate(mappings, account, notes))];
  const entries = carryAll('cluster', wanted, (entry) => asText(entry.principalArn) ?? 'An entry', carryEntry);
  const rules = carryAll('vpn-endpoint', found.rules, (rule) => asText(rule.targetNetworkCidr) ?? 'A rule', carryRule);
  const carried = [...entries, ...rules];
  if (carried.length === 0) {
    const nothing = `${file.name} holds no access entry or VPN authorization rule that can be carried over.`;
    throw new UserError([nothing, ...reviewLines(notes)].join('\n  '));
  }
  return write(blocksOf(carried), { entries: entries.length, rules: rules.length, mappings: 0 });
}

/** Adding up two accounts' clusters of one name would give each the other's grants. */
function chooseAccount({ entries, rules }: Found, file: SourceFile, options: ImportOptions): string | undefined {
  if (options.account !== undefined) return checkOption(value.account, options.account, '--account');
  const places = [...entries, ...rules];
  const accounts = sortedSet(places.flatMap(({ account }) => check(value.account, account).data ?? []));
  if (accounts.length <= 1) return accounts[0];
  throw new UserError(`${file.name} spans the accounts ${accounts.join(', ')}. Choose one with --account.`);
}

/** Prefers the file's own value to an option, and remembers which options were needed. */
class Supplier {
  readonly #given = new Map<keyof typeof SUPPLIED, string>();
  readonly #used = new Set<string>();

  constructor(
    private readonly file: SourceFile,
    options: ImportOptions,
  ) {
    for (const key of ['cluster', 'endpoint', 'region'] as const) {
      const given = options[key];
      if (given !== undefined) this.#given.set(key, checkOption(SUPPLIED[key], given, `--${key}`));
    }
  }

  take(key: keyof typeof SUPPLIED, inFile: unknown): string | undefined {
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

function blocksOf(carried: Carried[]): DraftBlock[] {
  const blockKey = ({ type, region, name, managedBy }: Carried) => [type, region, name, managedBy].join(' ');
  const itemKey = (item: Carried) => `${blockKey(item)} ${JSON.stringify(item.declaration)}`;
  const ordered = carried.map((item) => ({ item, key: itemKey(item) })).sort((a, b) => byText(a.key, b.key));
  return [...groupBy(ordered, ({ item }) => blockKey(item)).values()].flatMap((same) =>
    same.slice(0, 1).map(({ item: { type, name, region, managedBy } }) => ({
      type,
      names: [name],
      regions: region === undefined ? [] : [region],
      managedBy,
      items: same.map(({ item }) => ({ declaration: item.declaration })),
    })),
  );
}
