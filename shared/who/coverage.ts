// What an answer rests on, and what it cannot show.
import { honoursAwsAuth } from '../access/paths.js';
import { groupBy } from '../model/collections.js';
import { selectsAllOf } from '../model/glob.js';
import type { Iam } from '../model/iam.js';
import { COMING_OR_GOING, type Inventory, type LiveCluster, type LiveEndpoint, wasRead } from '../model/inventory.js';
import { DIRECTORY, directoryFailures } from '../model/people.js';
import { isSettling } from '../model/rule.js';
import { includesType, typesIn } from '../model/scope.js';
import { describeTarget, refOf, TARGET_TYPES, type TargetRef, targetKey } from '../model/target.js';
import { byText, listOf } from '../model/text.js';
import { namePrincipal } from '../report/wording.js';
import type { ClusterRow, WhoQuestion, WhoTarget } from './answer.js';
import { droppedInDoubt } from './cluster-rows.js';
import { scopeOfQuestion } from './question.js';

type Status = Pick<WhoTarget, 'status' | 'reason'>;

const ONLY_AWS_AUTH = 'It is in CONFIG_MAP mode, so all of its access is in aws-auth. Add --kubernetes to read that.';

export function targetsOf({ account, unlisted, clusters, endpoints, people }: Inventory): WhoTarget[] {
  const unreadPeople = directoryFailures({ people }).map(({ reason }) => reason);
  const targets: WhoTarget[] = [
    ...clusters.map((cluster) => ({ account, ...refOf(cluster), ...statusOf(cluster), ...notReadIn(cluster) })),
    ...endpoints.map((endpoint) => ({ account, ...refOf(endpoint), ...endpointStatus(endpoint) })),
    ...[...groupBy(unlisted, ({ region }) => region)].map(([region, listings]) => ({
      ...({ account, type: 'region', region, name: region } as const),
      ...unknown(listings.map(({ failure }) => failure.reason)),
    })),
    ...(unreadPeople.length > 0 ? [{ account, ...DIRECTORY, ...unknown(unreadPeople) }] : []),
  ];
  return targets.sort((a, b) => byText(targetKey(a), targetKey(b)));
}

function unknown(reasons: string[]): Status {
  return { status: 'unknown', reason: [...new Set(reasons)].join(' ') };
}

function statusOf({ status, failure, settings, awsAuth, rbac, identityProviders }: LiveCluster): Status {
  if (COMING_OR_GOING.has(status)) return { status: 'pending', reason: `It is ${status}, so its access was not read.` };
  if (failure) return unknown([failure.reason]);
  const reasons = [awsAuth, rbac, identityProviders].flatMap((section) =>
    section && 'failure' in section ? section.failure.reason : [],
  );
  if (wasRead(awsAuth) && awsAuth.unread) reasons.push(awsAuth.unread);
  if (reasons.length > 0)
    return unknown([...reasons.map((reason) => reason.replace(/\.?$/, '.')), 'Only the rest of its access is shown.']);
  const isCovered = settings.authenticationMode !== 'CONFIG_MAP' || awsAuth;
  return isCovered ? { status: 'read' } : { status: 'not-covered', reason: ONLY_AWS_AUTH };
}

function notReadIn(cluster: LiveCluster): Pick<WhoTarget, 'notRead'> {
  if (cluster.failure || COMING_OR_GOING.has(cluster.status)) return {};
  const notRead = [
    ...(honoursAwsAuth(cluster) && !cluster.awsAuth ? (['aws-auth'] as const) : []),
    ...(cluster.rbac ? [] : (['RBAC'] as const)),
  ];
  return notRead.length > 0 ? { notRead } : {};
}

function endpointStatus({ failure, tags }: LiveEndpoint): Status & Pick<WhoTarget, 'label'> {
  return { ...(failure ? unknown([failure.reason]) : { status: 'read' }), ...(tags?.Name && { label: tags.Name }) };
}

/** What a filter dropped, though it may be what was asked for. */
export function leftOut(rows: ClusterRow[], question: WhoQuestion): string[] {
  const dropped = droppedInDoubt(rows, question);
  const names = (wanted: ClusterRow[]) =>
    listOf(wanted.map(({ principal, account }) => namePrincipal(principal, account)));
  const [ungraded, escalating] = [names(dropped.ungraded), names(dropped.escalating)];
  return [
    ungraded && `Whether the ungraded access of ${ungraded} amounts to ${question.grade}. Leave out --grade to see it.`,
    escalating &&
      `Those who can reach ${question.namespace} by first becoming cluster admin: ${escalating}. Ask with --grade cluster-admin alone.`,
  ].filter(Boolean);
}

export function unnamedPeople(
  { account, people }: Inventory,
  unnamed: string[],
  { principals }: WhoQuestion,
): string[] {
  if (!people)
    return principals ? ['Whether the name is that of a person in Identity Center. Add --people to look.'] : [];
  const names = listOf(unnamed.map((principal) => namePrincipal(principal, account)));
  return names ? [`Who is behind ${names}, which Identity Center does not have.`] : [];
}

export function blindSpots(inventory: Inventory, targets: WhoTarget[], iam: Iam, question: WhoQuestion): string[] {
  const { clusters, endpoints, regions } = inventory;
  const about = (wanted: TargetRef[], sentence: (names: string) => string) =>
    wanted.length > 0 && sentence(listOf(wanted.map(({ name }) => name).sort()));
  const without = (section: 'aws-auth' | 'RBAC') => targets.filter(({ notRead }) => notRead?.includes(section));
  const providers = groupBy(
    clusters.flatMap(({ identityProviders, ...cluster }) =>
      wasRead(identityProviders) ? identityProviders.providers.map(({ issuerUrl }) => ({ ...cluster, issuerUrl })) : [],
    ),
    ({ issuerUrl }) => issuerUrl,
  );
  const iamFault = clusters.length > 0 && (iam.failures.role ?? iam.failures.user);
  const hidesAllGroups = question.principals && !question.endpoints && !question.address;

  return [
    ...targets.flatMap((target) => (target.reason ? describeUnread({ ...refOf(target), reason: target.reason }) : [])),
    ...unsought(inventory, question),
    about(without('aws-auth'), (names) => `Whoever aws-auth lets into ${names}. Add --kubernetes to read it.`),
    about(
      without('RBAC'),
      (names) =>
        `What RBAC gives to groups and usernames on ${names}, which may be cluster admin. Add --kubernetes to read it.`,
    ),
    about(
      clusters.filter(({ settings }) => settings.authenticationMode === 'CONFIG_MAP'),
      (names) =>
        `The creator of ${names}. In CONFIG_MAP mode, whoever created a cluster is an admin whom no API shows.`,
    ),
    about(
      clusters.filter(({ identityProviders }) => !identityProviders),
      () => 'Whether anyone signs in through an OIDC provider. Add --kubernetes to list the providers.',
    ),
    ...[...providers].map(([issuer, on]) =>
      about(
        on,
        (names) =>
          `Who signs in to ${names} through the OIDC provider ${issuer}. Only the users and groups that RBAC names are shown.`,
      ),
    ),
    iamFault && `Whether every role and user shown still exists, since IAM could not be listed: ${iamFault.reason}`,
    clusters.length > 0 &&
      `${inventory.people ? 'Who is behind the accounts and providers that a role trusts' : 'Who can assume each role'}, and whom IAM allows to give themselves an access entry.`,
    about(
      endpoints.filter(({ rules }) => hidesAllGroups && rules.some(({ accessGroupId }) => accessGroupId === undefined)),
      (names) => `What any VPN group reaches through the all-groups rules of ${names}. Add --endpoint to see it.`,
    ),
    about(
      endpoints.filter(({ rules }) => rules.some(isSettling)),
      (names) => `Whether the rules that are changing on ${names} have taken effect. They are shown as if they had.`,
    ),
    endpoints.length > 0 &&
      (inventory.people
        ? "Whether a VPN group's members may use its SAML application, and whether routes and security groups let their traffic through."
        : 'Who is in each VPN group, and whether routes and security groups let its traffic through.'),
    `Regions other than ${regions.join(', ')}.`,
  ].filter((sentence) => sentence !== false && sentence !== undefined);
}

export function describeUnread(target: TargetRef & { reason?: string }): string {
  return `All or part of ${describeTarget(target)}: ${target.reason}`;
}

/** A library's caller may ask about more than it read. */
function unsought({ scope }: Inventory, question: WhoQuestion): string[] {
  const asked = scopeOfQuestion(question);
  return typesIn(asked).flatMap((type) => {
    const { noun, filter } = TARGET_TYPES[type];
    const read = scope[filter];
    if (!includesType(scope, type)) return `Any ${noun}, since none was read.`;
    return read && !selectsAllOf(read, asked[filter] ?? ['*']) ? `Any ${noun} other than ${read.join(', ')}.` : [];
  });
}
