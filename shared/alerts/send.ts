import { type MessageAttributeValue, PublishCommand, SNSClient } from '@aws-sdk/client-sns';
import pMap from 'p-map';
import * as z from 'zod';
import type { Aws } from '../aws/connection.js';
import type { Alert } from '../model/alert.js';
import { groupBy, sortedSet } from '../model/collections.js';
import { STORE_PREFIXES } from '../model/names.js';
import { targetOf } from '../model/target.js';
import { locationOf, readDocument, type Store, updateDocument, writeDocument } from '../store/store.js';
import { buildDigest, cutDigest, type Digest } from './digest.js';
import { digestText } from './digest-text.js';
import type { Origin } from './origin.js';

export interface AlertChannel extends Pick<Origin, 'accountName' | 'functionName' | 'parameter'> {
  /** Gets JSON. */
  topicArn: string;
  /** Gets plain text. It is a topic of its own because per-protocol bodies cannot carry attributes. */
  emailTopicArn?: string;
}

const CONCURRENT_OWNERS = 8;

export async function originOf(aws: Aws, { accountName, functionName, parameter }: AlertChannel): Promise<Origin> {
  const { account, partition } = await aws.identity();
  return { account, accountName, partition, homeRegion: aws.homeRegion, functionName, parameter };
}

/**
 * Publishes to each topic one message for each owner, and one for what has none. If any is refused it throws, once the
 * others have been sent. Those will not be sent again.
 */
export async function sendDigest(
  aws: Aws,
  store: Store,
  channel: AlertChannel,
  { alerts, runId }: { alerts: Alert[]; runId: string },
): Promise<void> {
  const { topicArn, emailTopicArn } = channel;
  const origin = await originOf(aws, channel);
  const receipts = await readReceipts(store);
  const digests = new Map<string, Digest>();
  const accepted: Accepted[] = [];
  const errors: unknown[] = [];

  async function publish(topic: string, whole: Digest): Promise<void> {
    const digest = digests.get(whole.id) ?? (await storeAndCut(store, whole));
    digests.set(whole.id, digest);
    const body =
      topic === topicArn
        ? { Message: JSON.stringify(digest), MessageAttributes: { ...attributesOf(whole), ...ownerAttribute(whole) } }
        : { Message: digestText(digest), MessageAttributes: ownerAttribute(whole) };
    const sns = aws.client(SNSClient, topic.split(':')[3]);
    await sns.send(new PublishCommand({ TopicArn: topic, Subject: digest.title, ...body }));
  }

  async function sendOwn([owner, own]: [string | undefined, Alert[]]): Promise<void> {
    for (const topic of emailTopicArn ? [topicArn, emailTopicArn] : [topicArn]) {
      const unsent = own.filter(({ id }) => !receipts.get(topic)?.has(id));
      try {
        if (unsent.length > 0) await publish(topic, buildDigest(origin, { alerts: unsent, runId, owner }));
        accepted.push({ topic, alerts: own });
      } catch (error) {
        errors.push(error);
      }
    }
  }

  const byOwner = groupBy(alerts, (alert) => ('finding' in alert ? alert.finding.owner : undefined));
  await pMap(byOwner, sendOwn, { concurrency: CONCURRENT_OWNERS });
  if (errors.length === 0) return;
  await saveReceipts(store, accepted);
  throw errors[0];
}

/** A broken store must not keep back the alert that says so. It stops only a digest that would lose alerts without it. */
async function storeAndCut(store: Store, digest: Digest): Promise<Digest> {
  const key = `${STORE_PREFIXES.reports}digests/${digest.id}.json`;
  const cut = cutDigest({ ...digest, fullDigest: locationOf(store, key) });
  try {
    await writeDocument(store, key, digest);
    return cut;
  } catch (error) {
    if (cut.alerts.length < digest.alerts.length) throw error;
    return { ...cut, fullDigest: undefined };
  }
}

const text = (StringValue: string) => ({ DataType: 'String', StringValue });

function ownerAttribute({ owner }: Digest): Record<string, MessageAttributeValue> | undefined {
  return owner ? { owner: text(owner) } : undefined;
}

/** For subscription filters. They describe every alert, also those that are cut from the message. */
function attributesOf({ account, severity, alerts }: Digest): Record<string, MessageAttributeValue> {
  const list = (values: string[]) => ({ DataType: 'String.Array', StringValue: JSON.stringify(sortedSet(values)) });
  const findings = alerts.flatMap((alert) => ('finding' in alert ? alert.finding : []));
  const targets = [...findings.map(targetOf), ...alerts.flatMap((alert) => ('target' in alert ? alert.target : []))];
  return {
    source: text('access-drift'),
    schemaVersion: { DataType: 'Number', StringValue: '1' },
    account: text(account),
    severity: text(severity),
    events: list(alerts.map(({ event }) => event)),
    ...(findings.length > 0 && { kinds: list(findings.map(({ kind }) => kind)) }),
    ...(targets.length > 0 && {
      regions: list(targets.map(({ region }) => region)),
      targetTypes: list(targets.map(({ type }) => type)),
    }),
  };
}

// Alerts stay in the outbox until every digest has been sent. Receipts keep those that were from being sent twice.
// Without a receipt an alert is only repeated, so a store that fails here stops nothing.

const RECEIPTS_KEY = `${STORE_PREFIXES.ledger}receipts.json`;
const MAX_RECEIPTS = 100_000;

const RECEIPTS = z.object({ schemaVersion: z.literal(1), accepted: z.record(z.string(), z.array(z.string())) });
type Receipts = z.infer<typeof RECEIPTS>;
type Accepted = { topic: string; alerts: Alert[] };

/** By topic: the IDs of the alerts that it accepted while another digest failed. */
async function readReceipts(store: Store): Promise<Map<string, Set<string>>> {
  const receipts = await readDocument<Receipts>(store, RECEIPTS_KEY, RECEIPTS).catch(() => undefined);
  return new Map(Object.entries(receipts?.accepted ?? {}).map(([topic, ids]) => [topic, new Set(ids)]));
}

async function saveReceipts(store: Store, sent: Accepted[]): Promise<void> {
  const add = (receipts: Receipts | undefined): Receipts => {
    const accepted = { ...receipts?.accepted };
    for (const { topic, alerts } of sent) {
      accepted[topic] = [...new Set([...(accepted[topic] ?? []), ...alerts.map(({ id }) => id)])].slice(-MAX_RECEIPTS);
    }
    return { schemaVersion: 1, accepted };
  };
  if (sent.length > 0) await updateDocument(store, RECEIPTS_KEY, add, RECEIPTS).catch(() => undefined);
}
