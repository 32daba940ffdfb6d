import {
  AssociateAccessPolicyCommand,
  CreateAccessEntryCommand,
  DeleteAccessEntryCommand,
  DisassociateAccessPolicyCommand,
  EKSClient,
  TagResourceCommand,
  UntagResourceCommand,
  UpdateAccessEntryCommand,
} from '@aws-sdk/client-eks';
import pRetry from 'p-retry';
import { readEntry } from '../inventory/entries.js';
import { type LiveEntry, STANDARD } from '../model/entry.js';
import type { EntryWrite } from '../model/plan.js';
import type { TargetRef } from '../model/target.js';
import type { Applying } from './applying.js';

export interface EntryRef {
  cluster: TargetRef;
  principalArn: string;
}

/** EKS and IAM can take several seconds to show a change. These waits add up to about eight. */
function consistency({ pace }: Applying) {
  return { retries: 5, minTimeout: 250 * pace };
}

export async function writeEntry(
  applying: Applying,
  ref: EntryRef,
  entry: LiveEntry | undefined,
  write: EntryWrite,
): Promise<void> {
  const eks = applying.aws.client(EKSClient, ref.cluster.region);
  await pRetry(() => send(eks, ref, entry, write), {
    ...consistency(applying),
    shouldRetry: ({ error }) => isTooSoon(write, error),
  });
}

/**
 * Reads the entry until it is as expected, or for as long as EKS may lag, and gives what it last saw.
 * It outlasts two failed reads of any kind, since giving up in the middle of a unit would leave an entry half made.
 */
export async function readEntryUntil(
  applying: Applying,
  { cluster, principalArn }: EntryRef,
  isExpected: (entry: LiveEntry | undefined) => boolean,
): Promise<LiveEntry | undefined> {
  const lagging = new Error('EKS does not show the change yet');
  const { retries, minTimeout } = consistency(applying);
  return pRetry(
    async (attempt) => {
      const entry = await readEntry(applying.aws, cluster, principalArn);
      if (attempt <= retries && !isExpected(entry)) throw lagging;
      return entry;
    },
    { retries, minTimeout, shouldRetry: ({ error, attemptNumber }) => error === lagging || attemptNumber <= 2 },
  );
}

/** A role that was just made is an "invalid principal" at first, and an entry that was just made is not found. */
function isTooSoon({ operation }: EntryWrite, { name, message }: Error): boolean {
  if (operation === 'CreateAccessEntry')
    return name === 'InvalidParameterException' && /invalid principal/i.test(message);
  return operation === 'AssociateAccessPolicy' && name === 'ResourceNotFoundException';
}

function send(eks: EKSClient, ref: EntryRef, entry: LiveEntry | undefined, write: EntryWrite): Promise<unknown> {
  const subject = { clusterName: ref.cluster.name, principalArn: ref.principalArn };
  const resourceArn = entry?.accessEntryArn;
  switch (write.operation) {
    case 'CreateAccessEntry': {
      const { type, username, kubernetesGroups, tags = {} } = write;
      // EKS refuses groups on a node entry, and an empty map of tags.
      const identity = type === STANDARD && { username, kubernetesGroups };
      const tagging = Object.keys(tags).length > 0 && { tags };
      return eks.send(new CreateAccessEntryCommand({ ...subject, type, ...identity, ...tagging }));
    }
    case 'UpdateAccessEntry': {
      const { username, kubernetesGroups } = write;
      return eks.send(new UpdateAccessEntryCommand({ ...subject, username, kubernetesGroups }));
    }
    case 'DeleteAccessEntry':
      return eks.send(new DeleteAccessEntryCommand(subject));
    case 'AssociateAccessPolicy': {
      const { policyArn, accessScope } = write;
      return eks.send(new AssociateAccessPolicyCommand({ ...subject, policyArn, accessScope }));
    }
    case 'DisassociateAccessPolicy':
      return eks.send(new DisassociateAccessPolicyCommand({ ...subject, policyArn: write.policyArn }));
    case 'TagResource':
      return eks.send(new TagResourceCommand({ resourceArn, tags: write.tags }));
    case 'UntagResource':
      return eks.send(new UntagResourceCommand({ resourceArn, tagKeys: write.tagKeys }));
  }
}
