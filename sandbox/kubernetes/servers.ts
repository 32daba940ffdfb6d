import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import type { Cluster } from '../account/account.js';
import type { createCertificates } from './certificates.js';
import { openSilentPort, type Silence } from './silence.js';

type ClusterName = Pick<Cluster, 'name' | 'region' | 'arn'>;

/** As DescribeCluster gives them: the CA is base64 of its PEM. */
export interface ClusterAddress {
  endpoint: string;
  certificateAuthority: string;
}

export type ClusterServers = ReturnType<typeof createClusterServers>;

/** One set serves the whole process. The library that makes them is slow to load, so it waits until it is needed. */
let certificates: Promise<ReturnType<typeof createCertificates>> | undefined;

/**
 * Each cluster has a port of its own, opened when its address is first asked for and kept until `close`. Those that are
 * silent at the same step share one.
 */
export function createClusterServers(
  serve: (cluster: ClusterName, incoming: IncomingMessage, response: ServerResponse) => void,
) {
  const servers = new Map<string, Promise<{ port: number; ca: string; close(): void }>>();
  let closed = false;

  async function listen(cluster: ClusterName, silent?: Silence) {
    certificates ??= import('./certificates.js').then((module) => module.createCertificates());
    const { ca, cert, key } = await certificates;
    if (silent) return { ca, ...(await openSilentPort(silent, { cert, key })) };
    const server = createServer({ cert, key, keepAliveTimeout: 0 }, (...exchange) => serve(cluster, ...exchange));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    return { ca, port: (server.address() as AddressInfo).port, close: () => server.close().closeAllConnections() };
  }

  return {
    async addressOf({ name, region, arn, kubernetes: { silent } }: Cluster): Promise<ClusterAddress> {
      if (closed) throw new Error('The sandbox is closed');
      const listening = servers.get(silent ?? arn) ?? listen({ name, region, arn }, silent);
      servers.set(silent ?? arn, listening);
      const { port, ca } = await listening;
      return { endpoint: `https://127.0.0.1:${port}`, certificateAuthority: Buffer.from(ca).toString('base64') };
    },
    async close(): Promise<void> {
      closed = true;
      for (const server of await Promise.all(servers.values())) server.close();
    },
  };
}
