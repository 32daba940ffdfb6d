import { expect, it } from 'vitest';
import { codeBlocks, followGuide, MANUAL, rehearsalsOf } from './guide.js';
import { findShown } from './shown-output.js';

const NO_CLOUDFORMATION = 'the sandbox has no CloudFormation';

/** The commands that each page shows in `sh` blocks, and why no test can run them from there. */
const NOT_RUN: Record<string, Record<string, string>> = {
  'README.md': {
    'npm ci': 'it would change this checkout; test/integration/package.test.ts installs the package',
    'npm run demo': 'it would build again under the other tests; test/cli runs the demo',
    'npm test': 'this is that run',
  },
  'docs/first-hour.md': {
    'aws secretsmanager create-secret': 'only a deployed Slack function reads the secret',
    'npx cdk bootstrap': NO_CLOUDFORMATION,
    'npx cdk deploy': NO_CLOUDFORMATION,
  },
  'docs/operating.md': {
    'npx cdk deploy': NO_CLOUDFORMATION,
    'aws s3api': "the sandbox's bucket keeps no versions",
  },
  'docs/deploying.md': {
    'npx cdk bootstrap': NO_CLOUDFORMATION,
    'npx cdk deploy': NO_CLOUDFORMATION,
    'aws s3 sync': 'only CloudFormation reads what it uploads',
    'aws cloudformation deploy': NO_CLOUDFORMATION,
  },
  'docs/organization.md': {
    'access-drift reader-access':
      'its script needs the AWS CLI and kubectl; test/integration/reader-access.test.ts runs it',
    'bash let-in.sh': 'the same',
  },
  'docs/migrating.md': {
    'aws eks update-cluster-config':
      "the sandbox's clusters cannot be reconfigured; migrating.test.ts switches one itself",
    'kubectl get configmap': 'it needs kubectl; test/import reads such a ConfigMap',
  },
};

const rehearsals = MANUAL.flatMap(rehearsalsOf);

for (const rehearsal of rehearsals.filter(({ needsPrograms }) => !needsPrograms)) {
  const title = `${rehearsal.page} works as shown in sandbox${rehearsal.options}`;
  it.concurrent(title, { timeout: 600_000 }, (test) => followGuide(rehearsal, test));
}

it('leaves out only what test/integration follows', () => {
  const left = rehearsals.filter(({ needsPrograms }) => needsPrograms).map(({ page }) => page);
  expect(left).toEqual(['docs/leaver.md', 'docs/pull-request.md']);
});

it.each(MANUAL)('accounts for every command of %s that is not run', (page) => {
  const reasons = NOT_RUN[page] ?? {};
  const blocks = codeBlocks(page);
  const notRun = blocks
    .filter(({ lang }) => lang === 'sh')
    .flatMap(({ text }) => text.replace(/[\\|]\n/g, '').split('\n'))
    .filter((line) => !line.startsWith('access-drift sandbox'))
    .map((line) => Object.keys(reasons).find((start) => line.startsWith(start)) ?? line);
  expect(new Set(notRun)).toEqual(new Set(Object.keys(reasons)));
  // A command in a block of any other kind would go unchecked.
  const others = blocks.filter(({ lang }) => !['sh', 'console', 'text alert'].includes(lang));
  expect(others.filter(({ text }) => /^(\$|access-drift|aws|kubectl|npm|npx) /m.test(text))).toEqual([]);
});

it.each([
  ['a\n...\nd', 'a\nb\nc\nd\n', true],
  ['at 2026-01-01 10:00 UTC, ...', 'at 2027-02-03 04:05 UTC, by ana', true],
  ['Plan 0123456789abcdef', 'Plan fedcba9876543210', true],
  ['finding 0123456789ab', 'finding ba9876543210', false],
  ['a\nc', 'a\nb\nc', false],
  ['a', 'a\nb', false],
  ['b\n...', 'a\nb', false],
  ['...\nb\n...\na', 'a\nb', false],
  ['1 finding.', '1 findings', false],
])('takes %j as showing %j: %s', (shown, actual, expected) => {
  expect(findShown(shown, actual)).toBe(expected);
});
