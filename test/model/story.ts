// Plays a list of steps against the sandbox, and throws with a transcript at the first broken promise.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { vi } from 'vitest';
import type { Sandbox } from '../../sandbox/sandbox.js';
import { VPN } from '../safety/document.js';
import { DRIFT, type File, OFFERS, type Offer, removeByHand, TRICKS, textOf, undoTricks } from './account.js';
import { deploy } from './machines.js';
import { createOracle, factsIn, holderOf, placeOf } from './oracle.js';
import {
  changesAccess,
  type DAMAGE,
  type Document,
  damage,
  type Kill,
  kill,
  REFUSALS,
  type Refusal,
  refuse,
} from './troubles.js';

/** A command has no flag that names a store, unless it is `deployed`. */
export type Step = { deployed?: boolean; kill?: Kill; refused?: Refusal } & (
  | { do: 'grant'; offer: Offer; minutes: number }
  | { do: 'revoke'; name?: string }
  | { do: 'snooze'; name: string; minutes: number; byFinding?: boolean }
  | { do: 'remediate' | 'undo' | 'scan' | 'status' | 'pause' | 'schedule' | 'mend' }
  | { do: 'edit' | 'publish'; file: File }
  | { do: 'init'; except?: boolean }
  | { do: 'wait'; minutes: number }
  | { do: 'drift'; name: keyof typeof DRIFT }
  | { do: 'remove'; offer: Offer }
  | { do: 'trick'; trick: keyof typeof TRICKS }
  | { do: 'damage'; document: Document; how: keyof typeof DAMAGE }
);

const MINUTE = 60_000;
/** How long a dead process keeps others waiting: a repair by its lock, and a stopped execution by its turn to scan. */
const LEASE_MS = { command: 5 * MINUTE, schedule: 20 * MINUTE };
/** Longer than any loan or lease. */
const LAST_WAIT: Step = { do: 'wait', minutes: 300 };

const pass = (ms: number) => vi.setSystemTime(Date.now() + ms);

/** Every story ends with all its loans over, and one healthy run. Gives the kinds of thing that really happened. */
export async function play(sandbox: Sandbox, first: File, steps: Step[]): Promise<Set<string>> {
  const reached = new Set<string>();
  const environment = { ...process.env };
  const directory = mkdtempSync(join(tmpdir(), 'access-drift-story-'));
  vi.useFakeTimers({ toFake: ['Date'] });
  sandbox.reset();
  try {
    const { take, restoreGrantRecord } = begin(sandbox, first, directory, (what) => reached.add(what));
    for (const step of steps) await take(step);
    restoreGrantRecord();
    await take(LAST_WAIT);
    await take({ do: 'schedule' });
    return reached;
  } finally {
    vi.useRealTimers();
    process.env = environment;
    rmSync(directory, { recursive: true });
  }
}

function begin(sandbox: Sandbox, first: File, directory: string, reach: (what: string) => void) {
  const { account } = sandbox;
  const machines = deploy(sandbox, textOf(first), directory);
  const oracle = createOracle(account);
  const transcript = [`published ${JSON.stringify(first)}`];
  const broken: string[] = [];
  const damaged = new Map<Document, () => void>();
  const tricks = new Set<string>();
  let published = first;
  let leasedUntil = 0;
  let lastRunId: string | undefined;
  let trouble: { struck(): boolean } | undefined;

  const save = (file: File) => writeFileSync(join(directory, 'access.yaml'), textOf(file));
  save(first);

  sandbox.onCall((call, phase) => {
    if (phase === 'before') return pass(1);
    if (!changesAccess(call)) return;
    const verdict = oracle.judgeWrite();
    broken.push(...verdict.broken);
    transcript.push(
      `    ${call.operation} ${call.input.principalArn ?? call.input.AccessGroupId} ${call.errorCode ?? ''}`,
    );
    if (verdict.removed.some((fact) => holderOf(fact) in DRIFT)) reach('drift is removed');
    if (verdict.removed.includes('prod ops')) reach('an admin is replaced');
  });

  const isKilled = (step: Step) => Boolean(step.kill && trouble?.struck());
  const expectNone = (facts: string[], what: string) => broken.push(...facts.map((fact) => `${what}: ${fact}`));

  /** A killed command has no exit code. */
  async function type(step: Step, ...words: string[]): Promise<{ code?: number; json? }> {
    const line = [...words, ...(step.deployed ? ['--deployed'] : [])];
    transcript.push(`  $ access-drift ${line.join(' ')}`);
    const { code, stdout, stderr } = await machines.type(line);
    if (isKilled(step)) return {};
    const json = stdout.startsWith('{') ? JSON.parse(stdout) : undefined;
    const held = (json?.plan?.actions ?? []).flatMap(({ holds = [] }) => holds.map(({ guard }) => guard));
    const remarks = [stderr, json?.refusal?.message, ...held, ...(json?.grants ?? []).map((one) => one.notRemoved)];
    transcript.push(`    exit ${code}. ${remarks.filter(Boolean).join(' ').replaceAll('\n', ' ')}`);
    if (/Add --help/.test(stderr)) broken.push('the story typed a command that does not exist');
    reach(`${words[0]} exits with ${code}`);
    if (code !== 1 && json) reach(step.deployed ? 'the stack answers' : 'the laptop answers');
    if (code === 2 && oracle.overdue().length > 0) reach('a command owns up to an ended loan');
    for (const guard of held) reach(`${guard} holds a step`);
    if (json?.refusal?.code === 'lock-busy') reach('a dead run holds the lock');
    return { code, json };
  }
  const ask = (step: Step, ...words: string[]) => type(step, ...words, '--format', 'json');

  /**
   * A run is healthy for a place if it is not killed, no dead run's lease stands, the record of the grants is whole, and
   * AWS lets it read the store, the desired state and that place. Nothing else excuses it: not the mode, a snooze, a
   * pause, anything inside a cluster, IAM, or any other damaged document.
   */
  const isHealthy = (step: Step, place: string) =>
    !isKilled(step) &&
    Date.now() > leasedUntil &&
    !damaged.has('grant record') &&
    !(step.refused && REFUSALS[step.refused].delays.includes(place));

  /** Without the published state, nobody can know that it has dropped a loan. Every other end is still known. */
  const knownOverdue = (step: Step) =>
    oracle.overdue().filter((fact) => step.refused !== 'parameter' || !oracle.dropped().includes(fact));

  /** Gives a function to call if the repair then really ran, which notes what it had to leave alone. */
  function atStake(who: string) {
    const tempting = factsIn(account).filter(
      (fact) => holderOf(fact) in DRIFT || oracle.protectionOf(fact) === 'on loan',
    );
    const protections = tempting.flatMap((fact) => oracle.protectionOf(fact) ?? []);
    return () => {
      for (const protection of protections) reach(`${who} spares what is ${protection}`);
    };
  }

  /** For a command whose 0 says that all is well. */
  async function judged(step: Step, ...words: string[]) {
    const due = knownOverdue(step);
    const said = await ask(step, ...words);
    if (said.code === 0) expectNone(oracle.present(due), `${words[0]} exited with 0 in spite of`);
    return said;
  }

  async function publish(step: Step, isOnRequest: (name: string) => boolean, ...files: string[]) {
    const version = () => [...account.parameters.values()][0].version;
    const earlier = version();
    const { code } = await type(step, 'publish', ...files);
    const isCurrent = code === 0 || version() !== earlier;
    if (isCurrent) oracle.published(isOnRequest);
    return isCurrent;
  }

  const ACTS: { [Kind in Step['do']]: (step: Step & { do: Kind }) => unknown } = {
    async grant(step) {
      const { name, cluster, only, gives } = OFFERS[step.offer] as (typeof OFFERS)['one policy'];
      const had = oracle.present(gives);
      const loan = oracle.asking(step.offer, step.minutes * MINUTE);
      const what = [
        name,
        ...(cluster ? ['--cluster', cluster] : ['--endpoint', VPN]),
        ...(only ? ['--only', only] : []),
      ];
      const { code } = await ask(step, 'grant', ...what, '--for', `${step.minutes}m`, '--reason', 'outage', '--yes');
      const has = oracle.present(gives);
      const added = has.filter((fact) => !had.includes(fact));
      if (code === 0) {
        loan.granted();
        expectNone(
          gives.filter((fact) => !has.includes(fact)),
          'grant exited with 0, but did not give',
        );
        if (had.length > 0) reach('loans overlap');
      } else if (code === 1 && added.length === 0) loan.refused();
      else if (code === 1) expectNone(added, 'grant said that it granted nothing, but gave');
      else if (added.length > 0) reach('a killed grant leaves access');
    },

    async revoke(step) {
      const isNamed = (fact: string) => !step.name || holderOf(fact) === step.name;
      const isOwed = !step.refused && isHealthy(step, '') && oracle.lendsTo(step.name);
      const due = knownOverdue(step).filter(isNamed);
      const had = oracle.present(givenTo(step.name));
      const ended = step.name ? oracle.revoking(step.name) : undefined;
      const { code, json } = await ask(step, 'revoke', step.name ?? '--ended');
      lastRunId = json?.runId ?? lastRunId;
      if (code === 0 || code === 2) ended?.();
      const left = oracle.overdue().filter((fact) => (step.name ? isNamed(fact) : due.includes(fact)));
      if (code === 0) expectNone(left, 'revoke exited with 0, and left');
      if (code === 0 && oracle.present(had).length < had.length) reach('revoke ends a loan');
      if (isOwed && !isKilled(step)) expectNone(oracle.present(givenTo(step.name)), 'a healthy revoke left');
      for (const { subject, target, removedAt } of json?.grants ?? []) {
        const isOwn = (fact: string) => subject.endsWith(holderOf(fact)) && target.name.includes(placeOf(fact));
        if (removedAt) expectNone(left.filter(isOwn), 'revoke said "removed", and left');
      }
    },

    async remediate(step) {
      const spared = atStake('remediate');
      const { code, json } = await judged(step, 'remediate', '--yes');
      if (json?.plan && code !== 1) spared();
      lastRunId = json?.runId ?? lastRunId;
    },

    undo: (step) => lastRunId && ask(step, 'undo', lastRunId, '--yes'),
    scan: (step) => judged(step, step.deployed ? 'plan' : 'scan'),
    status: (step) => judged(step, 'status'),

    async snooze(step) {
      const { json } = step.byFinding && step.name === 'intern' ? await judged(step, 'plan') : {};
      const finding = json?.findings?.find(({ subject }) => subject?.endsWith('/intern'));
      const principal = ['dba', 'guests'].includes(step.name) ? step.name : `role/${step.name}`;
      const what = finding ? [finding.id] : ['--principal', principal];
      const until = Date.now() + step.minutes * MINUTE;
      // A new snooze takes the place of an earlier one, which may have been longer.
      oracle.snoozed(step.name, 0);
      const { code } = await ask(step, 'snooze', ...what, '--for', `${step.minutes}m`, '--reason', 'outage');
      if (code === 0) oracle.snoozed(step.name, until);
    },

    pause: (step) => ask(step, 'pause', '--for', '8h', '--reason', 'outage'),

    async schedule(step) {
      const owed = knownOverdue(step).filter((fact) => isHealthy(step, placeOf(fact)));
      const spared = atStake('the schedule');
      await machines.schedule().catch((error) => transcript.push(`    ${error}`));
      if (isKilled(step)) return;
      if (published.mode !== 'notify' && damaged.size === 0 && !step.refused) spared();
      expectNone(oracle.present(owed), 'a healthy run left');
      for (const fact of owed) {
        reach('the schedule ends a loan');
        reach(`the schedule ends: ${fact}`);
        if (trouble?.struck()) reach(`the schedule ends a loan in spite of: ${step.refused}`);
        for (const one of [...damaged.keys(), ...tricks]) reach(`the schedule ends a loan in spite of: ${one}`);
      }
    },

    edit: ({ file }) => save(file),

    async publish(step) {
      save(step.file);
      if (await publish(step, (name) => name !== step.file.drops)) published = step.file;
    },

    /** `init` writes no `onRequest`, so publishing its file alone ends every loan. */
    async init(step) {
      const file = published;
      if (step.except) save(file);
      const lent = oracle.present(givenTo());
      const where = step.except ? ['--except', 'access.yaml', '--out', 'rest.yaml'] : [];
      const { code } = await type(step, 'init', ...where, '--overwrite');
      if (code !== 0 && code !== 3) return;
      const files = step.except ? ['access.yaml', 'rest.yaml'] : [];
      const isCurrent = await publish(step, (name) => Boolean(step.except) && name !== file.drops, ...files);
      if (isCurrent && !step.except) published = { ...file, mode: 'notify' };
      if (isCurrent && lent.length > 0) reach('a baseline is published during a loan');
    },

    wait: ({ minutes }) => pass(minutes * MINUTE),
    drift: ({ name }) => DRIFT[name](account),
    remove: ({ offer }) => removeByHand(account, offer),

    trick({ trick }) {
      TRICKS[trick](account);
      tricks.add(trick);
    },

    damage({ document, how }) {
      const restore = damaged.get(document) ?? damage(account, document, how);
      if (restore) damaged.set(document, restore);
    },

    mend() {
      for (const restore of damaged.values()) restore();
      damaged.clear();
      undoTricks(account);
      tricks.clear();
    },
  };

  return {
    async take(step: Step) {
      pass(5000);
      transcript.push(JSON.stringify(step));
      oracle.catchUp();
      const started = step.kill ? kill(sandbox, step.kill) : step.refused && refuse(sandbox, step.refused);
      trouble = started;
      await ACTS[step.do](step as never);
      started?.lift();
      reach(`step: ${step.do}`);
      if (isKilled(step)) {
        transcript.push('    killed');
        const lease = step.do === 'schedule' ? LEASE_MS.schedule : LEASE_MS.command;
        leasedUntil = Math.max(leasedUntil, Date.now() + lease);
        reach('a process is killed');
      } else if (started?.struck()) reach('a read is refused');
      if (broken.length > 0) throw new Error([...new Set(broken), '', ...transcript].join('\n'));
    },

    /** Nothing else says what was lent, so this is the one document that an end waits for. */
    restoreGrantRecord() {
      damaged.get('grant record')?.();
      damaged.delete('grant record');
    },
  };
}

const givenTo = (name?: string) =>
  Object.values(OFFERS).flatMap((offer) => (name === undefined || offer.name === name ? offer.gives : []));
