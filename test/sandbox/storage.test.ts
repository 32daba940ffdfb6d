import { Readable } from 'node:stream';
import { paginateListObjectsV2, S3 } from '@aws-sdk/client-s3';
import { SNS } from '@aws-sdk/client-sns';
import { SSM } from '@aws-sdk/client-ssm';
import { describe, expect, it } from 'vitest';
import { useSandbox } from '../support/sandbox.js';
import { refuses } from './refuses.js';

const sandbox = useSandbox();

describe('SSM', () => {
  const Name = '/app/state';
  const put = (input = {}) => new SSM().putParameter({ Name, Value: 'one', Type: 'String', ...input });
  const get = async (name: string) => (await new SSM().getParameter({ Name: name })).Parameter;

  it('overwrites only when told to, and reads by version or ARN', async () => {
    await put();
    await refuses(put(), 'ParameterAlreadyExists');
    await put({ Value: 'two', Overwrite: true });
    expect(await get(`${Name}:1`)).toMatchObject({ Name, Value: 'one', Version: 1, Selector: ':1' });
    expect(await get('arn:aws:ssm:eu-west-1:111122223333:parameter/app/state')).toMatchObject({
      Value: 'two',
      Version: 2,
    });
    expect(sandbox.account.parameters.get(Name).value).toBe('two');
    await refuses(new SSM({ region: 'us-east-1' }).getParameter({ Name }), 'ParameterNotFound');
  });

  it('keeps the last 100 versions', async () => {
    const ssm = new SSM();
    for (let n = 1; n <= 101; n++) await ssm.putParameter({ Name, Value: `v${n}`, Type: 'String', Overwrite: true });
    expect((await get(`${Name}:2`)).Value).toBe('v2');
    await refuses(get(`${Name}:1`), 'ParameterVersionNotFound');
  });

  it.each([
    [4096, undefined, 'Standard'],
    [4097, 'Intelligent-Tiering', 'Advanced'],
    [8192, 'Advanced', 'Advanced'],
  ])('stores %i bytes with tier %s as %s', async (size, Tier, stored) => {
    expect((await put({ Value: 'x'.repeat(size), Tier })).Tier).toBe(stored);
  });

  it.each([
    ['a standard value over 4 KB', { Value: 'é'.repeat(2049) }],
    ['an advanced value over 8 KB', { Value: 'x'.repeat(8193), Tier: 'Advanced' }],
    ['double braces', { Value: 'dev:{{SessionName}}' }],
    ['an empty value', { Value: '' }],
    ['no type', { Type: undefined }],
    ['a colon in the name', { Name: '/app/a:b' }],
    ['a reserved name', { Name: '/AWS/state' }],
    ['a path with no leading slash', { Name: 'app/state' }],
  ])('refuses %s', (_, input) => refuses(put(input), 'ValidationException'));

  it('reads and deletes up to ten names, listing the misses', async () => {
    const ssm = new SSM();
    await put();
    const Names = [Name, '/app/none'];
    expect(await ssm.getParameters({ Names })).toMatchObject({
      Parameters: [{ Name }],
      InvalidParameters: ['/app/none'],
    });
    await refuses(ssm.getParameters({ Names: [...'abcdefghijk'] }), 'ValidationException');
    expect(await ssm.deleteParameters({ Names })).toMatchObject({
      DeletedParameters: [Name],
      InvalidParameters: ['/app/none'],
    });
    await refuses(ssm.deleteParameter({ Name }), 'ParameterNotFound');
  });

  it('reads a path ten at a time, and deeper only when recursive', async () => {
    const ssm = new SSM();
    for (const name of ['', ...[...'abcdefghijk'].map((part) => `/${part}`)]) await put({ Name: Name + name });
    expect((await ssm.getParametersByPath({ Path: '/app' })).Parameters).toMatchObject([{ Name }]);
    const { NextToken } = await ssm.getParametersByPath({ Path: '/app', Recursive: true });
    expect((await ssm.getParametersByPath({ Path: '/app', Recursive: true, NextToken })).Parameters).toHaveLength(2);
  });
});

describe('S3', () => {
  const object = { Bucket: 'state', Key: 'runs/a b+é&?.json' };
  const put = (input = {}) => new S3().putObject({ ...object, Body: 'one', ...input });
  const text = async () => (await new S3().getObject(object)).Body.transformToString();

  it('stores text and streams', async () => {
    await refuses(text(), 'NoSuchKey');
    await put();
    expect(await text()).toBe('one');
    const chunks = ['a\r\n'.repeat(4000), 'b'.repeat(9000)];
    await put({ Body: Readable.from(chunks.map((chunk) => Buffer.from(chunk))), ContentLength: 21_000 });
    expect(await text()).toBe(chunks.join(''));
    expect([...sandbox.account.objects.keys()]).toEqual([`state/${object.Key}`]);
  });

  it('writes and deletes on conditions', async () => {
    await refuses(put({ IfMatch: '"x"' }), 'NoSuchKey');
    const first = await put({ IfNoneMatch: '*' });
    await refuses(put({ IfNoneMatch: '*' }), 'PreconditionFailed');
    const second = await put({ Body: 'two', IfMatch: first.ETag });
    await refuses(put({ IfMatch: first.ETag }), 'PreconditionFailed');
    await refuses(new S3().deleteObject({ ...object, IfMatch: first.ETag }), 'PreconditionFailed');
    await new S3().deleteObject({ ...object, IfMatch: second.ETag });
    await refuses(new S3().headObject(object), 'NotFound');
  });

  it('lists keys in order, by prefix and page', async () => {
    for (const Key of ['runs/c', object.Key, 'lock', 'runs/b']) await put({ Key });
    const pages = [];
    for await (const { Contents } of paginateListObjectsV2(
      { client: new S3(), pageSize: 2 },
      { Bucket: 'state', Prefix: 'runs/' },
    )) {
      pages.push(Contents.map(({ Key }) => Key));
    }
    expect(pages).toEqual([[object.Key, 'runs/b'], ['runs/c']]);
    expect(await new S3().listObjectsV2({ Bucket: 'state', Delimiter: '/' })).toMatchObject({
      Contents: [{ Key: 'lock', Size: 3 }],
      CommonPrefixes: [{ Prefix: 'runs/' }],
    });
    expect((await new S3().listObjectsV2({ Bucket: 'other' })).Contents).toBeUndefined();
  });
});

describe('SNS', () => {
  const TopicArn = 'arn:aws:sns:eu-west-1:111122223333:alerts';
  const attributes = { severity: { DataType: 'String', StringValue: 'high' } };
  const publish = (input = {}) => new SNS().publish({ TopicArn, Message: 'drift', ...input });

  it('keeps what was published', async () => {
    await publish({ Subject: 'Drift', MessageAttributes: attributes });
    expect(sandbox.account.messages).toEqual([{ topicArn: TopicArn, subject: 'Drift', message: 'drift', attributes }]);
  });

  it('drops attributes from a message with per-protocol bodies', async () => {
    await publish({ Message: '{"default":"drift"}', MessageStructure: 'json', MessageAttributes: attributes });
    expect(sandbox.account.messages[0].attributes).toEqual({});
  });

  it('counts attributes towards the size limit', async () => {
    const Message = 'x'.repeat(262_144);
    await publish({ Message });
    await refuses(publish({ Message, MessageAttributes: attributes }), 'InvalidParameterException');
  });

  it.each([
    ['a subject of 100 characters', { Subject: 'x'.repeat(100) }],
    ['a line break in the subject', { Subject: 'a\nb' }],
    ['an empty message', { Message: '' }],
    ["another region's topic", { TopicArn: TopicArn.replace('eu-west-1', 'us-east-1') }],
    ['per-protocol bodies with no default', { Message: '{"email":"x"}', MessageStructure: 'json' }],
  ])('refuses %s', (_, input) => refuses(publish(input), 'InvalidParameterException'));

  it.each([
    { a: { DataType: 'String', StringValue: '' } },
    { a: { DataType: 'Number', StringValue: 'many' } },
    { a: { DataType: 'String.Array', StringValue: 'a,b' } },
    { 'AWS.a': attributes.severity },
  ])('refuses the attributes %j', (MessageAttributes) =>
    refuses(publish({ MessageAttributes }), 'InvalidParameterValueException'),
  );
});
