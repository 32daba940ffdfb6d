import { type GroupNames, reachAddedBy } from '../access/vpn-reach.js';
import type { RuleDiff } from '../model/comparison.js';
import { describeGroup, type Effect, OPPOSITE, type ReachEffect } from '../model/effect.js';
import type { Finding } from '../model/finding.js';
import type { LiveEndpoint } from '../model/inventory.js';
import { ALL_GROUPS, isPresent, type LiveRule, prefixLength, type Rule, ruleSubject } from '../model/rule.js';
import type { Severity } from '../model/severity.js';
import type { TargetRef } from '../model/target.js';
import { byText, listOf } from '../model/text.js';
import { declareRule } from './declaration.js';
import { newFinding } from './findings.js';

/** Pairs an endpoint's rules with those wanted, in order of subject. It knows nothing of ignores or expiry. */
export function diffRules(target: LiveEndpoint, wanted: readonly Rule[], groupNames: GroupNames): RuleDiff[] {
  const present = target.rules.filter(isPresent);
  // Should EC2 list one rule twice, the copy that is in force comes last and wins.
  const liveBySubject = new Map([...target.rules, ...present].map((rule) => [ruleSubject(rule), rule]));
  const wantedBySubject = new Map(wanted.map((rule) => [ruleSubject(rule), rule]));
  const effectsOfHaving = reachAddedBy(wanted, present, groupNames);
  const effectsOfRestoring = reachAddedBy(present, wanted, groupNames);

  function findingFor(subject: string, held?: LiveRule, declared?: Rule): Finding | undefined {
    if (!declared) {
      if (!held || held.status === 'revoking') return undefined;
      return unexpected(target, held, isPresent(held) ? effectsOfHaving(held) : [], groupNames);
    }
    if (!held || !isPresent(held)) return absent(target, held, declared, effectsOfRestoring(declared), groupNames);
    const description = held.description ?? '';
    if ((declared.description ?? description) === description) return undefined;
    const summary = `The rule for ${describeRule(held, groupNames)} is described as "${description}"; "${declared.description}" is declared.`;
    return newFinding(target, subject, { kind: 'rule-description', severity: 'low', summary });
  }

  return [...new Set([...liveBySubject.keys(), ...wantedBySubject.keys()])].sort(byText).map((subject) => {
    const held = liveBySubject.get(subject);
    const declared = wantedBySubject.get(subject);
    const finding = findingFor(subject, held, declared);
    const standing = declared ? 'declared' : 'undeclared';
    return { subject, standing, live: held, wanted: declared, findings: finding ? [finding] : [] };
  });
}

/** Of having it undeclared. */
export function severityOfRule({ accessGroupId, targetNetworkCidr }: Rule): Severity {
  return accessGroupId === undefined || prefixLength(targetNetworkCidr) === 0 ? 'critical' : 'high';
}

/** Without a narrow rule, the groups of a wider one get in. That is graded as a rule of their own would be. */
export function severityOfAbsence(effects: readonly Effect[]): Severity {
  const gains = effects.filter((effect) => 'group' in effect).filter(({ change }) => change === 'gains');
  if (gains.length === 0) return 'medium';
  return gains.some(({ group }) => group === ALL_GROUPS) ? 'critical' : 'high';
}

function unexpected(target: TargetRef, rule: LiveRule, effects: ReachEffect[], groupNames: GroupNames): Finding {
  const state = rule.status === 'failed' ? 'is not declared, and has failed' : 'is not declared';
  const shutOut = describeLosers(effects);
  const opens = shutOut ? ` Revoking it opens ${shutOut.ranges} to ${shutOut.groups}.` : '';
  return newFinding(target, ruleSubject(rule), {
    kind: 'rule-unexpected',
    severity: severityOfRule(rule),
    summary: `The rule for ${describeRule(rule, groupNames)} ${state}.${opens}`,
    effects,
    declaration: declareRule(rule),
  });
}

function absent(
  target: TargetRef,
  held: LiveRule | undefined,
  rule: Rule,
  restoring: ReachEffect[],
  groupNames: GroupNames,
): Finding {
  const failed = held?.status === 'failed';
  const state = failed ? `has failed${held.statusMessage ? ` (${held.statusMessage})` : ''}` : 'is missing';
  const shutOut = describeLosers(restoring);
  const closes = shutOut ? ` Authorizing it closes ${shutOut.ranges} to ${shutOut.groups}.` : '';
  const effects = restoring.map((effect) => ({ ...effect, change: OPPOSITE[effect.change] }));
  return newFinding(target, ruleSubject(rule), {
    kind: failed ? 'rule-failed' : 'rule-missing',
    severity: severityOfAbsence(effects),
    summary: `The declared rule for ${describeRule(rule, groupNames)} ${state}.${closes}`,
    effects,
  });
}

function describeRule({ accessGroupId, targetNetworkCidr }: Rule, groupNames: GroupNames): string {
  const audience = accessGroupId === undefined ? 'all groups' : (groupNames.get(accessGroupId) ?? accessGroupId);
  return `${audience} on ${targetNetworkCidr}`;
}

function describeLosers(effects: ReachEffect[]): { groups: string; ranges: string } | undefined {
  const losses = effects.filter((effect) => effect.change === 'loses');
  if (losses.length === 0) return undefined;
  const ranges = new Set(losses.flatMap((effect) => effect.ranges));
  return { groups: listOf(losses.map(describeGroup)), ranges: listOf([...ranges]) };
}
