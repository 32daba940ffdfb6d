import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { afterEach, beforeEach, expect, it } from 'vitest';
import { fileSource, readSourceFiles, readTextFile } from '../../shared/desired/files.js';
import { SAVED_AS } from '../support/encodings.js';

const EXAMPLE = readFileSync('examples/access.yaml', 'utf8').replace('Office', 'Büro');
let directory: string;

beforeEach(() => {
  directory = mkdtempSync(join(tmpdir(), 'desired-'));
});
afterEach(() => rmSync(directory, { recursive: true }));

function save(name, content) {
  const path = join(directory, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

it.each(Object.entries(SAVED_AS))('reads the same state and version from a file saved as %s', async (_, encode) => {
  const clean = await fileSource([save('access.yaml', EXAMPLE)]).read();
  expect(clean.state.vpnEndpoints[0].authorizationRules[0].description).toBe('Büro network');
  expect(await fileSource([save('access.yaml', encode(EXAMPLE))]).read()).toEqual(clean);
});

it('reads every document below a directory once, in order, and no hidden one', async () => {
  for (const name of ['b.yml', 'a.YAML', 'team/c.json', 'README.md', '.github/ci.yml', '.#a.yaml']) save(name, '');
  const files = await readSourceFiles([directory, join(directory, 'b.yml')]);
  expect(files.map(({ name }) => relative(directory, name))).toEqual(['a.YAML', 'b.yml', join('team', 'c.json')]);
});

it('names what it cannot read', async () => {
  await expect(readSourceFiles([join(directory, 'no.yaml')])).rejects.toThrow(/no\.yaml: no such file/);
  await expect(readSourceFiles([directory])).rejects.toThrow('holds no .yaml');
});

it('reads a file at the size limit and refuses one past it', async () => {
  const limit = 1024 * 1024;
  expect(await readTextFile(save('at', 'x'.repeat(limit)), limit)).toHaveLength(limit);
  await expect(readTextFile(save('past', 'x'.repeat(limit + 1)), limit)).rejects.toThrow('the limit of 1 MB');
});

it('notices that a file changed after it was read', async () => {
  const source = fileSource([save('access.yaml', EXAMPLE)]);
  const { version } = (await source.read()).revision;
  expect(await source.currentVersion()).toBe(version);
  save('access.yaml', EXAMPLE.replace('mode: notify', 'mode: enforce'));
  expect(await source.currentVersion()).not.toBe(version);
  await expect(source.read(version)).rejects.toThrow('changed during the run');
});
