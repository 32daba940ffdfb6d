import { describe, expect, it } from 'vitest';
import { parseDesiredState } from '../../shared/desired/parse.js';
import { markdownReport } from '../../shared/report/markdown.js';
import { textReport } from '../../shared/report/text.js';
import { reportOf } from '../../shared/run/scan.js';
import { compareOne } from '../compare/support.js';
import { policy, role } from '../support/builders.js';
import { ADMIN, declared, inside, live, minutesAgo, outline, planFor, VIEW } from './support.js';

const OWNED = { ...VIEW, managedBy: 'terraform', repairAdditions: true };
const ADDED = { accessPolicies: [policy('View'), policy('ClusterAdmin')] };
const planOf = (held, ...items) =>
  planFor({
    entries: [
      [live('ops', ADMIN), ...(held ? [live('ci', held)] : [])],
      [declared('ops', ADMIN), ...items.map((item) => declared('ci', item))],
    ],
    unattended: true,
  });

describe('repairAdditions', () => {
  it('repairs an added policy, and leaves the rest of the same entry to its owner', () => {
    expect(outline(planOf({ ...ADDED, kubernetesGroups: ['extra'] }, OWNED))).toEqual([
      'Update ci: managed-elsewhere',
      'Disassociate ci: ready',
    ]);
  });

  it('does not wait for the held removal of a group that nothing binds', () => {
    const entries = [
      [live('ops', ADMIN), live('ci', { ...ADDED, kubernetesGroups: ['extra'] })],
      [declared('ops', ADMIN), declared('ci', OWNED)],
    ];
    expect(outline(planFor({ entries, cluster: inside([]), unattended: true }))).toEqual([
      'Update ci: managed-elsewhere',
      'Disassociate ci: ready',
    ]);
  });

  it.each([
    ['a missing entry', undefined, [OWNED]],
    ['a missing policy', {}, [OWNED]],
    ['a wider scope', VIEW, [{ ...OWNED, accessPolicies: [policy('View', 'web')] }]],
    ['a username', { ...VIEW, username: 'root' }, [OWNED]],
    ['tags', { ...VIEW, tags: { a: 'b' } }, [{ ...OWNED, tags: {} }]],
    ['an expired entry', ADDED, [{ ...OWNED, expires: minutesAgo(1) }]],
    ['an expired policy', VIEW, [{ ...OWNED, accessPolicies: [{ ...policy('View'), expires: minutesAgo(1) }] }]],
    ['an addition that a second owner may see', ADDED, [OWNED, { managedBy: 'cloudformation' }]],
  ])('leaves %s to the owner', (_, held, items) => {
    const { actions } = planOf(held, ...items);
    expect([...new Set(actions.map(({ guards }) => guards.join()))]).toEqual(['managed-elsewhere']);
  });

  it('is named by the hold of an addition, and by no other', () => {
    const { actions } = planOf({ ...ADDED, kubernetesGroups: ['extra'] }, { ...OWNED, repairAdditions: undefined });
    expect(actions.map(({ holds }) => holds[0].reason)).toEqual([
      expect.stringContaining('repair it there'),
      expect.stringMatching(/terraform, .* will not undo this\. .*repairAdditions: true/),
    ]);
  });

  it('is named by a scan, which does not send the reader to an owner that cannot help', () => {
    const comparison = compareOne([live('ci', ADDED)], [declared('ci', { ...VIEW, managedBy: 'terraform' })]);
    const report = reportOf({ pinned: { revision: { version: '1' } }, comparison });
    for (const shown of [textReport(report, { width: 200 }), markdownReport(report)]) {
      expect(shown).toContain('will not undo this addition');
      expect(shown).not.toContain('repair it there');
    }
  });

  it("is the entry's own, or else its block's", () => {
    const accessEntries = [{ principalArn: role('a') }, { principalArn: role('b'), repairAdditions: false }];
    const clusters = [{ name: 'prod', managedBy: 'terraform', repairAdditions: true, accessEntries }];
    const text = JSON.stringify({ version: 1, regions: 'all', clusters });
    const [block] = parseDesiredState([{ name: 'access.json', text }]).clusters;
    expect(block.accessEntries.map((entry) => entry.repairAdditions)).toEqual([true, false]);
    expect(block.settings).toEqual({});
  });
});
