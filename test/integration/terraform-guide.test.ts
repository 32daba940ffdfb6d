import { readFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { it } from 'vitest';
import { followGuide } from '../manual/guide.js';
import { findProgram, installPackages } from './programs.js';

it('docs/terraform.md works as shown, with real Terraform and the AWS CLI', { timeout: 900_000 }, async (test) => {
  const prefix = await installPackages(['terraform', 'terraform-provider-aws']);
  const aws = await findProgram('aws', ['awscli>=2.13']);
  await followGuide('docs/terraform.md', test, {
    files: { 'terraform/main.tf': readFileSync('examples/terraform/main.tf', 'utf8') },
    env: {
      PATH: [join(prefix, 'bin'), dirname(aws), process.env.PATH].join(delimiter),
      TF_CLI_ARGS_init: `-plugin-dir=${join(prefix, 'plugins')}`,
    },
  });
});
