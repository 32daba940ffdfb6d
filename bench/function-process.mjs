// One cold invocation of a built function. It is JavaScript, so that no loader is measured with it.
import { subscribe } from 'node:diagnostics_channel';
import { pathToFileURL } from 'node:url';

const [name, event] = process.argv.slice(2);

let first;
let last;
subscribe('http.client.request.start', ({ request }) => {
  if (!request.path.startsWith('/clusters')) return;
  last = process.cpuUsage();
  first ??= last;
});

const { handler } = await import(pathToFileURL(`dist/functions/${name}/index.mjs`));
const reply = await handler(JSON.parse(event), {
  functionName: name,
  invokedFunctionArn: `arn:aws:lambda:eu-west-1:111122223333:function:${name}`,
  awsRequestId: 'bench',
  getRemainingTimeInMillis: () => 600_000,
});
const readingSeconds = first ? (last.user + last.system - first.user - first.system) / 1e6 : 0;
console.log('result', JSON.stringify({ reply, readingSeconds }));
