import { describe, expect, it } from 'vitest';
import { compare } from '../../shared/compare/compare.js';
import { declared, inside, live, mapped } from '../plan/support.js';
import { clusterBlock, desiredState, iamOf, inventoryOf, liveCluster, NOW, policy, role } from '../support/builders.js';
import { runCli, workspace } from '../support/cli.js';
import { useSandbox } from '../support/sandbox.js';
import { CLUSTER, role as roleArn } from './document.js';
import { desiredOf, OWN_ENTRY, seedOf } from './inside.js';

const ADMIN = { accessPolicies: [policy('ClusterAdmin')] };
const IN_OPS = { kubernetesGroups: ['ops'] };
const bound = (group: string, more = {}) => ({
  subject: { kind: 'Group', name: group },
  roleRef: { kind: 'ClusterRole', name: 'cluster-admin' },
  ...more,
});
const declaredMapping = (name: string, groups: string[], more = {}) => ({ principalArn: role(name), groups, ...more });

/** Each finding that has a fix, as its kind and whether the command is given. */
function fixesOf(cluster, block) {
  const inventory = inventoryOf({ clusters: [liveCluster(cluster)], iam: iamOf(['ops', 'ci', 'spare'].map(role)) });
  const { findings } = compare(desiredState({ clusters: [clusterBlock(block)] }), inventory, NOW);
  return findings
    .flatMap(({ kind, fix }) => (fix ? `${kind}: ${fix.command ? 'command' : fix.first && 'first'}` : []))
    .sort();
}

const PROVIDER = { name: 'okta', issuerUrl: 'https://okta.example.com', groupsClaim: 'groups', groupsPrefix: 'okta:' };

describe.each([
  [
    'binding-unexpected',
    { ...inside([], { ops: 'cluster-admin' }), entries: [live('ops', IN_OPS)] },
    { accessEntries: [declared('ops', IN_OPS)] },
  ],
  [
    'role-widened',
    { ...inside([], { ops: 'cluster-admin' }), entries: [live('ops', IN_OPS)] },
    { accessEntries: [declared('ops', IN_OPS)], roleBindings: [bound('ops', { maxGrade: 'write' })] },
  ],
  ['mapping-unexpected', { ...inside([mapped('ops', 'system:masters')]), entries: [] }, { accessEntries: [] }],
  [
    'mapping-changed',
    { ...inside([mapped('ops', 'system:masters')]), entries: [] },
    { accessEntries: [], awsAuth: [declaredMapping('ops', ['viewers'])] },
  ],
  [
    'mapping-changed',
    { ...inside([mapped('ops', 'system:masters')]), entries: [] },
    { accessEntries: [], awsAuth: [declaredMapping('ops', ['system:masters'], { username: '{{EC2PrivateDNSName}}' })] },
  ],
  [
    'cluster-setting',
    { ...inside([], { 'okta:ops': 'cluster-admin' }), entries: [], identityProviders: { providers: [PROVIDER] } },
    { accessEntries: [], roleBindings: [bound('okta:ops')] },
  ],
])('the fix of a %s through which the only admin gets in (%#)', (kind, cluster, block) => {
  const withSpare = { ...cluster, entries: [...cluster.entries, live('spare', ADMIN)] };
  const declaring = { ...block, accessEntries: [...block.accessEntries, declared('spare', ADMIN)] };

  it('says what must come first', () => expect(fixesOf(cluster, block)).toEqual([`${kind}: first`]));

  it('waits for an admin who is declared, and whose entry exists', () => {
    expect(fixesOf(withSpare, block)).toEqual([`${kind}: first`]);
    expect(fixesOf(cluster, declaring)).toEqual([`${kind}: first`]);
    expect(fixesOf(withSpare, declaring)).toEqual([`${kind}: command`]);
  });
});

it('does not let two undeclared admins excuse each other, and gives the harmless command', () => {
  const cluster = inside([mapped('ops', 'system:masters'), mapped('ci', 'system:masters'), mapped('spare', 'viewers')]);
  expect(fixesOf(cluster, { accessEntries: [] })).toEqual([
    'mapping-unexpected: command',
    'mapping-unexpected: first',
    'mapping-unexpected: first',
  ]);
});

it("does not narrow a role for one group if the only admin's is bound to it too", () => {
  const cluster = inside([mapped('ops', 'ops')], { ops: 'cluster-admin', ci: 'cluster-admin' });
  const roleBindings = [bound('ops'), bound('ci', { maxGrade: 'write' })];
  expect(fixesOf(cluster, { awsAuth: [declaredMapping('ops', ['ops'])], roleBindings })).toEqual([
    'role-widened: first',
  ]);
});

it('gives the command for a mapping that is an admin before and after, and for the rest', () => {
  const cluster = inside([mapped('ops', 'system:masters', 'extra'), mapped('ci', 'system:masters')]);
  expect(fixesOf(cluster, { awsAuth: [declaredMapping('ops', ['system:masters'])] })).toEqual([
    'mapping-changed: command',
    'mapping-unexpected: command',
  ]);
});

it('counts an admin whose entry no block manages', () => {
  const cluster = { ...inside([mapped('ci', 'system:masters')]), entries: [live('ops', ADMIN)] };
  expect(fixesOf(cluster, { awsAuth: [] })).toEqual(['mapping-unexpected: command']);
});

it('gives the command for a binding that nobody reaches', () => {
  expect(fixesOf(inside([], { gone: 'cluster-admin' }), { accessEntries: [] })).toEqual([
    'binding-unexpected: command',
  ]);
});

describe('a report on the only admin', () => {
  const entries = [OWN_ENTRY, { principalArn: roleArn('ops'), ...IN_OPS }];
  useSandbox(seedOf({ entries, bindings: [{ group: 'ops', clusterRole: 'cluster-admin' }] }));

  it.each(['text', 'json', 'markdown', 'html'])(
    'has the advice and no command, as %s',
    { timeout: 60_000 },
    async (format) => {
      const cwd = workspace({ 'access.yaml': desiredOf({ entries, bindings: [] }) });
      const { code, stdout } = await runCli(['scan', '--cluster', CLUSTER, '--format', format], { cwd });
      expect(code).toBe(2);
      expect(stdout).not.toContain('clusterrolebinding/ops');
      expect(stdout.replace(/\s+/g, ' ').includes('may take the last working cluster admin')).toBe(true);
    },
  );
});
