import type {
  Alert,
  Enforcement,
  FindingAlert,
  NewlyReadAlert,
  RunAlert,
  SomeTargets,
  TargetAlert,
} from '../model/alert.js';
import { groupBy, uniqueBy } from '../model/collections.js';
import { summarizeEffects } from '../model/effect-summary.js';
import { type Actor, factsOfStored, isOwnersToRepair } from '../model/finding.js';
import { shortPrincipal } from '../model/principal.js';
import type { Severity } from '../model/severity.js';
import { suggest } from '../model/suggestion.js';
import { describeTarget, isTargetType, TARGET_TYPES, type TargetRef, targetKey, targetOf } from '../model/target.js';
import { count, describeTime, listOf } from '../model/text.js';
import { byCause } from '../model/unread.js';
import { clip } from '../report/fit.js';
import { describeRevision, describeTerm, describeUses } from '../report/wording.js';
import { type Cause, isResolved, UNCHECKED } from './causes.js';
import { type Origin, targetLink } from './origin.js';
import { letReaderIn, nextSteps, type Step } from './suggested-steps.js';

/** One cause, in the words that every channel uses. All but `steps[].code` is single lines of printable text. */
export interface Notice {
  event: Alert['event'];
  severity: Severity;
  /** `New`, `Repaired`... */
  label: string;
  /** What and where. */
  headline: string;
  facts: { label: string; text: string }[];
  link?: string;
  steps: Step[];
}

interface Draft extends Pick<Notice, 'headline' | 'link' | 'steps'> {
  /** By label. Empty ones are left out. */
  facts: Record<string, string | false>;
}

const MAX_HEADLINE = 500;
const MAX_FACT = 700;
const MAY_NOT_BE_CAUSE = 'made the last change, which may not be the cause';

export function noticeOf(cause: Cause, origin: Origin): Notice {
  const { headline, facts, link, steps } = draftOf(cause, origin);
  return {
    event: cause.first.event,
    severity: cause.first.severity,
    label: cause.label,
    headline: clip(headline, MAX_HEADLINE),
    facts: Object.entries(facts).flatMap(([label, text]) => (text ? { label, text: clip(text, MAX_FACT) } : [])),
    link,
    steps,
  };
}

function draftOf({ first, alerts, label }: Cause, origin: Origin): Draft {
  if ('finding' in first)
    return aboutFinding({ first, alerts: alerts.filter((one) => 'finding' in one), label }, origin);
  return first.event === 'newly-read' ? aboutNewlyRead(first, origin) : aboutRun(first, alerts, origin);
}

function aboutFinding(cause: Cause<FindingAlert>, origin: Origin): Draft {
  const { first, alerts } = cause;
  const { kind, subject, target, summary } = first.finding;
  const name = (arn: string) => shortPrincipal(arn, origin.account);
  const findings = alerts.map(({ finding }) => finding);
  const targets = findings.map(targetOf);
  const where = describeTargets(targets);
  const isOver = isResolved(first) || first.event === 'came-and-went';
  const lasting = cause.label === UNCHECKED ? 'Effect when last checked' : 'Effect while it lasted';
  const { about = 'target', causes = [], whoChanged } = factsOfStored(kind) ?? {};
  const hasAuthor = about !== 'block' && (about !== 'target' || causes.length > 0);
  const actors = findings.flatMap(({ actor }) => actor ?? []);
  const noAuthor = findings.find(({ actorUnknown }) => actorUnknown)?.actorUnknown;
  const who = whoChanged ?? describeActors(actors, findings.length, noAuthor);
  const noUse = findings.find(({ use }) => use?.usageUnknown)?.use?.usageUnknown;
  const uses = !isOver && describeUses(findings);
  const effects = findings.flatMap((finding) => summarizeEffects(finding.effects, name)).map(({ text }) => text);
  const accepter = first.desiredState && describeRevision(first.desiredState);
  const isOpen = !isOver && !accepter;

  return {
    headline: `${subject === target ? where : `${name(subject)} on ${where}`}: ${summary}`,
    facts: {
      Where: listTargets(targets),
      'Accepted by':
        !!accepter && `${accepter}, which declares or ignores it. The access stays, and is no longer reported`,
      [accepter ? 'Effect that stays' : isOver ? lasting : 'Effect']: listOf(effects, 5, '; '),
      Who: (actors.length > 0 || (isOpen && hasAuthor)) && who,
      Use: !!uses && [uses, noUse].filter(Boolean).join('. '),
      [about === 'name' ? 'What to do' : 'First']: isOpen && (first.finding.fix?.first ?? false),
      'Managed by': isOpen && isOwnersToRepair(first.finding) && `${first.finding.managedBy}: repair it there`,
      'Was snoozed': !!first.endedSnooze && describeTerm(first.endedSnooze),
      'Open since': first.event === 'reminder' && describeTime(first.firstSeenAt),
      Enforcement: isOpen && describeEnforcements(alerts.map(({ enforcement }) => enforcement)),
    },
    link: about === 'block' ? undefined : targetLink(origin.partition, targetOf(first.finding)),
    steps: nextSteps(cause, origin),
  };
}

const UNNOTICED: Partial<Record<TargetRef['type'], string>> = {
  directory: 'People who gain access through it',
  assertion: 'Whoever breaks it',
};

function aboutRun(first: TargetAlert | RunAlert, alerts: Alert[], origin: Origin): Draft {
  const isUnchecked = first.event === 'run-failed' || first.event === 'target-unknown';
  const steps = isUnchecked ? [{ label: 'See what is known', code: suggest(['status'], origin) }] : [];
  if (!('target' in first)) {
    if (!isUnchecked) return { headline: first.message, facts: {}, steps };
    const headline = 'Drift may go unnoticed or unrepaired until a run succeeds.';
    return { headline, facts: { Why: first.message.replace(/\s+/g, ' '), Run: first.runId }, steps };
  }
  if (first.clusters) {
    const narrowing = ['--grade', 'cluster-admin', '--since', '7d', '--principal', ...(first.people ?? []).slice(0, 8)];
    const look = { label: 'See since when', code: suggest(['history', ...narrowing], origin) };
    const How = first.byAssuming
      ? 'No entry changed. A trust policy, an IAM policy or a group now lets them assume the role'
      : 'No entry changed. Identity Center assigned them, added them to a group, or enabled them';
    return { headline: first.message, facts: { Where: listTargets(first.clusters), How }, steps: [look] };
  }
  const placed = alerts.filter((alert) => 'target' in alert);
  const targets = uniqueBy(placed, ({ target }) => targetKey(target)).map(({ target }) => target);
  const why = byCause(placed, ({ message }) => message)[0]?.reason ?? first.message;
  const unnoticed = UNNOTICED[first.target.type] ?? 'Drift there';
  if (isUnchecked) steps.push(...letReaderIn([{ reason: why }], origin));
  if (first.grant && !isResolved(first)) {
    const { subject, target } = first.grant;
    const where =
      targets.length > 1
        ? []
        : [target.type === 'cluster' ? '--cluster' : '--endpoint', target.name, '--region', target.region];
    steps.push({ label: 'End it now', code: suggest(['revoke', subject, ...where], origin) });
  }
  return {
    headline: `${describeTargets(targets)}: ${isUnchecked ? `${unnoticed} will go unnoticed.` : first.message}`,
    facts: { Where: listTargets(targets), Why: isUnchecked && why },
    link: targetLink(origin.partition, first.target),
    steps,
  };
}

function describeTargets(targets: TargetRef[]): string {
  const [first] = targets;
  if (!first) return '';
  if (targets.length === 1) return describeTarget(first);
  return count(targets.length, isTargetType(first.type) ? TARGET_TYPES[first.type].noun : first.type);
}

function listTargets(targets: TargetRef[]): string | false {
  const names = targets.map(({ type, name, region }) => (type === 'region' ? name : `${name} (${region})`));
  return names.length > 1 && listOf(names, 10);
}

function describeActors(actors: Actor[], findings: number, why?: string): string {
  if (actors.length === 0) return why ? `not known. ${why}` : 'not known yet';
  const people = [...groupBy(actors, ({ name, arn }) => `${name} ${arn}`).values()].map(([first]) => first);
  const rest = actors.length < findings ? `; not known yet for ${findings - actors.length} of ${findings}` : '';
  return listOf(people.map(describeActor), 3, '; ') + rest;
}

function describeActor({ name, time, tool, sourceAddress, eventName, lastChange }: Actor): string {
  const how = [eventName, tool && `with ${tool}`, sourceAddress && `from ${sourceAddress}`].filter(Boolean).join(' ');
  return `${name} at ${describeTime(time)} (${how})${lastChange ? ` ${MAY_NOT_BE_CAUSE}` : ''}`;
}

function describeEnforcements(enforcements: Enforcement[]): string {
  const groups = groupBy(enforcements, describeEnforcement);
  const lines = [...groups].map(([text, own]) => (groups.size > 1 ? `${own.length} of them: ${text}` : text));
  return listOf(lines, 3, '; ');
}

function describeEnforcement(enforcement: Enforcement): string {
  if (enforcement.state === 'off') return 'will not be repaired automatically';
  if (enforcement.state === 'due')
    return `repair is due at the first scheduled run from ${describeTime(enforcement.at)}`;
  const { guards, reason } = enforcement;
  return guards.length > 0 ? `held by ${guards.join(', ')}. ${reason}` : `will be tried again. ${reason}`;
}

const MOST_NAMED = 3;

/** The words of the one alert that follows an upgrade. Its commands are those of CHANGELOG.md. */
function aboutNewlyRead({ message, worst, findings, unreadable }: NewlyReadAlert, origin: Origin) {
  const named = worst.map(({ severity, subject, summary, ...where }, index) => {
    const who = where.targets[0]?.name === subject ? '' : `${shortPrincipal(subject, origin.account)} on `;
    return [`${index + 1}. ${severity}`, `${who}${describeSome(where)}: ${summary}`];
  });
  const more = findings - worst.reduce((sum, { targetCount }) => sum + targetCount, 0);
  const unread = unreadable.map(({ reason, ...where }, index) => [
    unreadable.length > 1 ? `Not read (${index + 1})` : 'Not read',
    `${describeSome(where)}: ${reason}`,
  ]);
  const declare: Step[] = [
    {
      label: 'Write what your desired state lacks. Here access.yaml stands for the files that you publish',
      code: suggest(['init', '--except', 'access.yaml', '--out', 'rest.yaml'], origin),
    },
    {
      label: 'Delete from rest.yaml what should not exist, and publish both',
      code: suggest(['publish', 'access.yaml', 'rest.yaml'], origin),
    },
  ];
  return {
    headline: message,
    facts: {
      ...Object.fromEntries(named),
      More: more > 0 && `${count(more, 'finding')}, none worse than these`,
      ...Object.fromEntries(unread),
      'To do without': unread.length > 0 && 'Write kubernetes: false on the block of a cluster that is to stay unread',
    },
    steps: [
      { label: 'See all of it', code: suggest(['status'], origin) },
      ...letReaderIn(unreadable, origin),
      ...declare,
    ],
  };
}

function describeSome({ targets, targetCount }: SomeTargets): string {
  const names = targets.slice(0, MOST_NAMED).map(({ name, region }) => `${name} (${region})`);
  return names.join(', ') + (targetCount > names.length ? ` and ${targetCount - names.length} more` : '');
}
