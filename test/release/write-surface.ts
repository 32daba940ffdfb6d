// Usage: npm run build && npx tsx test/release/write-surface.ts
// Before a release: make surface/ use its new options, commands and payloads, and run this. surface.test.ts finds the file.
import { readFileSync, writeFileSync } from 'node:fs';
import { readSurface } from './surface/read.js';

const { version } = JSON.parse(readFileSync('package.json', 'utf8'));
const surface = JSON.stringify(await readSurface(), null, 2);
// A release's fixtures never change, so an existing file is refused.
writeFileSync(`test/fixtures/release/${version}/surface.json`, `${surface}\n`, { flag: 'wx' });
