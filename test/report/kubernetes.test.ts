import { expect, it } from 'vitest';
import { compare } from '../../shared/compare/compare.js';
import { accessMatrix } from '../../shared/report/html/access-matrix.js';
import { markdownReport } from '../../shared/report/markdown.js';
import { textReport } from '../../shared/report/text.js';
import { bound, holdingClusters, LEGACY, mapped, opened, REFUSED, stating } from '../ledger/inside.js';
import { inventoryOf, liveEntry, NOW, user } from '../support/builders.js';
import { finding, report } from './reports.js';

const fix = { command: `kubectl edit rolebinding/${'x'.repeat(90)}`, edit: 'Remove the Group ops.' };

it('shows a repair whole, however narrow the terminal', () => {
  const fixable = report({ findings: [finding({ fix })] });
  expect(textReport(fixable, { width: 60 })).toContain(
    `Repair: ${fix.command}\n            In the editor: ${fix.edit}`,
  );
  expect(markdownReport(fixable)).toContain(`- Repair: \`${fix.command}\`\n  - In the editor: \`${fix.edit}\``);
});

it('leaves a command out of Markdown rather than cut it', () => {
  const markdown = markdownReport(report({ findings: [finding({ fix: { command: fix.command.repeat(10) } })] }));
  expect(markdown).toContain('too long to show');
  expect(markdown).not.toContain('kubectl');
});

function matrixOf(cluster, lists?) {
  const inventory = inventoryOf(holdingClusters(opened(cluster)));
  const { rows, marks, columns } = accessMatrix(inventory, compare(stating(lists), inventory, NOW));
  const cells = Object.fromEntries(rows.map(({ label, cells: [[, index]] }) => [label, marks[index]]));
  const labels = Object.entries(cells).map(([name, { drift, label }]) => `${name}: ${drift ? '!' : ''}${label}`);
  return { cells, labels, column: columns[0] };
}

it('has every way in, in the access matrix', () => {
  const { cells, labels, column } = matrixOf(
    {
      entries: [liveEntry(user('intern'), { kubernetesGroups: ['jobs'] })],
      mappings: [mapped(LEGACY, ['system:masters'])],
      bindings: [bound('jobs', 'run', { namespace: 'kube-system' }), bound('auditors', 'view')],
    },
    {
      awsAuth: [],
      roleBindings: [
        { group: 'auditors', clusterRole: 'view' },
        { group: 'sre', clusterRole: 'view' },
      ],
    },
  );
  expect(labels).toEqual([
    'role/legacy: !Cluster admin',
    'user/intern: !Write · ns ↑',
    'group sre: !Missing',
    'group auditors: Read',
  ]);
  expect(cells['role/legacy'].details).toContain('Cluster admin: aws-auth > group system:masters');
  expect(column).toEqual({ label: 'prod', caption: 'eu-west-1' });
});

it.each([
  [{ rbac: REFUSED }, 'not checked'],
  [{ awsAuth: undefined, rbac: undefined }, 'aws-auth unseen'],
  [{ awsAuth: undefined, rbac: undefined, settings: { authenticationMode: 'CONFIG_MAP' } }, 'not checked'],
])('marks the column of a cluster with %j', (cluster, remark) => {
  expect(matrixOf(cluster, { accessEntries: [] }).column.caption).toContain(remark);
});
