// What a format's reader hands over. Values stay `unknown` until the desired state's own validator has seen them.
import type { ReviewNote } from '../desired/draft.js';
import { quote } from '../desired/source-file.js';
import { isRecord } from '../desired/yaml-tree.js';
import type { Mapping } from '../model/kubernetes.js';

export interface Place {
  /** A cluster's name or an endpoint's ID. */
  name?: unknown;
  region?: unknown;
  account?: string;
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

export interface Found {
  awsAuth?: FoundMappings[];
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
