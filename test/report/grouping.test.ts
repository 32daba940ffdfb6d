import { describe, expect, it } from 'vitest';
import { compare } from '../../shared/compare/compare.js';
import { NO_MEMORY } from '../../shared/model/memory.js';
import { plan } from '../../shared/plan/plan.js';
import { markdownReport } from '../../shared/report/markdown.js';
import { textReport } from '../../shared/report/text.js';
import { reportOf } from '../../shared/run/scan.js';
import { ADMIN, holding, INTERN, VIEWER } from '../ledger/world.js';
import * as build from '../support/builders.js';

const NAMES = Array.from({ length: 40 }, (_, index) => `payments-production-${index + 10}`);
const OPS = build.role('ops');
const accessEntries = [build.declaredEntry(OPS, { accessPolicies: [build.policy('ClusterAdmin')] })];
const state = build.desiredState({ clusters: [build.clusterBlock({ names: ['*'], accessEntries })] });

function planned(driftOn) {
  const clusters = NAMES.map((name) => {
    const { entries = [], ...fields } = driftOn(name);
    return build.liveCluster({ name, entries: [holding(OPS, 'ClusterAdmin'), ...entries], ...fields });
  });
  const iam = build.iamOf([OPS, INTERN, ...NAMES.map((name) => build.role(`${name}-ci`))]);
  const comparison = compare(state, build.inventoryOf({ clusters, iam }), build.NOW);
  const options = { ...state, memory: NO_MEMORY, now: build.NOW, allow: [], unattended: false };
  return { ...reportOf({ pinned: { revision: { version: '1' } }, comparison }), plan: plan(comparison, options) };
}

describe.each([
  ['scan', (report, options) => textReport({ ...report, plan: undefined }, { width: 80, ...options })],
  ['plan', (report, options) => textReport(report, { width: 80, ...options })],
  ['Markdown', (report, options) => markdownReport(report, [], options)],
])('one cause on 40 clusters, in %s', (_, render) => {
  it.each([
    ['an admin', () => ({ entries: [ADMIN] })],
    ['a role named after each cluster', (name) => ({ entries: [holding(build.role(`${name}-ci`), 'Edit')] })],
    ['a denial', (name) => ({ failure: { reason: `Not authorized on cluster/${name}.`, transient: false } })],
  ])('names them all in under 60 lines: %s', (_, driftOn) => {
    const text = render(planned(driftOn));
    expect(text.split('\n').length).toBeLessThan(60);
    expect(text).toContain('40 clusters');
    for (const name of NAMES) expect(text).toContain(name);
  });

  it('gives every ID with detail, and says so', () => {
    const report = planned(() => ({ entries: [ADMIN] }));
    expect(render(report)).toContain('--detail');
    const text = render(report, { detail: true });
    for (const { id } of report.findings) expect(text).toContain(id);
  });

  it('keeps apart the cluster on which it gives more, and shows that first', () => {
    const report = planned((name) => ({ entries: [name === NAMES[20] ? ADMIN : VIEWER] }));
    const text = render({ ...report, plan: undefined });
    expect(text).toContain(report.findings[0].id);
    expect(text.indexOf(NAMES[20])).toBeLessThan(text.indexOf('39 clusters'));
  });
});
