// From version 1.32, `kubectl create` sends protobuf. The field numbers are those of k8s.io/api's generated.proto.
import { AwsError } from '../service.js';
import type { Manifest } from './manifests.js';

const MAGIC = Buffer.from('k8s\0');
const LENGTH_DELIMITED = 2;

/** A message's strings and nested messages, by field number. Its only other fields are whole numbers, which are skipped. */
function messageOf(bytes: Buffer = Buffer.alloc(0)) {
  const fields: [number, Buffer][] = [];
  let at = 0;
  function varint(): number {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = bytes.readUInt8(at++);
      value += (byte % 128) * scale;
      if (byte < 128) return value;
    }
  }
  while (at < bytes.length) {
    const [tag, size] = [varint(), varint()];
    if (tag % 8 !== LENGTH_DELIMITED) continue;
    fields.push([tag >> 3, bytes.subarray(at, at + size)]);
    at += size;
  }
  const all = (number: number) => fields.filter(([each]) => each === number).map(([, value]) => value);
  return { all, text: (number: number) => all(number)[0]?.toString() || undefined };
}

const RULE_FIELDS = ['verbs', 'apiGroups', 'resources', 'resourceNames', 'nonResourceURLs'];

function ruleOf(bytes: Buffer): object {
  const { all } = messageOf(bytes);
  const lists = RULE_FIELDS.map((name, index) => [name, all(index + 1).map(String)] as const);
  return Object.fromEntries(lists.filter(([, values]) => values.length > 0));
}

function fromProtobuf(bytes: Buffer): object {
  const envelope = messageOf(bytes);
  const [type, object] = [messageOf(envelope.all(1)[0]), messageOf(envelope.all(2)[0])];
  const [metadata, role] = [messageOf(object.all(1)[0]), messageOf(object.all(3)[0])];
  const pairs = (number: number) =>
    Object.fromEntries(
      metadata
        .all(number)
        .map(messageOf)
        .map(({ text }) => [text(1), text(2) ?? '']),
    );
  const head = {
    apiVersion: type.text(1),
    kind: type.text(2),
    metadata: { name: metadata.text(1), namespace: metadata.text(3), labels: pairs(11), annotations: pairs(12) },
  };
  if (!head.kind?.endsWith('Binding')) return { ...head, rules: object.all(2).map(ruleOf) };
  return {
    ...head,
    subjects: object
      .all(2)
      .map(messageOf)
      .map(({ text }) => ({ kind: text(1), apiGroup: text(2), name: text(3), namespace: text(4) })),
    roleRef: { apiGroup: role.text(1), kind: role.text(2), name: role.text(3) },
  };
}

export function decodeBody(body: Buffer): Partial<Manifest> {
  try {
    const isProtobuf = body.subarray(0, MAGIC.length).equals(MAGIC);
    return Object(isProtobuf ? fromProtobuf(body.subarray(MAGIC.length)) : JSON.parse(body.toString()));
  } catch {
    throw new AwsError(
      'BadRequest',
      'The sandbox takes JSON, or a role or a binding as protobuf. Try "kubectl apply".',
      400,
    );
  }
}
