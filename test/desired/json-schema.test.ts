import { readdirSync, readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { parseDesiredState } from '../../shared/desired/parse.js';
import { jsonSchema } from '../../shared/desired/schema.js';

const shipped = JSON.parse(readFileSync('schema/access-drift.schema.json', 'utf8'));
const validate = new Ajv({ strict: false }).compile(shipped);
const example = readFileSync('examples/access.yaml', 'utf8');
const pages = readdirSync('docs').flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : []));
const manual = ['README.md', ...pages]
  .flatMap((page) => [...readFileSync(page, 'utf8').matchAll(/```yaml\n(.*?)```/gs)].map(([, text]) => text))
  .filter((text) => !text.includes('kind: ClusterConfig'));

it('is current: `npm run schema` writes it', () => {
  expect(shipped).toEqual(jsonSchema());
});

it.each([example, ...manual])('accepts example %#, as the validator does', (text) => {
  validate(parse(text, { merge: true }));
  expect(validate.errors).toBeNull();
  const head = text.includes('version: 1') ? [] : [{ name: 'head', text: 'version: 1\nregions: all' }];
  expect(() => parseDesiredState([...head, { name: 'example', text }])).not.toThrow();
});

it.each([
  ['kubernetesGroups:', 'kubernetesGroup:'],
  ['mode: enforce', 'mode: repair'],
  ['version: 1', 'version: 2'],
  ['- name: staging\n    region', '- region'],
  ['- permissionSet: Developers', '- reason: none'],
  ['authorizeAllGroups: true', 'authorizeAllGroups: false'],
  ['{ type: cluster }', '{}'],
])('refuses %j changed to %j, as the validator does', (from, to) => {
  const text = example.replace(from, to);
  expect(validate(parse(text))).toBe(false);
  expect(() => parseDesiredState([{ name: 'example', text }])).toThrow('The desired state has');
});
