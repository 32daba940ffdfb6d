// Someone who joins a group becomes cluster admin with no entry changing, so no finding reports it.
import type { FindingAlert, TargetAlert } from '../model/alert.js';
import { groupBy, sortedSet } from '../model/collections.js';
import { DIRECTORY, type Person, userNames } from '../model/people.js';
import { permissionSetOf } from '../model/principal.js';
import { isAtLeast } from '../model/severity.js';
import { describeTarget, type TargetRef, targetKey, targetOf } from '../model/target.js';
import { count, listOf } from '../model/text.js';
import { isBefore } from '../model/time.js';
import { type AdminRole, alertFields, type Ledger, type Observation } from './ledger.js';

const SEVERITY = 'high';
const MOST_NAMED = 8;
/** So that an alert fits in a digest. `who` lists them all. */
const MOST_CARRIED = 200;

interface Gain extends Person {
  arn: string;
  clusters: TargetRef[];
}

/** A role's first read only sets what is known, and a failed one leaves that as it was. `told` are this run's alerts. */
export function observeAdmins({ admins: known }: Ledger, observation: Observation, told: FindingAlert[]) {
  const { admins: read, minimumSeverity } = observation;
  if (!read) return { admins: known, alerts: [] };
  const next = new Map((known ?? []).map((role) => [role.arn, role]));
  const hadAlready = holdings(known ?? [], told);
  const found = new Map(read.roles.map((role) => [role.arn, role]));
  const gains: Gain[] = [];

  for (const arn of new Set([...next.keys(), ...found.keys()])) {
    const before = next.get(arn);
    if (isBefore(read.readAt, before?.readAt)) continue;
    const { clusters: seen = [], people } = found.get(arn) ?? {};
    const seenKeys = new Set(seen.map(targetKey));
    // Where the role itself is new, an entry changed, which a finding reports.
    const kept = before?.clusters.filter((one) => seenKeys.has(targetKey(one)) || !read.rulesOut(one)) ?? [];
    const clusters = distinct([...kept, ...seen]);
    if (clusters.length === 0) next.delete(arn);
    else if (people) next.set(arn, { arn, readAt: read.readAt, clusters, people: userNames(people) });
    else if (before) next.set(arn, { ...before, clusters });

    const members = new Set(before?.people);
    for (const person of people?.filter(({ name }) => before && !members.has(name)) ?? []) {
      const gained = kept.filter((cluster) => !hadAlready(person.name, cluster));
      if (gained.length > 0) gains.push({ ...person, arn, clusters: gained });
    }
  }
  return {
    admins: [...next.values()],
    alerts: isAtLeast(SEVERITY, minimumSeverity) ? alertsOf(gains, observation) : [],
  };
}

/** Whether someone was an admin there through any role, or is named as one by a finding's alert. */
function holdings(known: AdminRole[], told: FindingAlert[]) {
  const named = told
    .filter(({ event }) => event === 'opened' || event === 'worsened')
    .flatMap(({ finding }) =>
      finding.effects
        .filter((effect) => 'grade' in effect && effect.grade === 'cluster-admin' && effect.change === 'gains')
        .map(({ people = [] }) => ({ clusters: [targetOf(finding)], people: userNames(people) })),
    );
  const sets = [...known, ...named].map(({ clusters, people }) => ({
    clusters: new Set(clusters.map(targetKey)),
    people: new Set(people),
  }));
  return (name: string, cluster: TargetRef) =>
    sets.some(({ clusters, people }) => people.has(name) && clusters.has(targetKey(cluster)));
}

/** One for all who gained the same clusters in the same way. */
function alertsOf(gains: Gain[], observation: Observation): TargetAlert[] {
  const byPerson = [...groupBy(gains, ({ name }) => name)].map(([name, own]) => ({
    name,
    ways: sortedSet(own.map(describeWay)),
    clusters: distinct(own.flatMap(({ clusters }) => clusters)),
  }));
  const alike = groupBy(byPerson, ({ ways, clusters }) => JSON.stringify([ways, sortedSet(clusters.map(targetKey))]));
  return [...alike].map(([key, same]) => {
    const { ways = [], clusters = [] } = same[0] ?? {};
    const people = sortedSet(same.map(({ name }) => name));
    const where = clusters.length === 1 ? clusters.map(describeTarget).join() : count(clusters.length, 'cluster');
    const morePeople = people.length - MOST_CARRIED;
    return {
      ...alertFields('person-gained' as const, key, observation),
      severity: SEVERITY,
      target: DIRECTORY,
      message: `${listOf(people, MOST_NAMED)} gained cluster admin on ${where}, through ${listOf(ways, 3, '; ')}.`,
      people: people.slice(0, MOST_CARRIED),
      ...(morePeople > 0 && { morePeople }),
      clusters,
    };
  });
}

function describeWay({ arn, group }: Gain): string {
  const set = `permission set ${permissionSetOf(arn)}`;
  return group === undefined ? `a direct assignment to ${set}` : `group ${group} and ${set}`;
}

function distinct(clusters: TargetRef[]): TargetRef[] {
  return [...new Map(clusters.map((cluster) => [targetKey(cluster), cluster])).values()];
}
