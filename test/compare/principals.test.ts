import { describe, expect, it } from 'vitest';
import {
  DENIED,
  declaredEntry,
  iamOf,
  liveEntry,
  policy,
  role,
  ssoRole,
  THROTTLED,
  user,
} from '../support/builders.js';
import { compareOne, found, PAST, statuses } from './support.js';

const OPS = role('ops');
const admin = { accessPolicies: [policy('ClusterAdmin')] };
const recreated = (arn) => ({ arn, createdAt: '2026-03-09T00:00:00.000Z' });
const withIam = (...principals) => ({ inventory: { iam: iamOf(principals) } });
const withoutRoles = (failure) => ({ inventory: { iam: { ...iamOf([]), roles: { failure } } } });
const entriesOf = (comparison) => comparison.clusters[0].entries;

describe('a deleted or re-created principal', () => {
  it('makes a declared entry stale and dead, whatever else differs', () => {
    const comparison = compareOne([liveEntry(OPS)], [declaredEntry(OPS, admin)], withIam(recreated(OPS)));
    expect(found(comparison)).toEqual(['high entry-stale role/ops']);
    expect(entriesOf(comparison)).toMatchObject([{ dead: true, wanted: admin, findings: [{ repairable: true }] }]);
  });

  it('leaves an undeclared entry unexpected when its role is re-created', () => {
    const comparison = compareOne([liveEntry(OPS, admin)], [], withIam(recreated(OPS)));
    expect(found(comparison)).toEqual(['critical entry-unexpected role/ops']);
    expect(entriesOf(comparison)[0].dead).toBe(true);
  });

  it('has an undeclared orphan deleted, and a declared one only reported', () => {
    const comparison = compareOne([liveEntry(OPS, admin), liveEntry(user('gone'))], [declaredEntry(OPS)], withIam());
    expect(found(comparison)).toEqual(['low entry-orphaned role/ops', 'low entry-orphaned user/gone']);
    expect(comparison.findings.map((finding) => finding.repairable)).toEqual([false, true]);
  });

  it('reports a declared role that has neither an IAM role nor an entry', () => {
    const comparison = compareOne([], [declaredEntry(OPS, admin)], withIam());
    expect(found(comparison)).toEqual(['low principal-missing role/ops']);
    expect(comparison.findings[0].repairable).toBe(false);
  });

  it('does not take a user for the role of the same name', () => {
    expect(found(compareOne([liveEntry(OPS)], [], withIam(user('ops'))))).toEqual(['low entry-orphaned role/ops']);
  });

  it('claims nothing about an entry made moments ago', () => {
    const live = liveEntry(OPS, { ...admin, createdAt: '2026-06-01T11:59:30.000Z' });
    expect(found(compareOne([live], [], withIam()))).toEqual(['critical entry-unexpected role/ops']);
  });

  it('claims nothing about another account', () => {
    const [held, absent] = ['ops', 'audit'].map((name) => `arn:aws:iam::444455556666:role/${name}`);
    const comparison = compareOne(
      [liveEntry(held)],
      [declaredEntry(held), declaredEntry(absent)],
      withIam(recreated(OPS)),
    );
    expect(found(comparison)).toEqual([`medium entry-missing ${absent}`]);
  });

  it('is not in sync when IAM is denied', () => {
    const comparison = compareOne([liveEntry(OPS)], [declaredEntry(OPS)], withoutRoles(DENIED));
    expect(statuses(comparison)).toEqual(['unknown']);
    expect(comparison.targets[0].reason).toContain("IAM's roles and their trust policies could not be listed");
  });
});

describe('a declared principal with another spelling', () => {
  const withPath = role('teams/ops');

  it.each([
    ['a path that IAM has', [liveEntry(withPath)], withIam(withPath), withPath],
    ['a path, before it has an entry', [], withIam(withPath), withPath],
    ['the letter case that IAM has', [], withIam(role('Ops')), role('Ops')],
    ["its entry's path, when IAM is denied", [liveEntry(withPath)], withoutRoles(DENIED), withPath],
  ])('makes the cluster unknown when it lacks %s', (_, live, setting, spelling) => {
    const comparison = compareOne(live, [declaredEntry(OPS)], setting);
    expect(comparison.targets).toMatchObject([{ status: 'unknown', transient: false }]);
    expect(comparison.targets[0].reason).toContain(`spells it ${spelling}.`);
    expect(comparison).toMatchObject({ findings: [], clusters: [] });
  });

  it('still reports an intruder, but not as repairable', () => {
    const live = [liveEntry(withPath), liveEntry(user('intern'), admin)];
    const comparison = compareOne(live, [declaredEntry(OPS)]);
    expect(found(comparison)).toEqual(['critical entry-unexpected user/intern']);
    expect(comparison.findings[0].repairable).toBe(false);
  });

  it('follows a role that was re-created on another path', () => {
    const comparison = compareOne([liveEntry(OPS)], [declaredEntry(withPath)], withIam(recreated(withPath)));
    expect(comparison.findings).toMatchObject([
      { kind: 'entry-missing', subject: withPath },
      { kind: 'entry-orphaned', subject: OPS },
    ]);
  });
});

describe('a permission set', () => {
  const [old, current] = [ssoRole('Ops', '1'), ssoRole('Ops', '2')];
  const ops = declaredEntry(undefined, { permissionSet: 'Ops', ...admin });

  it('matches by exact name, and its old role is succeeded by its new one', () => {
    const comparison = compareOne([liveEntry(old, admin)], [ops], withIam(current, ssoRole('Ops_ReadOnly', '3')));
    expect(entriesOf(comparison)).toMatchObject([
      { principalArn: old, dead: true, succeededBy: current, findings: [{ kind: 'entry-orphaned', repairable: true }] },
      { principalArn: current, dead: false, wanted: admin, findings: [{ kind: 'entry-missing' }] },
    ]);
  });

  it('is principal-missing with no role and no entry', () => {
    expect(found(compareOne([], [ops], withIam(ssoRole('ops', '2'))))).toEqual([
      'low principal-missing permission set Ops',
    ]);
  });

  it('keeps its old entry while it has no role', () => {
    const { findings } = compareOne([liveEntry(old, admin)], [ops], withIam());
    expect(findings).toMatchObject([{ kind: 'entry-orphaned', repairable: false }]);
  });

  it("does not match another account's role", () => {
    const foreign = old.replace('111122223333', '444455556666');
    const comparison = compareOne([liveEntry(foreign, admin), liveEntry(current, admin)], [ops]);
    expect(found(comparison)).toEqual([`critical entry-unexpected ${foreign}`]);
  });

  it.each([
    ['several roles match', withIam(old, current), false, 'several roles'],
    ['IAM is denied', withoutRoles(DENIED), false, 'AccessDenied'],
    ['IAM is throttled', withoutRoles(THROTTLED), true, 'TooManyRequests'],
  ])('makes the cluster unknown when %s', (_, setting, transient, reason) => {
    const comparison = compareOne([liveEntry(old, admin)], [ops], setting);
    expect(comparison.targets).toMatchObject([
      { status: 'unknown', transient, reason: expect.stringContaining(reason) },
    ]);
    expect(comparison.findings).toEqual([]);
  });

  it('needs no IAM once it has expired', () => {
    const { findings } = compareOne([liveEntry(old, admin)], [{ ...ops, expires: PAST }], withoutRoles(DENIED));
    expect(findings).toMatchObject([{ kind: 'entry-unexpected', expired: true, repairable: true }]);
  });
});
