import type { Aws } from '../shared/aws/connection.js';
import { UserError } from '../shared/model/errors.js';
import { directoryStore } from '../shared/store/directory.js';
import type { Store } from '../shared/store/store.js';

export function isInS3(location: string): boolean {
  return /^s3:/i.test(location);
}

/** Opens what `--state` names. Load it with `import()`. */
export async function openStore(aws: Aws, location: string): Promise<Store> {
  if (!isInS3(location)) return directoryStore(location);
  const [, bucket, prefix] = /^s3:\/\/([^/]+)\/?(.+)?$/i.exec(location) ?? [];
  if (!bucket)
    throw new UserError(`--state ${location} names no bucket. Write it as s3://BUCKET or s3://BUCKET/PREFIX.`);
  const { s3Store } = await import('../shared/store/s3.js');
  return s3Store(aws, bucket, prefix);
}
