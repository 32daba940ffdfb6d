// What a format's reader hands over. Values stay `unknown` until the desired state's own validator has seen them.
import type { ReviewNote } from '../../desired/draft.js';
import { quote } from '../../desired/source-file.js';
import { isRecord } from '../../desired/yaml-tree.js';
import type { Unnamed } from '../../model/diff.js';
import type { Binding, Mapping, PolicyRule } from '../../model/kubernetes.js';

export interface Place {
  /** A cluster's name or an endpoint's ID. */
  name?: unknown;
  region?: unknown;
  account?: string;
}

/** The targets that the user has named, for access whose own is not known. */
export interface Named {
  cluster?: string;
  endpoint?: string;
}

export interface FoundPolicy {
  policyArn: unknown;
  type: unknown;
  namespaces: unknown;
}

export interface FoundEntry extends Place {
  principalArn?: unknown;
  permissionSet?: string;
  type?: unknown;
  username?: unknown;
  kubernetesGroups?: unknown;
  policies: FoundPolicy[];
  managedBy?: string;
}

export interface FoundRule extends Place {
  targetNetworkCidr: unknown;
  accessGroupId: unknown;
  authorizeAllGroups: unknown;
  description: unknown;
  managedBy: string;
}

/** One cluster's aws-auth. */
export interface FoundMappings extends Place {
  mappings: Mapping[];
  /** The principals to which the same file gives an access entry. */
  entryArns: string[];
}

/** Access that is not an entry or a rule. A binding has its role's `rules`, if the file holds them. */
export type FoundInside = Place & {
  /** The resource's type, and its address. */
  type: string;
  address: string;
  /** What tells its Kubernetes provider from others. Left out: the format does not show providers. */
  provider?: string;
} & ({ binding: Binding; rules?: PolicyRule[] } | { awsAuth: Record<string, string> } | { issuerUrl: unknown });

/** A resource that a plan creates or updates. */
export interface Changing {
  address: string;
  /** What a note calls it, if not by its address. */
  subject?: string;
  /** Kept in the result if the resource is left out, in whole or in part. */
  gives: Omit<Unnamed, 'reason'>[];
  /** Why its contents cannot be seen, for which it is kept too. */
  unseen?: string;
}

export interface Found {
  changing?: Changing[];
  awsAuth?: FoundMappings[];
  inside?: FoundInside[];
  /** The clusters that the file itself makes. */
  clusters?: Place[];
  /** Helm releases. A state does not show the bindings that they make. */
  charts?: { address: string }[];
  entries: FoundEntry[];
  rules: FoundRule[];
  notes: ReviewNote[];
}

export type Fields = Record<string, unknown>;

export const asMap = (value: unknown): Fields => (isRecord(value) ? value : {});

/** Tools write "nothing" as null, "" or []. */
export const asList = (value: unknown): unknown[] => [value].flat().filter((item) => present(item) !== undefined);

export const present = (value: unknown): unknown => (value === null || value === '' ? undefined : value);

export const asText = (value: unknown): string | undefined => (typeof value === 'string' && value ? value : undefined);

/** Terraform spells a key `role_ref`, Pulumi and Kubernetes `roleRef`, and people in any letter case. */
export function field(value: unknown, name: string): unknown {
  const plain = (key: string) => key.replaceAll('_', '').toLowerCase();
  return Object.entries(asMap(value)).find(([key]) => plain(key) === plain(name))?.[1];
}

/** Terraform writes a nested block as a list of one. */
export const asBlock = (value: unknown): Fields => asMap(asList(value)[0]);

/** The review list says so in these words, which is what `--strict` goes by. */
export const isLoss = ({ message }: ReviewNote) => /^Left out|was not read\.$/.test(message);

/** Reads a map that a person typed: keys match in any letter case, and those that nobody reads are listed. */
export function typedFields<const Key extends string>(
  value: unknown,
  keys: Key[],
  subject: string,
  notes: ReviewNote[],
) {
  const fields: Partial<Record<Key, unknown>> = {};
  for (const [written, item] of Object.entries(asMap(value))) {
    const key = keys.find((known) => known.toLowerCase() === written.toLowerCase());
    if (key) fields[key] = item;
    else notes.push({ subject, message: `The unknown key ${quote(written)} was not read.` });
  }
  return fields;
}
