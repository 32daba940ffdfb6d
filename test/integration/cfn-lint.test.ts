import { expect, it } from 'vitest';
import { VARIANTS } from '../infra/variants.js';
import { PLAIN_TEMPLATES } from '../support/plain-template.js';
import { synthesize } from '../support/template.js';
import { findProgram, run } from './programs.js';

// W3005 is about the redundant DependsOn that the CDK writes.
const IGNORED = ['--ignore-checks', 'W3005'];
// This action is newer than cfn-lint's list of them.
const NEW_ACTION = "'getclientvpnendpointauthorizationpolicy' is not one of";

it.each([
  ['eu-west-1', Object.values(VARIANTS)],
  ['us-gov-west-1', [VARIANTS.writing, VARIANTS.private]],
  ['cn-north-1', [VARIANTS.writing, VARIANTS.private]],
])('passes cfn-lint in %s', async (region, variants) => {
  const templates = variants.flatMap((context) =>
    synthesize(context, region).stacks.map((stack) => stack.templateFullPath),
  );
  const args = [
    '--format',
    'json',
    '--regions',
    region,
    ...IGNORED,
    '--non-zero-exit-code',
    'none',
    '--template',
    ...templates,
    ...Object.values(PLAIN_TEMPLATES),
  ];
  const matches = JSON.parse(await run(await findProgram('cfn-lint'), args));
  expect(matches.filter(({ Message }) => !Message.startsWith(NEW_ACTION))).toEqual([]);
});
