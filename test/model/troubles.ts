// What goes wrong: a process dies, AWS refuses a read, or a stored document is damaged.
import { createHash } from 'node:crypto';
import type { Account, Call, Sandbox } from '../../sandbox/sandbox.js';
import { SANDBOX_BUCKET } from './machines.js';

export const changesAccess = ({ write, service }: Call) => write && ['eks', 'ec2'].includes(service);

/**
 * The process dies at its `nth` write of any kind, or just after its `nth` change of access. From then on all of its
 * calls fail, so it takes nothing back and leaves its lock behind. A death between two writes leaves the same state.
 */
export type Kill = { at: 'write' | 'change'; nth: number };

export function kill(sandbox: Sandbox, { at, nth }: Kill) {
  let seen = 0;
  let isDead = false;
  const lift = sandbox.fail({
    error: 'denied',
    when(call) {
      if (isDead) return true;
      if (at === 'write' ? call.write : changesAccess(call)) seen += 1;
      isDead = seen === nth;
      return isDead && at === 'write';
    },
  });
  return { lift, struck: () => isDead };
}

const EVERYWHERE = ['prod', 'lab', 'vpn'];
const ON_CLUSTERS = ['prod', 'lab'];

/** Each refusal, and the places where it may put off the end of a loan. */
export const REFUSALS = {
  kubernetes: { calls: /^kubernetes /, delays: [] },
  iam: { calls: /^iam /, delays: [] },
  cloudtrail: { calls: /^cloudtrail /, delays: [] },
  clusters: { calls: /^eks (List|Describe)Cluster/, delays: [] },
  entries: { calls: /^eks (List|Describe)AccessEntr/, delays: ON_CLUSTERS },
  policies: { calls: /^eks ListAssociatedAccessPolicies/, delays: ON_CLUSTERS },
  rules: { calls: /^ec2 DescribeClientVpnAuthorizationRules/, delays: ['vpn'] },
  bucket: { calls: /^s3 (Get|Head|List)/, delays: EVERYWHERE },
  parameter: { calls: /^ssm (Get|Describe)/, delays: [] },
  function: { calls: /^lambda /, delays: [] },
};
export type Refusal = keyof typeof REFUSALS;

export function refuse(sandbox: Sandbox, refusal: Refusal) {
  let struck = false;
  const lift = sandbox.fail({
    error: 'denied',
    when({ service, operation }) {
      const isRefused = REFUSALS[refusal].calls.test(`${service} ${operation}`);
      struck ||= isRefused;
      return isRefused;
    },
  });
  return { lift, struck: () => struck };
}

/** The keys of each document, as docs/operating.md gives them. */
export const DOCUMENTS = {
  history: (stored: string[]) => stored.filter((key) => key.startsWith('history/')),
  ledger: () => ['ledger/ledger.json'],
  lock: () => ['lock/remediation.json'],
  snoozes: () => ['controls/controls.json'],
  'grant archive': () => [`controls/grants/${new Date().toISOString().slice(0, 7)}.json`],
  'grant record': () => ['controls/grants.json'],
};
export type Document = keyof typeof DOCUMENTS;

export const DAMAGE = {
  'cut short': (body: Buffer) => body.subarray(0, body.length >> 1),
  emptied: () => Buffer.alloc(0),
  'of another shape': () => Buffer.from('{"schemaVersion":1,"grants":7,"snoozes":7,"findings":7}'),
};

/** Gives a function that restores the last good version, or nothing if there was nothing to damage. */
export function damage({ objects }: Account, document: Document, how: keyof typeof DAMAGE) {
  const stored = [...objects.keys()].map((id) => id.slice(SANDBOX_BUCKET.length + 1));
  const restores = DOCUMENTS[document](stored).map((key) => {
    const id = `${SANDBOX_BUCKET}/${key}`;
    const good = objects.get(id);
    const body = DAMAGE[how](good?.body ?? Buffer.from('{"schemaVersion":1}'));
    const etag = `"${createHash('md5').update(body).digest('hex')}"`;
    objects.set(id, { body, etag, contentType: 'application/json', modifiedAt: new Date() });
    return () => (good ? objects.set(id, good) : objects.delete(id));
  });
  if (restores.length === 0) return undefined;
  return () => {
    for (const restore of restores) restore();
  };
}
