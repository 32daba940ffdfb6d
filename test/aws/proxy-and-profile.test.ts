import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, request as forward } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { connect as dial } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { invoke } from '../../cli/invoke.js';
import { explainAwsError } from '../../shared/aws/failures.js';
import { connected, role } from '../inventory/support.js';
import { CLI, runCli, startProgram, workspace } from '../support/cli.js';
import { useSandbox } from '../support/sandbox.js';
import { listen } from './servers.js';

// Self-signed, and valid only for 127.0.0.1.
const CERT = fileURLToPath(new URL('tls/loopback-cert.pem', import.meta.url));
const KEY = new URL('tls/loopback-key.pem', import.meta.url);
const SERIAL = 'arn:aws:iam::111122223333:mfa/ana';
const MFA_PROFILE = `
[profile base]
aws_access_key_id = base
aws_secret_access_key = base
[profile admin]
role_arn = ${role('admin')}
source_profile = base
mfa_serial = ${SERIAL}
`;
const ASSUMED = `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>assumed</AccessKeyId>
<SecretAccessKey>assumed</SecretAccessKey><SessionToken>assumed</SessionToken>
<Expiration>2100-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`;

const sandbox = useSandbox({ clusters: [{ name: 'pay' }] });
const identity = async (options) => (await connected(options)).identity();
const useConfig = (config) => vi.stubEnv('AWS_CONFIG_FILE', join(workspace({ config }), 'config'));
let assumed: object[];
let tunnels: { headers: object }[];
let proxy: string;

// The sandbox behind TLS, with AssumeRole added, and a proxy whose tunnels all lead there.
beforeEach(async () => {
  [assumed, tunnels] = [[], []];
  const port = await listen(
    createTlsServer({ cert: readFileSync(CERT), key: readFileSync(KEY) }, async (request, response) => {
      const body = await text(request);
      if (body.includes('Action=AssumeRole')) {
        assumed.push(Object.fromEntries(new URLSearchParams(body)));
        return response.end(ASSUMED);
      }
      const { method, headers, url: path } = request;
      forward(sandbox.url, { method, headers, path }, (reply) =>
        reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
      ).end(body);
    }),
  );
  const tunneller = createServer().on('connect', (request, socket) => {
    tunnels.push(request);
    socket.on('error', () => {}).write('HTTP/1.1 200 OK\r\n\r\n');
    socket.pipe(dial(port, '127.0.0.1').on('error', () => {})).pipe(socket);
  });
  proxy = `127.0.0.1:${await listen(tunneller)}`;
  for (const name of ['https_proxy', 'no_proxy', 'NO_PROXY']) vi.stubEnv(name, undefined);
  vi.stubEnv('HTTPS_PROXY', `http://${proxy}`);
  vi.stubEnv('AWS_ENDPOINT_URL', `https://127.0.0.1:${port}`);
  vi.stubEnv('AWS_CA_BUNDLE', CERT);
});
afterEach(() => vi.unstubAllEnvs());

describe('HTTPS_PROXY', () => {
  it('carries every client, with its password', async () => {
    vi.stubEnv('HTTPS_PROXY', `ana:p%40ss@${proxy}`);
    const aws = await connected();
    expect((await aws.identity()).account).toBe('111122223333');
    await expect(invoke(aws, 'absent', {})).rejects.toThrow('There is no function');
    expect(tunnels.map(({ headers }) => headers['proxy-authorization'])).toEqual(
      Array(2).fill(`Basic ${btoa('ana:p@ss')}`),
    );
  });

  it('gives way to NO_PROXY', async () => {
    vi.stubEnv('NO_PROXY', 'example.com, 127.0.0.1');
    await identity();
    expect(tunnels).toEqual([]);
  });

  it.each([
    ['example.com', false],
    ['.example.com', false],
    ['*.EXAMPLE.com', false],
    ['eks.example.com:443', false],
    ['*', false],
    ['ample.com', true],
    ['eks.example.com:8443', true],
    [' , ', true],
  ])('with NO_PROXY=%s is used for eks.example.com: %s', async (exempt, isUsed) => {
    const { proxyFor } = await import('../../shared/aws/proxy.js');
    vi.stubEnv('NO_PROXY', exempt);
    expect(proxyFor(new URL('https://eks.example.com'))?.host).toBe(isUsed ? proxy : undefined);
  });

  it('is refused, unquoted, if it is no http URL', async () => {
    vi.stubEnv('HTTPS_PROXY', `socks5://ana:secret@${proxy}`);
    await expect(identity()).rejects.toThrow(/^HTTPS_PROXY is not an http or https URL(?!.*secret)/);
  });

  it('has its refusal of a tunnel reported', async () => {
    const refusal = 'HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n';
    const port = await listen(createServer().on('connect', (_, socket) => socket.end(refusal)));
    vi.stubEnv('HTTPS_PROXY', `http://127.0.0.1:${port}`);
    await expect(identity()).rejects.toThrow('STS in eu-west-1 answered GetCallerIdentity with status 407');
  });

  it('leaves no socket open to a proxy that never answers', async () => {
    const silent = createServer();
    vi.stubEnv('HTTPS_PROXY', `http://127.0.0.1:${await listen(silent)}`);
    const { agentFor } = await import('../../shared/aws/proxy.js');
    const url = new URL(process.env.AWS_ENDPOINT_URL);
    const agent = await agentFor(url);
    const failed = once((await import('node:https')).get(url, { agent }), 'error');
    const [, socket] = await once(silent, 'connect');
    agent.destroy();
    await Promise.all([once(socket.resume(), 'end'), failed]);
    expect(socket.readableEnded).toBe(true);
  });
});

describe('a CA bundle', () => {
  it("may be the profile's ca_bundle", async () => {
    vi.stubEnv('AWS_CA_BUNDLE', undefined);
    useConfig(`[default]\nca_bundle = ${CERT}`);
    expect((await identity()).account).toBe('111122223333');
  });

  it('is suggested for a certificate that is not trusted', async () => {
    vi.stubEnv('AWS_CA_BUNDLE', undefined);
    expect(await identity().catch(explainAwsError)).toContain('AWS_CA_BUNDLE');
  });

  it.each([
    ['absent.pem', 'cannot be read'],
    ['notes.txt', 'holds no PEM certificate'],
  ])('at %s is refused', async (name, fault) => {
    vi.stubEnv('AWS_CA_BUNDLE', join(workspace({ 'notes.txt': 'hello' }), name));
    await expect(identity()).rejects.toThrow(`${name} ${fault}`);
  });

  const pem = readFileSync(CERT, 'utf8');
  it.each([
    ['a BOM and CRLF', `\uFEFF${pem.replaceAll('\n', '\r\n')}`],
    ['comments and blank lines', `# Our proxy\n\n${pem}\n\n`],
    ['UTF-16', Buffer.from(`\uFEFF${pem}`, 'utf16le')],
  ])('may be saved with %s', async (_, content) => {
    vi.stubEnv('AWS_CA_BUNDLE', join(workspace({ 'ca.pem': content }), 'ca.pem'));
    expect((await identity()).account).toBe('111122223333');
  });
});

describe('a profile with mfa_serial', () => {
  const INIT = ['init', '--no-kubernetes', '--profile', 'admin'];
  beforeEach(() => void useConfig(MFA_PROFILE));

  /** The CLI, told that its input is a terminal. */
  async function typeCode(code) {
    const pretend = 'data:text/javascript,process.stdin.isTTY=true';
    const { child, result } = startProgram(process.execPath, ['--import', pretend, CLI, ...INIT]);
    child.stdin.end(`${code}\n`);
    return result;
  }

  it('asks once for a code, and assumes the role through the proxy', async () => {
    const { code, stderr } = await typeCode('123 456');
    expect(stderr.split(`Enter MFA code for ${SERIAL}`)).toHaveLength(2);
    expect(code).toBe(0);
    expect(assumed).toMatchObject([{ SerialNumber: SERIAL, TokenCode: '123456' }]);
    expect(new Set(sandbox.calls.map(({ accessKeyId }) => accessKeyId))).toEqual(new Set(['assumed']));
  });

  it('refuses what is not a code', async () => {
    expect(await typeCode('12')).toMatchObject({ code: 1, stderr: expect.stringContaining('six digits') });
  });

  it('says what to do without a terminal', async () => {
    expect(await runCli(INIT)).toMatchObject({ code: 1, stderr: expect.stringContaining('export-credentials') });
  });
});
