// A program written against a release must work with every later one. If this fails, change the code, not the fixtures.
import { readdirSync, readFileSync } from 'node:fs';
import { beforeAll, describe, expect, it } from 'vitest';
import { readSurface } from './surface/read.js';

const RELEASES = 'test/fixtures/release';
const without = (facts: string[], others: string[]) => facts.filter((fact) => !others.includes(fact));

let current: Awaited<ReturnType<typeof readSurface>>;
beforeAll(async () => {
  current = await readSurface();
}, 300_000);

describe.each(readdirSync(RELEASES))('since %s', (version) => {
  const { offers, asksFor } = JSON.parse(readFileSync(`${RELEASES}/${version}/surface.json`, 'utf8'));

  it.each(Object.keys(offers))('nothing has been removed or renamed in the %s', (part) => {
    expect(offers[part]).not.toEqual([]);
    expect(without(offers[part], current.offers[part])).toEqual([]);
  });

  it.each(Object.keys(asksFor))('the stack asks for no new permission %s', (part) => {
    expect(current.asksFor[part]).not.toEqual([]);
    expect(without(current.asksFor[part], asksFor[part])).toEqual([]);
  });
});
