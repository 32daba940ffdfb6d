import { groupBy } from '../model/collections.js';
import type { EndpointDiff, RuleDiff } from '../model/comparison.js';
import type { DeclaredRule, EndpointBlock } from '../model/desired.js';
import type { Finding } from '../model/finding.js';
import { SECTIONS, type Section } from '../model/finding-kinds.js';
import type { LiveEndpoint } from '../model/inventory.js';
import { isPresent, isSettling, type Rule, ruleSubject } from '../model/rule.js';
import { refOf, type Target } from '../model/target.js';
import { count } from '../model/text.js';
import { allowedBy, appliesTo, contradiction, itemsOf, matches, modeOf, ownerOf } from './blocks.js';
import { diffRules } from './diff-rules.js';
import { compareAuthorizationPolicy } from './endpoint-settings.js';
import { asExpired, asNoLongerIgnored, unexpired } from './expiry.js';
import { ambiguity, type Context, readOnly, type TargetResult, unknownStatus, unmanaged } from './target-result.js';

export function compareEndpoint(live: LiveEndpoint, context: Context): TargetResult<EndpointDiff> {
  const { desired, now } = context;
  const blocks = desired.vpnEndpoints.filter((block) => matches(block, live));
  const isManaged = blocks.some((block) => block.authorizationRules);
  const mode = modeOf(blocks, desired.mode);
  const target = { ...refOf(live), ...(isManaged && { mode }) };

  if (live.status === 'deleting' || live.status === 'deleted') {
    return readOnly({ ...target, status: 'pending', reason: 'It is being deleted.' }, SECTIONS);
  }
  if (live.failure) return readOnly({ ...target, ...unknownStatus([live.failure]) }, SECTIONS);
  const policy = compareAuthorizationPolicy(live, blocks);
  const isPolicyUnread = policy.failures.length > 0;
  const unread: Section[] = isPolicyUnread ? ['vpn-policy'] : [];
  if (!isManaged) {
    const holds = `its ${count(live.rules.length, 'authorization rule')}`;
    const settingsOnly = blocks.some((block) => block.authorizationPolicy) && { settingsOnly: true as const };
    const status = isPolicyUnread ? unknownStatus(policy.failures) : { status: 'unmanaged' as const, ...settingsOnly };
    return readOnly({ ...target, ...status }, unread, [...policy.findings, unmanaged(live, desired.unmanaged, holds)]);
  }

  const declared = itemsOf(blocks, (block) => block.authorizationRules).filter(appliesTo(live));
  const failures = [...groupBy(unexpired(declared, now), ruleSubject)]
    .flatMap(([subject, same]) => contradiction(same, `the description of ${subject}`, quotedDescription) ?? [])
    .map(ambiguity);
  const ignores = blocks.flatMap((block) => block.ignore);
  const rules = compareRules(live, declared, ignores, context);
  const findings = [...policy.findings, ...rules.flatMap((rule) => rule.findings)];
  if (failures.length > 0) {
    const certain = findings.filter((finding) => finding.kind !== 'rule-description');
    return readOnly({ ...target, ...unknownStatus([...failures, ...policy.failures]) }, SECTIONS, certain);
  }
  const diff = { mode, allow: allowedBy(blocks), live, rules };
  // No rule depends on the policy, so rules are repaired whatever is known of it.
  const status = isPolicyUnread ? unknownStatus(policy.failures) : statusOf(rules, findings);
  return { target: { ...target, ...status }, findings, warnings: [], unread, diff };
}

function compareRules(
  live: LiveEndpoint,
  declared: DeclaredRule[],
  ignores: EndpointBlock['ignore'],
  { desired, now }: Context,
): RuleDiff[] {
  const written = groupBy(declared, ruleSubject);
  const inForce = groupBy(unexpired(declared, now), ruleSubject);
  // An ignore must not hide access that an ended grant left behind.
  const ignoresOf = (rule: Rule) =>
    written.get(ruleSubject(rule))?.some(({ lentOn }) => lentOn) ? [] : ignores.filter((ignore) => hides(ignore, rule));
  const ignored = live.rules.filter(
    (rule) => !inForce.has(ruleSubject(rule)) && unexpired(ignoresOf(rule), now).length > 0,
  );
  const ignoredSubjects = new Set(ignored.map(ruleSubject));
  const described = [...inForce.values()].flatMap(
    (same) => same.find((rule) => rule.description !== undefined) ?? same.slice(0, 1),
  );
  const wanted = [...described, ...ignored.filter(isPresent)].map(bareRule);

  return diffRules(live, live.rules, wanted, desired.groupNames).map((diff) => {
    if (ignoredSubjects.has(diff.subject)) return { ...diff, standing: 'ignored', findings: [] };
    const declarations = inForce.get(diff.subject) ?? written.get(diff.subject) ?? [];
    const managedBy = ownerOf(declarations);
    const findings = diff.findings.map((found) => {
      const finding = managedBy === undefined ? found : { ...found, managedBy };
      if (diff.wanted || !diff.live) return finding;
      if (declarations.length > 0) return asExpired(finding, declarations);
      return asNoLongerIgnored(finding, ignoresOf(diff.live));
    });
    return { ...diff, ...(managedBy !== undefined && { managedBy }), findings };
  });
}

export function hides(ignore: EndpointBlock['ignore'][number], rule: Rule): boolean {
  const { targetNetworkCidr = rule.targetNetworkCidr, accessGroupId = rule.accessGroupId } = ignore;
  return targetNetworkCidr === rule.targetNetworkCidr && accessGroupId === rule.accessGroupId;
}

function bareRule({ targetNetworkCidr, accessGroupId, description }: Rule): Rule {
  return { targetNetworkCidr, accessGroupId, description };
}

function quotedDescription({ description }: Rule): string | undefined {
  return description === undefined ? undefined : `"${description}"`;
}

function statusOf(rules: RuleDiff[], findings: Finding[]): Pick<Target, 'status' | 'reason'> {
  if (findings.length > 0) return { status: 'drifted' };
  const settling = rules.filter(({ live }) => live && isSettling(live));
  if (settling.length === 0) return { status: 'in-sync' };
  return { status: 'pending', reason: `Waiting for ${count(settling.length, 'rule')} to settle.` };
}
