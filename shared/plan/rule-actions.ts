import { overlaps } from '../access/vpn-reach.js';
import { type Group, groupBy } from '../model/collections.js';
import type { EndpointDiff, RuleDiff } from '../model/comparison.js';
import type { RuleAction, RuleWrite } from '../model/plan.js';
import { bareRule, isPresent, prefixLength, type Rule } from '../model/rule.js';
import { byText } from '../model/text.js';
import { newAction } from './actions.js';
import type { PlanOptions } from './options.js';

interface Repair extends RuleWrite {
  diff: RuleDiff;
  replaces?: boolean;
}

/**
 * An endpoint's actions in batches, one prefix to a batch. The longest matching prefix decides who passes, so rules
 * arrive most specific first and leave least specific first: a broad rule is then never in place without the narrow
 * ones that limit it.
 */
export function endpointActions(endpoint: EndpointDiff, firstStep: number, options: PlanOptions): RuleAction[] {
  const drifted = endpoint.rules.filter(({ findings }) => findings.some((finding) => finding.repairable));
  const prefixes = [...groupBy(drifted, ({ wanted, live }) => (wanted ?? live)?.targetNetworkCidr ?? '')].sort(
    ([a], [b]) => prefixLength(b) - prefixLength(a) || byText(a, b),
  );
  const batches = [
    ...prefixes.flatMap(([, diffs]) => authorizeBatches(diffs, liveRules(endpoint))),
    ...prefixes.toReversed().map(([, diffs]) => revokeBatch(diffs, wantedRules(endpoint))),
  ].filter((batch) => batch.length > 0);

  let step = firstStep;
  const revokedAt = new Map<string, number>();
  return batches.flatMap((repairs, index) =>
    repairs.map(({ operation, rule, diff, replaces }): RuleAction => {
      const revoked = revokedAt.get(diff.subject);
      revokedAt.set(diff.subject, step);
      return {
        operation,
        ...newAction(endpoint.live, diff.subject, diff.findings),
        step: step++,
        targetType: 'vpn-endpoint',
        batch: index + 1,
        rule: { ...bareRule(rule), description: rule.description },
        summary: summarize({ operation, rule }, options),
        dependsOn: revoked ? [revoked] : [],
        removal: operation === 'RevokeClientVpnIngress' && diff.live?.status !== 'failed',
        replaces,
        effects: [],
        before: diff.live,
      };
    }),
  );
}

export function liveRules(endpoint: EndpointDiff): Rule[] {
  return endpoint.live.rules.filter(isPresent);
}

export function wantedRules(endpoint: EndpointDiff): Rule[] {
  return endpoint.rules.map(({ wanted }) => wanted).filter((rule) => rule !== undefined);
}

export function batchesOf(actions: readonly RuleAction[]): Group<RuleAction>[] {
  return [...groupBy(actions, ({ batch }) => batch).values()];
}

/** On one prefix: clear the failed rules, authorize the absent ones, then replace those with a wrong description. */
function authorizeBatches(diffs: RuleDiff[], live: Rule[]): Repair[][] {
  const failed: Repair[] = [];
  const absent: Repair[] = [];
  const replaced: Repair[][] = [];
  for (const diff of diffs) {
    if (!diff.wanted) continue;
    const authorize: Repair = { operation: 'AuthorizeClientVpnIngress', rule: diff.wanted, diff };
    const revoke: Repair = { operation: 'RevokeClientVpnIngress', rule: diff.live ?? diff.wanted, diff };
    if (diff.live?.status === 'failed') failed.push(revoke);
    if (diff.live && isPresent(diff.live))
      replaced.push([{ ...revoke, replaces: true }], [{ ...authorize, replaces: true }]);
    else absent.push(authorize);
  }
  return [failed, keepersFirst(absent, live), ...replaced];
}

function revokeBatch(diffs: RuleDiff[], wanted: Rule[]): Repair[] {
  const revokes = diffs.flatMap((diff): Repair[] =>
    diff.live && !diff.wanted ? [{ operation: 'RevokeClientVpnIngress', rule: diff.live, diff }] : [],
  );
  return keepersFirst(revokes, wanted).reverse();
}

/** The first rule on a prefix cuts off the groups of the next broader one, and the last to leave lets them back in. */
function keepersFirst(repairs: Repair[], rules: Rule[]): Repair[] {
  const prefix = repairs[0]?.rule.targetNetworkCidr;
  if (!prefix || repairs.length === 1) return repairs;
  const lengthOf = (rule: Rule) => prefixLength(rule.targetNetworkCidr);
  const broader = rules.filter(
    (rule) => lengthOf(rule) < prefixLength(prefix) && overlaps(rule.targetNetworkCidr, prefix),
  );
  const nearest = Math.max(...broader.map(lengthOf));
  const keepers = new Set(broader.filter((rule) => lengthOf(rule) === nearest).map((rule) => rule.accessGroupId));
  const rank = ({ rule }: Repair) => (rule.accessGroupId === undefined ? 0 : keepers.has(rule.accessGroupId) ? 1 : 2);
  return repairs.toSorted((a, b) => rank(a) - rank(b));
}

function summarize({ operation, rule }: RuleWrite, { groupNames }: PlanOptions): string {
  const verb = operation === 'AuthorizeClientVpnIngress' ? 'Authorize' : 'Revoke';
  const group =
    rule.accessGroupId === undefined ? 'all groups' : (groupNames.get(rule.accessGroupId) ?? rule.accessGroupId);
  return `${verb} ${rule.targetNetworkCidr} for ${group}`;
}
