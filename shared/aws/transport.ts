import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { Readable } from 'node:stream';
import { loadConfig } from '@smithy/core/config';
import type { HttpRequest, HttpResponse } from '@smithy/core/protocols';
import { NodeHttpHandler } from '@smithy/node-http-handler';
import type { HttpHandlerOptions } from '@smithy/types';
import { remember } from '../model/collections.js';
import { describeError, UserError } from '../model/errors.js';
import { agentFor } from './proxy.js';

export interface Timeouts {
  connectionTimeout: number;
  /** The longest silence. */
  socketTimeout: number;
  /** For a request and its whole reply. Each byte that is carried adds to it, so that a large object has time. */
  requestTimeout: number;
}

interface TransportOptions extends Partial<Timeouts> {
  maxReplyMb?: number;
  /** Checks certificates even under NODE_TLS_REJECT_UNAUTHORIZED=0. */
  alwaysVerify?: boolean;
}

export class ReplyTooLarge extends Error {}

export type WholeResponse = HttpResponse & { bytes: Buffer };

const TIMEOUTS: Timeouts = { connectionTimeout: 3_000, socketTimeout: 5_000, requestTimeout: 10_000 };
const SLOWEST_BYTES_PER_MS = 30;
const MAX_REPLY_MB = 256;

// The pacer bounds the sockets. A second queue in the agent would count against the connection timeout.
const AGENT = { keepAlive: true, maxSockets: Infinity };

/** The certificates that AWS_CA_BUNDLE or the profile's ca_bundle names. They replace Node's own, as in the AWS CLI. */
export async function readCaBundle(profile?: string): Promise<string | undefined> {
  const path = await loadConfig<string>(
    {
      environmentVariableSelector: (environment) => environment.AWS_CA_BUNDLE || undefined,
      configFileSelector: (settings) => settings.ca_bundle,
      default: '',
    },
    { profile },
  )();
  if (!path) return undefined;
  const refuse = (fault: string): never => {
    throw new UserError(`The CA bundle ${path} ${fault}. Name a PEM file in AWS_CA_BUNDLE or the profile's ca_bundle.`);
  };
  const bytes = await readFile(path.replace(/^~(?=[\\/])/, homedir())).catch((error) =>
    refuse(`cannot be read (${describeError(error)})`),
  );
  const { legacyHookDecode } = await import('@exodus/bytes/encoding-lite.js');
  const text = legacyHookDecode(bytes, 'utf-8');
  return text.includes('CERTIFICATE-----') ? text : refuse('holds no PEM certificate');
}

function tooSlow({ hostname }: HttpRequest): Error {
  return Object.assign(new Error(`${hostname} did not finish its reply in time.`), { name: 'TimeoutError' });
}

/**
 * The SDK's HTTP handler, with the proxy, and with a time limit that covers the body. The SDK's own limits end at the
 * headers or start again with each byte, so a reply that drips would never end.
 */
export function createTransport(ca: string | undefined, given?: TransportOptions) {
  const { requestTimeout, maxReplyMb = MAX_REPLY_MB, alwaysVerify, ...timeouts } = { ...TIMEOUTS, ...given };
  const handlers = new Map<string, Promise<NodeHttpHandler>>();

  async function open(origin: string): Promise<NodeHttpHandler> {
    const httpsAgent = await agentFor(new URL(origin), {
      ...AGENT,
      ca,
      ...(alwaysVerify && { rejectUnauthorized: true }),
    });
    return new NodeHttpHandler({ ...timeouts, httpAgent: AGENT, httpsAgent });
  }

  async function handle(request: HttpRequest, options?: HttpHandlerOptions): Promise<{ response: WholeResponse }> {
    const origin = `${request.protocol}//${request.hostname}${request.port ? `:${request.port}` : ''}`;
    const handler = await remember(handlers, origin, () => open(origin));
    const caller = options?.abortSignal as AbortSignal | undefined;
    const stop = new AbortController();
    const cancel = () => stop.abort(caller?.reason);
    const sent = Number(request.headers['content-length'] ?? 0);
    const startedAt = performance.now();
    let received = 0;

    let timer = setTimeout(function checkTime() {
      const leftMs = startedAt + requestTimeout + (sent + received) / SLOWEST_BYTES_PER_MS - performance.now();
      if (leftMs > 0) timer = setTimeout(checkTime, leftMs);
      else stop.abort(tooSlow(request));
    }, requestTimeout);
    caller?.addEventListener('abort', cancel);
    if (caller?.aborted) cancel();

    try {
      const { response } = await handler.handle(request, { abortSignal: stop.signal });
      const chunks: Buffer[] = [];
      for await (const chunk of response.body) {
        received += chunk.length;
        if (received > maxReplyMb * 2 ** 20) throw new ReplyTooLarge(`${request.hostname} sent over ${maxReplyMb} MB.`);
        chunks.push(chunk);
      }
      // A body without a stated length seems to end well when its socket is destroyed.
      stop.signal.throwIfAborted();
      const bytes = Buffer.concat(chunks);
      return { response: Object.assign(response, { bytes, body: Readable.from([bytes], { objectMode: false }) }) };
    } catch (error) {
      throw stop.signal.aborted && !caller?.aborted ? stop.signal.reason : error;
    } finally {
      clearTimeout(timer);
      caller?.removeEventListener('abort', cancel);
    }
  }

  return {
    handle,
    destroy() {
      for (const opening of handlers.values()) opening.then((handler) => handler.destroy()).catch(() => {});
      handlers.clear();
    },
    // The SDK calls these two on any handler.
    updateHttpClientConfig() {},
    httpHandlerConfigs: () => ({}),
  };
}
