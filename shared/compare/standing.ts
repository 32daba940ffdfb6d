// Who agreed to a path or a rule. It asks the judges that the comparison asks, and makes no findings.
import { clusterAccess, mappingKey } from '../access/paths.js';
import type { AccessPath, Power, Route, Step } from '../model/access.js';
import { once, remember } from '../model/collections.js';
import { type Cover, endOf, type Item, OF_AWS, UNCOMPARED, UNDECLARED } from '../model/cover.js';
import { customUsername, type Entry, policyArn, STANDARD, takesIn } from '../model/entry.js';
import { COMING_OR_GOING, type LiveCluster, type LiveEndpoint, wasRead } from '../model/inventory.js';
import type { Rule } from '../model/rule.js';
import { afterSignIn, isBy, stepOf } from '../model/steps.js';
import { lookupHiding } from './aws-entries.js';
import { expander, listsAllEntries, managesCluster, matches } from './blocks.js';
import { declaredBindings, judgeBinding } from './declared-bindings.js';
import { declaredMappings, judgeMapping, leadsTo } from './declared-mappings.js';
import { declaredRules } from './declared-rules.js';
import { unexpired } from './expiry.js';
import { inForceOn, standingOfEntry } from './judge-entry.js';
import { type Declaration, entryContradiction } from './merge-entry.js';
import { issuer } from './settings.js';
import { subjectsOf } from './subjects.js';
import type { Context } from './target-result.js';

type SignIn = Pick<Route, 'principal' | 'steps'>;

/** A cluster's blocks, joined with each part of it when that is first asked for. Expired items are still here. */
export function declaredOn(cluster: LiveCluster, context: Context) {
  const blocks = context.desired.clusters.filter((block) => matches(block, cluster));
  const inside = { ...context, cluster, access: clusterAccess(cluster, context.iam, context.partition) };
  return {
    blocks,
    inside,
    entries: once(() => new Map(subjectsOf(cluster, blocks, context).subjects.map((one) => [one.principalArn, one]))),
    mappings: once(() => declaredMappings(wasRead(cluster.awsAuth) ? cluster.awsAuth.mappings : [], blocks, inside)),
    bindings: once(() => declaredBindings(blocks, expander(cluster, context.account))),
  };
}

/**
 * A path has two parts that can be declared: the entry, mapping or provider by which one signs in, and a binding.
 * All members of a group share the second, so whoever has routes asks for the parts, and joins them with `weaker`.
 */
export function standingsOn(cluster: LiveCluster, context: Context) {
  const { now, partition } = context;
  const { blocks, inside, entries, mappings, bindings } = declaredOn(cluster, context);
  const isManaged = managesCluster(blocks) && !COMING_OR_GOING.has(cluster.status);
  const undeclared = isManaged ? UNDECLARED : UNCOMPARED;

  /** Those that name the step, or else all, as when it is one that everyone takes. */
  function byNaming<T extends Item>(inForce: T[], names: (item: T) => boolean): Cover {
    if (inForce.length === 0) return OF_AWS;
    return coverBy('declared', inForce.some(names) ? inForce.filter(names) : inForce, now);
  }

  function ofEntry(principal: string, { steps: [step], namespaces }: Power): Cover {
    const subject = entries().get(principal);
    if (!subject?.live || subject.failure) return UNCOMPARED;
    const { live } = subject;
    const inForce = inForceOn(subject, now);
    if (entryContradiction(principal, inForce)) return UNCOMPARED;
    const { standing, wanted } = standingOfEntry(subject, live, inForce, context);
    if (standing === 'ignored') return coverBy('ignored', subject.ignores, now);
    const isCompared = inForce.length > 0 || (isManaged && blocks.some(listsAllEntries));
    const extra = isCompared && !lookupHiding(live, cluster.failedLookups) ? UNDECLARED : UNCOMPARED;
    if (wanted?.type !== live.type) return extra;

    if (step?.kind === 'policy') {
      const takesAll = (policies: Entry['accessPolicies']) => {
        const scopes = policies.filter(isOf(step)).map(({ accessScope }) => accessScope);
        const named = scopes.flatMap((scope) => (scope.type === 'namespace' ? scope.namespaces : []));
        return scopes.some(({ type }) => type === 'cluster') || !!namespaces?.every((name) => takesIn(named, name));
      };
      if (!takesAll(wanted.accessPolicies)) return extra;
      const declared = coverBy('declared', inForce.flatMap(policiesOf).filter(isOf(step)), now, takesAll);
      return declared === UNDECLARED ? OF_AWS : declared;
    }
    const gives = (entry: Pick<Entry, 'username' | 'kubernetesGroups'>) => {
      const isSameName = customUsername({ ...live, username: entry.username }) === customUsername(live);
      return leadsTo({ username: isSameName ? live.username : '', groups: entry.kubernetesGroups }, principal, step);
    };
    // EKS chooses a node's username and groups.
    if (live.type === STANDARD && !gives(wanted)) return extra;
    return wanted === live ? OF_AWS : byNaming(inForce, gives);
  }

  function isOf({ arn }: Extract<Step, { kind: 'policy' }>) {
    return (policy: { policyArn: string }) => policyArn(policy.policyArn, partition) === arn;
  }

  function ofMapping(route: SignIn, { steps: [step] }: Power): Cover {
    const one = mappings().byKey.get(mappingKey(route));
    const verdict = one && judgeMapping(one, inside);
    if (!one || !verdict || 'reason' in verdict) return UNCOMPARED;
    if (verdict.isIgnored) return coverBy('ignored', one.ignores, now);
    // A whole account's mapping has no names to differ in.
    const { wanted } = verdict;
    if (!wanted || (wanted.list !== 'mapAccounts' && !leadsTo(wanted, route.principal, step))) return undeclared;
    return byNaming(verdict.inForce, (item) => leadsTo(item, route.principal, step));
  }

  function ofProvider(url: string): Cover {
    const stating = blocks.filter((block) => block.identityProviders?.some((one) => issuer(one) === issuer(url)));
    const by = stating.map(({ origin, owner }) => ({ origin, owner }));
    return by.length > 0 ? { standing: 'declared', by } : undeclared;
  }

  /** As far as it leads to the power's first step. Undefined if the route needs no sign-in. */
  function ofSignIn(route: SignIn, power: Power): Cover | undefined {
    const [door] = route.steps;
    if (door?.kind === 'entry') return ofEntry(route.principal, power);
    if (door?.kind === 'mapping') return ofMapping(route, power);
    return door?.kind === 'oidc' ? ofProvider(door.issuer) : undefined;
  }

  const judged = new WeakMap<readonly Step[], Cover>();

  /** Undefined if the power takes no binding. */
  function ofBinding(power: Power): Cover | undefined {
    const [subject, binding] = [stepOf(power, 'subject')?.subject, stepOf(power, 'binding')?.binding];
    if (!subject || !binding) return undefined;
    return remember(judged, power.steps, () => {
      const { standing, declarations } = judgeBinding({ subject, binding }, bindings(), inside);
      if (standing === 'declared') return coverBy(standing, declarations, now);
      if (standing === 'ignored') return coverBy(standing, bindings().ignoring(subject), now);
      return { aws: OF_AWS, undeclared, uncompared: UNCOMPARED }[standing];
    });
  }

  return { ofSignIn, ofBinding };
}

/** What plans and guards ask. Few clusters need it, so the others do not keep their blocks' indexes alive. */
export function driftOn(cluster: LiveCluster, context: Context) {
  const standings = once(() => standingsOn(cluster, context));
  const ofMapping = (path: AccessPath) =>
    isBy(path, 'mapping') ? standings().ofSignIn(path, { ...path, steps: afterSignIn(path) }) : undefined;
  return {
    isDrift: (path: AccessPath) => ofMapping(path) === UNDECLARED || standings().ofBinding(path) === UNDECLARED,
    isIgnored: (path: AccessPath) => ofMapping(path)?.standing === 'ignored',
  };
}

/** A policy ends with its entry, if not before. */
function policiesOf(item: Declaration) {
  const { origin, line, owner, managedBy } = item;
  return item.accessPolicies.map((policy) => {
    const [first, other] = endOf(policy) <= endOf(item) ? [policy, item] : [item, policy];
    const { policyArn, accessScope, lentOn = item.lentOn } = policy;
    const reason = first.reason ?? other.reason;
    return { origin, line, owner, managedBy, policyArn, accessScope, lentOn, expires: first.expires, reason };
  });
}

export function standingsOfRules(endpoint: LiveEndpoint, context: Context): (rule: Rule) => Cover {
  const { isManaged, about } = declaredRules(endpoint, context);
  const isCompared = isManaged && endpoint.status !== 'deleting' && endpoint.status !== 'deleted';
  return (rule) => {
    const { standing, declarations, ignores } = about(rule);
    if (standing === 'declared') return coverBy(standing, declarations, context.now);
    if (standing === 'ignored') return coverBy(standing, ignores, context.now);
    return isCompared ? UNDECLARED : UNCOMPARED;
  };
}

/** Of several items for the same access, the one that lasts longest counts, unless it takes more to be `enough`. */
function coverBy<T extends Item>(
  standing: 'declared' | 'ignored',
  items: readonly T[],
  now: Date,
  enough: (some: T[]) => boolean = () => true,
): Cover {
  const by = unexpired(items, now).sort((a, b) => endOf(b) - endOf(a));
  const last = by.find((_, index) => enough(by.slice(0, index + 1)));
  if (!last) return UNDECLARED;
  return { standing: last.lentOn ? 'lent' : standing, by, expires: last.expires, reason: last.reason };
}
