import type { HttpRequest } from '@smithy/core/protocols';
import type { AuthScheme, MiddlewareStack, RequestSigner } from '@smithy/types';
import type { Pacer, Turn } from './pacer.js';
import { type Transport, type WholeResponse, withStream } from './transport.js';

// Nearly all of a scan is two GETs for each entry, and the SDK's middleware is half of what they cost. So they are
// sent as copies of a request that the SDK built, with another path, and signed by the SDK's signer. Only a plain
// success is read here. Anything else is given to the SDK as its own first attempt, to explain and to retry.

interface Client {
  config: { systemClockOffset: number; signer(scheme?: AuthScheme): Promise<RequestSigner> };
}

interface Route {
  pacer(): Pacer;
  transport: Transport;
  /** Its path is the endpoint's own, which is usually empty. */
  model?: { request: HttpRequest; signer: RequestSigner };
}

export interface DirectRead<Output> {
  path: string;
  /** Undefined unless the body is a whole answer of the usual shape. */
  parse(body: unknown): Output | undefined;
  /** The same read through the SDK, which passes each of its commands through `adopt`. */
  bySdk(adopt: <Command extends object>(command: Command) => Command): Promise<Output>;
}

/** The signer's, and those that count a call's attempts. */
const HEADERS_OF_ONE_CALL = /^(authorization|x-amz-(date|security-token|content-sha256)|amz-sdk-|x-amzn-trace-id)/i;

const routes = new WeakMap<object, Route>();

/** Commands whose first attempt has had its turn at the pacer. */
export const turnsTaken = new WeakMap<object, Turn>();

export function allowDirectReads(client: object, route: Route): void {
  routes.set(client, route);
}

export async function readDirectly<Output>(
  client: Client,
  { path, parse, bySdk }: DirectRead<Output>,
  abortSignal?: AbortSignal,
): Promise<Output> {
  const route = routes.get(client);
  if (!route) return bySdk((command) => command);
  const turn = await route.pacer().turn(0, abortSignal);
  try {
    let reply = route.model && send(client, route.transport, route.model, path, abortSignal);
    const output = await reply?.then((response) => parse(jsonOf(response))).catch(() => undefined);
    if (output !== undefined) {
      turn.succeeded();
      return output;
    }

    let isFirst = true;
    return await bySdk((command) => {
      if (!isFirst) return command;
      isFirst = false;
      turnsTaken.set(command, turn);
      (command as { middlewareStack: MiddlewareStack<object, object> }).middlewareStack.add(
        (next, context) => async (args) => {
          route.model ??= await modelOf(client, args.request as HttpRequest, path, context.endpointV2?.properties);
          const received = reply;
          reply = undefined;
          return received ? { response: withStream(await received) } : next(args);
        },
        { step: 'deserialize', priority: 'low' },
      );
      return command;
    });
  } finally {
    turn.end();
  }
}

/** Undefined if the SDK would not have asked for this path, which leaves every read to it. */
async function modelOf(client: Client, sent: HttpRequest, path: string, endpoint?: { authSchemes?: AuthScheme[] }) {
  if (!sent.path.endsWith(path)) return undefined;
  const headers = Object.fromEntries(Object.entries(sent.headers).filter(([name]) => !HEADERS_OF_ONE_CALL.test(name)));
  const request = { ...sent, headers, path: sent.path.slice(0, -path.length) } as HttpRequest;
  return { request, signer: await client.config.signer(endpoint?.authSchemes?.[0]) };
}

async function send(
  { config }: Client,
  transport: Transport,
  { request, signer }: NonNullable<Route['model']>,
  path: string,
  abortSignal?: AbortSignal,
): Promise<WholeResponse> {
  const signingDate = new Date(Date.now() + config.systemClockOffset);
  return transport.send(await signer.sign({ ...request, path: request.path + path }, { signingDate }), abortSignal);
}

function jsonOf({ statusCode, bytes }: WholeResponse): unknown {
  return statusCode === 200 ? JSON.parse(bytes.toString()) : undefined;
}
