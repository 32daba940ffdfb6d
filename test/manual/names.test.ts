// Whatever a user can type, or must recognize, is named on some page.
import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { FINDING_KINDS } from '../../shared/model/finding.js';
import { GUARDS } from '../../shared/model/guard.js';
import { commandsAndFlags } from '../release/surface/commands.js';
import { MANUAL } from './guide.js';

const manual = MANUAL.map((page) => readFileSync(page, 'utf8')).join('\n');
const words = new Set(manual.match(/[$\w-]+/g));

function expectNamed(names: string[]) {
  expect(names.length).toBeGreaterThan(10);
  expect([...new Set(names)].filter((name) => !words.has(name))).toEqual([]);
}

it('names every command and flag', { timeout: 120_000 }, async () => {
  const facts = (await commandsAndFlags()).join('\n');
  expectNamed(facts.match(/^[\w-]+|--[\w-]+/gm));
});

it('names every key of the desired state', () => {
  const keys: string[] = [];
  JSON.parse(readFileSync('schema/access-drift.schema.json', 'utf8'), (key, value) => {
    if (key === 'properties') keys.push(...Object.keys(value));
    return value;
  });
  expectNamed(keys);
});

it('names every kind of finding, and every guard', () => expectNamed([...Object.keys(FINDING_KINDS), ...GUARDS]));
