import { expect, it } from 'vitest';
import { exitCodeOf } from '../../shared/report/exit-code.js';
import { action, finding, plan, report, target } from './reports.js';

const findings = [finding({ severity: 'medium' })];
const unknown = [target('prod'), target('pay', 'unknown')];
const withAction = (status) => ({ findings, plan: plan([action({ status })]) });

it.each([
  ['a clean account', {}, 'low', 0],
  ['drift at the floor', { findings }, 'medium', 2],
  ['drift below the floor', { findings }, 'high', 0],
  ['drift with --fail-on never', { findings }, 'never', 0],
  ['an unread target, ahead of drift', { findings, targets: unknown }, 'low', 3],
  ['an unread target, even with --fail-on never', { targets: unknown }, 'never', 3],
  ['a cluster that is not covered', { targets: [target('old', 'not-covered')] }, 'low', 3],
  ['pending and unmanaged targets', { targets: [target('a', 'pending'), target('b', 'unmanaged')] }, 'low', 0],
  ['a hold that is only planned', withAction('held'), 'never', 0],
])('gives a scan or plan of %s its code', (_, fields, failOn, code) => {
  expect(exitCodeOf(report(fields), failOn)).toBe(code);
});

it.each([
  ['closed everything', { ...withAction('done'), remaining: [] }, 'low', 0],
  ['left its finding open', { ...withAction('done'), remaining: ['f1'] }, 'low', 2],
  ['met a new finding', { ...withAction('done'), remaining: ['new'] }, 'critical', 2],
  ['was held', withAction('held'), 'never', 2],
  ['skipped a step', withAction('skipped'), 'never', 2],
  ['is pending', withAction('pending'), 'never', 2],
  ['failed a write, ahead of an unread target', { ...withAction('failed'), targets: unknown }, 'never', 1],
  ['was refused', { refusal: { code: 'lock-busy', message: 'Busy.' } }, 'never', 1],
  ['lost its lock', { ...withAction('skipped'), stopped: 'The lock was lost.' }, 'never', 1],
])('gives a repair that %s its code', (_, fields, failOn, code) => {
  expect(exitCodeOf(report(fields), failOn, true)).toBe(code);
});
