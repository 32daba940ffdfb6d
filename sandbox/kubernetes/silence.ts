import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { createServer as createTlsServer, type TlsOptions } from 'node:tls';
import { Worker } from 'node:worker_threads';

/** The step at which an endpoint stops answering. A private endpoint, seen from outside, is silent at `connect`. */
export type Silence = 'connect' | 'handshake' | 'request';

export interface SilentPort {
  port: number;
  close(): void;
}

/** Node accepts every connection, unless its thread is blocked. */
const NEVER_ACCEPT = `
  const server = process.getBuiltinModule('node:net').createServer();
  server.listen({ port: 0, host: '127.0.0.1', backlog: 1 }, () => {
    process.getBuiltinModule('node:worker_threads').parentPort.postMessage(server.address().port);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
  });`;

export async function openSilentPort(silence: Silence, certificate: TlsOptions): Promise<SilentPort> {
  const sockets = new Set<Socket>();
  const hold = (socket: Socket) => {
    sockets.add(socket.on('error', () => {}).on('close', () => sockets.delete(socket)));
  };
  const closing = (stop: () => unknown) => () => {
    for (const socket of sockets) socket.destroy();
    stop();
  };

  if (silence === 'connect') {
    const worker = new Worker(NEVER_ACCEPT, { eval: true });
    const [port] = await once(worker, 'message');
    // These fill the listener's queue, after which Linux drops further attempts without a word.
    for (let filled = 0; filled < 2; filled++) hold(connect(port, '127.0.0.1'));
    return { port, close: closing(() => worker.terminate()) };
  }
  const listen = (socket: Socket) => socket.on('error', () => {}).resume();
  const server = silence === 'request' ? createTlsServer(certificate, listen) : createServer(listen);
  await once(server.on('connection', hold).listen(0, '127.0.0.1'), 'listening');
  return { port: (server.address() as AddressInfo).port, close: closing(() => server.close()) };
}
