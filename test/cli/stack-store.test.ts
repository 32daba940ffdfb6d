import { ListObjectsV2Command, S3Client } from '@aws-sdk/client-s3';
import { mockClient } from 'aws-sdk-client-mock';
import { afterAll, expect, it } from 'vitest';
import { openStackStore } from '../../cli/stack-store.js';

const s3 = mockClient(S3Client);
afterAll(() => s3.restore());

const aws = { client: (Client, region) => new Client({ region }) };
const store = openStackStore(aws, { region: 'eu-west-1', bucket: 'state' }, 'access-drift history --deployed');

it("lists the stamps of the stack's bucket, without which the history's index goes unused", async () => {
  s3.on(ListObjectsV2Command).resolves({ Contents: [{ Key: 'history/a.json', ETag: 'tag', Size: 2 }] });
  expect(await store.stamps?.('history/')).toEqual(new Map([['history/a.json', { bytes: 2, mark: 'tag' }]]));
});

it('answers a refusal of them with the command that asks the stack', async () => {
  s3.on(ListObjectsV2Command).rejects(Object.assign(new Error('No.'), { name: 'AccessDenied' }));
  await expect(store.stamps?.('history/')).rejects.toThrow('access-drift history --deployed');
});
