// Which periods, ways in and people a question is about.
import { remember } from '../model/collections.js';
import { type Grade, isGradeAtLeast } from '../model/effect.js';
import { matchesByAnyName } from '../model/glob.js';
import { isKnownAs } from '../model/known-as.js';
import { permissionSetOf } from '../model/principal.js';
import type { Period } from './answer.js';
import { awaitsRbac } from './inside.js';

/** As `who` goes by it. A group that RBAC was not read for may give anything, so it stays. */
export function withGrade<P extends Period>(period: P, floor: Grade | undefined): P[] {
  if (!floor) return [period];
  const access = period.access.filter((way) => way.escalation || isGradeAtLeast(way.grade, floor) || awaitsRbac(way));
  return access.length > 0 ? [{ ...period, access }] : [];
}

/** Which of a cluster's subjects can matter to a question about these names. Any permission set may lead to a person. */
export function mayBeNamed(principals: string[], hasPeople: boolean): (subject: string) => boolean {
  const known = new Map<string, boolean>();
  return (principal) =>
    remember(
      known,
      principal,
      () => isKnownAs({ principal }, principals) || (hasPeople && !!permissionSetOf(principal)),
    );
}

/** A period keeps all its people if it is named itself, and otherwise those who are named, or whose group is. */
export function withNamed<P extends Period>(period: P, principals: string[] | undefined, hasEndpoints: boolean): P[] {
  if (!principals) return [period];
  const { grant } = period;
  const grantee = 'paths' in grant ? { principal: grant.principalArn } : grant;
  const exclusions = principals.filter((name) => name.startsWith('!'));
  const isNamed = isKnownAs(grantee, principals);
  if (!isKnownAs(grantee, ['*', ...exclusions])) return [];

  const patterns = (isNamed ? ['*', ...exclusions] : principals).map((name) => name.toLowerCase());
  const people = period.people?.filter(({ name, group = name }) =>
    matchesByAnyName([name.toLowerCase(), group.toLowerCase()], patterns),
  );
  // A rule for all groups admits any group, but would crowd every answer about a role.
  const admitsAll = hasEndpoints && 'targetNetworkCidr' in grant && grant.accessGroupId === undefined;
  if (people?.length) return [{ ...period, people }];
  return admitsAll || (isNamed && !period.people?.length) ? [period] : [];
}
