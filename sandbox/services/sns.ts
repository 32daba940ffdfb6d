import { randomUUID } from 'node:crypto';
import type { Message } from '../account/account.js';
import { AwsError, type Context, operation, type Service } from '../service.js';
import { awsQuery } from '../wire/query.js';

const MAX_BYTES = 262_144;
const SUBJECT_LIMIT = 100;

type Attribute = Message['attributes'][string] & { BinaryValue?: string };

interface PublishInput {
  TopicArn?: string;
  Subject?: string;
  Message?: string;
  MessageStructure?: string;
  MessageAttributes?: Record<string, Attribute>;
}

const invalid = (message: string) => new AwsError('InvalidParameter', `Invalid parameter: ${message}`);

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function attributeProblem(name: string, { DataType = '', StringValue, BinaryValue }: Attribute): string | undefined {
  if (!/^[\w-]+(\.[\w-]+)*$/.test(name) || name.length > 256) return 'has an invalid name';
  if (/^(aws|amazon)\./i.test(name)) return 'has a reserved prefix';
  if (!['String', 'String.Array', 'Number', 'Binary'].includes(DataType)) return 'has an invalid type';
  const value = DataType === 'Binary' ? BinaryValue : StringValue;
  if (!value) return 'must contain a non-empty value';
  if (DataType === 'Number' && !Number.isFinite(Number(value))) return 'is not a number';
  if (DataType === 'String.Array' && !Array.isArray(parseJson(value))) return 'is not a JSON array';
  return undefined;
}

function checkStructure(structure: string, message: string): void {
  if (structure !== 'json') throw invalid('MessageStructure');
  const bodies = parseJson(message) as { default?: unknown } | undefined;
  if (!bodies) throw invalid('Message Structure - JSON message body failed to parse');
  if (typeof bodies.default !== 'string') throw invalid('Message Structure - No default entry in JSON message body');
}

function publish(input: PublishInput, { account, region }: Context) {
  const { TopicArn: topicArn = '', Subject: subject, Message: message, MessageStructure, MessageAttributes } = input;
  const attributes = MessageAttributes || {};
  if (/^arn:[a-z-]+:sns:([a-z\d-]+):\d{12}:[\w-]+(\.fifo)?$/.exec(topicArn)?.[1] !== region) throw invalid('TopicArn');
  if (!message) throw invalid('Empty message');
  if (
    subject !== undefined &&
    (subject === '' || [...subject].length >= SUBJECT_LIMIT || /[\p{Cc}\p{Zl}\p{Zp}]/u.test(subject))
  ) {
    throw invalid('Subject');
  }
  let bytes = Buffer.byteLength(message);
  for (const [name, attribute] of Object.entries(attributes)) {
    const problem = attributeProblem(name, attribute);
    if (problem) throw new AwsError('ParameterValueInvalid', `The message attribute '${name}' ${problem}.`);
    bytes += Buffer.byteLength(name + Object.values(attribute).join(''));
  }
  if (bytes > MAX_BYTES) throw invalid('Message too long');
  if (MessageStructure) checkStructure(MessageStructure, message);

  // Attributes are not delivered with per-protocol bodies.
  const delivered = MessageStructure ? { attributes: {}, messageStructure: MessageStructure } : { attributes };
  account.messages.push({ topicArn, subject, message, ...delivered });
  return { MessageId: randomUUID() };
}

/** Every topic exists. */
export const sns: Service = {
  protocol: awsQuery(),
  errors: {
    denied: { code: 'AuthorizationError', status: 403 },
    throttled: { code: 'Throttling', status: 400 },
    internal: { code: 'InternalError', status: 500 },
    expired: { code: 'ExpiredToken', status: 403 },
    regionDisabled: { code: 'InvalidClientTokenId', status: 403 },
  },
  operations: {
    Publish: operation<PublishInput>({ write: true, resources: ({ TopicArn = '' }) => [TopicArn], run: publish }),
  },
};
