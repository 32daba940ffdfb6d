// A real Kubernetes API on loopback: etcd, kube-apiserver, the controller that aggregates roles, and a stand-in for
// the authenticator through which EKS checks tokens.
import { type ChildProcess, spawn } from 'node:child_process';
import { createHash, createHmac, generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type Server } from 'node:http';
import { Agent, request } from 'node:https';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { json, text } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, onTestFinished, vi } from 'vitest';
import { GO_VARIABLES } from '../support/go.js';
import { findProgram, run } from './programs.js';

export const KUBERNETES_PACKAGES = ['kubernetes-server=1.34', 'etcd', 'kubernetes-client=1.34'];
const START = { timeout: 120_000, interval: 250 };
export const RBAC = 'rbac.authorization.k8s.io';

export interface Caller {
  username: string;
  groups: string[];
  extra?: Record<string, string[]>;
}

interface Authenticator {
  clusterArn: string;
  secretAccessKey: string;
  /** By access key ID. */
  callers: Record<string, Caller>;
}

/** One server for the enclosing file. */
export function useKubeApiserver(authenticator: Authenticator, auditPolicy?: object) {
  const adminToken = randomUUID();
  const children: ChildProcess[] = [];
  const agent = new Agent({ keepAlive: true, maxSockets: 16 });
  let directory: string;
  let bin: string;
  let webhook: Server;
  let log = '';

  function start(program: string, flags: Record<string, string | number | boolean>) {
    const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
    const child = spawn(join(bin, program), args, { env: GO_VARIABLES, stdio: ['ignore', 'ignore', 'pipe'] });
    child.stderr.on('data', (chunk) => {
      log = `${log}${chunk}`.slice(-4000);
    });
    children.push(child);
  }

  function write(name: string, text: string): string {
    writeFileSync(join(directory, name), text);
    return join(directory, name);
  }

  const api = {
    endpoint: '',
    ca: '',

    /** The lines written so far, under the `auditPolicy`. */
    auditLog: () => readFileSync(join(directory, 'audit.log'), 'utf8').trimEnd().split('\n'),

    /** As the admin, unless `headers` say otherwise. */
    async send(method: string, path: string, body?: object, headers = {}) {
      const sent = request(`${api.endpoint}${path}`, {
        method,
        agent,
        ca: api.ca,
        headers: { authorization: `Bearer ${adminToken}`, 'content-type': 'application/json', ...headers },
      });
      const [response] = await once(sent.end(JSON.stringify(body)), 'response');
      return { status: response.statusCode, body: await json(response) };
    },

    async create(manifest): Promise<void> {
      const { status, body } = await api.send('POST', collectionOf(manifest), manifest);
      expect(status, body.message).toBe(201);
    },

    /** Creates the objects, and deletes them when the test ends. */
    async add(...manifests): Promise<void> {
      for (const manifest of manifests) {
        await api.create(manifest);
        onTestFinished(async () => void (await api.remove(manifest)));
      }
    },

    remove: (manifest) => api.send('DELETE', `${collectionOf(manifest)}/${manifest.metadata.name}`),

    /** The server's own verdict. A review takes the groups as they are given. */
    async allows({ username, groups }: Caller, { resource: path, ...attributes }): Promise<boolean> {
      const [resource, subresource] = path.split('/');
      const spec = { user: username, groups, resourceAttributes: { ...attributes, resource, subresource } };
      const { status, body } = await api.send('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', { spec });
      expect(status, body.message).toBe(201);
      return body.status.allowed;
    },

    /** Runs a command line as a person with the admin's kubeconfig would. `edited` is what they save in `kubectl edit`. */
    shell(command: string, edited?: object): Promise<string> {
      const env = {
        PATH: `${bin}${delimiter}${process.env.PATH}`,
        HOME: directory,
        KUBECONFIG: join(directory, 'admin.json'),
        KUBE_EDITOR: edited ? `cp ${write('edited.json', JSON.stringify(edited))}` : 'false',
      };
      return run('bash', ['-c', command], { cwd: directory, env, timeout: 60_000 });
    },
  };

  beforeAll(async () => {
    bin = dirname(await findProgram('kube-apiserver', KUBERNETES_PACKAGES));
    directory = mkdtempSync(join(tmpdir(), 'access-drift-kube-'));
    webhook = createServer(async (incoming, reply) => {
      const { apiVersion, kind, spec } = await json(incoming);
      const user = authenticate(spec.token, authenticator);
      reply.setHeader('content-type', 'application/json');
      reply.end(JSON.stringify({ apiVersion, kind, status: { authenticated: user !== undefined, user } }));
    });
    const webhookUrl = `http://127.0.0.1:${await listen(webhook)}`;
    const [port, etcdPort, peerPort] = await freePorts(3);
    const [etcdUrl, peerUrl] = [etcdPort, peerPort].map((it) => `http://127.0.0.1:${it}`);
    api.endpoint = `https://127.0.0.1:${port}`;

    start('etcd', {
      'data-dir': join(directory, 'etcd'),
      'listen-client-urls': etcdUrl,
      'advertise-client-urls': etcdUrl,
      'listen-peer-urls': peerUrl,
      'initial-advertise-peer-urls': peerUrl,
      'initial-cluster': `default=${peerUrl}`,
      'unsafe-no-fsync': true,
    });
    const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    const key = write('accounts.key', privateKey.export({ type: 'sec1', format: 'pem' }));
    start('kube-apiserver', {
      'etcd-servers': etcdUrl,
      'bind-address': '127.0.0.1',
      'advertise-address': '127.0.0.1',
      'secure-port': port,
      'cert-dir': directory,
      'endpoint-reconciler-type': 'none',
      'service-cluster-ip-range': '10.0.0.0/24',
      'service-account-issuer': api.endpoint,
      'service-account-key-file': key,
      'service-account-signing-key-file': key,
      'authorization-mode': 'Node,RBAC',
      'token-auth-file': write('tokens.csv', `${adminToken},admin,admin,system:masters\n`),
      'authentication-token-webhook-config-file': write('webhook.json', kubeconfig({ server: webhookUrl })),
      ...(auditPolicy && {
        'audit-policy-file': write('audit.json', JSON.stringify(auditPolicy)),
        'audit-log-path': join(directory, 'audit.log'),
      }),
    });

    const caFile = join(directory, 'apiserver.crt');
    const admin = kubeconfig(
      { server: api.endpoint, 'certificate-authority': caFile },
      { token: adminToken },
      authenticator.clusterArn,
    );
    write('admin.json', admin);
    const until = (check) =>
      vi.waitFor(check, START).catch((error) => Promise.reject(new Error(`${error.message}\n${log}`)));
    await until(async () => {
      api.ca = readFileSync(caFile, 'utf8');
      const headers = { authorization: `Bearer ${adminToken}` };
      const [response] = await once(
        request(`${api.endpoint}/readyz`, { agent, ca: api.ca, headers }).end(),
        'response',
      );
      expect(await text(response)).toBe('ok');
    });

    start('kube-controller-manager', {
      kubeconfig: join(directory, 'admin.json'),
      controllers: 'clusterrole-aggregation',
      'leader-elect': false,
      'secure-port': 0,
    });
    // `view` is gathered into `edit`, and that into `admin`, so the rule for pod logs arrives there last.
    await until(async () => {
      const { body } = await api.send('GET', `/apis/${RBAC}/v1/clusterroles/admin`);
      expect(body.rules.flatMap(({ resources }) => resources)).toContain('pods/log');
    });
  });

  afterAll(async () => {
    agent.destroy();
    const running = children.filter(({ exitCode, signalCode }) => exitCode === null && signalCode === null);
    await Promise.all(running.map((child) => child.kill('SIGKILL') && once(child, 'exit')));
    webhook?.close().closeAllConnections();
    if (directory) rmSync(directory, { recursive: true, force: true });
  });

  return api;
}

export function collectionOf({ apiVersion, kind, metadata: { namespace } }): string {
  const root = apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`;
  return `${root}${namespace ? `/namespaces/${namespace}` : ''}/${kind.toLowerCase()}s`;
}

/** Does what STS would with the token's URL, and never fetches it. It shares no code with the signer. */
function authenticate(token: string, { clusterArn, secretAccessKey, callers }: Authenticator): Caller | undefined {
  const encoded = /^k8s-aws-v1\.([\w-]+)$/.exec(token)?.[1];
  if (!encoded) return undefined;
  const { protocol, host, pathname, searchParams: query } = new URL(Buffer.from(encoded, 'base64url').toString());
  const [accessKeyId, ...scope] = query.get('X-Amz-Credential').split('/');
  const isForSts = `${protocol}//${host}${pathname}` === `https://sts.${scope[1]}.amazonaws.com/` && scope[2] === 'sts';
  if (!isForSts || query.get('Action') !== 'GetCallerIdentity' || !(query.get('X-Amz-Expires') <= 900))
    return undefined;

  const signature = query.get('X-Amz-Signature');
  query.delete('X-Amz-Signature');
  query.sort();
  const sha256 = (text: string) => createHash('sha256').update(text).digest('hex');
  const headers = [`host:${host}`, `x-k8s-aws-id:${clusterArn.split('/')[1]}`, '', 'host;x-k8s-aws-id'];
  const canonical = ['GET', '/', query.toString(), ...headers, sha256('')].join('\n');
  const toSign = ['AWS4-HMAC-SHA256', query.get('X-Amz-Date'), scope.join('/'), sha256(canonical)].join('\n');
  const hmac = (key, text: string) => createHmac('sha256', key).update(text).digest();
  const expected = [...scope, toSign].reduce(hmac, `AWS4${secretAccessKey}`).toString('hex');
  return signature === expected ? callers[accessKeyId] : undefined;
}

function kubeconfig(cluster: object, user = {}, context = 'test'): string {
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'test', cluster }],
    users: [{ name: 'test', user }],
    contexts: [{ name: context, context: { cluster: 'test', user: 'test' } }],
    'current-context': context,
  });
}

async function listen(server: Server): Promise<number> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server.address().port;
}

/** kube-apiserver takes port 0 to mean no port at all. */
async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer());
  const ports = await Promise.all(servers.map(listen));
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}
