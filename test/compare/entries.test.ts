import { describe, expect, it } from 'vitest';
import { ACCOUNT, declaredEntry, iamOf, liveEntry, policy, role, user } from '../support/builders.js';
import { compareOne, FUTURE, found, PAST, statuses } from './support.js';

const DEV = role('dev');
const holds = (...accessPolicies) => ({ accessPolicies });
const compareDev = (live, declared) =>
  compareOne(live ? [liveEntry(DEV, live)] : [], declared ? [declaredEntry(DEV, declared)] : [], {
    inventory: { iam: iamOf([DEV]) },
  });

describe('one entry', () => {
  it.each([
    ['critical entry-unexpected', holds(policy('View'), policy('ClusterAdmin')), undefined],
    ['high entry-unexpected', holds(policy('ClusterAdmin', 'web')), undefined],
    ['high entry-unexpected', holds(policy('SecretReader', 'web')), undefined],
    ['high entry-unexpected', holds(policy('NotYetInvented')), undefined],
    ['high entry-unexpected', { kubernetesGroups: ['ops'] }, undefined],
    ['high entry-unexpected', { type: 'EC2_LINUX' }, undefined],
    ['medium entry-unexpected', holds(policy('View')), undefined],
    ['medium entry-unexpected', {}, undefined],
    ['high entry-missing', undefined, holds(policy('ClusterAdmin'))],
    ['high entry-missing', undefined, { type: 'EC2_LINUX' }],
    ['medium entry-missing', undefined, holds(policy('Edit'), policy('View'))],
    ['high entry-type', { kubernetesGroups: ['ops'] }, { type: 'EC2_LINUX', tags: { a: 'b' } }],
    ['critical entry-type', holds(policy('ClusterAdmin')), { type: 'EC2_LINUX' }],
    ['high entry-username', { username: 'admin' }, {}],
    ['medium entry-username', {}, { username: 'deployer' }],
    ['high entry-groups', { kubernetesGroups: ['a', 'b'] }, { kubernetesGroups: ['a', 'c'] }],
    ['medium entry-groups', { kubernetesGroups: ['a'] }, { kubernetesGroups: ['a', 'b'] }],
    ['low entry-tags', { tags: { team: 'web', extra: '' } }, { tags: { team: 'web' } }],
    ['low entry-tags', { tags: JSON.parse('{"__proto__": "x"}') }, { tags: {} }],
    ['critical policy-unexpected', holds(policy('ClusterAdmin')), {}],
    ['high policy-missing', {}, holds(policy('ClusterAdmin'))],
    ['medium policy-missing', {}, holds(policy('Edit', 'web'))],
    ['critical policy-scope', holds(policy('ClusterAdmin')), holds(policy('ClusterAdmin', 'web'))],
    ['high policy-scope', holds(policy('Edit', 'api', 'web')), holds(policy('Edit', 'web'))],
    ['medium policy-scope', holds(policy('Edit', 'web')), holds(policy('Edit'))],
  ])('is a %s when %j is live and %j is declared', (expected, live, declared) => {
    const comparison = compareDev(live, declared);
    expect(found(comparison)).toEqual([`${expected} role/dev`]);
    expect(comparison.findings[0].repairable).toBe(true);
    expect(statuses(comparison)).toEqual(['drifted']);
  });

  it.each([
    ['lists in another order', { kubernetesGroups: ['a', 'b'] }, { kubernetesGroups: ['b', 'a', 'b'] }],
    ['tags that are not stated', { tags: { team: 'web' } }, {}],
    ['the generated username spelt out', {}, { username: liveEntry(DEV).username }],
    ['a policy by its name', holds(policy('View')), holds({ ...policy('View'), policyArn: 'AmazonEKSViewPolicy' })],
  ])('is in sync with %s', (_, live, declared) => {
    expect(statuses(compareDev(live, declared))).toEqual(['in-sync']);
  });

  it('keeps its ID while the values change, and has one ID for each policy', () => {
    const ids = (...held) => compareDev(holds(...held), {}).findings.map((finding) => finding.id);
    expect(ids(policy('Edit', 'web'))).toEqual(ids(policy('Edit')));
    expect(new Set(ids(policy('Edit'), policy('View'))).size).toBe(2);
  });

  it('offers a declaration that closes the finding', () => {
    const live = [
      liveEntry(user('intern'), { username: 'intern', kubernetesGroups: ['a'], ...holds(policy('Edit', 'x')) }),
    ];
    const [{ declaration }] = compareOne(live, []).findings;
    expect(found(compareOne(live, [declaredEntry(undefined, declaration)]))).toEqual([]);
  });

  it('accepts the account root as a principal', () => {
    const root = `arn:aws:iam::${ACCOUNT}:root`;
    expect(statuses(compareOne([liveEntry(root)], [declaredEntry(root)]))).toEqual(['in-sync']);
  });
});

describe('patterns and variables', () => {
  const pattern = declaredEntry('arn:aws:iam::${account}:role/${cluster}-${region}-*', holds(policy('View')));

  it('is never missing', () => {
    expect(statuses(compareOne([], [pattern]))).toEqual(['in-sync']);
  });

  it('holds whatever it matches to exactly the stated access', () => {
    const right = liveEntry(role('prod-eu-west-1-a/b'), holds(policy('View')));
    const wrong = liveEntry(role('prod-eu-west-1-c'), holds(policy('Edit')));
    expect(found(compareOne([right, wrong], [pattern]))).toEqual([
      'high policy-unexpected role/prod-eu-west-1-c',
      'medium policy-missing role/prod-eu-west-1-c',
    ]);
  });

  it('adds to an entry that is yet to be created', () => {
    const arn = role('prod-eu-west-1-a');
    const { clusters } = compareOne([], [pattern, declaredEntry(arn)], { inventory: { iam: iamOf([arn]) } });
    expect(clusters[0].entries[0].wanted.accessPolicies).toEqual([policy('View')]);
  });
});

describe('ignore', () => {
  const block = { ignore: [{ principalArn: 'arn:aws:iam::${account}:role/de*' }] };
  const live = liveEntry(DEV, holds(policy('Edit')));

  it('hides an undeclared entry, which is wanted as it is', () => {
    expect(compareOne([live], [], { block }).clusters[0].entries).toMatchObject([
      { standing: 'ignored', wanted: live, findings: [] },
    ]);
  });

  it('does not hide drift in a declared entry', () => {
    expect(found(compareOne([live], [declaredEntry(DEV)], { block }))).toEqual(['high policy-unexpected role/dev']);
  });

  it('ends when it expires, without passing for an expired grant', () => {
    const [finding] = compareOne([live], [], { block: { ignore: [{ principalArn: DEV, expires: PAST }] } }).findings;
    expect(finding.summary).toContain(`The ignore that hid it expired at ${PAST}`);
    expect(finding.expired).toBeUndefined();
  });
});

describe('expiry', () => {
  const edit = policy('Edit', 'web');

  it('leaves a grant alone until its time', () => {
    expect(found(compareDev(holds(edit), { ...holds(edit), expires: FUTURE }))).toEqual([]);
  });

  it('says that an entry expired, when and why it was there', () => {
    const { findings } = compareDev(holds(edit), { ...holds(edit), expires: PAST, reason: 'migration' });
    expect(findings).toMatchObject([{ kind: 'entry-unexpected', expired: true }]);
    expect(findings[0].summary).toContain(`expired at ${PAST} (migration)`);
  });

  it('marks the expired policy and not the undeclared one beside it', () => {
    const { findings } = compareDev(holds(edit, policy('View')), holds({ ...edit, expires: PAST }));
    expect(findings.map(({ item, expired }) => [item, expired])).toEqual([
      [edit.policyArn, true],
      [policy('View').policyArn, undefined],
    ]);
  });

  it.each([
    ['an entry', holds(edit, policy('ClusterAdmin')), { ...holds(edit), expires: PAST }],
    ['a policy', holds(policy('Edit')), holds({ ...edit, expires: PAST })],
  ])('does not call %s expired that holds more than was ever declared', (_, live, declared) => {
    expect(compareDev(live, declared).findings.map((finding) => finding.expired)).toEqual([undefined]);
  });

  it('does not miss an expired entry that is gone', () => {
    expect(compareDev(undefined, { expires: PAST }).clusters[0].entries).toEqual([]);
  });
});

describe('managedBy', () => {
  it('marks every finding of the entry, whichever declaration carries it', () => {
    const declared = [declaredEntry(DEV, holds(policy('View'))), declaredEntry(DEV, { managedBy: 'terraform' })];
    const { findings } = compareOne([liveEntry(DEV, holds(policy('Edit')))], declared);
    expect(findings.map((finding) => finding.managedBy)).toEqual(['terraform', 'terraform']);
  });

  it('outlasts the expiry of the entry', () => {
    expect(compareDev({}, { managedBy: 'terraform', expires: PAST }).findings[0].managedBy).toBe('terraform');
  });
});
