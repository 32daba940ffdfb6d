import { DeleteParameterCommand, PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { type Aws, connect } from '../../shared/aws/connection.js';
import { parameterSource } from '../../shared/desired/parameter.js';
import { parseDesiredState } from '../../shared/desired/parse.js';
import { publish } from '../../shared/desired/publish.js';
import { shortHash } from '../../shared/model/hash.js';
import { useSandbox } from '../support/sandbox.js';

const parameter = '/access-drift/desired-state';
const HOUR = 3_600_000;
const sandbox = useSandbox({ account: '111122223333' });
let aws: Aws;

beforeEach(async () => {
  aws = await connect({ region: 'eu-west-1' });
});
afterEach(() => {
  aws.close();
  vi.useRealTimers();
});

/** Role names are hashes, so that about 80 of them fill a part. */
function document(name, entries = 1) {
  const accessEntries = Array.from({ length: entries }, (_, n) => ({
    principalArn: `arn:aws:iam::111122223333:role/${shortHash([name, n], 64)}`,
    username: 'büro:{{SessionName}}',
  }));
  const text = JSON.stringify({ version: 1, regions: 'all', clusters: [{ name, accessEntries }] });
  return [{ name: 'access.json', text }];
}

const store = (name, entries?) => publish(aws, { parameter, files: document(name, entries) });
const read = (version?) => parameterSource(aws, parameter).read(version);
const clusterIn = async (version?) => (await read(version)).state.clusters[0].names[0];
const partNames = () => [...sandbox.account.parametersIn('eu-west-1').keys()].filter((name) => name !== parameter);
const writes = () => sandbox.calls.filter((call) => call.write);
const put = (Name, Value) =>
  aws.client(SSMClient).send(new PutParameterCommand({ Name, Value, Type: 'String', Overwrite: true }));

it('stores a small state in one parameter, braces and source included', async () => {
  const files = document('a');
  const source = 'https://git.example/{{{commit}}}';
  expect(await publish(aws, { parameter, files, source })).toEqual({ version: '1', parts: 0, unchanged: false });
  expect(await read()).toEqual({
    state: parseDesiredState(files),
    revision: { version: '1', source, publishedAt: expect.stringMatching(/Z$/) },
  });
});

it('stores a large state in parts, within 3 writes a second', async () => {
  sandbox.options.rateLimits = [{ service: 'ssm', operation: 'PutParameter', perSecond: 3 }];
  const { parts } = await store('a', 900);
  expect(parts).toBeGreaterThan(10);
  expect(partNames()).toHaveLength(parts);
  expect((await read()).state).toEqual(parseDesiredState(document('a', 900)));
}, 20_000);

it('reads a plain document, and names the parameter in its faults', async () => {
  await put(parameter, 'version: 1\nregions: all\nclusters: [{ name: plain }]');
  expect(await clusterIn()).toBe('plain');
  await put(parameter, 'version: 1\nregions: all\nmod: enforce');
  await expect(read()).rejects.toThrow(`ssm:${parameter}:3: Unknown key "mod"`);
  expect(await parameterSource(aws, parameter).currentVersion()).toBe('2');
});

it('says how to publish when there is no parameter', async () => {
  await expect(read()).rejects.toThrow(/eu-west-1 does not exist.*access-drift publish/);
});

it('writes nothing for another account, a faulty document or a bad name', async () => {
  const other = [{ name: 'a.yaml', text: 'version: 1\nregions: all\naccount: 999988887777' }];
  await expect(publish(aws, { parameter, files: other })).rejects.toThrow(/999988887777.*111122223333/);
  await expect(publish(aws, { parameter, files: [{ name: 'a.yaml', text: 'version: 1' }] })).rejects.toThrow('regions');
  await expect(publish(aws, { parameter: 'a/b', files: document('a') })).rejects.toThrow('Use a path');
  expect(writes()).toEqual([]);
});

it('writes nothing when the files are the current version', async () => {
  await store('a', 100);
  const before = writes().length;
  expect(await store('a', 100)).toEqual({ version: '1', parts: 2, unchanged: true });
  expect(writes()).toHaveLength(before);
});

it.each([
  ['changed', (name) => put(name, 'AAAA')],
  ['missing', (Name) => aws.client(SSMClient).send(new DeleteParameterCommand({ Name }))],
])('refuses to read a state with a %s part, until it is published again', async (_, damage) => {
  await store('a', 100);
  await damage(partNames()[1]);
  await expect(read()).rejects.toThrow('a part is missing or changed');
  expect(await store('a', 100)).toMatchObject({ version: '2', unchanged: false });
  expect(await clusterIn()).toBe('a');
});

it('leaves the old version in force when it is interrupted', async () => {
  await store('old', 100);
  const recover = sandbox.fail({
    operation: 'PutParameter',
    when: ({ input }) => input.Name.endsWith('/2'),
    error: 'denied',
  });
  await expect(store('new', 100)).rejects.toThrow('not authorized');
  expect(await clusterIn()).toBe('old');
  recover();
  await store('new', 100);
  expect([await clusterIn('1'), await clusterIn()]).toEqual(['old', 'new']);
});

it('keeps the versions of two publishers at once whole', async () => {
  sandbox.fail({
    operation: 'PutParameter',
    when: ({ input }) => input.Name === parameter,
    times: 1,
    error: { code: 'TooManyUpdates', status: 400 },
  });
  const [a, b] = await Promise.all([store('a', 100), store('b', 100)]);
  expect([await clusterIn(a.version), await clusterIn(b.version)]).toEqual(['a', 'b']);
});

it('removes parts a day after their version stopped being current, and not before', async () => {
  vi.useFakeTimers({ toFake: ['Date'], shouldAdvanceTime: true });
  const later = (hours) => vi.setSystemTime(Date.now() + hours * HOUR);
  const abandoned = `${parameter}/parts/${crypto.randomUUID()}/1`;
  await put(abandoned, 'AAAA');
  await put(`${parameter}/parts/note`, 'not ours');
  await store('first', 100);
  later(100);
  await store('second', 100);
  expect(partNames()).not.toContain(abandoned);
  later(23);
  await store('third');
  expect(await clusterIn('1')).toBe('first');
  later(2);
  await store('fourth');
  expect(await clusterIn('2')).toBe('second');
  expect(partNames()).toHaveLength(3);
  later(25);
  await store('fifth');
  expect(partNames()).toEqual([`${parameter}/parts/note`]);
});

it('publishes with a warning when it may not tidy up', async () => {
  sandbox.fail({ operation: 'GetParametersByPath', error: 'denied' });
  expect(await store('a')).toMatchObject({ version: '1', warning: expect.stringContaining('AccessDenied') });
  expect(await clusterIn()).toBe('a');
});
