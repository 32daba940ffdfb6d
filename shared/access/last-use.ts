// What the logs say about each way in. They show sign-ins, so all of a principal's ways into one cluster share their use.
import { once, remember } from '../model/collections.js';
import { indexIam } from '../model/iam.js';
import { type Inventory, wasRead } from '../model/inventory.js';
import { isUnusedSince, type Seen } from '../model/last-use.js';
import { isServiceLinked, type Person, permissionSetOf } from '../model/principal.js';
import { isBy, isByIam, ownSubjectOf } from '../model/steps.js';
import { type TargetRef, targetKey } from '../model/target.js';
import { isBefore, later, latest } from '../model/time.js';
import { keyInLogs, lastUseIn, type TargetUsage, VPN_USERS } from '../model/usage.js';
import type { ClusterRoute, VpnRoute } from '../model/who.js';
import { isBySession } from './behind.js';
import { SESSION_NAME } from './templates.js';

export type Way = ClusterRoute | VpnRoute;

const UNKNOWN = {
  unread: 'The logs were not read.',
  subject: 'The logs are read only for those who sign in through IAM or an OIDC provider.',
  aws: "AWS's own roles may be logged without their ARN.",
  account: 'It stands for a whole account. Ask about one of its roles or users.',
  rule: 'Connection logs name no rule or group. Ask about a person.',
  chosen: 'The role is in use, and whoever assumes it chooses the name of their session.',
  unnamed: 'Some sign-ins name nobody, and may be theirs.',
  misnamed: 'The logs may know them by another name than Identity Center does.',
};

const unknown = (usageUnknown: string): Seen => ({ use: { usageUnknown } });

export function targetOfWay(way: Way): TargetRef {
  return { type: 'ranges' in way ? 'vpn-endpoint' : 'cluster', region: way.region, name: way.target };
}

/** The log in which this way's sign-ins are. Undefined if none is read for it. */
export function logOf({ usage }: Inventory, way: Way): TargetUsage | undefined {
  const own = usage?.[targetKey(targetOfWay(way))];
  if ('ranges' in way || isByIam(way)) return own;
  return isBy(way, 'oidc') ? own?.oidc : undefined;
}

/** What is known of a way's use, by anyone or by one of its people. */
interface WayUse {
  own: Seen;
  of(person: Person): Seen;
  /** By somebody whom the question names, and the logs cannot. */
  anonymous: Seen;
}

/**
 * With `from`, a role or an endpoint that nobody has used since then is unused by each of its people too.
 * The results hold on to the logs' last uses, and to nothing else of the inventory.
 */
export function usesIn(inventory: Inventory, from?: string): (way: Way) => WayUse {
  const iam = indexIam(inventory);
  const entries = once(() => entryTimes(inventory));
  const domains = new Map<TargetUsage, Set<string>>();

  return (way) => {
    const log = logOf(inventory, way);
    if ('ranges' in way) {
      if (!log) return untold(UNKNOWN.unread);
      const known = remember(domains, log, () => domainsIn(log, inventory));
      return throughVpn(readerOf(log, VPN_USERS, undefined, from), known);
    }
    const subject = ownSubjectOf(way);
    if (!log) return untold(subject && !isBy(way, 'oidc') ? UNKNOWN.subject : UNKNOWN.unread);
    if (way.component === 'aws' || isServiceLinked(way.principal)) return untold(UNKNOWN.aws);
    if (isBy(way, 'account') && way.principal.endsWith(':root')) return untold(UNKNOWN.account);
    const principal = iam.find(way.principal);
    const times = [
      typeof principal === 'object' ? principal.createdAt : undefined,
      isBy(way, 'entry') ? entries().get(`${way.region} ${way.target} ${way.principal}`) : undefined,
    ];
    const who = subject ? `${subject.kind} ${subject.name}` : keyInLogs(way.principal);
    const createdAt = latest(new Date(0).toISOString(), ...times);
    return intoCluster(readerOf(log, who, createdAt, from), Boolean(permissionSetOf(way.principal)), isBySession(way));
  };
}

function untold(why: string): WayUse {
  const seen = unknown(why);
  return { own: seen, anonymous: seen, of: () => seen };
}

function intoCluster(reader: Reader, namesPeople: boolean, isOneSession: boolean): WayUse {
  const anonymous = reader.someone(namesPeople ? UNKNOWN.misnamed : UNKNOWN.chosen);
  return {
    own: isOneSession ? anonymous : reader.anyone,
    anonymous,
    of: ({ name }) => (namesPeople && SESSION_NAME.test(name) ? reader.session(name) : anonymous),
  };
}

function throughVpn(reader: Reader, domains: Set<string>): WayUse {
  const anonymous = reader.someone(UNKNOWN.misnamed);
  return {
    own: reader.someone(UNKNOWN.rule),
    anonymous,
    of: ({ name }) => (domains.has(domainOf(name)) ? reader.session(name) : anonymous),
  };
}

type Reader = ReturnType<typeof readerOf>;

function readerOf(log: TargetUsage, who: string, createdAt: string | undefined, from: string | undefined) {
  function seen({ at, since }: ReturnType<typeof lastUseIn>): Seen {
    // What was made yesterday has not been unused for months.
    const idleSince = since && latest(since, createdAt, at && later(at, 1));
    if (at) return { use: { lastUsed: at }, idleSince };
    return idleSince ? { use: { unusedSince: idleSince }, idleSince } : unknown(log.shortfall ?? UNKNOWN.unread);
  }

  /** The sign-ins up to `idleSince` may be theirs, so silence after it is told only if it is as long as was asked. */
  function inDoubt(doubtful: Seen, why: string): Seen {
    const { idleSince } = doubtful;
    const asked = from ?? log.since;
    const isLong = idleSince && asked && isUnusedSince(doubtful, asked);
    return { use: isLong ? { unusedSince: idleSince } : { usageUnknown: why }, idleSince };
  }

  const anyone = seen(lastUseIn(log, who));
  return {
    anyone,
    someone: (why: string) => (anyone.use.lastUsed ? inDoubt(anyone, why) : anyone),
    session(name: string): Seen {
      const found = lastUseIn(log, who, name);
      const hasUnnamed = !found.at && log.since && isBefore(log.since, found.since);
      return hasUnnamed ? inDoubt(seen(found), UNKNOWN.unnamed) : seen(found);
    },
  };
}

function entryTimes({ clusters }: Inventory): Map<string, string> {
  return new Map(
    clusters.flatMap(({ region, name, entries }) =>
      entries.map(({ principalArn, createdAt }) => [`${region} ${name} ${principalArn}`, createdAt]),
    ),
  );
}

const domainOf = (name: string) => name.toLowerCase().split('@')[1] ?? '';

/**
 * A VPN user's name is whatever the SAML application sends, which need not be their user name. Silence counts against
 * someone only if the log is seen to call a colleague of the same domain by theirs.
 */
function domainsIn(log: TargetUsage, { people }: Inventory): Set<string> {
  const members = wasRead(people) ? people.groups.flatMap((group) => ('members' in group ? group.members : [])) : [];
  return new Set(members.filter(({ name }) => lastUseIn(log, VPN_USERS, name).at).map(({ name }) => domainOf(name)));
}
