import { describe, expect, it } from 'vitest';
import { coverageOf, targetCoverageOf } from '../../shared/compare/coverage.js';
import { newFinding } from '../../shared/compare/findings.js';
import { isFullScope } from '../../shared/model/scope.js';
import { DENIED, declaredEntry, iamOf, liveEntry, REGION, role, user } from '../support/builders.js';
import { compareOne, found } from './support.js';

const DEV = role('dev');
const PROD = { type: 'cluster', region: REGION, name: 'prod' };
const finding = (kind, subject = DEV, target = PROD) =>
  newFinding(target, subject, { kind, severity: 'low', summary: '' });
const covers = (setting, ...args) => coverageOf(compareOne([], [], setting))(finding(...args));
const without = (inventory) => ({ inventory: { clusters: [], ...inventory } });
const narrowedTo = (...principalArns) => ({
  cluster: { principalArns },
  inventory: { scope: { targets: [{ ...PROD, principalArns }] } },
});
const unlisted = [{ region: REGION, type: 'cluster', failure: DENIED }];

describe('coverageOf', () => {
  it.each([
    ['it was read', {}, true],
    ['it is gone', without({}), true],
    ['it is no longer managed', { block: { accessEntries: undefined } }, true],
    ['a filter names it and it is gone', without({ scope: { clusters: ['pr*'] } }), true],
    ['an event names it and it is gone', without({ scope: { targets: [PROD] } }), true],
    ['that principal was read', narrowedTo(DEV), true],
    ['another principal was read', narrowedTo(role('ci')), false],
    ['it is unknown', { cluster: { failure: DENIED } }, false],
    ['it is being deleted', { cluster: { status: 'DELETING' } }, false],
    ['it is not covered', { cluster: { settings: { authenticationMode: 'CONFIG_MAP' } } }, false],
    ['its region could not be listed', without({ unlisted }), false],
    ['another region was read', without({ scope: { regions: ['us-east-1'] } }), false],
    ['other clusters were read', without({ scope: { clusters: ['lab'] } }), false],
    ['only endpoints were read', without({ scope: { endpoints: ['*'] } }), false],
    ['an event names another', without({ scope: { targets: [{ ...PROD, name: 'lab' }] } }), false],
  ])("decides whether a cluster's finding may close when %s", (_, setting, expected) => {
    expect(covers(setting, 'entry-unexpected')).toBe(expected);
  });

  it('keeps open what only the failed IAM listing could show', () => {
    const setting = { inventory: { iam: { ...iamOf([]), roles: { failure: DENIED } } } };
    for (const kind of ['entry-stale', 'entry-orphaned', 'principal-missing']) {
      expect([covers(setting, kind), covers(setting, kind, user('dev')), covers({}, kind)]).toEqual([
        false,
        true,
        true,
      ]);
    }
    expect(covers(setting, 'policy-unexpected')).toBe(true);
  });

  it('keeps a missing node entry open while node groups are unreadable', () => {
    const failing = (lookup) => ({ cluster: { failedLookups: [{ lookup, failure: DENIED }] } });
    expect(covers(failing('nodegroup'), 'node-entry-missing')).toBe(false);
    expect(covers(failing('capability'), 'node-entry-missing')).toBe(true);
  });

  it.each([
    [{}, true],
    [without({ unlisted }), false],
    [{ cluster: { failure: DENIED } }, false],
    [{ inventory: { scope: { clusters: ['*'] } } }, false],
  ])('closes target-missing only after a whole, successful listing: %#', (setting, expected) => {
    expect(covers(setting, 'target-missing', 'pr*', { type: 'cluster', region: '*', name: 'pr*' })).toBe(expected);
  });
});

describe('a run for named principals', () => {
  it('reports and covers nothing else', () => {
    const declared = [declaredEntry(role('ci')), declaredEntry(undefined, { permissionSet: 'Ops' })];
    const { cluster, inventory } = narrowedTo(DEV);
    const awsRoles = [{ arn: role('nodes'), usedBy: 'nodegroup', name: 'main', settled: true }];
    const block = { settings: { endpointPublicAccess: false } };
    const comparison = compareOne([liveEntry(DEV)], declared, { cluster: { ...cluster, awsRoles }, inventory, block });
    expect(found(comparison)).toEqual(['medium entry-unexpected role/dev']);
    expect(coverageOf(comparison)(finding('cluster-setting', 'prod'))).toBe(false);
    expect(targetCoverageOf(comparison)(PROD)).toBe(false);
  });
});

describe('targetCoverageOf', () => {
  it('covers a region only when both of its listings were asked for', () => {
    const region = { type: 'region', region: REGION, name: REGION };
    const isCovered = (scope) => targetCoverageOf(compareOne([], [], { inventory: { scope } }))(region);
    expect([{}, { regions: [REGION] }, { clusters: ['*'] }, { targets: [PROD] }].map(isCovered)).toEqual([
      true,
      true,
      false,
      false,
    ]);
  });
});

it('takes empty filters for none, but an empty list of targets for nothing', () => {
  expect([{}, { clusters: [] }, { regions: [REGION] }, { targets: [] }].map(isFullScope)).toEqual([
    true,
    true,
    false,
    false,
  ]);
});
