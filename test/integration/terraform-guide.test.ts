import { readFileSync } from 'node:fs';
import { delimiter, dirname } from 'node:path';
import { it } from 'vitest';
import { followGuide, rehearsalsOf } from '../manual/guide.js';
import { findProgram } from './programs.js';
import { installTerraform } from './terraform.js';

it('docs/pull-request.md works as shown, with Terraform and the AWS CLI', { timeout: 900_000 }, async (test) => {
  const { bin, plugins } = await installTerraform();
  const aws = await findProgram('aws', ['awscli>=2.13']);
  const rehearsal = rehearsalsOf('docs/pull-request.md').find(({ needsPrograms }) => needsPrograms);
  await followGuide(rehearsal, test, {
    files: { 'terraform/main.tf': readFileSync('examples/terraform/main.tf', 'utf8') },
    env: {
      PATH: [bin, dirname(aws), process.env.PATH].join(delimiter),
      TF_CLI_ARGS_init: `-plugin-dir=${plugins}`,
    },
  });
});
