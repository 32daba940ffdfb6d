// What must stay true whatever the file declares. An assertion spans targets, so it stands as a target itself.
import { type Group, groupBy, uniqueBy } from '../model/collections.js';
import type { Comparison, Warning } from '../model/comparison.js';
import { failsScan, type Gap, isUnread } from '../model/coverage.js';
import { type Assertion, targetOfAssertion } from '../model/desired.js';
import { type Effect, GRADES } from '../model/effect.js';
import { BOUNDS, type Finding, findingId } from '../model/finding.js';
import { unmatchedPattern } from '../model/glob.js';
import type { Inventory, ReadFailure } from '../model/inventory.js';
import { accountOf } from '../model/principal.js';
import { isFullScope } from '../model/scope.js';
import { SOURCES } from '../model/sources.js';
import { refOf, TARGET_TYPES, type Target, type TargetRef, targetKey } from '../model/target.js';
import { count, listOf } from '../model/text.js';
import { byCause } from '../model/unread.js';
import { answersTo, type Breach } from './assertion-answers.js';
import { excusesIn } from './assertion-excuses.js';
import { nameToAllow } from './assertion-names.js';
import { newFinding, severityOf } from './findings.js';
import { peopleNamer } from './name-people.js';
import { type Context, unknownStatus } from './target-result.js';

const MOST_EFFECTS = 5;

/** Anyone could copy the name, so it earns a hint and no exemption. */
const LIKE_STACK_ROLE = /:role\/.*(access-?drift|RemediateRole)/i;
const IF_STACK_ROLE = "If the stack's ReaderRoles output names this role, it has these rights from allowRemediation. ";

interface Checked extends Pick<Comparison, 'findings' | 'warnings' | 'unread' | 'assertions'> {
  otherAccounts: NonNullable<Comparison['otherAccounts']>;
  withheld: string[];
  /** Those that could not be checked, unless the targets at fault say so already. */
  standIns: Target[];
  /** The keys of the targets that any is about. */
  covered: Set<string>;
}

/** `compared` and `drift` are the targets' own verdicts and findings. */
export function checkAssertions(inventory: Inventory, context: Context, compared: Target[], drift: Finding[]): Checked {
  const { assertions = [], groupNames } = context.desired;
  const { scope } = inventory;
  const checked: Checked = {
    findings: [],
    warnings: [],
    unread: {},
    standIns: [],
    withheld: [],
    covered: new Set(),
    otherAccounts: {},
  };
  if (assertions.length === 0) return checked;
  // A grant reads no names, and an event check only a few entries.
  if (scope.targets || scope.withoutNames) return { ...checked, assertions: 'unchecked' };

  const excuses = excusesIn(inventory, context, drift);
  const unknown = new Set(compared.filter(({ status }) => status === 'unknown').map(targetKey));
  const isTold = (gap: Gap) => failsScan(gap, scope) && unknown.has(targetKey(gap.target));
  const named = peopleNamer(inventory);
  for (const assertion of assertions) {
    const target = targetOfAssertion(assertion);
    const { targets, gaps, breaches, doubts, otherAccounts } = answersTo(assertion, inventory, { groupNames, excuses });
    for (const one of targets) checked.covered.add(targetKey(one));
    for (const [subject, same] of groupBy(breaches, ({ subject }) => subject)) {
      const [first, ...others] = same.filter(({ isReported }) => !isReported);
      const finding = first && failure(assertion, [first, ...others], context.account, otherAccounts);
      if (!finding) checked.withheld.push(findingId(target, 'assertion-failed', subject));
      else checked.findings.push(first.bound === 'only' ? named(finding) : finding);
    }
    checked.unread[targetKey(target)] = [...new Set(gaps.map(({ source }) => source))];
    if (Object.keys(otherAccounts).length > 0) checked.otherAccounts[targetKey(target)] = otherAccounts;
    const untold = gaps.filter((gap) => !isTold(gap));
    if (untold.length > 0) checked.standIns.push({ ...target, ...unknownStatus(failuresOf(untold, assertion)) });
    if (!isFullScope(scope) || gaps.length > 0) continue;
    if (targets.length === 0) checked.findings.push(aboutNothing(assertion, context.account));
    else
      checked.warnings.push(
        ...[...idlePatterns(assertion, targets), ...doubts].map((message) => ({ message, target })),
      );
  }
  return { ...checked, ...(!isFullScope(scope) && { assertions: 'narrowed' }) };
}

/** One name's, on however many targets. */
export function failure(
  assertion: Assertion,
  breaches: Group<Breach>,
  account: string,
  others: Finding['otherAccounts'] = {},
): Finding {
  const [{ subject }] = breaches;
  const bounds = BOUNDS.filter((one) => breaches.some(({ bound }) => bound === one));
  const under = bounds.join(' and ');
  const targets = uniqueBy([...new Set(breaches.map((breach) => breach.targets))].flat(), targetKey).map(refOf);
  const effects = uniqueBy(
    breaches.flatMap((breach) => breach.effects()),
    (effect) => JSON.stringify(effect),
  ).sort((a, b) => rankOf(a) - rankOf(b));
  const does = assertion.selfGrant ? 'could grant itself access to' : 'can get into';
  const undo = listOf(
    breaches.map((breach) => breach.undo),
    3,
    ', and ',
  );
  const written = nameToAllow(subject, account);
  const hint =
    assertion.selfGrant && LIKE_STACK_ROLE.test(subject) && accountOf(subject) === account ? IF_STACK_ROLE : '';
  const finding = newFinding(targetOfAssertion(assertion), subject, {
    kind: 'assertion-failed',
    severity: severityOf(effects.filter((effect) => 'grade' in effect)) === 'critical' ? 'critical' : 'high',
    summary: `Is not listed under ${under}, and ${does} ${describeTargets(targets)}.`,
    effects: effects.slice(0, MOST_EFFECTS),
    fix: { first: `${hint}To undo it, ${undo}. To allow it, add ${written} to ${under} at ${assertion.origin}.` },
  });
  const onChains = new Set(breaches.flatMap(({ chain }) => chain.map(accountOf)));
  const otherAccounts = Object.entries(others).filter(([id]) => onChains.has(id));
  return {
    ...{ ...finding, targets, bounds },
    ...(otherAccounts.length > 0 && { otherAccounts: Object.fromEntries(otherAccounts) }),
    ...(breaches.some(({ isInside }) => isInside) && { mapped: true }),
  };
}

/** The strongest first, so that it is never left out. */
function rankOf(effect: Effect): number {
  return 'grade' in effect ? GRADES.indexOf(effect.grade) * 2 + Number(Boolean(effect.condition)) : GRADES.length * 2;
}

function describeTargets(targets: TargetRef[]): string {
  const parts = Object.entries(TARGET_TYPES).flatMap(([type, { noun }]) => {
    const names = targets.filter((target) => target.type === type).map(({ name }) => name);
    if (names.length === 0) return [];
    return names.length === 1 ? `${noun} ${names}` : `${count(names.length, noun)} (${listOf(names.sort())})`;
  });
  return parts.join(' and ');
}

function failuresOf(gaps: Gap[], { origin }: Assertion): ReadFailure[] {
  const unread = byCause(gaps.filter(isUnread), ({ failure }) => failure.reason).map(({ items, reason }) => ({
    reason: `It depends on ${nameSources(items)}. ${reason}`,
    transient: items.every(({ failure }) => failure.transient),
  }));
  const off = groupBy(
    gaps.filter((gap) => !isUnread(gap)),
    ({ source }) => SOURCES[source].switch,
  );
  const turnedOff = [...off].map(([key, same]) => {
    const reason = `It depends on ${nameSources(same)}, which ${key}: false or --no-${key} turns off. Turn that on, or remove the assertion at ${origin}.`;
    return { reason, transient: false };
  });
  return [...unread, ...turnedOff];
}

const nameSources = (gaps: Gap[]) => listOf(gaps.map(({ source }) => SOURCES[source].name));

function aboutNothing(assertion: Assertion, account: string): Finding {
  return newFinding(targetOfAssertion(assertion), assertion.name, {
    kind: 'target-missing',
    ...(assertion.accounts && { item: account }),
    severity: 'medium',
    summary: `The assertion at ${assertion.origin} matches no target, so it checks nothing. Check its spelling or, if it is for other accounts, name them under accounts.`,
  });
}

/** One that names several accounts lists the targets of them all. */
function idlePatterns({ question, accounts = [] }: Assertion, targets: TargetRef[]): Warning['message'][] {
  return Object.entries(TARGET_TYPES).flatMap(([type, { noun, filter }]) => {
    const names = targets.filter((target) => target.type === type).map(({ name }) => name);
    const idle = accounts.length < 2 && unmatchedPattern(names, question[filter] ?? []);
    return idle ? `${idle} matches no ${noun}. Check its spelling.` : [];
  });
}
