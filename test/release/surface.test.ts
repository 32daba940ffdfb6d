// A program written against a release must work with every later one. If this fails, change the code, not the fixtures.
// An upgrade may read more, and makes no new kind of write.
import { readdirSync, readFileSync } from 'node:fs';
import { beforeAll, describe, expect, it } from 'vitest';
import { readSurface } from './surface/read.js';

const RELEASES = 'test/fixtures/release';
const without = (facts: string[], others: string[]) => facts.filter((fact) => !others.includes(fact));

/** What was taken away on purpose. CHANGELOG.md gives each its upgrade step. */
const INTENDED_BREAKS = [
  {
    what: 'there is no dashboard without dashboard: true',
    parts: /^stack IDs \((default|writing|every option|own topic)\)$/,
    facts: / AWS::CloudWatch::Dashboard | output Dashboard$|\/Monitoring\/Dashboard\/Resource$/,
  },
  {
    what: 'an inventory says where Kubernetes is turned off, and no longer where it is asked for',
    parts: /^exported types$/,
    facts: /^Inventory\.insideRequests\[/,
  },
  {
    what: 'an inventory no longer declares a field that no read ever set',
    parts: /^exported types$/,
    facts: /^Inventory\.clusters\[\]\.awsAuth\.unread: /,
  },
  {
    what: "an inventory holds a trust policy's statements, and no longer words about them",
    parts: /^exported types$/,
    facts: /^Inventory\.iam\.(roles|users)\.principals\[\]\.trust\.trusted\b/,
  },
  {
    what: 'reader-access prints a script unless it is given a cluster',
    parts: /^commands/,
    facts: /^reader-access --format defaults to yaml$/,
  },
];
const isIntended = (part: string, fact: string) =>
  INTENDED_BREAKS.some(({ parts, facts }) => parts.test(part) && facts.test(fact));

/** Anything else counts as a write: a wildcard, a managed policy, and assuming a role or invoking a function too. */
const READ = /^([\w-]+:(Describe|Filter|Get|List|Lookup)\w+|kms:Decrypt)$/;

const surfaceOf = (version: string) => JSON.parse(readFileSync(`${RELEASES}/${version}/surface.json`, 'utf8'));

let current: Awaited<ReturnType<typeof readSurface>>;
beforeAll(async () => {
  current = await readSurface();
}, 300_000);

describe.each(readdirSync(RELEASES))('since %s', (version) => {
  const { offers, asksFor } = surfaceOf(version);

  it.each(Object.keys(offers))('nothing has been removed or renamed in the %s', (part) => {
    expect(offers[part]).not.toEqual([]);
    expect(without(offers[part], current.offers[part]).filter((fact) => !isIntended(part, fact))).toEqual([]);
  });

  it.each(Object.keys(asksFor))('the stack asks for no new permission to write %s', (part) => {
    expect(current.asksFor[part]).not.toEqual([]);
    expect(without(current.asksFor[part], asksFor[part]).filter((action) => !READ.test(action))).toEqual([]);
  });
});

it.each(INTENDED_BREAKS)('lists a break that was really made: $what', ({ parts, facts }) => {
  const removed = readdirSync(RELEASES)
    .flatMap((version) => Object.entries(surfaceOf(version).offers))
    .flatMap(([part, offered]) => (parts.test(part) ? without(offered, current.offers[part]) : []));
  expect(removed).toContainEqual(expect.stringMatching(facts));
});

it('keeps the dashboard of a stack that asks for it', () => {
  expect(without(surfaceOf('0.2.0').offers['stack IDs (default)'], current.offers['stack IDs (dashboard)'])).toEqual(
    [],
  );
});
