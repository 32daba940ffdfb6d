import { randomUUID } from 'node:crypto';
import type { Input, Protocol } from '../service.js';
import { xmlReply } from './xml.js';

/** A form carries only text, so each service names its fields of other types. */
export type FieldTypes = Record<string, 'number' | 'boolean'>;

type Tree = Map<string, Tree | string>;

/** Nests dotted names such as `Filter.1.Value.2`. */
function nest(form: URLSearchParams): Tree {
  const root: Tree = new Map();
  for (const [name, value] of form) {
    const steps = name.split('.');
    const leaf = steps.pop() as string;
    let node = root;
    for (const step of steps) {
      if (!(node.get(step) instanceof Map)) node.set(step, new Map());
      node = node.get(step) as Tree;
    }
    node.set(leaf, value);
  }
  return root;
}

const isList = (node: Tree | string) => node instanceof Map && node.has('1');

function formDecoder(types: FieldTypes, listName: (wireName: string) => string): Protocol['decode'] {
  function read(node: Tree | string, name = ''): unknown {
    if (typeof node === 'string') {
      if (types[name] === 'number') return Number(node);
      return types[name] === 'boolean' ? node === 'true' : node;
    }
    if (isList(node)) return [...node.values()].map((item) => read(item));
    const [members, entries] = [node.get('member'), node.get('entry')];
    if (members) return read(members);
    if (entries) {
      const pairs = read(entries) as Input[];
      return Object.fromEntries(pairs.map((pair) => [pair.Name ?? pair.key, pair.Value ?? pair.value]));
    }
    return Object.fromEntries([...node].map(([key, child]) => [isList(child) ? listName(key) : key, read(child, key)]));
  }
  return ({ body }) => {
    const { Action, Version: _, ...input } = read(nest(new URLSearchParams(body.toString()))) as Input;
    return { operation: String(Action), input };
  };
}

export function awsQuery(types: FieldTypes = {}): Protocol {
  return {
    decode: formDecoder(types, (name) => name),
    encode: (output, operation) =>
      xmlReply(200, `${operation}Response`, {
        [`${operation}Result`]: output,
        ResponseMetadata: { RequestId: randomUUID() },
      }),
    encodeError: ({ status, code, message }) =>
      xmlReply(status, 'ErrorResponse', {
        Error: { Type: status < 500 ? 'Sender' : 'Receiver', Code: code, Message: message },
        RequestId: randomUUID(),
      }),
  };
}

export function ec2Query(types: FieldTypes): Protocol {
  return {
    // EC2 names a list in the singular on the wire.
    decode: formDecoder(types, (name) => `${name}s`),
    encode: (output, operation) => xmlReply(200, `${operation}Response`, { requestId: randomUUID(), ...output }),
    encodeError: ({ status, code, message }) =>
      xmlReply(status, 'Response', { Errors: { Error: { Code: code, Message: message } }, RequestID: randomUUID() }),
  };
}
