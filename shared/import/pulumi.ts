import { asList, asMap, asText, type Fields, type Found } from './found.js';
import { type Resource, readResources } from './resources.js';

const KINDS = new Map<unknown, Resource['kind']>([
  ['aws:eks/accessEntry:AccessEntry', 'entry'],
  ['aws:eks/accessPolicyAssociation:AccessPolicyAssociation', 'association'],
  ['aws:ec2clientvpn/authorizationRule:AuthorizationRule', 'rule'],
  ['aws:ec2clientvpn/endpoint:Endpoint', 'endpoint'],
  ['kubernetes:core/v1:ConfigMap', 'kubernetes-object'],
  ['kubernetes:core/v1:ConfigMapPatch', 'kubernetes-object'],
]);

/** The key by which Pulumi marks a secret. */
const SIGNATURE = '4dabf18193072939515e22adb298388d';

const camelCase = (name: string) => name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());

/** The output of `pulumi stack export`, or a self-managed backend's checkpoint. */
export function readPulumi(json: unknown): Found | undefined {
  const root = asMap(json);
  const deployment = root.deployment ?? asMap(root.checkpoint).latest;
  if (!deployment) return undefined;
  const all = asList(asMap(deployment).resources).map(asMap);
  const regions = new Map(
    all
      .filter(({ type }) => type === 'pulumi:providers:aws')
      .map((it) => [`${it.urn}::${it.id}`, asMap(it.inputs).region]),
  );
  const notes: Found['notes'] = [];

  const resources = all.flatMap((resource): Resource[] => {
    const kind = KINDS.get(resource.type);
    if (resource.type === 'aws-native:eks:AccessEntry') {
      notes.push({ subject: resource.type, message: 'Left out: only the resources of the aws provider are read.' });
    }
    // `delete` marks the old half of a replacement, and `external` something that the program only looked up.
    if (!kind || resource.delete || resource.external) return [];
    const values: Fields = {
      region: regions.get(String(resource.provider)),
      id: resource.id,
      ...asMap(resource.inputs),
      ...asMap(resource.outputs),
    };
    const attribute = (name: string) => reveal(values[camelCase(name)]);
    return [{ kind, attribute, owners: [resource.provider, resource.parent] }];
  });

  let encrypted = false;
  function reveal(value: unknown): unknown {
    if (!(SIGNATURE in asMap(value))) return value;
    try {
      return JSON.parse(asText(asMap(value).plaintext) ?? '');
    } catch {
      encrypted = true;
      // Not text, so that it is listed as unusable rather than taken for absent.
      return {};
    }
  }

  const found = readResources(resources, 'pulumi');
  if (encrypted) {
    notes.push({ subject: 'Secrets', message: 'Some values are encrypted. Export with --show-secrets to read them.' });
  }
  return { ...found, notes: [...notes, ...found.notes] };
}
