import { expect, it } from 'vitest';
import { VARIANTS } from '../infra/variants.js';
import { PLAIN_TEMPLATES } from '../support/plain-template.js';
import { synthesize } from '../support/template.js';
import { cfnLint } from './cfn-lint.js';

// W3005 is about the redundant DependsOn that the CDK writes.
const IGNORED = ['--ignore-checks', 'W3005'];

it.each([
  ['eu-west-1', Object.values(VARIANTS)],
  ['us-gov-west-1', [VARIANTS.writing, VARIANTS.private]],
  ['cn-north-1', [VARIANTS.writing, VARIANTS.private]],
])('passes cfn-lint in %s', async (region, variants) => {
  const templates = variants.flatMap((context) =>
    synthesize(context, region).stacks.map((stack) => stack.templateFullPath),
  );
  const files = [...templates, ...Object.values(PLAIN_TEMPLATES)];
  expect(await cfnLint('--regions', region, ...IGNORED, '--template', ...files)).toEqual([]);
});
