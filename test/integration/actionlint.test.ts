import { join } from 'node:path';
import { expect, it } from 'vitest';
import { cfnLint } from './cfn-lint.js';
import { readYaml, WORKFLOWS } from './github-job.js';
import { installPackages, run } from './programs.js';

const ROLES = 'examples/github-roles.yml';

it('passes actionlint, and shellcheck on each script', async () => {
  const bin = join(await installPackages(['actionlint', 'shellcheck']), 'bin');
  expect(await run(join(bin, 'actionlint'), ['-shellcheck', join(bin, 'shellcheck'), ...WORKFLOWS])).toBe('');
});

it.each(WORKFLOWS)("%s puts no expression in a script, and gives a pull request's code no way to write", (file) => {
  const { on, permissions, jobs } = readYaml(file);
  const scripts = (job) => job.steps.map((step) => step.run ?? '').join('\n');
  expect([Object.keys(on), permissions]).toEqual([['pull_request', 'push'], {}]);
  expect(Object.values(jobs).map(scripts).join('\n')).not.toContain('${{');
  expect(jobs.review.permissions).toEqual({ contents: 'read', 'id-token': 'write' });
  expect(jobs.comment.permissions).not.toHaveProperty('id-token');
  expect(scripts(jobs.comment)).not.toMatch(/npm|access-drift|terraform/);
});

it('lets a pull request assume only a role that reads', () => {
  const { Resources } = readYaml(ROLES);
  const subjects = (role: string) =>
    Resources[role].Properties.AssumeRolePolicyDocument.Statement.map(
      ({ Condition }) => Condition.StringEquals['token.actions.githubusercontent.com:sub']['Fn::Sub'],
    );
  expect(subjects('Reader')).toEqual([expect.stringMatching(/:pull_request$/)]);
  expect(subjects('Publisher')).toEqual([expect.stringContaining(':ref:refs/heads/')]);

  const actions = Object.values(Resources)
    .filter(({ Properties }) => Properties.Roles?.some(({ Ref }) => Ref === 'Reader'))
    .flatMap(({ Properties }) => Properties.PolicyDocument.Statement.flatMap(({ Action }) => Action));
  expect(actions).toContain('eks:ListAccessEntries');
  expect(actions.filter((action) => !/:(Describe|Get|List)/.test(action))).toEqual([]);
});

it('has roles that pass cfn-lint', async () => {
  expect(await cfnLint('--template', ROLES)).toEqual([]);
});
