// The two ways in which Terraform writes resources: a state file, and the modules of `show -json`.
import { asList, asMap, asText, type Fields } from './found.js';
import { kindOf, type Resource } from './resource.js';

/** A tainted instance is like any other: it is live, and its replacement will be the same. */
export interface Instance extends Omit<Resource, 'attribute'> {
  values: Fields;
  /** The old half of a replacement. */
  deposed: boolean;
}

export const resourceOf = (instance: Instance): Resource => ({
  ...instance,
  attribute: (name) => instance.values[name],
});

/** From a resource of `show -json`, or an item of a plan's changes. A data source only looks at what others made. */
export function instanceOf(resource: Fields, values: unknown, parent: unknown): Instance[] {
  const kind = kindOf(resource.type);
  if (!kind || resource.mode === 'data') return [];
  const [type, name] = [String(resource.type), asText(resource.name) ?? ''];
  const address = asText(resource.address) ?? [parent, type, name].filter(Boolean).join('.');
  const deposed = Boolean(resource.deposed ?? resource.deposed_key);
  return [{ kind, type, address, values: asMap(values), deposed, parent: asText(parent) }];
}

export function inState(resources: unknown[]): Instance[] {
  return resources.map(asMap).flatMap((resource) => {
    const provider = asText(resource.provider);
    const providerAlias = /\]\.([\w-]+)$/.exec(provider ?? '')?.[1];
    return asList(resource.instances)
      .map(asMap)
      .flatMap(({ attributes, deposed, index_key: key }) =>
        instanceOf({ ...resource, deposed }, attributes, resource.module).map((instance) => ({
          ...instance,
          address: instance.address + (key === undefined ? '' : `[${JSON.stringify(key)}]`),
          provider,
          providerAlias,
        })),
      );
  });
}

export function inModules(values: unknown): Instance[] {
  const modules = [asMap(asMap(values).root_module)];
  // The list grows as it is walked, so depth costs no stack.
  for (const module of modules) for (const child of asList(module.child_modules)) modules.push(asMap(child));
  return modules.flatMap(({ resources, address }) =>
    asList(resources)
      .map(asMap)
      .flatMap((resource) => instanceOf(resource, resource.values, address)),
  );
}
