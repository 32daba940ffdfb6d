import { cpSync, readdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, it } from 'vitest';
import { workspace } from '../support/cli.js';
import { GO_VARIABLES } from '../support/go.js';
import { PLAIN_TEMPLATES, readTemplate } from '../support/plain-template.js';
import { run } from './programs.js';
import { installTerraform } from './terraform.js';

// A plan of new resources makes no call with these settings.
const PROVIDER = `
provider "aws" {
  region                      = "eu-west-1"
  access_key                  = "test"
  secret_key                  = "test"
  skip_credentials_validation = true
  skip_requesting_account_id  = true
  skip_metadata_api_check     = true
}`;

it('passes terraform validate, and plans one stack or two StackSets', { timeout: 600_000 }, async () => {
  const { bin, plugins } = await installTerraform();
  const cwd = workspace({ 'provider.tf': PROVIDER });
  cpSync('examples/terraform-stack', cwd, { recursive: true });
  const env = {
    ...GO_VARIABLES,
    HOME: cwd,
    CHECKPOINT_DISABLE: '1',
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_ENDPOINT_URL: 'http://127.0.0.1:9',
  };
  const terraform = (...args) => run(join(bin, 'terraform'), args, { cwd, env });

  async function plan(variables) {
    writeFileSync(
      join(cwd, 'terraform.tfvars.json'),
      JSON.stringify({ files: resolve('dist/template'), bucket: 'code', ...variables }),
    );
    await terraform('plan', '-input=false', '-out=plan');
    const { resources } = JSON.parse(await terraform('show', '-json', 'plan')).planned_values.root_module;
    return (type) => resources.filter((one) => one.type === `aws_${type}`).map(({ values }) => values);
  }

  await terraform('init', `-plugin-dir=${plugins}`);
  expect(JSON.parse(await terraform('validate', '-json'))).toMatchObject({ valid: true, diagnostics: [] });

  const alone = await plan({ parameters: { Email: 'security@example.com' } });
  const zips = readdirSync('dist/template').filter((name) => name.endsWith('.zip'));
  expect(alone('s3_object').map(({ key }) => key)).toEqual([
    ...zips,
    expect.stringMatching(/^access-drift-\w+\.json$/),
  ]);
  expect(alone('cloudformation_stack')).toMatchObject([
    { parameters: { Email: 'security@example.com', AllowRemediation: 'false', CodePrefix: '' } },
  ]);
  // CloudFormation would keep an earlier release's defaults if they were not stated.
  const defaults = { Kubernetes: 'true', Iam: 'true', People: 'true', CreateDashboard: 'false' };
  expect(alone('cloudformation_stack')).toMatchObject([{ parameters: defaults }]);
  expect([...alone('cloudformation_stack_set'), ...alone('s3_bucket_policy')]).toEqual([]);

  const many = await plan({
    stack_set: { organization_id: 'o-a1b2c3d4e5', organizational_unit_ids: ['ou-a1b2-c3d4e5f6'] },
    reader_role_parameters: { TrustedPrincipalArn: 'arn:aws:iam::444455556666:role/security' },
  });
  expect(many('cloudformation_stack')).toEqual([]);
  expect(many('cloudformation_stack_set_instance')).toHaveLength(2);
  const [, readerRole] = many('cloudformation_stack_set');
  expect(Object.keys(readerRole.parameters).sort()).toEqual(
    Object.keys(readTemplate(PLAIN_TEMPLATES.readerRole).Parameters).sort(),
  );
});
