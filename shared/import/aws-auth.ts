import { refusal } from '../desired/source-file.js';
import { readYaml, type YamlDocument } from '../desired/yaml.js';
import type { Path } from '../desired/yaml-tree.js';
import { asList, asMap, type Found, typedFields } from './found.js';
import { migrate, wholeAccount } from './mappings.js';

/** The ConfigMap, alone or in a list. Of any other object, nothing is read. */
export function readAwsAuth(documents: YamlDocument[]): Found | undefined {
  const objects = documents.flatMap((document) => [
    { document, path: [] as Path, object: asMap(document.value) },
    ...asList(asMap(document.value).items).map((item, index) => ({
      document,
      path: ['items', index],
      object: asMap(item),
    })),
  ]);
  const [first, second] = objects.filter(
    ({ object }) => 'mapRoles' in asMap(object.data) || asMap(object.metadata).name === 'aws-auth',
  );
  if (!first) return undefined;
  const { document, path, object } = first;
  if (second) {
    const message = 'This is a second aws-auth ConfigMap. Import each on its own, with its --cluster.';
    throw refusal(document.file, [{ file: document.file, line: second.document.lineOf(second.path), message }]);
  }

  const notes: Found['notes'] = [];
  const data = typedFields(object.data, ['mapRoles', 'mapUsers', 'mapAccounts'], 'data', notes);

  /** Each list is a YAML or JSON document of its own, inside a string. */
  function listIn(key: keyof typeof data): unknown[] {
    const text = data[key];
    if (typeof text !== 'string') return asList(text);
    const inner = readYaml({ name: document.file, text });
    const line = document.lineOf([...path, 'data', key]);
    const faults = inner.faults.map((fault) => ({
      ...fault,
      line,
      message: `${key}, line ${fault.line}: ${fault.message}`,
    }));
    if (faults.length > 0) throw refusal(document.file, faults);
    return inner.documents.flatMap(({ value }) => asList(value));
  }

  const mappings = (['mapRoles', 'mapUsers'] as const).flatMap((key) =>
    listIn(key).map((item) => {
      const { rolearn, userarn, username, groups } = typedFields(
        item,
        ['rolearn', 'userarn', 'username', 'groups'],
        key,
        notes,
      );
      return { arn: rolearn ?? userarn, username, groups };
    }),
  );
  const entries = migrate(mappings, notes);
  return { entries, rules: [], notes: notes.concat(listIn('mapAccounts').map(wholeAccount)) };
}
