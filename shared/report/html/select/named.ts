// The ways that the names in a search lead to. The engine's `select` decides, as it does for `who`.

import { select } from '../../../access/select.js';
import { sessionsNamedIn } from '../../../access/who/dormant.js';
import { selectSelfGrants } from '../../../access/who/self-grant.js';
import { accountOf, permissionSetOf } from '../../../model/principal.js';
import { ALL_GROUPS } from '../../../model/rule.js';
import { stepOf } from '../../../model/steps.js';
import type { NameKind } from '../../../model/who.js';
import type { PageData } from '../data.js';
import { principalsOf, type Term, termsOf } from './search.js';
import { behindOn, type ClusterWay, selfGrantsIn, type VpnWay, waysIn } from './unpack.js';

/** Each name is tried on every binding to a session, and a letter or two may stand for thousands. */
const MOST_SESSIONS = 20;

/** Each way has only the people and assumers whom the search leaves in. */
export function selectNamed(data: PageData, text?: string) {
  const terms = termsOf(data, text);
  const all = waysIn(data);
  if (terms.length === 0)
    return { terms, isFound: true, ...byType(all), selfGrants: selfGrantsIn(data), unsure: byType([]) };

  const principals = principalsOf(terms);
  const isTheirs = sessionsNamedIn({ principals: principals.slice(0, terms.length + MOST_SESSIONS) });
  const found = select(all, { principals }, (way) => behindOn(data, way), isTheirs).map(({ way, ...behind }) =>
    behind.people === way.people && behind.assumedBy === way.assumedBy ? way : { ...way, ...behind },
  );
  const selfGrants = selectSelfGrants(selfGrantsIn(data), { principals }, ({ people }) => ({ people })).map(
    ({ way, people, isIndirect }) => ({ ...way, people, isIndirect }),
  );

  const holders = new Set(found.map(({ holder }) => holder));
  const rest = all.filter(({ holder }) => !holders.has(holder));
  const open = byType(rest.filter((way) => terms.some((term) => mayAdmit(way, term))));
  const { clusters, vpn } = byType(found);
  return {
    terms,
    isFound: found.length + selfGrants.length > 0,
    clusters: [...clusters, ...open.clusters],
    vpn: [...open.vpn, ...vpn],
    selfGrants,
    unsure: byType(terms.some(mayBeMember) ? rest.filter((way) => hasUnknownPeople(data, way)) : []),
  };
}

function byType(ways: (ClusterWay | VpnWay)[]) {
  return { clusters: ways.filter((way) => 'powers' in way), vpn: ways.filter((way) => 'ranges' in way) };
}

/**
 * A rule for all groups admits whoever was asked about. `mapAccounts` lets in roles and users that the cluster never names,
 * and only an ARN says which account one is in.
 */
function mayAdmit(way: ClusterWay | VpnWay, { text, is, isExclusion }: Term): boolean {
  if ('ranges' in way) return way.principal === ALL_GROUPS;
  const account = stepOf(way, 'account')?.id;
  if (!account || isExclusion) return false;
  if (text.startsWith('arn:')) return accountOf(text) === account;
  return is.length === 0 || is.some((kind) => kind === 'role' || kind === 'user' || kind === 'permission-set');
}

/** Whether a name of these kinds, or of none that is known, could be a group's member. */
export const isMemberKind = (is: NameKind[]) =>
  is.length === 0 || is.some((kind) => ['person', 'user', 'kubernetes-subject'].includes(kind));

const mayBeMember = ({ mayBePerson, is }: Term) => mayBePerson && isMemberKind(is);

/** Identity Center was refused or turned off, or the group is another provider's. */
function hasUnknownPeople(data: PageData, way: ClusterWay | VpnWay): boolean {
  if (way.people || way.principal === ALL_GROUPS) return false;
  // A page about some names holds no people for a holder that none of them is behind.
  const status = data.holders[way.holder]?.status;
  return status ? status !== 'known' : 'ranges' in way || permissionSetOf(way.principal) !== undefined;
}
