// The policies that people copy are written by hand, so they are held to the table of sources.
import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { ALL_SOURCES, SOURCES, type Source } from '../../shared/model/sources.js';

const actionsOf = (sources: Source[]) =>
  [...new Set(sources.flatMap((source) => Object.values(SOURCES[source].permissions ?? {}).flat()))].sort();
const BUT_PEOPLE = ALL_SOURCES.filter((source) => source !== 'people' && source !== 'usage');

it.each<[string, Source[]]>([
  ['Permissions for the CLI', BUT_PEOPLE],
  ['Identity Center', ['people']],
])('"%s" gives the permissions of its sources', (heading, sources) => {
  const [, section] = readFileSync('docs/deploying.md', 'utf8').split(`# ${heading}\n`);
  const [, policy] = /```json\n(.*?)```/s.exec(section);
  expect(JSON.parse(policy).Statement[0].Action).toEqual(actionsOf(sources));
});

it('names those of the logs, which no scan needs', () => {
  for (const action of actionsOf(['usage'])) expect(readFileSync('docs/deploying.md', 'utf8')).toContain(action);
});

it("gives them to the example pipeline's reader", () => {
  const [list] = /( +- (ec2|eks):\w+\n)( +- [\w-]+:\w+\n)+/.exec(readFileSync('examples/github-roles.yml', 'utf8'));
  expect(list.match(/[\w-]+:\w+/g)).toEqual(actionsOf(BUT_PEOPLE));
});
