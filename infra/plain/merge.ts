import { isDeepStrictEqual } from 'node:util';

type Fields = Record<string, unknown>;
export type Template = Record<string, Fields>;
/** What stands in one place when each condition alone is false. */
type Without<T = unknown> = [condition: string, value: T][];

const NO_VALUE = { Ref: 'AWS::NoValue' };

/**
 * The construct decides as it is synthesized, and a template as it is deployed. This joins the template for which every
 * condition holds with those for which one does not, and puts each difference under its condition.
 */
export function mergeTemplates(full: Template, without: Without<Template>): Template {
  const conditions = { ...full.Conditions };

  function allOf(names: string[]): string {
    const name = names.join('And');
    conditions[name] ??= { 'Fn::And': names.map((Condition) => ({ Condition })) };
    return name;
  }

  function mergeSection(section: string): Fields {
    const ids = new Set([full, ...without.map(([, other]) => other)].flatMap((one) => Object.keys(one[section] ?? {})));
    return Object.fromEntries(
      [...ids].map((id) => {
        const { absent, present } = byPresence(without.map(([name, other]) => [name, other[section]?.[id]]));
        if (!full[section]?.[id]) throw new Error(`${id} exists only while a condition is false.`);
        const merged = merge(full[section][id], present, id) as Fields;
        return [id, absent.length > 0 ? { Condition: allOf(absent), ...merged } : merged];
      }),
    );
  }

  const merged = { ...full, Resources: mergeSection('Resources'), Outputs: mergeSection('Outputs') };
  return { ...merged, Conditions: conditions };
}

function byPresence(without: Without) {
  return {
    absent: without.filter(([, value]) => value === undefined).map(([name]) => name),
    present: without.filter(([, value]) => value !== undefined),
  };
}

function merge(value: unknown, without: Without, path: string): unknown {
  const differing = without.filter(([, other]) => !isDeepStrictEqual(other, value));
  const { absent, present } = byPresence(differing);
  return absent.reduce((inner, name) => ({ 'Fn::If': [name, inner, NO_VALUE] }), mergePresent(value, present, path));
}

function mergePresent(value: unknown, without: Without, path: string): unknown {
  const [first, second] = without;
  if (!first) return value;
  if (Array.isArray(value)) {
    // In a policy, the CDK writes a list of one as that item.
    const lists: Without<unknown[]> = without.map(([name, other]) => [name, align(value, [other].flat(), path)]);
    const at = (index: number): Without => lists.map(([name, list]) => [name, list[index]]);
    return value.map((item, index) => merge(item, at(index), `${path}/${index}`));
  }
  if (isFields(value) && without.every(([, other]) => isFields(other))) {
    const keys = new Set([value, ...without.map(([, other]) => other as Fields)].flatMap(Object.keys));
    const at = (key: string): Without => without.map(([name, other]) => [name, (other as Fields)[key]]);
    return Object.fromEntries([...keys].map((key) => [key, merge(value[key], at(key), `${path}/${key}`)]));
  }
  if (second) throw new Error(`${path} depends on both ${first[0]} and ${second[0]}.`);
  return { 'Fn::If': [first[0], value ?? NO_VALUE, first[1]] };
}

/** Lines `other` up with `list`, with a gap for each item that it lacks. An item of its own takes the next place. */
function align(list: unknown[], other: unknown[], path: string): unknown[] {
  if (other.length === list.length) return other;
  const rest = [...other];
  const isNext = (item: unknown) => isDeepStrictEqual(item, rest[0]);
  const aligned = list.map((item) => (isNext(item) || !list.some(isNext) ? rest.shift() : undefined));
  if (rest.length > 0) throw new Error(`${path} gains items while a condition is false.`);
  return aligned;
}

/** A call such as `Fn::Join` is one value. */
function isFields(value: unknown): value is Fields {
  const isObject = typeof value === 'object' && value !== null && !Array.isArray(value);
  return isObject && !Object.keys(value).some((key) => key === 'Ref' || key.startsWith('Fn::'));
}
