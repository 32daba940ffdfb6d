import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Fleet } from './fleet.js';
import { scratch, timeProgram } from './measure.js';

const PREFIX = process.env.BENCH_TERRAFORM ?? '.tools/terraform';
const DIRECTORY = join(scratch, 'terraform');

export const INSTALL_TERRAFORM = `micromamba create -p ./.tools/terraform -c conda-forge terraform terraform-provider-aws`;
export const hasTerraform = existsSync(join(PREFIX, 'plugins'));

interface Resource {
  type: string;
  importId: string;
  body: object;
}

function terraform(...args: string[]) {
  process.env.CHECKPOINT_DISABLE = '1';
  return timeProgram(resolve(PREFIX, 'bin/terraform'), [...args, '-no-color', '-input=false'], DIRECTORY);
}

/** Has Terraform import the fleet. Its resources do not refer to each other, which makes its graph as cheap as can be. */
export async function adoptFleet(fleet: Fleet): Promise<void> {
  const all = resourcesOf(fleet).map((resource, index) => ({ ...resource, name: `r${index}` }));
  rmSync(DIRECTORY, { recursive: true, force: true });
  mkdirSync(DIRECTORY);
  writeJson('main.tf.json', {
    provider: { aws: { skip_metadata_api_check: true } },
    resource: all.map(({ type, name, body }) => ({ [type]: { [name]: body } })),
  });
  writeJson('imports.tf.json', {
    import: all.map(({ type, name, importId }) => ({ to: `${type}.${name}`, id: importId })),
  });
  await terraform('init', `-plugin-dir=${resolve(PREFIX, 'plugins')}`);
  await terraform('apply', '-auto-approve');
  writeJson('imports.tf.json', {});
}

/** Throws unless the plan is empty. */
export function terraformPlan(...args: string[]) {
  return terraform('plan', '-detailed-exitcode', ...args);
}

function writeJson(name: string, value: object): void {
  writeFileSync(join(DIRECTORY, name), JSON.stringify(value));
}

function resourcesOf({ clusters, vpnEndpoints }: Fleet): Resource[] {
  const entries = clusters.flatMap(({ name, entries }) =>
    entries.flatMap(({ principalArn, accessPolicies }): Resource[] => {
      const entry = { cluster_name: name, principal_arn: principalArn };
      return [
        { type: 'aws_eks_access_entry', importId: `${name}:${principalArn}`, body: entry },
        ...accessPolicies.map(({ policyArn, accessScope }) => ({
          type: 'aws_eks_access_policy_association',
          importId: `${name}#${principalArn}#${policyArn}`,
          body: { ...entry, policy_arn: policyArn, access_scope: accessScope },
        })),
      ];
    }),
  );
  const rules = vpnEndpoints.flatMap(({ id, rules }) =>
    rules.map(({ targetNetworkCidr, accessGroupId }) => ({
      type: 'aws_ec2_client_vpn_authorization_rule',
      importId: `${id},${targetNetworkCidr},${accessGroupId}`,
      body: { client_vpn_endpoint_id: id, target_network_cidr: targetNetworkCidr, access_group_id: accessGroupId },
    })),
  );
  return [...entries, ...rules];
}
