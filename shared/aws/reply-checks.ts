import {
  type DeserializeMiddleware,
  type HandlerExecutionContext,
  type InitializeMiddleware,
  SMITHY_CONTEXT_KEY,
} from '@smithy/types';
import { shortHash } from '../model/hash.js';
import type { WholeResponse } from './transport.js';

// The SDK takes any 200 for success, reads a page or an empty body as a reply with no fields, and follows page tokens
// for ever. These two middlewares make each of those an error, for every client.

/** Services of the Query protocols, whose reply is an XML document named after the operation. */
const XML_SERVICES = ['EC2', 'IAM', 'SNS', 'STS'];
const READS = /^(Describe|Get|List|Lookup)/;
/** Answers with no field at all when there is nothing to list. */
const MAY_BE_EMPTY = 'ListPermissionSetsProvisionedToAccount';
/** What the SDK calls an error whose reply holds no code of AWS's. */
const NO_CODE = /^(Unknown(Error)?|NotFound|\d*)$/;

const PAGE_TOKENS = ['nextToken', 'NextToken', 'Marker', 'ContinuationToken', 'NextContinuationToken'];
const MAX_PAGES = 2_000;
/** AWS may send a few empty pages in the middle of a list. */
const WITH_NOTHING_NEW = { pages: 100, ms: 30_000 };

interface Call {
  service: string;
  operation: string;
  region: string;
}

function callOf(context: HandlerExecutionContext, region: string): Call {
  const service = String(context.clientName).replace(/Client$/, '');
  return { service, operation: String(context[SMITHY_CONTEXT_KEY]?.operation), region };
}

/** The body is never quoted: a proxy's page is long, and may repeat the request. */
class UnexpectedReply extends Error {
  override name = 'UnexpectedReply';
  /** The SDK's retries read these two. */
  $metadata: { httpStatusCode?: number };
  $retryable?: object;

  constructor({ service, operation, region }: Call, fault: string, status = 200) {
    super(`${service} in ${region} answered ${operation} with ${fault}.`);
    this.$metadata = { httpStatusCode: status };
    if (status < 300) this.$retryable = {};
  }
}

function notAnAnswer(call: Call, { statusCode, bytes }: WholeResponse): UnexpectedReply {
  const isPage = /<(!doctype html|html|head|body)\b/i.test(bytes.toString('utf8', 0, 500));
  const body = bytes.length === 0 ? 'an empty body' : isPage ? 'an HTML page' : "a body that is not this call's answer";
  return new UnexpectedReply(call, `status ${statusCode} and ${body}, perhaps from a proxy`, statusCode);
}

/** Refuses a reply that is neither this call's answer nor one of AWS's errors. */
export function checkReplies(region: string): DeserializeMiddleware<object, object> {
  return (next, context) => async (args) => {
    const call = callOf(context, region);
    const result = await next(args).catch((error) => {
      // The SDK turns a 404 without a code into SNS's own NotFoundException.
      const isBare404 = error.name === 'NotFoundException' && error.message === 'Unknown';
      const isForeign = error.$response?.bytes && (!error.$fault || NO_CODE.test(error.name) || isBare404);
      throw isForeign ? notAnAnswer(call, error.$response) : error;
    });
    const response = result.response as WholeResponse;
    if (!isAnswer(call, response, result.output ?? {})) throw notAnAnswer(call, response);
    return result;
  };
}

function isAnswer({ service, operation }: Call, { headers, bytes }: WholeResponse, output: object): boolean {
  if (XML_SERVICES.includes(service)) return isDocument(bytes, `${operation}Response`);
  if (operation === 'ListObjectsV2') return isDocument(bytes, 'ListBucketResult');

  const hasRequestId = 'x-amzn-requestid' in headers || 'x-amz-request-id' in headers;
  // These carry the user's own bytes, or none, so only their headers can tell.
  if (operation === 'PutObject') return hasRequestId && 'etag' in headers;
  if (operation === 'GetObject')
    return hasRequestId && 'etag' in headers && !/html/.test(headers['content-type'] ?? '');
  if (operation === 'Invoke') return hasRequestId && /^\s*[^\s<]/.test(bytes.toString('utf8', 0, 500));

  // The SDK keeps only the fields that belong to the operation. Some writes, such as DeleteAccessEntry, have none.
  const hasFields = Object.entries(output).some(([field, value]) => field !== '$metadata' && value !== undefined);
  return hasFields || (hasRequestId && (!READS.test(operation) || operation === MAY_BE_EMPTY));
}

function isDocument(bytes: Buffer, root: string): boolean {
  const first = /<([\w:]+)/.exec(bytes.toString('utf8', 0, 500))?.[1];
  const end = bytes.subarray(-500).toString().trimEnd();
  return first === root && end.endsWith(`</${root}>`);
}

interface Listing {
  tokens: Set<unknown>;
  contents: Set<string>;
  lastNew: { page: number; at: number };
}

/** A paginator sends every page of a list with the same input object. */
const listings = new WeakMap<object, Listing>();

/** Refuses a page that shows that its list will not end, or that is cut short with no way to go on. */
export function checkPaging(region: string): InitializeMiddleware<object, object> {
  return (next, context) => async (args) => {
    const result = await next(args);
    const fault = pagingFault(args.input, result.output as Record<string, unknown>);
    if (fault) throw new UnexpectedReply(callOf(context, region), fault);
    return result;
  };
}

function pagingFault(input: object, page: Record<string, unknown>): string | undefined {
  const token = tokenOf(page);
  if (!token) return page.IsTruncated ? 'part of a list, and no token for the rest' : undefined;

  const now = performance.now();
  const begun = tokenOf(input) ? listings.get(input) : undefined;
  const listing = begun ?? { tokens: new Set(), contents: new Set(), lastNew: { page: 0, at: now } };
  listings.set(input, listing);
  if (listing.tokens.has(token)) return 'a page token that it had given before';
  const pages = listing.tokens.add(token).size;
  if (pages >= MAX_PAGES) return `more than ${MAX_PAGES} pages`;

  // A page of IAM's policies is megabytes long, and its ends tell it from another.
  const lists = Object.values(page).filter(Array.isArray);
  const content = shortHash(
    lists.map((items) => [items.length, items[0], items.at(-1)]),
    32,
  );
  if (!listing.contents.has(content)) listing.lastNew = { page: pages, at: now };
  listing.contents.add(content);
  const { lastNew } = listing;
  const isStuck = pages - lastNew.page >= WITH_NOTHING_NEW.pages || now - lastNew.at > WITH_NOTHING_NEW.ms;
  return isStuck ? 'page after page that held nothing new' : undefined;
}

function tokenOf(message: object): unknown {
  return PAGE_TOKENS.map((field) => Reflect.get(message, field)).find(Boolean);
}
