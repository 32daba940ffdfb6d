import { isRecord } from '../desired/yaml-tree.js';
import { asList, asMap, type Fields, type Found, typedFields } from './found.js';
import { policyOf, type Resource, readResources } from './resources.js';

const MANAGED_BY = 'terraform';

const KINDS = new Map<unknown, Resource['kind']>([
  ['aws_eks_access_entry', 'entry'],
  ['aws_eks_access_policy_association', 'association'],
  ['aws_ec2_client_vpn_authorization_rule', 'rule'],
  ['aws_ec2_client_vpn_endpoint', 'endpoint'],
  ['kubernetes_config_map', 'kubernetes-object'],
  ['kubernetes_config_map_v1', 'kubernetes-object'],
  ['kubernetes_config_map_v1_data', 'kubernetes-object'],
  ['kubernetes_manifest', 'kubernetes-object'],
  ['kubectl_manifest', 'kubernetes-object'],
]);

/** A state file, the `show -json` of a state or a plan, or the EKS module's `access_entries`. */
export function readTerraform(json: unknown): Found | undefined {
  const root = asMap(json);
  if (root.version === 4 && Array.isArray(root.resources)) return readResources(inState(root.resources), MANAGED_BY);
  if ('format_version' in root) {
    return readResources(inModules(asMap(root.planned_values ?? root.values).root_module), MANAGED_BY);
  }
  const labelled = Object.entries(asMap(root.access_entries ?? root));
  return labelled.some(([, entry]) => 'principal_arn' in asMap(entry)) ? readModuleInput(labelled) : undefined;
}

function resourceOf({ mode, type }: Fields, attributes: unknown, owners: unknown[]): Resource[] {
  const kind = KINDS.get(type);
  return kind && mode !== 'data' ? [{ kind, attribute: (name) => asMap(attributes)[name], owners }] : [];
}

function inState(resources: unknown[]): Resource[] {
  return resources.map(asMap).flatMap((resource) =>
    asList(resource.instances)
      .map(asMap)
      .filter(({ deposed }) => !deposed)
      .flatMap(({ attributes }) => resourceOf(resource, attributes, [resource.provider, resource.module])),
  );
}

function inModules(root: unknown): Resource[] {
  const modules = [asMap(root)];
  // The list grows as it is walked, so depth costs no stack.
  for (const module of modules) for (const child of asList(module.child_modules)) modules.push(asMap(child));
  return modules.flatMap(({ resources, address }) =>
    asList(resources)
      .map(asMap)
      .filter(({ deposed_key }) => !deposed_key)
      .flatMap((resource) => resourceOf(resource, resource.values, [address])),
  );
}

function readModuleInput(labelled: [string, unknown][]): Found {
  const notes: Found['notes'] = [];
  const entries = labelled.map(([label, value]) => {
    const entry = typedFields(
      value,
      ['principal_arn', 'type', 'user_name', 'kubernetes_groups', 'policy_associations', 'tags'],
      label,
      notes,
    );
    const associations = entry.policy_associations;
    return {
      principalArn: entry.principal_arn,
      type: entry.type,
      username: entry.user_name,
      kubernetesGroups: entry.kubernetes_groups,
      policies: (isRecord(associations) ? Object.values(associations) : asList(associations))
        .map(asMap)
        .map(({ policy_arn, access_scope }) => policyOf(policy_arn, access_scope)),
      managedBy: MANAGED_BY,
    };
  });
  return { entries, rules: [], notes };
}
