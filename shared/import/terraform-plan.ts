// What a plan's configuration asks for. Its planned values alone can lack resources, and hold what was set by hand.
import type { ReviewNote } from '../desired/draft.js';
import { isRecord } from '../desired/yaml-tree.js';
import type { Note } from './carry.js';
import { asList, asMap, asText, type Fields, type Named } from './found.js';
import { listByType, type Resource } from './resource.js';
import { changeableParts } from './resources.js';
import { type Instance, inModules, instanceOf, resourceOf } from './terraform-state.js';

/** Without these, nothing of the resource can be declared. */
const NEEDED: Partial<Record<Resource['kind'], string[]>> = {
  entry: ['principal_arn', 'cluster_name'],
  association: ['principal_arn', 'cluster_name', 'policy_arn', 'access_scope.type', 'access_scope.namespaces'],
  rule: ['client_vpn_endpoint_id', 'target_network_cidr', 'access_group_id', 'authorize_all_groups'],
  binding: ['metadata.namespace', 'role_ref.name', 'subject.name', 'subject.namespace'],
  'identity-provider': ['cluster_name', 'oidc.issuer_url'],
};

/** The provider leaves these as they are live, unless the configuration sets them. */
const COMPUTED = ['kubernetes_groups', 'user_name', 'username', 'access_policies'];
const CHANGEABLE = [...COMPUTED, 'access_scope', 'description'];
/** A scope, within a policy. */
const MAX_DEPTH = 2;

interface Context {
  /** Its item of `resource_changes`, and of `resource_drift`. */
  change?: Fields;
  drift?: Fields;
  /** Undefined if the plan has no configuration for it. */
  expressions?: Fields;
}

export function inPlan(plan: Fields, named: Named, notes: ReviewNote[]): Resource[] {
  const changes = byAddress(plan.resource_changes);
  const drifts = byAddress(plan.resource_drift);
  const configurationOf = configurations(plan);
  const isConfigured = (instance: Instance) => configurationOf(instance).expressions !== undefined;
  const instances = withUnplanned(plan, changes, isConfigured, notes);

  // An option can stand for a target that the plan creates, but not for two.
  const createsSeveral = (target: keyof Named) =>
    instances.filter(({ kind, values }) => kind === target && values.id === undefined).length > 1;
  const supplied = [
    ...(named.cluster && !createsSeveral('cluster') ? ['cluster_name'] : []),
    ...(named.endpoint && !createsSeveral('endpoint') ? ['client_vpn_endpoint_id'] : []),
  ];

  return instances.flatMap((instance) => {
    const { expressions, provider, providerAlias, region } = configurationOf(instance);
    const context = { change: changes.get(instance.address), drift: drifts.get(instance.address), expressions };
    const note = (message: string) => notes.push({ subject: instance.address, message });
    if (!isKnown(instance, context, supplied, note)) return [];
    const { values, configured } = withoutHandMade(instance, context, note);
    return resourceOf({
      ...instance,
      values: { ...values, region: values.region ?? region },
      isConfigured: (name) => configured.includes(name),
      provider,
      providerAlias,
    });
  });
}

function byAddress(changes: unknown): Map<unknown, Fields> {
  const current = asList(changes)
    .map(asMap)
    .filter(({ deposed }) => !deposed);
  return new Map(current.map(({ address, change }) => [address, asMap(change)]));
}

/**
 * A plan made with -target, -exclude or -refresh-only plans only some resources, or none. Not every version says so, but
 * a whole plan has a change, if only a no-op, for everything in its prior state.
 */
function withUnplanned(
  plan: Fields,
  changes: Map<unknown, Fields>,
  isConfigured: (instance: Instance) => boolean,
  notes: ReviewNote[],
): Instance[] {
  const planned = inModules(plan.planned_values).filter(({ deposed }) => !deposed);
  const moved = asList(plan.resource_changes).map((item) => asMap(item).previous_address);
  const known = new Set([...planned.map(({ address }) => address), ...changes.keys(), ...moved]);
  const prior = inModules(asMap(plan.prior_state).values).filter(({ deposed }) => !deposed);
  const isUnplanned = ({ address }: Instance) => !known.has(address);
  // A refresh has already taken what was deleted by hand out of the prior state.
  const deleted = asList(plan.resource_changes ? [] : plan.resource_drift)
    .map(asMap)
    .filter(({ change }) => asList(asMap(change).actions).includes('delete'))
    .flatMap((item) => instanceOf(item, asMap(item.change).before, item.module_address))
    .filter((instance) => !instance.deposed && isConfigured(instance));
  const unplanned = [...prior, ...deleted].filter(isUnplanned);

  if (plan.complete === false && !plan.prior_state) {
    const message = 'Left out whatever it does not target, since it has no prior state. Plan without -target.';
    notes.push({ subject: 'The plan', message });
  } else if (plan.complete === false || (plan.resource_changes && unplanned.length > 0)) {
    // A plan that only refreshes has no changes at all, and its prior state is what was asked for.
    const message = 'It covers only some resources, as with -target. The others are taken from its prior state.';
    notes.push({ subject: 'The plan', message });
  }

  const deferred = asList(plan.deferred_changes)
    .map((item) => asMap(asMap(item).resource_change))
    .flatMap((item) => instanceOf(item, {}, item.module_address))
    .filter(({ kind }) => kind in NEEDED);
  notes.push(...listByType(deferred, 'The plan defers this change. Import again after the apply.'));
  for (const { address, kind } of prior) {
    if (!(kind in NEEDED) || !asList(changes.get(address)?.actions).includes('forget')) continue;
    notes.push({
      subject: address,
      message: 'Not imported: Terraform forgets it, but it stays live. Declare it yourself.',
    });
  }
  return [...planned, ...unplanned];
}

function configurations(plan: Fields) {
  const { root_module: root, provider_config: providers } = asMap(plan.configuration);
  const byAddress = new Map<string, Fields>();
  const modules = [{ prefix: '', module: asMap(root) }];
  for (const { prefix, module } of modules) {
    for (const resource of asList(module.resources).map(asMap)) byAddress.set(prefix + resource.address, resource);
    for (const [name, call] of Object.entries(asMap(module.module_calls))) {
      modules.push({ prefix: `${prefix}module.${name}.`, module: asMap(asMap(call).module) });
    }
  }
  return ({ address }: Instance) => {
    const resource = byAddress.get(address.replace(/\[(\d+|"([^"\\]|\\.)*")\]/g, ''));
    const provider = asText(resource?.provider_config_key);
    const { alias, expressions } = asMap(asMap(providers)[provider ?? '']);
    return {
      expressions: resource && asMap(resource.expressions),
      provider,
      providerAlias: asText(alias),
      region: asMap(asMap(expressions).region).constant_value,
    };
  };
}

/** `after_unknown` has the shape of the values, with `true` wherever one is not known yet. */
function isUnknown({ change }: Context, path: string): boolean {
  const leaves = path
    .split('.')
    .reduce(
      (nodes, key) => nodes.flatMap((node) => (node === true ? node : asMap(node)[key])),
      [change?.after_unknown],
    );
  return leaves.includes(true);
}

/** Lists what is known only after apply, and says whether enough is left to declare. */
function isKnown({ kind, values }: Instance, context: Context, supplied: string[], note: Note): boolean {
  const later = 'known only after apply. Import again then.';
  const [needed] = (NEEDED[kind] ?? []).filter((path) => !supplied.includes(path) && isUnknown(context, path));
  if (needed) {
    note(`Left out: its ${needed === 'principal_arn' ? 'principal' : needed} is ${later}`);
    return false;
  }
  const isAwsAuth = kind === 'config-map' && asList(values.metadata).some((item) => asMap(item).name === 'aws-auth');
  const bodies = kind === 'manifest' ? ['yaml_body', 'manifest'] : isAwsAuth ? ['data'] : [];
  const unknown = asMap(context.change?.after_unknown);
  const isUnknownBody = (name: string) =>
    unknown[name] === true || (name === 'data' && Object.values(asMap(unknown.data)).includes(true));
  if (bodies.some(isUnknownBody)) {
    note(`Left out: it may grant access, but its content is ${later}`);
    return false;
  }
  for (const name of kind === 'entry' ? COMPUTED : []) {
    // On a new entry these are unknown if they are merely null, as a module's variable often is.
    const references = asList(asMap(context.expressions?.[name]).references);
    const awaitsResource = references.some((reference) => !/^(var|each|local|count)\./.test(String(reference)));
    if (isUnknown(context, name) && (unknown[name] !== true || awaitsResource)) {
      note(`Left out in part: its ${name} is ${later}`);
    }
  }
  return true;
}

/** `configured` names the attributes that are known to be the configuration's own. */
function withoutHandMade(instance: Instance, { change, drift, expressions }: Context, note: Note) {
  const values = { ...instance.values };
  const configured: string[] = [];
  const held = changeableParts(resourceOf(instance));
  const isNew = asList(change?.actions).includes('create');

  for (const name of ['entry', 'association', 'rule'].includes(instance.kind) ? CHANGEABLE : []) {
    const planned = instance.values[name];
    const constant = constantOf(expressions?.[name]);
    const [before, after] = [drift?.before, drift?.after].map((side) => asMap(side)[name]);
    const restore = (value: unknown, why: string) => {
      if (isSame(value, planned)) return;
      values[name] = value;
      note(`Its live ${name} is not imported: ${why}`);
    };

    if (isNew || (change?.before && !isSame(asMap(change.before)[name], planned))) configured.push(name);
    else if (expressions && COMPUTED.includes(name) && !(name in expressions)) {
      if (held.includes(name)) restore(undefined, 'the configuration does not set it.');
    } else if (constant !== undefined && name !== 'access_policies') {
      configured.push(name);
      if (held.includes(name) || asList(constant).length > 0) {
        restore(constant, 'the configuration gives another.');
      }
    } else if (drift?.before && drift.after && !isSame(before, after) && isSame(after, planned)) {
      restore(before, 'it was changed outside Terraform.');
    } else if (change && !COMPUTED.includes(name)) configured.push(name);
  }
  return { values, configured };
}

/** Undefined if any of it is computed. A nested block is a list of maps of expressions. */
function constantOf(expression: unknown): unknown {
  if (!Array.isArray(expression)) return asMap(expression).constant_value;
  const parts = Object.entries(asMap(expression[0])).map(([key, part]) => [key, asMap(part).constant_value]);
  return parts.length > 0 && parts.every(([, value]) => value !== undefined) ? [Object.fromEntries(parts)] : undefined;
}

/** Null, "" and [] all mean nothing, and a set has no order. */
function isSame(a: unknown, b: unknown): boolean {
  const normal = (value: unknown, depth = 0): string => {
    const items = asList(value).map((item) => {
      if (!isRecord(item) || depth > MAX_DEPTH) return String(item);
      const stated = Object.entries(item).filter(([, part]) => asList(part).length > 0);
      return stated.map(([key, part]) => `${key}: ${normal(part, depth + 1)}`).sort();
    });
    return JSON.stringify(items.sort());
  };
  return normal(a) === normal(b);
}
