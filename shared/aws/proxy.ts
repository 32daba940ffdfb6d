import { setMaxListeners } from 'node:events';
import type { Agent } from 'node:http';
import { type AgentOptions, Agent as HttpsAgent } from 'node:https';
import { checkServerIdentity, type PeerCertificate } from 'node:tls';
import { UserError } from '../model/errors.js';

const variable = (name: string) => (process.env[name.toLowerCase()] || process.env[name] || '').trim();

/**
 * The proxy that the AWS CLI would use for an https URL. The proxy-from-env package differs from it in two ways: there,
 * a name in NO_PROXY does not cover its subdomains, and a proxy without a scheme is spoken to in TLS.
 */
export function proxyFor({ protocol, hostname, port }: URL): URL | undefined {
  const proxy = variable('HTTPS_PROXY');
  if (protocol !== 'https:' || !proxy) return undefined;
  const covers = (name: string) =>
    name === '*' ||
    [hostname, `${hostname}:${port || 443}`].some((host) => `.${host}`.endsWith(name.replace(/^\*?\.?/, '.')));
  const exempt = variable('NO_PROXY')
    .toLowerCase()
    .match(/[^\s,]+/g);
  if (exempt?.some(covers)) return undefined;

  const address = proxy.includes('://') ? proxy : `http://${proxy}`;
  if (/^https?:/i.test(address) && URL.canParse(address)) return new URL(address);
  // The value is not quoted, since it may hold a password.
  throw new UserError('HTTPS_PROXY is not an http or https URL. Write it as http://proxy.example.com:3128.');
}

/**
 * An agent for https requests to `url`, direct or through the proxy. Destroy it when done.
 * `proxyCa` checks a proxy that is itself spoken to in TLS.
 */
export async function agentFor(url: URL, options: AgentOptions = {}, proxyCa?: string): Promise<Agent> {
  const proxy = proxyFor(url);
  if (!proxy) return new HttpsAgent(options);
  const { HttpsProxyAgent } = await import('https-proxy-agent');
  // An agent does not track a tunnel that the proxy has yet to answer, and its socket would keep the process alive.
  const tunnels = new AbortController();
  setMaxListeners(Infinity, tunnels.signal);
  const agent = new HttpsProxyAgent(proxy, { keepAlive: options.keepAlive, ca: proxyCa, signal: tunnels.signal });
  const destroy = agent.destroy.bind(agent);
  // The constructor's options apply to the connection to the proxy, and these to the one inside the tunnel.
  Object.assign(agent.options, options, {
    // The library would check the certificate of an IP address against "localhost".
    checkServerIdentity: (_: string, certificate: PeerCertificate) =>
      checkServerIdentity(options.servername ?? url.hostname, certificate),
  });
  agent.destroy = () => {
    destroy();
    tunnels.abort();
  };
  return agent;
}
