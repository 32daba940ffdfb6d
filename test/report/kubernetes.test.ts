import { expect, it } from 'vitest';
import { markdownReport } from '../../shared/report/markdown.js';
import { textReport } from '../../shared/report/text.js';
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
