import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer, type Server } from 'node:https';
import type { AddressInfo } from 'node:net';
import type { Cluster } from '../account/account.js';
import type { createCertificates } from './certificates.js';

type ClusterName = Pick<Cluster, 'name' | 'region' | 'arn'>;

/** As DescribeCluster gives them: the CA is base64 of its PEM. */
export interface ClusterAddress {
  endpoint: string;
  certificateAuthority: string;
}

export type ClusterServers = ReturnType<typeof createClusterServers>;

/** One set serves the whole process. The library that makes them is slow to load, so it waits until it is needed. */
let certificates: Promise<ReturnType<typeof createCertificates>> | undefined;

/** Each cluster has a port of its own, opened when its address is first asked for and kept until `close`. */
export function createClusterServers(
  serve: (cluster: ClusterName, incoming: IncomingMessage, response: ServerResponse) => void,
) {
  const servers = new Map<string, Promise<{ server: Server; ca: string }>>();
  let closed = false;

  async function listen(cluster: ClusterName) {
    certificates ??= import('./certificates.js').then((module) => module.createCertificates());
    const { ca, cert, key } = await certificates;
    const server = createServer({ cert, key, keepAliveTimeout: 0 }, (...exchange) => serve(cluster, ...exchange));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    return { server, ca };
  }

  return {
    async addressOf({ name, region, arn }: ClusterName): Promise<ClusterAddress> {
      if (closed) throw new Error('The sandbox is closed');
      const listening = servers.get(arn) ?? listen({ name, region, arn });
      servers.set(arn, listening);
      const { server, ca } = await listening;
      return {
        endpoint: `https://127.0.0.1:${(server.address() as AddressInfo).port}`,
        certificateAuthority: Buffer.from(ca).toString('base64'),
      };
    },
    async close(): Promise<void> {
      closed = true;
      for (const { server } of await Promise.all(servers.values())) server.close().closeAllConnections();
    },
  };
}
