import { setTimeout as sleep } from 'node:timers/promises';
import type { Account } from './account/account.js';
import { createOrganization, type Organization } from './account/organization.js';
import type { Seed } from './account/seed.js';
import { trailRecord } from './account/trail.js';
import {
  type Call,
  createRateLimiter,
  type Fault,
  faultError,
  type Hook,
  namedError,
  type ProxyReply,
  takeFault,
} from './calls.js';
import { OPT_IN_REGIONS } from './regions.js';
import { AwsError, type Context, type Operation, type Reply, type Request, type Service } from './service.js';
import { services } from './services/index.js';
import { awsJson } from './wire/json.js';

/** Everything that a reset replaces. A call in flight keeps the state that it began with. */
export interface State {
  organization: Organization;
  faults: Set<Fault>;
  hooks: Set<Hook>;
  admit: ReturnType<typeof createRateLimiter>;
}

export interface Journal {
  calls: Call[];
  /** How often each operation was called, by its name. */
  counts: Map<string, number>;
}

type Answer = Reply | (ProxyReply & { fromProxy: true }) | 'hang' | 'disconnect';

const CREDENTIAL_SCOPE = /Credential=([^/]+)\/\d{8}\/([^/]+)\/([^/]+)\/aws4_request/;
const REGION_DISABLED = { code: 'UnrecognizedClientException', status: 403 };
const EXPIRED = { code: 'ExpiredTokenException', status: 400 };

export function createState(seed?: Seed): State {
  return { organization: createOrganization(seed), faults: new Set(), hooks: new Set(), admit: createRateLimiter() };
}

/** A fault in the sandbox or in a hook is answered with a 400, so that no client hides it behind retries. */
function asAwsError(error: unknown): AwsError {
  return error instanceof AwsError ? error : new AwsError('SandboxError', String(error));
}

/** Who calls which service in which region. */
export interface Route {
  serviceName: string;
  service?: Service;
  region: string;
  accessKeyId: string;
  /** By default the caller's. */
  account?: Account;
}

/** Signatures are not verified: they only give the route. */
export function awsRoute({ headers }: Request): Route {
  const [, accessKeyId = '', region = '', serviceName = ''] = CREDENTIAL_SCOPE.exec(headers.authorization ?? '') ?? [];
  return { serviceName, service: services.get(serviceName), region, accessKeyId };
}

export async function dispatch(
  request: Request,
  route: Route,
  state: State,
  { options, journal, clusterServers }: Pick<Context, 'options' | 'clusterServers'> & { journal: Journal },
): Promise<Answer> {
  const { organization } = state;
  const { serviceName, service, region, accessKeyId, account = organization.accountOf(accessKeyId) } = route;
  if (!service) {
    const error = serviceName
      ? new AwsError('UnknownOperationException', `The sandbox does not simulate ${serviceName}.`)
      : new AwsError(
          'MissingAuthenticationToken',
          'This is a simulated AWS account: call it with an AWS SDK or CLI.',
          403,
        );
    return awsJson('1.1').encodeError(error);
  }

  try {
    const { operation: name, input } = service.protocol.decode(request);
    const operation = Object.hasOwn(service.operations, name) ? service.operations[name] : undefined;
    if (!operation) throw new AwsError('InvalidAction', `The sandbox does not simulate ${serviceName} ${name}.`);
    const context = { account, organization, options, clusterServers, region, accessKeyId };
    const call: Call = {
      service: serviceName,
      operation: name,
      account: account.id,
      region,
      input,
      accessKeyId,
      iamAction: operation.iamAction ?? `${serviceName}:${name}`,
      resources: operation.resources?.(input, context) ?? ['*'],
      alsoNeeds: operation.alsoNeeds?.(input, context) ?? [],
      write: operation.write ?? false,
    };
    journal.counts.set(name, (journal.counts.get(name) ?? 0) + 1);
    if (options.recordCalls) journal.calls.push(call);

    if (options.latencyMs > 0) await sleep(options.latencyMs);
    for (const hook of [...state.hooks]) await hook(call, 'before');
    const outcome = await perform(call, service, operation, context, state);
    const answer = outcome instanceof AwsError ? service.protocol.encodeError(outcome) : outcome;
    if (typeof answer === 'object') call.status = answer.status;
    if (outcome instanceof AwsError) call.errorCode = outcome.code;
    if (call.write && (serviceName === 'eks' || serviceName === 'ec2')) {
      const caller = { arn: account.callerArn(accessKeyId), userAgent: request.headers['user-agent'] };
      account.trail.push(trailRecord(call, caller));
    }
    for (const hook of [...state.hooks]) await hook(call, 'after');
    return answer;
  } catch (error) {
    return service.protocol.encodeError(asAwsError(error));
  }
}

async function perform(
  call: Call,
  service: Service,
  operation: Operation,
  context: Context,
  state: State,
): Promise<Answer | AwsError> {
  if (OPT_IN_REGIONS.has(call.region) && !context.account.regions.has(call.region)) {
    return namedError(
      service.errors.regionDisabled ?? REGION_DISABLED,
      'The security token included in the request is invalid',
    );
  }
  if ((context.organization.expiries.get(call.accessKeyId) ?? Infinity) <= Date.now()) {
    return namedError(service.errors.expired ?? EXPIRED, 'The security token included in the request is expired');
  }
  if (!state.admit(context.account.rateLimits ?? context.options.rateLimits, call))
    return faultError('throttled', call, service);

  async function run(): Promise<Reply | AwsError> {
    try {
      return service.protocol.encode(await operation.run(call.input, context), call.operation);
    } catch (error) {
      return asAwsError(error);
    }
  }

  const fault = takeFault(state.faults, call);
  if (!fault) return run();
  if (fault.reply) {
    const real = () => run().then((reply) => (reply instanceof AwsError ? service.protocol.encodeError(reply) : reply));
    return { ...(await fault.reply(real)), fromProxy: true };
  }
  if (fault.afterEffect) await run();
  return fault.error === 'hang' || fault.error === 'disconnect' ? fault.error : faultError(fault.error, call, service);
}
