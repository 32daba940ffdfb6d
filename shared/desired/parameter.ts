import { GetParameterCommand, GetParametersCommand, SSMClient } from '@aws-sdk/client-ssm';
import pMap from 'p-map';
import type { Aws } from '../aws/connection.js';
import type { DesiredSource } from '../model/desired.js';
import { errorCode, UserError } from '../model/errors.js';
import { DEFAULT_DESIRED } from '../model/names.js';
import { suggest } from '../model/suggestion.js';
import { claimsToBeManifest, type Manifest, partNames, readManifest, unpack } from './manifest.js';
import { parseDesiredState } from './parse.js';
import type { SourceFile } from './source-file.js';

const NAMES_PER_CALL = 10;
const CONCURRENT_READS = 4;

export interface StoredValue {
  value: string;
  version: number;
  writtenAt: Date;
}

/** The parameter holds either a manifest from `publish` or, put there by other means, a plain document. */
export function parameterSource(aws: Aws, name: string): DesiredSource {
  const ssm = aws.client(SSMClient);

  async function readStored(version?: string): Promise<StoredValue> {
    const stored = await readValue(ssm, name, version);
    if (stored) return stored;
    // A run may read this before anything has asked whose account it is.
    const { account } = await aws.identity();
    const parameter = `SSM parameter ${name} in ${aws.homeRegion}`;
    throw new UserError(
      version === undefined
        ? `There is no desired state: the ${parameter} does not exist. Store one with: ${suggest(['publish', DEFAULT_DESIRED], { ...aws, account, parameter: name })}`
        : `Version ${version} of the ${parameter} no longer exists. Run again, to use the current one.`,
    );
  }

  return {
    async read(pinned) {
      const { value, version, writtenAt } = await readStored(pinned);
      const files = await filesIn(ssm, name, value);
      if (!files) {
        throw new UserError(
          `Version ${version} of the SSM parameter ${name} cannot be read: a part is missing or changed, or a newer release wrote it. Publish the desired state again.`,
        );
      }
      return {
        state: parseDesiredState(files),
        revision: {
          version: String(version),
          source: readManifest(value)?.source,
          publishedAt: writtenAt.toISOString(),
        },
      };
    },
    currentVersion: async () => String((await readStored()).version),
  };
}

export async function readValue(
  ssm: SSMClient,
  name: string,
  version?: string | number,
  abortSignal?: AbortSignal,
): Promise<StoredValue | undefined> {
  try {
    const Name = version === undefined ? name : `${name}:${version}`;
    const { Parameter = {} } = await ssm.send(new GetParameterCommand({ Name, WithDecryption: true }), { abortSignal });
    const { Value = '', Version = 0, LastModifiedDate = new Date(0) } = Parameter;
    return { value: Value, version: Version, writtenAt: LastModifiedDate };
  } catch (error) {
    if (['ParameterNotFound', 'ParameterVersionNotFound'].includes(errorCode(error))) return undefined;
    throw error;
  }
}

/** Undefined if a part is missing or changed, or a newer release wrote it. */
export async function filesIn(ssm: SSMClient, name: string, value: string): Promise<SourceFile[] | undefined> {
  const manifest = readManifest(value);
  if (manifest) return readPublished(ssm, name, manifest);
  return claimsToBeManifest(value) ? undefined : [{ name: `ssm:${name}`, text: value }];
}

/** Undefined if a part is missing or changed. */
export async function readPublished(
  ssm: SSMClient,
  name: string,
  manifest: Pick<Manifest, 'sha256' | 'data' | 'parts'>,
): Promise<SourceFile[] | undefined> {
  const names = partNames(name, manifest);
  const replies = await pMap(inBatches(names), (Names) => ssm.send(new GetParametersCommand({ Names })), {
    concurrency: CONCURRENT_READS,
  });
  const values = new Map(replies.flatMap(({ Parameters = [] }) => Parameters.map(({ Name, Value }) => [Name, Value])));
  return unpack(manifest.data ?? names.map((part) => values.get(part)).join(''), manifest.sha256);
}

export function inBatches(names: readonly string[]): string[][] {
  return Array.from({ length: Math.ceil(names.length / NAMES_PER_CALL) }, (_, batch) =>
    names.slice(batch * NAMES_PER_CALL, (batch + 1) * NAMES_PER_CALL),
  );
}
