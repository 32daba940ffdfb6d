import { AssumeRoleCommand, GetCallerIdentityCommand, STSClient, type STSClientConfig } from '@aws-sdk/client-sts';
import { defaultProvider } from '@aws-sdk/credential-provider-node';
import { type FinalizeRequestMiddleware, type MiddlewareStack, SMITHY_CONTEXT_KEY } from '@smithy/types';
import { remember } from '../model/collections.js';
import { UserError } from '../model/errors.js';
import { allowDirectReads, turnsTaken } from './direct-read.js';
import { during, MAX_ATTEMPTS, Pacer, retryStrategy } from './pacer.js';
import { checkPaging, checkReplies } from './reply-checks.js';
import { createTransport, readCaBundle, type Timeouts } from './transport.js';

export interface ConnectOptions {
  region?: string;
  profile?: string;
  /** The most List and Describe calls a second, for each region and service. */
  maxRate?: number;
  /** For a profile with `mfa_serial`. Without it, such a profile is refused. */
  askMfaCode?(serial: string): Promise<string>;
}

interface Identity {
  account: string;
  partition: string;
  arn: string;
}

interface SdkClient {
  config: { serviceId: string };
  middlewareStack: Pick<MiddlewareStack<object, object>, 'add' | 'addRelativeTo'>;
  destroy(): void;
}

export interface Aws {
  homeRegion: string;
  /** The certificates that AWS_CA_BUNDLE or the profile names, in PEM. */
  caBundle?: string;
  /**
   * A cached client whose calls are paced, retried, timed out and checked. Callers bring the class, so that a bundle
   * holds only the services that it uses. Overriding `maxAttempts` brings back the SDK's own retries.
   */
  client<Client extends { destroy(): void }, Config extends object>(
    Client: new (...config: [Config]) => Client,
    region?: string,
    overrides?: NoInfer<Config>,
  ): Client;
  identity(): Promise<Identity>;
  /** The credentials' account, once `identity` has answered. */
  account?: string;
  /** With `account` and `homeRegion`, these are the pins of a command that connects in the same way. */
  profile?: string;
  role?: string;
  /** A connection as that role, with rate limits of its own. Its session begins at its first call, and is renewed. */
  assume(roleArn: string): Aws;
  /** The connection that this one was assumed from. */
  origin?: Aws;
  /** Set while a run visits several accounts. */
  visit?: Visit;
  close(): void;
}

export interface Visit {
  /** Their IDs. */
  accounts: readonly string[];
  /** The answers that are the same in all, by what was asked. */
  answers: Map<string, Promise<unknown>>;
  /** Connects to one of them, does the work and disconnects. */
  enter<T>(account: string, work: (aws: Aws) => Promise<T>): Promise<T>;
}

/** Overrides for a client whose replies may take longer than usual. */
export function patience(timeoutMs: number) {
  return { requestHandler: { socketTimeout: timeoutMs, requestTimeout: timeoutMs } };
}

/** Identity Center allows 20 calls a second to all of an organization's tools together, so some are left for the others. */
const PUBLISHED_RATES = new Map([
  ['SSO Admin', 15],
  ['identitystore', 15],
  // Security Hub takes 10 imports a second, from all of an account's tools.
  ['SecurityHub', 5],
  // Organizations limits each operation by itself.
  ['Organizations ListParents', 5],
  ['Organizations ListPoliciesForTarget', 5],
  ['Organizations DescribePolicy', 2],
]);

/** Makes no call: credentials are looked for when the first one is made. */
export async function connect(options: ConnectOptions = {}): Promise<Aws> {
  const { region, profile, maxRate, askMfaCode = refuseMfa } = options;
  if (maxRate !== undefined && !(maxRate > 0)) {
    throw new UserError(`The maximum rate is ${maxRate}. Give a number of calls a second above 0, such as 20.`);
  }
  const ca = await readCaBundle(profile);
  const requestHandler = createTransport(ca);
  const home = new STSClient({
    region,
    profile,
    requestHandler,
    // Assuming a role and signing in with SSO make calls too, which need the same proxy and certificates.
    credentialDefaultProvider: (init) =>
      defaultProvider({ ...init, mfaCodeProvider: askMfaCode, clientConfig: { requestHandler } }),
  });
  const homeRegion = await home.config.region().catch(explainRegion);
  return open({ home, homeRegion, ca, profile, maxRate, transports: new Map(), latestPacers: new Map() });
}

/** Connects, does the work and disconnects. */
export async function connected<T>(options: ConnectOptions, work: (aws: Aws) => Promise<T>): Promise<T> {
  const aws = await connect(options);
  try {
    return await work(aws);
  } finally {
    aws.close();
  }
}

interface Settings extends Pick<ConnectOptions, 'profile' | 'maxRate'> {
  /** It holds the credentials, and renews them shortly before they expire. */
  home: STSClient;
  homeRegion: string;
  ca?: string;
  /** By their time limits. All accounts share them, or each would make its own TLS connections to the same hosts. */
  transports: Map<string, ReturnType<typeof createTransport>>;
  /** Of all accounts, by the calls that they pace. AWS's limits are mostly the same in each. */
  latestPacers: Map<string, Pacer[]>;
}

const PACERS_REMEMBERED = 64;

function open(settings: Settings, origin?: Aws, role?: string): Aws {
  const { home, homeRegion, ca, profile, maxRate, transports, latestPacers } = settings;
  const clients = new Map<unknown, Map<string, SdkClient>>();
  const pacers = new Map<string, Pacer>();
  let identity: Promise<Identity> | undefined;

  /** A scan's calls share a pacer. Any other operation has its own, since AWS limits writes apart from reads. */
  function pacerFor(region: string, service: string, operation: unknown): Pacer {
    const scans = /^(List|Describe)/.test(String(operation));
    const ownRate = PUBLISHED_RATES.get(`${service} ${operation}`);
    const rate = Math.min((scans && maxRate) || Infinity, ownRate ?? PUBLISHED_RATES.get(service) ?? Infinity);
    const key = `${region} ${service} ${(scans && !ownRate) || operation}`;
    return remember(pacers, key, () => {
      const others = latestPacers.get(key) ?? [];
      const pacer = new Pacer(rate, others);
      latestPacers.set(key, [...others, pacer].slice(-PACERS_REMEMBERED));
      return pacer;
    });
  }

  function pacing(region: string, service: string): FinalizeRequestMiddleware<object, object> {
    return (next, context) => {
      const { operation, abortSignal, commandInstance } = context[SMITHY_CONTEXT_KEY] ?? {};
      const pacer = pacerFor(region, service, operation);
      let attempts = 0;
      return (args) => {
        const earlier = attempts++;
        const taken = earlier === 0 && turnsTaken.get(commandInstance as object);
        const call = () => next(args);
        return taken ? during(taken, call) : pacer.run(call, earlier, abortSignal as AbortSignal | undefined);
      };
    };
  }

  function create(
    Client: new (config: object) => SdkClient,
    region: string,
    overrides: { requestHandler?: Partial<Timeouts> },
  ): SdkClient {
    const config: STSClientConfig = {
      region,
      profile,
      // One provider for all, or each client would run the credential process or assume the role again.
      credentials: home.config.credentials,
      // CloudTrail then shows which changes were repairs.
      userAgentAppId: 'access-drift',
      ...('maxAttempts' in overrides ? {} : { retryStrategy, maxAttempts: MAX_ATTEMPTS }),
    };
    const timeouts = overrides.requestHandler ?? {};
    const transport = remember(transports, JSON.stringify(timeouts), () => createTransport(ca, timeouts));
    const client = new Client({ ...config, ...overrides, requestHandler: { ...transport, destroy() {} } });
    const service = client.config.serviceId;
    allowDirectReads(client, { transport, pacer: () => pacerFor(region, service, 'Describe') });
    client.middlewareStack.add(checkPaging(region), { step: 'initialize' });
    client.middlewareStack.add(checkReplies(region), { step: 'deserialize', priority: 'high' });
    client.middlewareStack.addRelativeTo(pacing(region, service), {
      relation: 'after',
      toMiddleware: 'retryMiddleware',
    });
    return client;
  }

  const aws: Aws = {
    homeRegion,
    profile,
    role,
    caBundle: ca,
    client(Client, region = homeRegion, overrides) {
      const ofService = remember(clients, Client, () => new Map());
      const key = JSON.stringify([region, overrides]);
      return remember(ofService, key, () => create(Client as never, region, overrides ?? {})) as never;
    },
    identity() {
      identity ??= readIdentity(aws).catch((error) => {
        identity = undefined;
        throw error;
      });
      return identity;
    },
    origin,
    assume(roleArn) {
      const credentials = () => startSession(aws, roleArn);
      return open(
        { ...settings, home: new STSClient({ region: homeRegion, profile, credentials }) },
        aws,
        roleArn.replace(/^.*?:role\//, ''),
      );
    },
    close() {
      home.destroy();
      for (const ofService of clients.values()) for (const client of ofService.values()) client.destroy();
      if (!origin) for (const transport of transports.values()) transport.destroy();
    },
  };
  return aws;
}

export async function startSession(aws: Aws, RoleArn: string, abortSignal?: AbortSignal) {
  const command = new AssumeRoleCommand({ RoleArn, RoleSessionName: 'access-drift' });
  const { AccessKeyId, SecretAccessKey, SessionToken, Expiration } =
    (await aws.client(STSClient).send(command, { abortSignal })).Credentials ?? {};
  if (!AccessKeyId || !SecretAccessKey) throw new Error(`STS gave no credentials for ${RoleArn}.`);
  return {
    accessKeyId: AccessKeyId,
    secretAccessKey: SecretAccessKey,
    sessionToken: SessionToken,
    expiration: Expiration,
  };
}

async function readIdentity(aws: Aws): Promise<Identity> {
  const { Account: account, Arn: arn } = await aws.client(STSClient).send(new GetCallerIdentityCommand());
  const partition = arn?.split(':')[1];
  if (!account || !arn || !partition) throw new Error('STS did not say which account these credentials belong to.');
  aws.account = account;
  return { account, partition, arn };
}

function refuseMfa(serial: string): never {
  throw new UserError(
    `The AWS profile needs a code from the MFA device ${serial}, and there is no terminal to ask on. Run this in a terminal, or first export credentials with: aws configure export-credentials --format env`,
  );
}

function explainRegion(error: Error): never {
  throw new UserError(`${error.message}. Name the home region with --home-region, AWS_REGION or your AWS profile.`);
}
