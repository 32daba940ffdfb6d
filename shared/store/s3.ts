import { GetObjectCommand, PutObjectCommand, paginateListObjectsV2, S3Client } from '@aws-sdk/client-s3';
import type { Aws } from '../aws/connection.js';
import { errorCode } from '../model/errors.js';
import type { Stamp, Store } from './store.js';

/** A stale ETag, a race in flight, and If-Match on a key that has been deleted. */
const CONDITION_FAILED = ['PreconditionFailed', 'ConditionalRequestConflict', 'NoSuchKey'];

/** Callers need `s3:ListBucket`: without it, S3 reports a missing key as access denied. */
export function s3Store(aws: Aws, bucket: string, prefix = ''): Store & Required<Pick<Store, 'stamps'>> {
  const client = aws.client(S3Client);
  const folders = prefix.split('/').filter(Boolean);
  const root = folders.map((folder) => `${folder}/`).join('');
  const object = (key: string) => ({ Bucket: bucket, Key: root + key });

  async function stamps(keyPrefix: string) {
    const found = new Map<string, Stamp>();
    for await (const page of paginateListObjectsV2({ client }, { Bucket: bucket, Prefix: root + keyPrefix })) {
      for (const { Key = '', ETag = '', Size = 0 } of page.Contents ?? []) {
        found.set(Key.slice(root.length), { bytes: Size, mark: ETag });
      }
    }
    return found;
  }

  return {
    location: `s3://${[bucket, ...folders].join('/')}`,

    async get(key) {
      try {
        const { Body, ETag = '' } = await client.send(new GetObjectCommand(object(key)));
        return { body: (await Body?.transformToString()) ?? '', version: ETag };
      } catch (error) {
        if (errorCode(error) === 'NoSuchKey') return undefined;
        throw error;
      }
    },

    async put(key, body, condition) {
      const headers = condition && ('ifVersion' in condition ? { IfMatch: condition.ifVersion } : { IfNoneMatch: '*' });
      try {
        await client.send(new PutObjectCommand({ ...object(key), ...headers, Body: body }));
        return true;
      } catch (error) {
        if (condition && CONDITION_FAILED.includes(errorCode(error))) return false;
        throw error;
      }
    },

    list: async (keyPrefix) => [...(await stamps(keyPrefix)).keys()],
    stamps,
  };
}
