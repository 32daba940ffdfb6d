import { describe, expect, it } from 'vitest';
import { GUARDS, PER_RUN_GUARDS } from '../../shared/model/guard.js';
import { ENDPOINT, liveRule, policy, REGION, role, rule } from '../support/builders.js';
import { ADMIN, declared, inside, live, mapped, minutesAgo, outline, planFor, VIEW } from './support.js';

const OPS = [live('ops', ADMIN), declared('ops', ADMIN)];
const besideOps = (liveEntries, declaredEntries = []) => [
  [OPS[0], ...liveEntries],
  [OPS[1], ...declaredEntries],
];
const strangers = (amount, fields = VIEW) => Array.from({ length: amount }, (_, n) => live(`stranger-${n}`, fields));
const forAll = (value) => (findings) => Object.fromEntries(findings.map(({ id }) => [id, value]));
const STRANGER = besideOps(strangers(1));
const STAFF = ['10.0.0.0/16', 'staff'];
const DBA = ['10.0.5.0/24', 'dba'];

/** For each guard, a plan that it alone holds. */
const HELD = {
  'lock-out': { entries: [[live('ci', ADMIN), live('qa')], [declared('qa')]] },
  'revives-mapping': { entries: STRANGER, cluster: inside([mapped('stranger-0', 'system:masters')]) },
  'undeclared-binding': {
    entries: besideOps([], [declared('qa', { kubernetesGroups: ['viewers'] })]),
    cluster: inside([], { viewers: 'cluster-admin' }),
    block: { roleBindings: [] },
  },
  'node-access': { entries: besideOps([live('workers', { type: 'EC2_LINUX' })]) },
  'service-access': {
    entries: besideOps([live('backup', { accessPolicies: [policy('AWSBackupFullAccessPolicyForBackup')] })]),
  },
  replace: { entries: besideOps([live('nodes')], [declared('nodes', { type: 'EC2_LINUX' })]) },
  'affects-others': { rules: [[liveRule(...STAFF)], [rule(...STAFF), rule(...DBA)]] },
  'mass-removal': { entries: besideOps(strangers(11)) },
  'managed-elsewhere': { entries: besideOps([], [declared('qa', { ...VIEW, managedBy: 'terraform' })]) },
  snoozed: { entries: STRANGER, memory: () => ({ snoozes: [{ principal: '*/stranger-*', until: minutesAgo(-1) }] }) },
  'grants-admin': { entries: besideOps([], [declared('lead', ADMIN)]), unattended: true },
  grace: { entries: STRANGER, unattended: true, memory: (all) => ({ firstSeen: forAll(minutesAgo(14))(all) }) },
  deploying: {
    entries: STRANGER,
    unattended: true,
    deploying: { get: () => ({ owner: 'terraform', until: minutesAgo(-1) }) },
  },
  paused: { entries: STRANGER, unattended: true, memory: () => ({ pause: { until: minutesAgo(-1) } }) },
  unconfirmed: { entries: STRANGER, unconfirmed: { has: () => true } },
  flapping: {
    entries: STRANGER,
    unattended: true,
    memory: (all) => ({ repairs: forAll([minutesAgo(300), minutesAgo(90)])(all) }),
  },
};

const statuses = (scenario) => [...new Set(outline(planFor(scenario)).map((line) => line.split(': ')[1]))];

it('does not hand out all of kube-system unattended, as it does not hand out cluster admin', () => {
  const lead = declared('lead', { accessPolicies: [policy('ClusterAdmin', 'kube-*')] });
  const { actions } = planFor({ entries: besideOps([], [lead]), unattended: true });
  expect(actions.at(-1).guards).toContain('grants-admin');
});

describe.each(GUARDS)('%s', (guard) => {
  const scenario = HELD[guard];

  it('holds, and says the way past', () => {
    expect(statuses(scenario)).toEqual([guard]);
    expect(planFor(scenario).actions[0].holds).toEqual([
      { guard, reason: expect.stringContaining(`--allow ${guard}`) },
    ]);
  });

  it('is lifted by its own name, and by no other', () => {
    expect(statuses({ ...scenario, allow: [guard] })).toEqual(['ready']);
    expect(statuses({ ...scenario, allow: GUARDS.filter((other) => other !== guard) })).toEqual([guard]);
  });

  if (!PER_RUN_GUARDS.includes(guard)) {
    it("is lifted by a block's allow", () => {
      expect(statuses({ ...scenario, block: { ...scenario.block, allow: [guard] } })).toEqual(['ready']);
    });
  }

  if (scenario.unattended) {
    it('does not hold a person', () => {
      expect(statuses({ ...scenario, unattended: false })).toEqual(['ready']);
    });
  }
});

describe('lock-out', () => {
  const viewer = [live('qa', VIEW), declared('qa', VIEW)];

  it.each([
    ['is undeclared', { entries: [[live('ci', ADMIN), live('x', ADMIN), viewer[0]], [viewer[1]]] }],
    [
      'is only ignored',
      { entries: [[live('ci', ADMIN), live('x', ADMIN)], []], block: { ignore: [{ principalArn: role('x') }] } },
    ],
    ['has lost its role', { entries: besideOps([live('ci', ADMIN), viewer[0]], [viewer[1]]), deleted: [role('ops')] }],
    [
      'is held',
      {
        entries: [
          [live('ci', ADMIN), viewer[0]],
          [declared('ops', ADMIN), viewer[1]],
        ],
        unattended: true,
      },
    ],
  ])('keeps an admin when the other one %s', (_, scenario) => {
    expect(outline(planFor(scenario))).toContain('Delete ci: lock-out');
  });

  it('holds a narrower scope and a disassociate as it does a delete', () => {
    const narrowed = declared('ops', { accessPolicies: [policy('ClusterAdmin', 'web')] });
    expect(outline(planFor({ entries: [[OPS[0]], [narrowed]] }))).toEqual(['Associate ops: lock-out']);
    expect(outline(planFor({ entries: [[OPS[0]], [declared('ops')]] }))).toEqual(['Disassociate ops: lock-out']);
  });

  it('counts an admin that the same plan grants first', () => {
    expect(outline(planFor({ entries: [[live('ci', ADMIN)], [declared('ops', ADMIN)]] }))).toEqual([
      'Create ops: ready',
      'Associate ops: ready',
      'Delete ci: ready',
    ]);
  });

  it('waits, rather than holds, while that grant is in grace', () => {
    const memory = (all) => ({
      firstSeen: forAll(minutesAgo(60))(all.filter(({ kind }) => kind === 'entry-unexpected')),
    });
    const entries = [[live('ci', ADMIN)], [declared('ops', ADMIN)]];
    expect(outline(planFor({ entries, memory, unattended: true, allow: ['grants-admin'] }))).toContain(
      'Delete ci: skipped',
    );
  });

  it('lets a dead admin go', () => {
    expect(outline(planFor({ entries: [[live('ci', ADMIN)], []], deleted: [role('ci')] }))).toEqual([
      'Delete ci: ready',
    ]);
  });

  it("keeps the last STANDARD entry, and does not count AWS's own", () => {
    const eks = live('aws-service-role/eks.amazonaws.com/AWSServiceRoleForAmazonEKS');
    expect(outline(planFor({ entries: [[eks, ...strangers(2)], []] }))).toEqual([
      'Delete stranger-0: ready',
      'Delete stranger-1: lock-out',
    ]);
  });

  it("keeps an endpoint's last active rule", () => {
    const rules = [
      [liveRule(...STAFF), liveRule('10.1.0.0/24', 'dba'), liveRule('10.2.0.0/24', 'qa', { status: 'failed' })],
      [],
    ];
    expect(outline(planFor({ rules })).sort()).toEqual([
      'Revoke 10.0.0.0/16 staff: ready',
      'Revoke 10.1.0.0/24 dba: lock-out',
      'Revoke 10.2.0.0/24 qa: ready',
    ]);
  });
});

describe('mass-removal', () => {
  it('allows maxRemovals, however many calls each takes', () => {
    const names = Array.from({ length: 10 }, (_, n) => `dev-${n}`);
    const two = { accessPolicies: [policy('View'), policy('Edit')] };
    const entries = besideOps(
      names.map((name) => live(name, two)),
      names.map((name) => declared(name)),
    );
    expect(statuses({ entries })).toEqual(['ready']);
  });

  it('adds up entries and rules, gives the numbers, and lets grants go on', () => {
    const rules = [[liveRule(...STAFF), liveRule('10.1.0.0/24', 'dba')], [rule(...STAFF)]];
    const result = planFor({ entries: besideOps(strangers(10), [declared('qa')]), rules });
    expect(outline(result).filter((line) => !line.endsWith('mass-removal'))).toEqual(['Create qa: ready']);
    expect(result.actions.at(-1).holds[0].reason).toMatch(/11 entries and rules, and maxRemovals is 10/);
  });

  it('counts those in grace, but neither expired grants nor those that another guard holds', () => {
    const young = { entries: besideOps(strangers(11)), unattended: true, memory: () => ({ firstSeen: {} }) };
    expect(statuses(young)).toEqual(['mass-removal grace']);
    const expired = besideOps(strangers(11), [declared('stranger-0', { ...VIEW, expires: minutesAgo(1) })]);
    expect(statuses({ entries: expired })).toEqual(['ready']);
    expect(statuses({ entries: besideOps([...strangers(10), live('workers', { type: 'EC2_LINUX' })]) })).toContain(
      'ready',
    );
  });
});

describe('time', () => {
  it('ends grace, a pause and a snooze', () => {
    const memory = (all) => ({
      firstSeen: forAll(minutesAgo(15))(all),
      pause: { until: minutesAgo(0) },
      snoozes: [{ principal: '*', until: minutesAgo(0) }],
      repairs: forAll([minutesAgo(90)])(all),
    });
    expect(statuses({ entries: STRANGER, unattended: true, memory })).toEqual(['ready']);
  });

  it('starts the grace again for an entry that was made again', () => {
    const madeAgo = (minutes) => besideOps(strangers(1, { createdAt: minutesAgo(minutes) }));
    expect(statuses({ entries: madeAgo(14), unattended: true })).toEqual(['grace']);
    expect(statuses({ entries: madeAgo(15), unattended: true })).toEqual(['ready']);
  });

  it('gives an expired grant no grace', () => {
    const entries = besideOps(strangers(1), [declared('stranger-0', { ...VIEW, expires: minutesAgo(1) })]);
    expect(statuses({ entries, unattended: true, memory: () => ({ firstSeen: {} }) })).toEqual(['ready']);
  });
});

it('ends a snooze when its finding gets worse', () => {
  const snoozedAs = (severity) => (all) => ({ snoozes: [{ finding: all[0].id, severity, until: minutesAgo(-60) }] });
  const entries = besideOps(strangers(1, ADMIN));
  expect(statuses({ entries, memory: snoozedAs('critical') })).toEqual(['snoozed']);
  expect(statuses({ entries, memory: snoozedAs('medium') })).toEqual(['ready']);
});

it('lets a batch restore what others had when the endpoint was last in sync', () => {
  const lastInSync =
    (...rules) =>
    () => ({ lastInSync: { [`vpn-endpoint/${REGION}/${ENDPOINT}`]: rules } });
  expect(statuses({ ...HELD['affects-others'], memory: lastInSync(rule(...STAFF), rule(...DBA)) })).toEqual(['ready']);
  expect(statuses({ ...HELD['affects-others'], memory: lastInSync(rule(...STAFF)) })).toEqual(['affects-others']);
});
