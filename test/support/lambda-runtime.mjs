// One Lambda execution environment, in a worker thread: loads a bundle and answers invocations as the runtime does.
import { randomUUID } from 'node:crypto';
import { pathToFileURL } from 'node:url';
import { parentPort, workerData } from 'node:worker_threads';

const { path, exported, context } = workerData;
const handler = (await import(pathToFileURL(path)))[exported];

parentPort.on('message', async ({ event, timeoutMs }) => {
  const endsAt = Date.now() + timeoutMs;
  const invocation = { ...context, awsRequestId: randomUUID(), getRemainingTimeInMillis: () => endsAt - Date.now() };
  let reply;
  try {
    reply = { payload: JSON.stringify((await handler(JSON.parse(event), invocation)) ?? null) };
  } catch (error) {
    reply = { failure: { errorType: error.name, errorMessage: error.message, trace: error.stack.split('\n') } };
  }
  process.stdout.write('\n', () => parentPort.postMessage(reply));
});
