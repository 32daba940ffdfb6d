import { createHash } from 'node:crypto';
import type { StoredObject } from '../account/account.js';
import {
  AwsError,
  type Context,
  operation,
  type Protocol,
  type Reply,
  type Request,
  type Service,
} from '../service.js';
import { pager } from '../wire/paging.js';
import { xmlReply } from '../wire/xml.js';

const MAX_KEYS = 1000;
const MAX_KEY_BYTES = 1024;

interface OfObject {
  Bucket: string;
  Key: string;
  IfMatch?: string;
  IfNoneMatch?: string;
}

interface ListInput {
  Bucket: string;
  Prefix?: string;
  Delimiter?: string;
  StartAfter?: string;
  MaxKeys?: number;
  ContinuationToken?: string;
}

const OBJECT_OPERATIONS: Record<string, string> = {
  GET: 'GetObject',
  HEAD: 'HeadObject',
  PUT: 'PutObject',
  DELETE: 'DeleteObject',
};

/** The SDK sends a stream as `SIZE\r\nDATA\r\n` chunks, ended by an empty one and a checksum. */
function payload({ headers, body }: Request): Buffer {
  if (!headers['content-encoding']?.includes('aws-chunked')) return body;
  const chunks: Buffer[] = [];
  for (let at = 0; ; ) {
    const start = body.indexOf('\r\n', at) + 2;
    const size = Number.parseInt(body.toString('ascii', at, start), 16);
    if (!(size > 0)) return Buffer.concat(chunks);
    chunks.push(body.subarray(start, start + size));
    at = start + size + 2;
  }
}

const withoutBlanks = (input: object) => Object.fromEntries(Object.entries(input).filter(([, value]) => value != null));

/** Path-style only, which is what the SDK uses for an endpoint that is an IP address. */
const protocol: Protocol = {
  decode(request) {
    const { method, path, query, headers } = request;
    const [, Bucket, ...steps] = path.split('/').map(decodeURIComponent);
    const Key = steps.join('/');
    if (!Key) {
      const input = withoutBlanks({
        Bucket,
        Prefix: query.get('prefix'),
        Delimiter: query.get('delimiter'),
        StartAfter: query.get('start-after'),
        MaxKeys: query.has('max-keys') ? Number(query.get('max-keys')) : undefined,
        ContinuationToken: query.get('continuation-token'),
      });
      return { operation: query.get('list-type') === '2' ? 'ListObjectsV2' : `${method} ${path}`, input };
    }
    const input = withoutBlanks({
      Bucket,
      Key,
      IfMatch: headers['if-match'],
      IfNoneMatch: headers['if-none-match'],
      ...(method === 'PUT' && { Body: payload(request), ContentType: headers['content-type'] }),
    });
    return { operation: query.get('x-id') ?? OBJECT_OPERATIONS[method] ?? `${method} ${path}`, input };
  },
  // S3 answers mostly in headers, so its operations build their own replies.
  encode: (reply) => reply as Reply,
  encodeError: ({ status, code, message }) => xmlReply(status, 'Error', { Code: code, Message: message }),
};

const page = pager({ max: MAX_KEYS, sizeError: 'InvalidArgument', tokenError: 'InvalidArgument' });
const idOf = ({ Bucket, Key }: OfObject) => `${Bucket}/${Key}`;
const objectResource = (input: OfObject, { account }: Context) => [`arn:${account.partition}:s3:::${idOf(input)}`];
const preconditionFailed = () =>
  new AwsError('PreconditionFailed', 'At least one of the pre-conditions you specified did not hold', 412);

function matches(condition: string, { etag }: StoredObject): boolean {
  return condition === '*' || condition === etag || `"${condition}"` === etag;
}

/** The object, provided that it exists and meets any If-Match. */
function requireObject(input: OfObject, { account }: Context): StoredObject {
  const object = account.objects.get(idOf(input));
  if (!object) throw new AwsError('NoSuchKey', 'The specified key does not exist.', 404);
  if (input.IfMatch && !matches(input.IfMatch, object)) throw preconditionFailed();
  return object;
}

const getObject = operation<OfObject>({
  iamAction: 's3:GetObject',
  resources: objectResource,
  run(input, context): Reply {
    const object = requireObject(input, context);
    const headers = {
      etag: object.etag,
      'content-type': object.contentType,
      'last-modified': object.modifiedAt.toUTCString(),
    };
    if (input.IfNoneMatch && matches(input.IfNoneMatch, object)) return { status: 304, headers, body: '' };
    return { status: 200, headers, body: object.body };
  },
});

function putObject(input: OfObject & { Body: Buffer; ContentType?: string }, context: Context): Reply {
  const { objects } = context.account;
  const { Key, Body: body, ContentType: contentType = 'binary/octet-stream', IfMatch, IfNoneMatch } = input;
  if (Buffer.byteLength(Key) > MAX_KEY_BYTES) throw new AwsError('KeyTooLongError', 'Your key is too long');
  if (IfNoneMatch && IfNoneMatch !== '*')
    throw new AwsError('NotImplemented', 'If-None-Match on a write must be *', 501);
  if (IfNoneMatch && objects.has(idOf(input))) throw preconditionFailed();
  if (IfMatch) requireObject(input, context);
  // As on AWS, equal contents have equal ETags.
  const etag = `"${createHash('md5').update(body).digest('hex')}"`;
  objects.set(idOf(input), { body, etag, contentType, modifiedAt: new Date() });
  return { status: 200, headers: { etag }, body: '' };
}

function listObjects(input: ListInput, { account, options }: Context): Reply {
  const { Bucket, Prefix = '', Delimiter, StartAfter = '', MaxKeys = MAX_KEYS, ContinuationToken } = input;
  const listed = new Map<string, StoredObject | undefined>();
  for (const [id, object] of account.objects) {
    const key = id.slice(Bucket.length + 1);
    if (!id.startsWith(`${Bucket}/${Prefix}`) || key <= StartAfter) continue;
    const cut = Delimiter ? key.indexOf(Delimiter, Prefix.length) : -1;
    if (cut < 0) listed.set(key, object);
    else listed.set(key.slice(0, cut) + Delimiter, undefined);
  }
  const { items, nextToken } = page(listed, ([key]) => key, {
    size: Math.min(MaxKeys, MAX_KEYS),
    token: ContinuationToken,
    options,
  });
  return xmlReply(200, 'ListBucketResult', {
    Name: Bucket,
    Prefix,
    MaxKeys,
    KeyCount: items.length,
    IsTruncated: Boolean(nextToken),
    NextContinuationToken: nextToken,
    Contents: items.map(
      ([Key, object]) =>
        object && { Key, LastModified: object.modifiedAt, ETag: object.etag, Size: object.body.length },
    ),
    CommonPrefixes: items.filter(([, object]) => !object).map(([key]) => ({ Prefix: key })),
  });
}

/** A write that compares ETags also needs permission to read the object. */
const readIfMatched = (input: OfObject, context: Context) =>
  input.IfMatch ? [{ iamAction: 's3:GetObject', resources: objectResource(input, context) }] : [];

/** Every bucket exists. */
export const s3: Service = {
  protocol,
  errors: {
    denied: { code: 'AccessDenied', status: 403 },
    throttled: { code: 'SlowDown', status: 503 },
    internal: { code: 'InternalError', status: 500 },
    expired: { code: 'ExpiredToken', status: 400 },
    regionDisabled: { code: 'InvalidAccessKeyId', status: 403 },
  },
  operations: {
    GetObject: getObject,
    HeadObject: getObject,
    PutObject: operation({ write: true, resources: objectResource, alsoNeeds: readIfMatched, run: putObject }),
    DeleteObject: operation<OfObject>({
      write: true,
      resources: objectResource,
      alsoNeeds: readIfMatched,
      run(input, context): Reply {
        if (input.IfMatch) requireObject(input, context);
        context.account.objects.delete(idOf(input));
        return { status: 204, headers: {}, body: '' };
      },
    }),
    ListObjectsV2: operation<ListInput>({
      iamAction: 's3:ListBucket',
      resources: ({ Bucket }, { account }) => [`arn:${account.partition}:s3:::${Bucket}`],
      run: listObjects,
    }),
  },
};
