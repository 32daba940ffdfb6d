import { describe, expect, it } from 'vitest';
import { ACCOUNT, policy, role } from '../support/builders.js';
import { ADMIN, declared, inside, live, mapped, outline, planFor, VIEW } from './support.js';

const MASTERS = 'system:masters';
const BOUND = {
  platform: 'cluster-admin',
  viewers: 'view',
  secrets: 'secret-reader',
  config: 'config-writer',
  'access-drift-reader': 'access-drift-reader',
};
const inGroup = (...kubernetesGroups) => ({ kubernetesGroups });
const roleBindings = Object.entries(BOUND).map(([group, name]) => ({
  subject: { kind: 'Group', name: group },
  roleRef: { kind: 'ClusterRole', name },
  maxGrade: 'cluster-admin',
}));
/** Every mapping and binding is declared, unless `block` says otherwise. */
function planOf(entries, mappings = [], { block = {}, ...more } = {}) {
  const awsAuth = mappings.map(({ principal, groups }) => ({ principalArn: principal, groups }));
  return planFor({ entries, cluster: inside(mappings, BOUND), block: { awsAuth, roleBindings, ...block }, ...more });
}
const besideOps = (liveEntries, declaredEntries = []) => [
  [live('ops', ADMIN), ...liveEntries],
  [declared('ops', ADMIN), ...declaredEntries],
];

describe('revives-mapping', () => {
  it.each([
    ['more', VIEW, MASTERS, 'revives-mapping'],
    ['the same in more namespaces', { accessPolicies: [policy('View', 'web')] }, 'viewers', 'revives-mapping'],
    ['a lower grade that a narrow role did not include', inGroup('config'), 'secrets', 'revives-mapping'],
    ['the same group', inGroup('secrets'), 'secrets', 'ready'],
    ['less', { accessPolicies: [policy('Edit')] }, 'viewers', 'ready'],
    ['nothing', VIEW, 'unbound', 'ready'],
  ])('when the mapping gives %s', (_, had, group, status) => {
    expect(outline(planOf(besideOps([live('ci', had)]), [mapped('ci', group)]))).toEqual([`Delete ci: ${status}`]);
  });

  it('tells all of a namespace from its admin role, though their grade is the same', () => {
    const cluster = inside([mapped('ci', 'platform')], { platform: 'cluster-admin' });
    cluster.rbac.bindings[0].namespace = 'web';
    const having = (name) => besideOps([live('ci', { accessPolicies: [policy(name, 'web')] })]);
    expect(outline(planFor({ entries: having('Admin'), cluster }))).toEqual(['Delete ci: revives-mapping']);
    expect(outline(planFor({ entries: having('ClusterAdmin'), cluster }))).toEqual(['Delete ci: ready']);
  });

  it('says what the principal is left with', () => {
    const [action] = planOf(besideOps([live('ci', VIEW)]), [mapped('ci', MASTERS)]).actions;
    expect(action.summary).toBe('Delete the entry, which revives its aws-auth mapping');
    expect(action.holds[0].reason).toContain('cluster admin (group system:masters)');
    expect(action.effects.map(({ change, grade }) => `${change} ${grade}`)).toEqual([
      'gains cluster-admin',
      'loses read-only',
    ]);
  });

  it('ignores a dead mapping, and any on a cluster that ignores aws-auth', () => {
    const entries = besideOps([live('ci', VIEW)]);
    expect(outline(planOf(entries, [{ ...mapped('ci', MASTERS), dead: 'why' }]))).toEqual(['Delete ci: ready']);
    const cluster = { ...inside([mapped('ci', MASTERS)]), settings: { authenticationMode: 'API' } };
    expect(outline(planFor({ entries, cluster }))).toEqual(['Delete ci: ready']);
  });

  it('holds a whole replace, during which the mapping is in force', () => {
    const entries = besideOps([live('ci', VIEW)], [declared('ci', { type: 'EC2_LINUX' })]);
    expect(outline(planOf(entries, [mapped('ci', MASTERS)], { allow: ['replace'] }))).toEqual([
      'Delete ci: revives-mapping',
      'Create ci: revives-mapping',
    ]);
  });

  it('counts a dead entry as having given nothing', () => {
    const result = planOf(besideOps([live('ci', ADMIN)]), [mapped('ci', 'viewers')], { deleted: [role('ci')] });
    expect(outline(result)).toEqual(['Delete ci: revives-mapping']);
    expect(result.actions[0].holds[0].reason).toContain('if someone creates a principal of that name');
  });
});

describe('lock-out', () => {
  const lastAdminEntry = [[live('ci', ADMIN), live('qa')], [declared('qa')]];
  const foreign = { ...mapped('ops', MASTERS), principal: 'arn:aws:iam::444455556666:role/ops' };

  it.each([
    ['is mapped', [mapped('ops', MASTERS)], {}, 'ready'],
    ['is mapped to a bound group', [mapped('ops', 'platform')], {}, 'ready'],
    [
      'has a mapping, and the block no awsAuth',
      [mapped('ops', MASTERS)],
      { block: { awsAuth: undefined } },
      'lock-out',
    ],
    [
      'has a mapping that is ignored',
      [mapped('ops', MASTERS)],
      { block: { awsAuth: [], ignore: [{ principalArn: role('ops') }] } },
      'lock-out',
    ],
    ['has a mapping that is drift', [mapped('ops', MASTERS)], { block: { awsAuth: [] } }, 'lock-out'],
    ['has a binding that is drift', [mapped('ops', 'platform')], { block: { roleBindings: [] } }, 'lock-out'],
    ['is hidden by an entry', [mapped('qa', MASTERS)], {}, 'lock-out'],
    ['is not in IAM', [mapped('ops', MASTERS)], { deleted: [role('ops')] }, 'lock-out'],
    ['is in another account', [foreign], {}, 'lock-out'],
    ['needs a certain session name', [mapped('ops', '{{SessionName}}')], {}, 'lock-out'],
  ])('when the other admin %s', (_, mappings, more, status) => {
    expect(outline(planOf(lastAdminEntry, mappings, more))).toEqual([`Delete ci: ${status}`]);
  });

  it('keeps the group that carries the last admin, unless a policy takes its place', () => {
    const had = [live('ops', inGroup('platform'))];
    expect(outline(planOf([had, [declared('ops', inGroup('viewers'))]]))).toEqual(['Update ops: lock-out']);
    expect(outline(planOf([had, [declared('ops', ADMIN)]]))).toEqual(['Associate ops: ready', 'Update ops: ready']);
  });

  it.each([
    ['a viewer', VIEW],
    ['an admin only once it has its policy', ADMIN],
  ])("does not hide the last admin's mapping with an entry that is %s", (_, wanted) => {
    expect(outline(planOf([[], [declared('ops', wanted)]], [mapped('ops', MASTERS)]))).toEqual([
      'Create ops: lock-out',
      'Associate ops: lock-out',
    ]);
  });

  it('moves the last admin to an entry with the same group', () => {
    const entries = [[], [declared('ops', inGroup('platform'))]];
    expect(planOf(entries, [mapped('ops', 'platform')]).actions).toMatchObject([
      { status: 'ready', effects: [], removal: false },
    ]);
  });

  it('moves admins out of aws-auth one at a time, and those who stay admins first', () => {
    const entries = [[], [declared('ann', VIEW), declared('bob', ADMIN)]];
    expect(outline(planOf(entries, [mapped('ann', MASTERS), mapped('bob', MASTERS)]))).toEqual([
      'Create bob: ready',
      'Associate bob: ready',
      'Create ann: ready',
      'Associate ann: ready',
    ]);
  });

  it("keeps the run's own access, but only where it reads the inside", () => {
    const caller = `arn:aws:sts::${ACCOUNT}:assumed-role/me/ann`;
    const entries = besideOps([live('team/me', ADMIN)]);
    expect(outline(planOf(entries, [], { caller }))).toEqual(['Delete me: lock-out']);
    expect(outline(planFor({ entries, caller, cluster: { rbac: undefined } }))).toEqual(['Delete me: ready']);
    const narrowed = besideOps([live('me', ADMIN)], [declared('me', { accessPolicies: [policy('AdminView')] })]);
    expect(outline(planOf(narrowed, [], { caller }))).toEqual(['Associate me: ready', 'Disassociate me: ready']);
  });

  it("keeps the stack's reader from anyone's run, but shields no stranger in its group", () => {
    const reader = inGroup('access-drift-reader');
    expect(outline(planOf(besideOps([live('list', reader)])))).toEqual(['Delete list: lock-out']);
    expect(outline(planFor({ entries: besideOps([live('list', reader)]) }))).toEqual(['Delete list: lock-out']);
    const entries = besideOps([live('list', reader), live('x', reader)], [declared('list', reader)]);
    expect(outline(planOf(entries))).toEqual(['Delete x: ready']);
  });
});

it('does not put anyone in an admin group unattended', () => {
  const joining = (group) => besideOps([live('qa')], [declared('qa', inGroup(group))]);
  expect(outline(planOf(joining('platform'), [], { unattended: true }))).toEqual(['Update qa: grants-admin']);
  expect(outline(planOf(joining('viewers'), [], { unattended: true }))).toEqual(['Update qa: ready']);
});

it("does not hide the nodes' mapping with an entry that is not for nodes", () => {
  const nodes = [mapped('nodes', 'system:bootstrappers', 'system:nodes')];
  expect(outline(planOf(besideOps([], [declared('nodes')]), nodes))).toEqual(['Create nodes: node-access']);
  expect(planOf(besideOps([], [declared('nodes', { type: 'EC2_LINUX' })]), nodes).actions).toMatchObject([
    { status: 'ready', removal: false },
  ]);
});

it.each([
  ['entries that take from mappings', 'secrets', false, 'mass-removal'],
  ['a move to entries that give as much', 'viewers', false, 'ready'],
  ['deletions that leave less', 'unbound', true, 'mass-removal'],
  ['deletions that leave as much', 'viewers', true, 'ready'],
])('mass-removal judges %s', (_, group, deleting, status) => {
  const names = Array.from({ length: 11 }, (_, n) => `dev-${n}`);
  const entries = deleting
    ? besideOps(names.map((name) => live(name, inGroup('viewers'))))
    : besideOps(
        [],
        names.map((name) => declared(name, VIEW)),
      );
  const mappings = names.map((name) => mapped(name, group));
  expect(new Set(outline(planOf(entries, mappings)).map((line) => line.split(': ')[1]))).toEqual(new Set([status]));
});
