import { readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { groupBy, sortedSet } from '../shared/model/collections.js';

/** The licences of the packages that were bundled, which ask to travel with their code. */
export async function writeNotices(bundledFiles: string[]): Promise<void> {
  const roots = sortedSet(bundledFiles.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
  const packages = await Promise.all(roots.map(readLicence));
  const notices = [...groupBy(packages, ({ text }) => text)].map(
    ([text, sharing]) => `${sharing.map(({ name }) => name).join('\n')}\n\n${text}`,
  );
  await writeFile('dist/THIRD-PARTY-NOTICES', notices.join(`\n${'-'.repeat(80)}\n`));
}

async function readLicence(root: string): Promise<{ name: string; text: string }> {
  const { name, version, license } = JSON.parse(await readFile(join(root, 'package.json'), 'utf8'));
  const files = (await readdir(root)).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  const texts = await Promise.all(files.map((file) => readFile(join(root, file), 'utf8')));
  return { name: `${name} ${version} (${license})`, text: texts.join('\n') };
}
