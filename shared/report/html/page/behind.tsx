// Draws who is behind a role or a group: each person and principal, and the roles that they assume on the way.
import type { ComponentChildren } from 'preact';
import { type Assumer, nameAssumer } from '../../../model/assumer.js';
import { type Group, groupBy, uniqueBy } from '../../../model/collections.js';
import { namePrincipal, type Person, permissionSetOf } from '../../../model/principal.js';
import { NameLink, Some } from './parts.js';
import { People, Step } from './path.js';

interface Props {
  account: string;
  /** In words, and only those that `assumers` do not tell. */
  trusts: string[];
  people: Person[];
  assumers: Assumer[];
  /** The holder's own step, with which each line ends. */
  children: ComponentChildren;
}

export function Behind({ account, trusts, people, assumers, children }: Props) {
  const ofSet = groupBy(assumers, ({ principal, outside }) => (outside ? undefined : permissionSetOf(principal)));
  const fromPeople = [
    ...groupBy(people, ({ group, through, condition }) => `${through} ${group} ${condition}`).values(),
  ].flatMap((members) => {
    const chains = (members[0].through && ofSet.get(members[0].through)) || [];
    const own = chains.filter(({ session }) => !session || members.some(({ name }) => name === session));
    const roles = uniqueBy(
      own.map(({ through }) => through),
      String,
    );
    return (roles[0] ? roles : [[]]).map((through) => ({ members, through }));
  });
  // A permission set whose people are drawn needs no line of its own.
  const drawn = new Set(people.flatMap(({ through }) => (through && ofSet.get(through)) || []));
  const others = groupBy(
    assumers.filter((one) => !drawn.has(one)),
    ({ through, condition, administrator }) => `${through} ${condition} ${administrator}`,
  );
  const line = (start: ComponentChildren, through: string[] = [], condition?: string) => (
    <ol class="path behind">
      {start}
      {through.map((role) => (
        <Step key={role} kind="through">
          <NameLink name={role}>{namePrincipal(role, account)}</NameLink>
        </Step>
      ))}
      {condition && <Step kind="only if">{condition}</Step>}
      {children}
    </ol>
  );
  return (
    <>
      <Some
        items={fromPeople}
        most={4}
        draw={({ members, through }) => line(<Members members={members} />, through, members[0].condition)}
      />
      <Some
        items={[...others.values()]}
        most={4}
        draw={(alike) => line(<Assumers assumers={alike} account={account} />, alike[0].through, alike[0].condition)}
      />
      <Some items={trusts} most={3} draw={(trust) => line(<Step kind="trusted">{trust}</Step>)} />
    </>
  );
}

function Members({ members }: { members: Group<Person> }) {
  const [{ group, through }] = members;
  const named = (kind: string, name?: string) =>
    name !== undefined && (
      <Step kind={kind}>
        <NameLink name={name} />
      </Step>
    );
  return (
    <>
      <People people={members} />
      {named('group', group)}
      {named('permission set', through)}
    </>
  );
}

function Assumers({ assumers, account }: { assumers: Group<Assumer>; account: string }) {
  const [{ administrator }] = assumers;
  return (
    <Step kind={administrator ? 'administrators, who can assume' : 'can assume'} tone="people">
      <Some
        items={assumers}
        most={administrator ? 3 : 6}
        draw={(one) => <NameLink name={one.principal}>{nameAssumer(one, account)}</NameLink>}
      />
    </Step>
  );
}
