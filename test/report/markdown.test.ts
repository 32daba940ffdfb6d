import fc from 'fast-check';
import { marked } from 'marked';
import { expect, it } from 'vitest';
import { markdownReport } from '../../shared/report/markdown.js';
import { action, admin, finding, HOSTILE, plan, report, reportSaying, target } from './reports.js';

const GITHUB_COMMENT_LIMIT = 65_536;

/** The elements that an independent GFM parser makes of it, code spans aside. */
const elementsOf = (markdown) => marked.parse(markdown).match(/<(?!\/?code)[^>]*>/g);

it('reads as a pull-request comment', () => {
  const actions = [
    action({ effects: [admin('loses')] }),
    action({ step: 2, status: 'held', holds: [{ guard: 'replace', reason: 'It must be deleted first.' }] }),
  ];
  const markdown = markdownReport(
    report({
      targets: [target('prod'), target('pay', 'unknown', { reason: 'Denied.' })],
      findings: [finding({ severity: 'critical', effects: [admin('gains')] })],
      plan: plan(actions, [{ message: 'aws-auth is unseen.', target: target('prod') }]),
      warnings: [{ message: 'IAM could not be read.' }],
    }),
    [{ purpose: 'Next', command: 'access-drift remediate --approve p1' }],
  );
  expect(markdown).toMatchInlineSnapshot(`
    "## Access plan: 1 ready, 1 held

    > [!WARNING]
    > 1 of 2 targets could not be checked, and may hold access that nobody declared.

    **1 finding: 1 critical.** Account 111122223333, read 2026-06-01 12:00 UTC.

    ### Not checked

    - **unknown** cluster pay (eu-west-1): Denied.

    ### Changes

    #### cluster prod (eu-west-1)

    > aws-auth is unseen.

    - **Step 1, ready** \`user/intern\`: Delete the entry
      - ➖ user/intern loses cluster admin (AmazonEKSClusterAdminPolicy)
    - **Step 2, held** \`user/intern\`: Delete the entry
      - ✋ Held by \`replace\`: It must be deleted first.

    ### Findings

    #### cluster prod (eu-west-1)

    - 🟥 **critical** \`user/intern\`: It is not declared. \`f1\`

    ### Warnings

    - IAM could not be read.

    Next:

    \`\`\`sh
    access-drift remediate --approve p1
    \`\`\`"
  `);
});

it('makes no markup, link or mention of a name', () => {
  const markdown = markdownReport(reportSaying(HOSTILE));
  expect(elementsOf(markdown)).toEqual(elementsOf(markdownReport(reportSaying('x'))));
  expect(marked.parse(markdown).replace(/<code>.*?<\/code>/g, '')).not.toMatch(/@org|#12|\$d/);
});

it('keeps its structure whatever punctuation a name holds', () => {
  const expected = elementsOf(markdownReport(reportSaying('x')));
  const name = fc.string({ unit: fc.constantFrom(...'`*_~[]()<>!&#@:\\|-+=. \n1a'), minLength: 1, maxLength: 12 });
  fc.assert(
    fc.property(name, (text) => void expect(elementsOf(markdownReport(reportSaying(`x${text}`)))).toEqual(expected)),
  );
});

it('fits in a comment, keeps the worst finding, and counts what it leaves out', () => {
  const many = (make) => Array.from({ length: 5000 }, (_, index) => make(index));
  const large = report({
    targets: many((index) => target(`gap-${index}`, 'unknown', { reason: '拒否'.repeat(100) })),
    findings: many((index) =>
      finding({ id: `id${index}`, target: `c${index % 300}`, severity: index === 4999 ? 'critical' : 'low' }),
    ),
    plan: plan(many((index) => action({ step: index + 1, effects: Array(50).fill(admin('loses')) }))),
    warnings: many(() => ({ message: 'w'.repeat(50_000) })),
  });
  expect(Buffer.byteLength(markdownReport(large))).toBeLessThan(GITHUB_COMMENT_LIMIT);
  const markdown = markdownReport(large, [], { detail: true });
  expect(Buffer.byteLength(markdown)).toBeLessThan(GITHUB_COMMENT_LIMIT);
  expect(markdown).toContain('`id4999`');
  expect(markdown).toContain('5000 of 5000 targets could not be checked');
  for (const [noun, item] of [
    ['findings', /`id\d+`/g],
    ['actions', /Step \d+/g],
    ['targets', /gap-\d+/g],
  ]) {
    expect(markdown).toContain(`**${5000 - markdown.match(item).length} more ${noun} did not fit`);
  }
});
