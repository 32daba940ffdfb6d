import type { EndpointDiff, RuleDiff } from '../model/comparison.js';
import { failedSourcesIn, type Gap, scanFailuresIn } from '../model/coverage.js';
import type { Finding } from '../model/finding.js';
import type { LiveEndpoint } from '../model/inventory.js';
import { isPresent, isSettling, type Rule, ruleSubject } from '../model/rule.js';
import { ALL_SOURCES } from '../model/sources.js';
import { refOf, type Target } from '../model/target.js';
import { count } from '../model/text.js';
import { allowedBy, contradiction, modeOf, ownerOf } from './blocks.js';
import { declaredRules } from './declared-rules.js';
import { diffRules } from './diff-rules.js';
import { asExpired, asNoLongerIgnored } from './expiry.js';
import { ownedBy } from './findings.js';
import { compareAuthorizationPolicy } from './settings.js';
import { ambiguity, type Context, readOnly, type TargetResult, unknownStatus, unmanaged } from './target-result.js';

export function compareEndpoint(live: LiveEndpoint, allGaps: Gap[], context: Context): TargetResult<EndpointDiff> {
  const { desired } = context;
  const declared = declaredRules(live, context);
  const { blocks, isManaged } = declared;
  const mode = modeOf(blocks, desired.mode);
  const target = { ...refOf(live), ...(isManaged && { mode }) };

  if (live.status === 'deleting' || live.status === 'deleted') {
    return readOnly({ ...target, status: 'pending', reason: 'It is being deleted.', comingOrGoing: true }, ALL_SOURCES);
  }
  if (live.failure) return readOnly({ ...target, ...unknownStatus([live.failure]) }, ALL_SOURCES);
  const policy = compareAuthorizationPolicy(live, blocks);
  const statesPolicy = blocks.some((block) => block.authorizationPolicy);
  // A policy only narrows, so one that no block states need not have been read.
  const gaps = allGaps.filter(({ source }) => statesPolicy || source !== 'vpn-policy');
  const failures = [...policy.failures, ...scanFailuresIn(gaps, context.read.scope)];
  const unknown = failures.length > 0 && unknownStatus(failures);
  const unread = failedSourcesIn(gaps);
  if (policy.failures.length > 0) unread.push('vpn-policy');
  if (!isManaged) {
    const holds = `its ${count(live.rules.length, 'authorization rule')}`;
    const status = unknown || { status: 'unmanaged' as const, ...(statesPolicy && { settingsOnly: true as const }) };
    return readOnly({ ...target, ...status }, unread, [...policy.findings, unmanaged(live, desired.unmanaged, holds)]);
  }

  const conflicts = [...declared.inForce]
    .flatMap(([subject, same]) => contradiction(same, `the description of ${subject}`, quotedDescription) ?? [])
    .map(ambiguity);
  const rules = compareRules(live, declared, context);
  const findings = [...policy.findings, ...rules.flatMap((rule) => rule.findings)];
  if (conflicts.length > 0) {
    const certain = findings.filter((finding) => finding.kind !== 'rule-description');
    return readOnly({ ...target, ...unknownStatus([...conflicts, ...failures]) }, ALL_SOURCES, certain);
  }
  const diff = { mode, allow: allowedBy(blocks), live, rules };
  // No rule depends on the policy, so rules are repaired whatever is known of it.
  const status = unknown || statusOf(rules, findings);
  return { target: { ...target, ...status }, findings, warnings: [], unread, diff };
}

function compareRules(
  live: LiveEndpoint,
  { inForce, about }: ReturnType<typeof declaredRules>,
  { desired }: Context,
): RuleDiff[] {
  const ignored = live.rules.filter((rule) => about(rule).standing === 'ignored');
  const ignoredSubjects = new Set(ignored.map(ruleSubject));
  const described = [...inForce.values()].flatMap(
    (same) => same.find((rule) => rule.description !== undefined) ?? same.slice(0, 1),
  );
  const wanted = [...described, ...ignored.filter(isPresent)].map(bareRule);

  return diffRules(live, wanted, desired.groupNames).map((diff) => {
    if (ignoredSubjects.has(diff.subject)) return { ...diff, standing: 'ignored', findings: [] };
    const written = diff.live && about(diff.live);
    const declarations = inForce.get(diff.subject) ?? written?.declarations ?? [];
    const managedBy = ownerOf(declarations);
    const findings = diff.findings.map((found) => {
      const finding = ownedBy(found, managedBy);
      if (diff.wanted || !written) return finding;
      if (declarations.length > 0) return asExpired(finding, declarations);
      return asNoLongerIgnored(finding, written.ignores);
    });
    return { ...diff, ...(managedBy !== undefined && { managedBy }), findings };
  });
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
