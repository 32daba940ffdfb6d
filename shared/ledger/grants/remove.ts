// Takes lent access back with EKS or EC2 alone. No guard is asked: it only puts back what was there before the grant.
import { setTimeout as sleep } from 'node:timers/promises';
import { DescribeClientVpnEndpointsCommand, EC2Client } from '@aws-sdk/client-ec2';
import { DescribeClusterCommand, EKSClient } from '@aws-sdk/client-eks';
import { accessChanges } from '../../access/changes.js';
import { type Applying, end } from '../../apply/applying.js';
import { writeEntry } from '../../apply/entry-calls.js';
import type { RuleWriter } from '../../apply/rule-calls.js';
import type { Aws } from '../../aws/connection.js';
import { afterWrite, isWritten } from '../../model/entry-writes.js';
import { describeError, errorCode } from '../../model/errors.js';
import type { Grant, Holdings } from '../../model/grant.js';
import type { EntryAction, Outcome, RuleAction } from '../../model/plan.js';
import { bareRule, type LiveRule, prefixLength, ruleSubject } from '../../model/rule.js';
import type { TargetRef } from '../../model/target.js';
import { hasLasted, MINUTE } from '../../model/time.js';
import { newAction } from '../../plan/actions.js';
import { summarize } from '../../plan/entry-actions.js';
import { findEntry } from '../../sources/eks/entries.js';
import { readRules } from '../../sources/vpn/endpoints.js';
import { describeGrantee } from './items.js';
import { entryWithout, isLeft, rulesLent, type Seen, writesTo } from './take-back.js';

/** The ended grants of one principal or group on one target. */
export interface Removal {
  grants: [Grant, ...Grant[]];
  /** What the desired state and other grants give it. */
  given: Holdings[];
  /** Filled in as the calls are made. */
  actions: Outcome[];
}

export type Remover = Pick<Applying, 'aws' | 'pace' | 'waitUntil' | 'signal'>;

/** EKS can take several seconds to show a change. */
const EKS_LAG_MS = 8000;
const FIRST_POLL_MS = 250;
const LONGEST_POLL_MS = 5000;

const afterLag = ({ pace }: Remover) => Date.now() + EKS_LAG_MS * pace;

/** Gives what it last read, and throws if it cannot read. */
export async function removeFromCluster(remover: Remover, { grants, given, actions }: Removal): Promise<Seen> {
  const [{ target: cluster, subject: principalArn }] = grants;
  const read = async () => ({ entry: await findEntry(remover.aws, cluster, principalArn).catch(withoutEntries) });
  const { entry: before } = await firstRead(remover, read, grants);

  const own = writesTo(entryWithout(before, grants, given), before).map(
    (write): Outcome<EntryAction> => ({
      targetType: 'cluster',
      ...write,
      ...newAction(cluster, principalArn, []),
      summary: summarize(write, before, false),
      removal: true,
      effects: accessChanges(before, afterWrite(principalArn, before, write)),
      before,
    }),
  );
  if (own.length === 0) return { entry: before };
  actions.push(...own);
  for (const action of own) await attempt(action, writeEntry(remover, { cluster, principalArn }, undefined, action));

  const isDone = ({ entry }: Seen, action: EntryAction) => !entry || isWritten(entry, action);
  const isOver = (seen: Seen) => own.every((action) => action.status === 'failed' || isDone(seen, action));
  const after = await poll(remover, read, isOver, afterLag(remover));
  // An error may only mean "already gone" or a lost answer.
  for (const action of own) if (isDone(after, action)) end(action, 'done');
  return after;
}

/** Gives what it last read, and throws if it cannot read. */
export async function removeFromEndpoint(remover: Remover, removal: Removal, write: RuleWriter): Promise<Seen> {
  const { grants, given, actions } = removal;
  const [grant] = grants;
  const read = async () => ({ rules: await readRules(remover.aws, grant.target).catch(withoutEndpoint) });
  const before = await firstRead(remover, read, grants);

  const own = rulesLent(before.rules, grants, given)
    .sort((a, b) => prefixLength(a.targetNetworkCidr) - prefixLength(b.targetNetworkCidr))
    .map(
      (rule, index): Outcome<RuleAction> => ({
        targetType: 'vpn-endpoint',
        operation: 'RevokeClientVpnIngress',
        rule: bareRule(rule),
        ...newAction(grant.target, ruleSubject(rule), []),
        batch: index + 1,
        summary: `Revoke ${rule.targetNetworkCidr} for ${describeGrantee(grant)}`,
        removal: true,
        effects: [],
        before: rule,
      }),
    );
  if (own.length === 0) return before;
  actions.push(...own);
  for (const action of own) {
    await attempt(action, action.before?.status === 'revoking' ? undefined : write(action, remover.waitUntil));
  }

  const isDone = (rules: LiveRule[], { subject }: RuleAction) => !rules.some((rule) => ruleSubject(rule) === subject);
  const isOver = ({ rules }: typeof before) => own.every((one) => one.status === 'failed' || isDone(rules, one));
  const after = await poll(remover, read, isOver, remover.waitUntil);
  for (const action of own) if (isDone(after.rules, action)) end(action, 'done');
  return after;
}

/** For the blocks with `matchTags`. */
export async function readTags(aws: Aws, { type, region, name }: TargetRef): Promise<Record<string, string>> {
  if (type === 'cluster')
    return (await aws.client(EKSClient, region).send(new DescribeClusterCommand({ name }))).cluster?.tags ?? {};
  const command = new DescribeClientVpnEndpointsCommand({ ClientVpnEndpointIds: [name] });
  const tags = (await aws.client(EC2Client, region).send(command)).ClientVpnEndpoints?.[0]?.Tags ?? [];
  return Object.fromEntries(tags.map(({ Key = '', Value = '' }) => [Key, Value]));
}

async function attempt(action: Outcome, call: Promise<unknown> | undefined): Promise<void> {
  try {
    await call;
    end(action, 'pending', 'AWS accepted it, but does not show it yet.');
  } catch (error) {
    end(action, 'failed', describeError(error));
  }
}

/** What was lent a moment ago may not show yet, and would then be taken for gone. */
function firstRead<T extends Seen>(remover: Remover, read: () => Promise<T>, grants: Grant[]): Promise<T> {
  const isNew = grants.some(({ startedAt }) => !hasLasted(startedAt, MINUTE, new Date()));
  return poll(remover, read, (seen) => !isNew || isLeft(seen, grants), afterLag(remover));
}

/** Reads at least once. The clock alone would not do as a limit, since it can be set back. */
async function poll<T>({ pace, signal }: Remover, read: () => Promise<T>, isOver: (seen: T) => boolean, until: number) {
  let left = until - Date.now();
  for (let pause = FIRST_POLL_MS; ; pause = Math.min(pause * 2, LONGEST_POLL_MS)) {
    const seen = await read();
    left = Math.min(left, until - Date.now());
    if (isOver(seen) || left <= 0 || signal?.aborted) return seen;
    await sleep(Math.min(pause * pace, left), undefined, { signal }).catch(() => undefined);
    left -= pause * pace;
  }
}

/** A cluster that was made again under the same name may have no access entries at all. */
function withoutEntries(error: unknown): undefined {
  if (errorCode(error) !== 'InvalidRequestException' || !/authentication mode/i.test(describeError(error))) throw error;
}

function withoutEndpoint(error: unknown): LiveRule[] {
  if (errorCode(error) !== 'InvalidClientVpnEndpointId.NotFound') throw error;
  return [];
}
