// Finds what a request for a grant names, among what the desired state makes eligible. Pure.
import prettyMilliseconds from 'pretty-ms';
import { expander, matches } from '../../compare/blocks.js';
import { unexpired } from '../../compare/expiry.js';
import { groupBy } from '../../model/collections.js';
import type { ClusterDiff, Comparison, EndpointDiff } from '../../model/comparison.js';
import type { DesiredState, Eligible } from '../../model/desired.js';
import { policyName } from '../../model/entry.js';
import { UserError } from '../../model/errors.js';
import { type Grant, granteeOf, isRule } from '../../model/grant.js';
import { indexIam } from '../../model/iam.js';
import type { Inventory } from '../../model/inventory.js';
import { isKnownAs } from '../../model/known-as.js';
import { shortPrincipal } from '../../model/principal.js';
import { ALL_GROUPS } from '../../model/rule.js';
import { describeTarget, refOf } from '../../model/target.js';
import { listOf } from '../../model/text.js';
import { accessOf, describeItem } from './items.js';

interface Asked {
  name: string;
  /** In milliseconds. */
  for: number;
  /** Policies' names or CIDRs. */
  only?: string[];
}

const refusal = (why: string) => new UserError(`Nothing was granted. ${why}`);

/** The comparison must be of the one target that was asked for. */
export function chooseGrant(
  asked: Asked,
  state: DesiredState,
  { inventory, comparison }: { inventory: Inventory; comparison: Comparison },
  now: Date,
): Pick<Grant, 'target' | 'subject' | 'groupName' | 'items'> {
  const diff = onlyTarget(comparison);
  const target = refOf(diff.live);
  const offers = offersOn(diff, state, inventory).filter(({ item }) => unexpired([item], now).length > 0);
  const named = offers.filter((offer) => isKnownAs(granteeOf({ target, ...offer }), [asked.name]));
  const namesOf = (some: typeof offers) =>
    listOf(
      some.map(({ subject, groupName }) => groupName ?? shortPrincipal(subject, inventory.account)),
      10,
    );

  const [first] = named;
  if (!first) {
    const others =
      offers.length > 0 ? `These are: ${namesOf(offers)}.` : 'Nobody is. Add onRequest to the desired state.';
    throw refusal(`${asked.name} is not eligible on ${describeTarget(target)}. ${others}`);
  }
  const { subject, groupName } = first;
  if (named.some((offer) => offer.subject !== subject))
    throw refusal(`${asked.name} matches ${namesOf(named)}. Name one.`);

  const chosen = narrow(
    named.map(({ item }) => item),
    asked.only,
  );
  const items = [...groupBy(chosen, (item) => JSON.stringify(accessOf(item))).values()].map((same) => {
    const longest = Math.max(...same.map((item) => longestFor(item, now)));
    const access = accessOf(same[0]);
    if (asked.for <= longest) return access;
    const rest = same.length < chosen.length ? ', or leave it out with --only' : '';
    throw refusal(
      `${describeItem(access)} can be granted for at most ${prettyMilliseconds(longest, { secondsDecimalDigits: 0 })}. Ask for less${rest}.`,
    );
  });
  return { target, subject, groupName, items };
}

function onlyTarget({ targets, clusters, endpoints }: Comparison): ClusterDiff | EndpointDiff {
  const [target, another] = targets.toSorted((a, b) => Number(b.type === 'region') - Number(a.type === 'region'));
  if (target?.type === 'region')
    throw refusal(
      `Region ${target.region} could not be read: ${target.reason} If the target is elsewhere, add --region.`,
    );
  if (!target) throw refusal('There is no such target.');
  if (another)
    throw refusal(
      `A grant is for one target, but these match: ${listOf(targets.map(describeTarget))}. Name one, or add --region.`,
    );
  const [diff] = [...clusters, ...endpoints];
  if (diff) return diff;
  throw refusal(`The ${describeTarget(target)} is ${target.status}. ${target.reason ?? 'No block lists its access.'}`);
}

function offersOn(
  { live }: ClusterDiff | EndpointDiff,
  state: DesiredState,
  inventory: Inventory,
): { subject: string; groupName?: string; item: Eligible }[] {
  if (live.type === 'vpn-endpoint') {
    return state.vpnEndpoints
      .filter((block) => matches(block, live))
      .flatMap(({ eligible = [] }) => eligible)
      .map((item) => {
        const subject = item.accessGroupId ?? ALL_GROUPS;
        return { subject, groupName: state.groupNames.get(subject), item };
      });
  }
  const iam = indexIam(inventory);
  const expand = expander(live, inventory.account);
  if (iam.failures.role) throw refusal(`IAM's roles could not be listed: ${iam.failures.role.reason}`);
  return state.clusters
    .filter((block) => matches(block, live))
    .flatMap(({ eligible = [] }) => eligible)
    .flatMap((item) => {
      const arns =
        item.principalArn === undefined ? iam.rolesOf(item.permissionSet ?? '') : [expand(item.principalArn)];
      return arns.map((subject) => ({ subject, item }));
    });
}

function narrow(items: Eligible[], only: string[] | undefined): Eligible[] {
  if (!only) return items;
  const namesOf = (item: Eligible) =>
    isRule(item) ? [item.targetNetworkCidr] : item.accessPolicies.map(({ policyArn }) => policyName(policyArn));
  const has = (item: Eligible, wanted: string) =>
    namesOf(item).some((name) => name.toLowerCase() === policyName(wanted).toLowerCase() || name === wanted);
  const unknown = only.find((wanted) => !items.some((item) => has(item, wanted)));
  if (unknown) throw refusal(`${unknown} is not on request. These are: ${listOf(items.flatMap(namesOf), 10)}.`);
  const chosen = items.filter((item) => only.some((wanted) => has(item, wanted)));
  const whole = chosen.find((item) => namesOf(item).length > only.filter((wanted) => has(item, wanted)).length);
  if (whole) throw refusal(`An entry on request is granted whole, with ${listOf(namesOf(whole), 10)}.`);
  return chosen;
}

function longestFor({ onRequest, expires }: Eligible, now: Date): number {
  return Math.min(onRequest, expires ? Date.parse(expires) - now.getTime() : Infinity);
}
