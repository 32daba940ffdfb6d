// The step that ends one path into a cluster, and leaves its holder's other paths and everyone else's.
import { canBeAdmin, type Power, type Route } from '../../model/access.js';
import { commandsInside } from '../../model/by-hand.js';
import { groupBy, once, remember } from '../../model/collections.js';
import { customGroups, customUsername, type Entry, policyName, STANDARD } from '../../model/entry.js';
import { indexIam } from '../../model/iam.js';
import { type Inventory, type LiveCluster, wasRead } from '../../model/inventory.js';
import { AUTHENTICATED, describeBinding, describeSubject, type RbacSubject } from '../../model/kubernetes.js';
import { accountOf, isServiceLinked, namePrincipal } from '../../model/principal.js';
import { inAccount, shellCommand, shellWord } from '../../model/shell.js';
import { isBy, isByIam, isThrough, stepOf } from '../../model/steps.js';
import { isAwsAuthUnread } from '../admins.js';
import { isBySession } from '../behind.js';
import { clusterAccess, NODE_GROUPS, signInKey } from '../paths.js';
import { fillTemplate, namesMatching } from '../templates.js';
import { type Cut, type Declared, declaredAt, LINKS } from './cut.js';

const EVERYONE: RbacSubject = { kind: 'Group', name: AUTHENTICATED };

const OF_NODES = 'Nodes or Fargate pods sign in as it, and would drop out of the cluster. Retire them first.';
const UNCOVERED =
  'Without its item, mapAccounts would let it in under its ARN, which is bound. Remove those bindings first.';
const OF_AWS = 'AWS signs in as it, to run a feature of the cluster. Turn that feature off instead.';

export function cutsOnCluster(cluster: LiveCluster, inventory: Inventory, declared?: Declared) {
  const { account, partition } = inventory;
  const access = clusterAccess(cluster, indexIam(inventory), partition);
  const { editAwsAuth, unbind } = commandsInside(cluster, inventory);
  const place = `${account} ${cluster.region} ${cluster.name}`;
  const where = shellCommand([`--region=${cluster.region}`, `--cluster-name=${cluster.name}`]);
  const entries = once(() => new Map(cluster.entries.map((entry) => [entry.principalArn, entry])));
  const routesOf = once(() => groupBy(access.routes().filter(isByIam), ({ principal }) => principal));
  const signInsOf = once(() => groupBy(access.routes().filter(isByIam), userOf));
  const bindings = once(() => groupBy(wasRead(cluster.rbac) ? cluster.rbac.bindings : [], describeBinding));
  const unbound = new Map<Power, Cut>();

  const eks = (call: string, principal: string, ...flags: string[]) =>
    `aws eks ${call} ${where} ${shellCommand([`--principal-arn=${principal}`, ...flags])}`;
  const mayBeAdmin = (power: Power) => canBeAdmin(power) || (!access.rbac && power.grade === 'ungraded');

  /** All powers of a route that starts at a subject have that subject. */
  const subjectOf = ({ powers: [power] }: Route) => power && stepOf(power, 'subject')?.subject;

  function userOf(route: Route): string | undefined {
    const subject = subjectOf(route);
    return subject?.kind === 'User' ? subject.name : undefined;
  }

  function ofBinding(power: Power, subject: RbacSubject, name: string): Cut {
    return {
      key: `unbind ${place} ${name} ${describeSubject(subject)}`,
      summary: `Take ${describeSubject(subject)} out of ${name} on ${cluster.name}`,
      ...unbind(subject, bindings().get(name) ?? []),
      ...declaredAt(declared?.binding(cluster, power)),
      takes: mayBeAdmin(power) ? [LINKS.holder(cluster, describeSubject(subject))] : [],
    };
  }

  /** `writtenAs` is left out where the step takes the whole entry or mapping. */
  function about(route: Route, power: Power, kind: string, writtenAs?: string) {
    const subject = stepOf(power, 'subject')?.subject;
    const own = routesOf().get(route.principal) ?? [route];
    const taken = own.filter((one) => !writtenAs || (subject && subjectOf(one)?.name === subject.name));
    const isAdmin = mayBeAdmin(power) || taken.some(({ powers }) => hasAdmin(powers));
    return {
      key: `${kind} ${place} ${route.principal}${writtenAs ? ` ${writtenAs}` : ''}`,
      ...declaredAt(declared?.signIn(cluster, route, power)),
      takes: isAdmin ? [LINKS.holder(cluster, route.principal)] : [],
    };
  }

  const admins = new Map<readonly Power[], boolean>();
  const hasAdmin = (powers: readonly Power[]) => remember(admins, powers, () => powers.some(mayBeAdmin));

  function groupIn(groups: string[], { principal }: Route, power: Power): string | undefined {
    const subject = stepOf(power, 'subject')?.subject;
    if (subject?.kind !== 'Group') return undefined;
    return groups.find((group) => namesMatching(fillTemplate(group, principal), [subject.name]).length > 0);
  }

  /** Whether a username of its own gives it more than its groups and policies do. */
  const hasOwnName = ({ principal }: Route) =>
    routesOf()
      .get(principal)
      ?.some((one) => userOf(one) !== undefined || one.powers.some((power) => isBy(power, 'username')));

  function whyEntryStays({ principalArn: principal, type }: Entry): string | undefined {
    if (type !== STANDARD) return OF_NODES;
    if (isServiceLinked(principal)) return OF_AWS;
    if (isAwsAuthUnread(cluster))
      return 'aws-auth was not read, and may hold a mapping that this entry hides. Let it be read, and ask again.';
    return (
      access.mappingOf(principal) &&
      'The entry hides a mapping in aws-auth, which would come into force. Remove that mapping first.'
    );
  }

  function ofEntry(route: Route, power: Power, entry: Entry): Cut {
    const { principal } = route;
    const whose = `the access entry of ${namePrincipal(principal, account)} on ${cluster.name}`;
    const policy = stepOf(power, 'policy')?.arn;
    const group = groupIn(customGroups(entry), route, power);
    const first = whyEntryStays(entry);
    const isAll = entry.accessPolicies.length + customGroups(entry).length === 1 && !hasOwnName(route);
    const stays = first !== undefined || !isAll;
    if (policy && stays) {
      return {
        ...about(route, power, 'policy', policy),
        summary: `Take ${policyName(policy)} from ${whose}`,
        command: inAccount(account, eks('disassociate-access-policy', principal, `--policy-arn=${policy}`)),
      };
    }
    if (group && stays) {
      // The groups are read when it is run, so that two such commands do not undo each other.
      const query = `--query=accessEntry.kubernetesGroups[?@!='${group.replaceAll("'", "\\'")}']`;
      const others = `groups=$(${eks('describe-access-entry', principal, query, '--output=json')})`;
      // EKS resets a username that is left out.
      const username = customUsername(entry);
      const update = `${eks('update-access-entry', principal)}${username ? ` ${shellWord(`--username=${username}`)}` : ''}`;
      return {
        ...about(route, power, 'entry', group),
        summary: `Take the group ${group} from ${whose}`,
        command: inAccount(account, `${others} && ${update} --kubernetes-groups "$groups"`),
      };
    }
    const command = inAccount(account, eks('delete-access-entry', principal));
    return { ...about(route, power, 'entry'), summary: `Delete ${whose}`, ...(first ? { first } : { command }) };
  }

  function ofMapping(route: Route, power: Power): Cut {
    const { principal: written = '', list, groups = [] } = access.mappingOf(route.principal) ?? {};
    const whose = `aws-auth on ${cluster.name}`;
    const id = stepOf(route, 'account')?.id;
    if (id) {
      return {
        ...about(route, power, 'mapping'),
        key: `mapping ${place} ${id}`,
        summary: `Take account ${id} out of ${whose}`,
        ...editAwsAuth(`Remove ${id} from mapAccounts.`),
        note: 'That ends the access of everyone in the account who has no mapping of their own.',
        takes: [LINKS.holder(cluster, id)],
      };
    }
    const name = namePrincipal(route.principal, account);
    const group = groupIn(groups, route, power);
    // Without its own item, the principal would sign in through its account's, under its own ARN.
    const isUncovered =
      access.mappingOf(`arn:${partition}:iam::${accountOf(written)}:root`)?.list === 'mapAccounts' &&
      [...(access.rbac?.users.keys() ?? [])].some((user) => signInKey(user) === signInKey(written));
    const isNode = groups.includes('system:nodes');
    const hasMore = groups.length > 1 || hasOwnName(route) || isUncovered;
    if (group && hasMore && !(isNode && NODE_GROUPS.includes(group)) && !isThrough(power, EVERYONE)) {
      return {
        ...about(route, power, 'mapping', group),
        summary: `Take the group ${group} from ${name} in ${whose}`,
        ...editAwsAuth(`In ${list}, remove ${group} from the groups of ${written}.`),
      };
    }
    const first = isNode ? OF_NODES : isUncovered && UNCOVERED;
    return {
      ...about(route, power, 'mapping'),
      summary: `Take ${name} out of ${whose}`,
      ...(first ? { first } : editAwsAuth(`Remove every item for ${written} from ${list}.`)),
    };
  }

  /** Whether the route's powers end each by its own binding: the subject is the holder, or is one caller's name. */
  function isOwnSubject(route: Route): boolean {
    const user = userOf(route);
    if (!isByIam(route) || isBySession(route)) return true;
    return user !== undefined && (signInsOf().get(user) ?? []).every(({ principal }) => principal === route.principal);
  }

  function cutOf(route: Route, power: Power): Cut {
    const [subject, binding] = [stepOf(power, 'subject')?.subject, stepOf(power, 'binding')?.binding];
    if (subject && binding && isOwnSubject(route))
      return remember(unbound, power, () => ofBinding(power, subject, describeBinding(binding)));
    const entry = isBy(route, 'entry') && entries().get(route.principal);
    if (entry) return ofEntry(route, power, entry);
    if (isBy(route, 'mapping')) return ofMapping(route, power);
    const issuer = stepOf(route, 'oidc')?.issuer;
    return {
      key: `provider ${place} ${issuer}`,
      summary: `Stop ${issuer} from putting anyone in ${route.principal} on ${cluster.name}`,
      edit: 'Associate the provider again with a groupsPrefix, and add that prefix to the groups that RBAC binds.',
      takes: [],
    };
  }

  return {
    cutOf,
    /** `shared`: each power has a step, which is the same on every route. `one`: a single step ends them all. */
    spreadOf: (route: Route) => (!subjectOf(route) ? 'each' : !isOwnSubject(route) ? 'one' : 'shared'),
  };
}
