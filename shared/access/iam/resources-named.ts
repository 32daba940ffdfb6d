// Which resources a caller's policies could be about, so that it is not tried on every role of an account.
import { countBefore, sortedSet } from '../../model/collections.js';
import type { Policy } from '../../model/policy.js';
import { byText } from '../../model/text.js';
import type { Caller } from './callers.js';
import { statementsAbout } from './rules.js';
import { exampleOf } from './wildcards.js';

/** What follows an ARN's account, as in `role/ci`. A pattern too short to have one may match any. */
const nameIn = (arn: string) => /^(?:[^:]*:){5}(.*)$/s.exec(arn)?.[1] ?? '*';

function patternsFor(policies: (Policy | undefined)[], action: string): string[] {
  return policies.flatMap((policy) => {
    if (!policy || 'unreadable' in policy) return policy ? '*' : [];
    return statementsAbout(policy.statements, action)
      .filter(({ effect }) => effect === 'Allow')
      .flatMap(({ resources }) => (!resources || resources.not ? '*' : resources.patterns));
  });
}

const OF_OTHER_SERVICE = /^arn:[^:]*:(?!iam:)[^:*?$]+:/;
const END = '\n';

/** Gives, lazily, those of IAM's resources on which a caller may be allowed an action. It goes by what each pattern starts with. */
export function indexByArn<Item extends { arn: string }>(items: Iterable<Item>) {
  const sorted = [...items]
    .map((item) => ({ name: nameIn(item.arn) + END, item }))
    .sort((a, b) => byText(a.name, b.name));

  const firstFrom = (start: string) => countBefore(sorted, ({ name }) => name >= start);

  return function* named(caller: Caller, actions: string[]): Generator<Item> {
    // Most users may manage their own keys.
    const own = caller.arn.slice(caller.arn.lastIndexOf('/') + 1);
    const names = actions
      .flatMap((action) => patternsFor(caller.policies, action))
      .filter((pattern) => !OF_OTHER_SERVICE.test(pattern))
      .map((pattern) => nameIn(pattern).replace(/\$\{aws:username\}/gi, own));
    // A name with no wildcard is given the end that each sorted one has, so that it starts no longer name.
    let covered: string | undefined;
    for (const start of sortedSet(names.map((name) => `${name}${END}`.replace(/[*?$].*/s, '')))) {
      if (covered !== undefined && start.startsWith(covered)) continue;
      covered = start;
      for (let at = firstFrom(start), next = sorted[at]; next?.name.startsWith(start); next = sorted[++at])
        yield next.item;
    }
  };
}

/** ARNs for something that the caller makes and names, such as `usual`: one for each pattern that it is held to. */
export function newArns(caller: Caller, action: string, usual: string): string[] {
  const parts = usual.split(':');
  const [type] = nameIn(usual).split(/[/:]/);
  const fitting = patternsFor([...caller.policies, caller.boundary], action).map((pattern) => {
    const [, , , region = '*'] = pattern.split(':');
    const name = nameIn(pattern).startsWith(type ?? '') ? exampleOf(nameIn(pattern)) : nameIn(usual);
    return [...parts.slice(0, 3), /^[a-z\d-]+$/.test(region) ? region : parts[3], parts[4], name].join(':');
  });
  return [...new Set(fitting)];
}
