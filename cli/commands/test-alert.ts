import type { Command } from 'commander';
import { type AwsOptions, addOptions, awsOptions, type DeployedOptions, deployedOptions } from '../options.js';
import { print } from '../output.js';

export function addTestAlert(program: Command): void {
  addOptions(
    program.command('test-alert').description('have the stack send an alert, to prove the path to Slack and email'),
    deployedOptions(),
    awsOptions(),
  ).action(testAlert);
}

async function testAlert(options: AwsOptions & DeployedOptions): Promise<void> {
  const [{ withAws }, { invoke }] = await Promise.all([import('../with-aws.js'), import('../invoke.js')]);
  await withAws(options, (aws) => invoke(aws, options.function, { action: 'test-alert' }));
  print(
    'SNS accepted a test alert. If it does not arrive, check that email subscribers have confirmed,\n' +
      "and read the Slack function's log.",
  );
}
