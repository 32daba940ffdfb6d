import { once } from 'node:events';
import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';

/** Serves on loopback for the rest of the test, and gives the port. Takes a server, or a handler of requests. */
export async function listen(served): Promise<number> {
  const server = typeof served === 'function' ? createServer(served) : served;
  const sockets = [];
  server.on('connection', (socket) => sockets.push(socket));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return server.address().port;
}
