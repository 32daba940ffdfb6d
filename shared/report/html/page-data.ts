// Turns what was read into what the page holds. Routes and people are `who`'s own answer.

import { limitsOf, weigh } from '../../access/who/conclude.js';
import { mayBePerson } from '../../access/who/names.js';
import { findAccess } from '../../access/who/who.js';
import { causeOf, groupAlike } from '../../model/cause.js';
import { groupBy, remember, sortedSet } from '../../model/collections.js';
import type { DesiredState } from '../../model/desired.js';
import { summarizeEffects } from '../../model/effect-summary.js';
import type { Finding } from '../../model/finding.js';
import { type Inventory, wasRead } from '../../model/inventory.js';
import { groupNameOf } from '../../model/people.js';
import type { Action } from '../../model/plan.js';
import { namePrincipal } from '../../model/principal.js';
import type { WhoQuestion } from '../../model/question.js';
import type { Report } from '../../model/report.js';
import { typesIn } from '../../model/scope.js';
import { refOf, TARGET_TYPES, type TargetRef, targetKey, targetOf } from '../../model/target.js';
import { count, describeTime } from '../../model/text.js';
import type { Answer } from '../../model/who.js';
import { describeWarnings } from '../grouping.js';
import { describeName } from '../who/wording.js';
import {
  describeActor,
  describeLeftOut,
  describeNarrowing,
  describeRevision,
  describeTerm,
  nameSubject,
  remarkOnUse,
  verdictOf,
} from '../wording.js';
import type { Cause } from './data.js';
import { isGap, type PageData, type PageTarget } from './data.js';
import { adviceOn, repairsIn } from './repairs.js';
import { isMemberKind } from './select/named.js';
import { byName } from './select/targets.js';
import { foldWays } from './ways.js';

export interface AccountRead {
  inventory: Inventory;
  /** What it was compared with. */
  desired?: DesiredState;
  /** The command that repairs this account's findings, less their IDs. */
  remediate?: string;
  /** What that command would do, and what the guards would hold. */
  actions?: Action[];
}

export interface PageSource {
  accounts: AccountRead[];
  /** From `scan`. */
  report?: Report;
  /** From `who`. The page holds only the names that it asked about, and opens on its other filters. */
  answer?: Answer;
  /** With `answer`: what says where access is declared, though nothing was compared with it. */
  desired?: DesiredState;
}

export function pageData({ accounts, report, answer, desired }: PageSource): PageData {
  const reads = accounts
    .map((read) => ({ ...read, who: answerFor(read.inventory, answer?.question) }))
    .sort((a, b) => byName(a.who.account, b.who.account));
  const answers = answer ? [answer] : reads.map(({ who }) => who);
  const accountOf = ({ account }: { account?: string }) => account ?? report?.account ?? '';
  const placeOf = (finding: Finding) => ({ ...targetOf(finding), account: accountOf(finding) });
  const isOfSeveral = ((report ?? answer)?.accounts ?? accounts).length > 1;
  const targets = mergeTargets(
    [...answers.flatMap(({ targets }) => targets), ...(isOfSeveral ? emptyAccounts(accounts) : [])],
    report?.targets.map((target) => ({ ...target, account: accountOf(target) })) ?? [],
    report?.findings.map(placeOf) ?? [],
  );
  const indexes = new Map(targets.map((target, index) => [targetKey(target), index]));
  const indexOf = (target: TargetRef) => indexes.get(targetKey(target)) ?? -1;
  if (answer?.names?.some((one) => mayBePerson(one) && isMemberKind(one.is))) {
    for (const { inventory } of reads)
      for (const endpoint of withUnknownGroups(inventory)) {
        const target = targets[indexOf({ ...refOf(endpoint), account: inventory.account })];
        if (target) target.hasUnknownGroup = true;
      }
  }
  const ids = sortedSet([...targets, ...reads.map(({ who }) => who)].map(({ account }) => account));
  const where = ids.length === 1 ? `Account ${ids[0]}` : count(ids.length, 'account');
  const readAt = report?.scannedAt ?? answer?.readAt;
  const against = report?.desiredState ? ` against ${describeRevision(report.desiredState)}` : '';
  const { clusters, endpoints } = reads[0]?.inventory.scope ?? {};
  const { principals: names, namespace, grade, address, unused } = answer?.question ?? {};
  const narrowed = describeNarrowing({ regions: (report?.narrowed ?? answer?.question)?.regions, clusters, endpoints });
  const whose = names ? `Access for ${names.join(', ')}` : unused ? 'Access' : 'Who can get in';
  const heading = unused ? `${whose} with no use seen in ${unused}` : whose;
  const unread = answers.flatMap(({ unread = [] }) => unread);
  const leftOut = answers.flatMap(({ leftOut = [] }) => leftOut);
  const lacking = new Set([...unread.flatMap(({ sources }) => sources), ...leftOut.map(({ source }) => source)]);
  const skipped = (report ?? answer)?.accounts?.filter(({ status }) => status === 'skipped') ?? [];
  return {
    title: `Access report: ${where}`,
    verdict: report ? verdictOf(report) : [heading, narrowed].filter(Boolean).join('. '),
    run: `${where}${readAt ? `, read ${describeTime(readAt)}` : ''}${against}`,
    regions: sortedSet(reads.flatMap(({ inventory }) => inventory.regions)),
    scope: { clusters, endpoints },
    narrowed,
    names,
    unused,
    unmatched: (answer?.names ?? []).filter(({ status }) => status !== 'known').map(describeName),
    lacking: [...lacking],
    leftOut: describeLeftOut(report ?? answer ?? { targets, leftOut }),
    complete: answers.every(({ complete }) => complete) && !targets.some(isGap),
    targets,
    ...foldWays(reads, targets, indexOf, desired),
    withoutPolicies: reads.flatMap(({ inventory, who }) => (wasRead(inventory.policies) ? [] : who.account)),
    causes:
      report &&
      causesOf(report, accounts, (finding, on = targetOf(finding)) => indexOf({ ...on, account: accountOf(finding) })),
    remediate: Object.fromEntries(reads.flatMap(({ who, remediate }) => (remediate ? [[who.account, remediate]] : []))),
    maxRemovals: Object.fromEntries(reads.map(({ who, desired }) => [who.account, desired?.limits.maxRemovals])),
    warnings: [
      ...describeWarnings(report?.warnings ?? [], {}),
      ...new Set(
        unread.flatMap(({ couldChangeAnswer, sources, reason }) =>
          couldChangeAnswer ? [] : sources.includes('people') ? `${PEOPLE_UNREAD} ${reason}` : reason,
        ),
      ),
      ...skipped.map(({ id, reason }) => `Account ${id} was skipped. ${reason}`),
    ],
    cannotSee: limitsIn(reads.map(({ who }) => who)),
    start: { namespace, grade, address },
  };
}

const PEOPLE_UNREAD = 'Identity Center could not be read, so some people are unknown.';

/** About all that the run read. Naming the endpoints brings in the rules for all groups, which admit any name. */
function answerFor(inventory: Inventory, { principals, unused }: WhoQuestion = {}): Answer {
  const { scope } = inventory;
  const filters = typesIn(scope).map((type) => {
    const { filter } = TARGET_TYPES[type];
    return [filter, scope[filter]?.length ? scope[filter] : ['*']];
  });
  const question = { principals, unused, ...Object.fromEntries(filters) };
  return weigh(findAccess({ ...inventory, scope: { ...scope, mayMatchNothing: true } }, question));
}

const withUnknownGroups = (inventory: Inventory) =>
  inventory.endpoints.filter(({ rules }) =>
    rules.some(({ accessGroupId: id }) => id !== undefined && groupNameOf(inventory, id) === undefined),
  );

/** Each stands among the targets, so that it can be chosen and counted like any other account. */
function emptyAccounts(accounts: AccountRead[]): PageTarget[] {
  return accounts
    .filter(({ inventory: { clusters, endpoints, unlisted } }) => !(clusters[0] ?? endpoints[0] ?? unlisted[0]))
    .map(({ inventory: { account } }) => ({ account, type: 'account', region: '*', name: account, status: 'empty' }));
}

/** A target is a gap if either its read or its comparison says so. */
function mergeTargets(read: PageTarget[], compared: PageTarget[], named: Omit<PageTarget, 'status'>[]): PageTarget[] {
  const all = new Map<string, PageTarget>(read.map((target) => [targetKey(target), target]));
  for (const target of compared) {
    const { account, status, reason } = target;
    const seen = all.get(targetKey(target));
    if (seen && isGap(seen) && !isGap(target)) continue;
    const isUncompared = seen?.status === 'read' && isGap(target);
    all.set(targetKey(target), {
      ...{ ...refOf(target), ...seen, account, status, reason },
      ...(isUncompared && { onlyUncompared: true }),
    });
  }
  for (const target of named) remember(all, targetKey(target), () => ({ ...target, status: 'absent' as const }));
  return [...all.values()].sort(
    (a, b) =>
      byName(a.account, b.account) || byName(a.type, b.type) || byName(a.name, b.name) || byName(a.region, b.region),
  );
}

function limitsIn(answers: Answer[]): PageData['cannotSee'] {
  const limits = answers.flatMap((answer) => limitsOf(answer).map((text) => ({ text, account: answer.account })));
  return [...groupBy(limits, ({ text }) => text)].map(([text, same]) => ({
    text,
    accounts: same.map(({ account }) => account),
  }));
}

/** Names leave out a principal's own account, so that one mistake that was rolled out to many accounts is one cause. */
function causesOf(
  report: Report,
  accounts: AccountRead[],
  targetIndex: (finding: Finding, on?: TargetRef) => number,
): Cause[] {
  const repairs = new Map(accounts.map(({ inventory, actions }) => [inventory.account, repairsIn(actions)]));
  const described = report.findings.map((finding) => {
    const { account = report.account, kind, severity, summary, owner, subject, target, fix } = finding;
    const label = subject === target ? undefined : nameSubject(finding, account);
    const effects = summarizeEffects(finding.effects, (arn) => namePrincipal(arn, account));
    const shared = { kind, severity, summary, owner, label, effects, advice: adviceOn(finding), edit: fix?.edit };
    return { finding, shared, key: [causeOf({ ...finding, subject: label ?? target }), shared] };
  });
  return groupAlike(described, ({ key }) => key).map((same) => ({
    ...same[0].shared,
    findings: same.map(({ finding }) => {
      const { account = report.account, id, subject, actor, snooze, fix } = finding;
      const repair = (repairs.get(account) ?? repairsIn())(finding);
      const remarks = [
        actor && describeActor(actor),
        remarkOnUse([finding]),
        snooze && `Snoozed ${describeTerm(snooze)}`,
        ...repair.remarks,
      ];
      return {
        id,
        subject,
        ...repair,
        target: targetIndex(finding),
        spans: finding.targets?.map((on) => targetIndex(finding, on)),
        remarks: remarks.filter((remark) => remark !== undefined),
        command: fix?.command,
      };
    }),
  }));
}
