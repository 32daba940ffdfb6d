import type { EntryDiff } from '../model/comparison.js';
import { type Entry, type LiveEntry, policyArn } from '../model/entry.js';
import { FINDING_KINDS, type Finding, type KindFacts } from '../model/finding.js';
import type { LiveCluster, ReadFailure } from '../model/inventory.js';
import { isServiceLinked, parsePrincipalArn } from '../model/principal.js';
import { doubtFrom, lookupHiding, PART_NAMES, withAwsAccess, withService } from './aws-entries.js';
import { ownerOf } from './blocks.js';
import { diffEntry, type EntryChanges } from './diff-entry.js';
import { asExpired, asNoLongerIgnored, hasExpired, unexpired } from './expiry.js';
import { isExcess, newFinding, ownedBy, reportedOnly, severityOf, withNote } from './findings.js';
import { type Declaration, entryContradiction, mergeEntry } from './merge-entry.js';
import type { Subject } from './subjects.js';
import { ambiguity, type Context } from './target-result.js';

export type EntryContext = Context & { changes: EntryChanges };

type Verdict = Pick<EntryDiff, 'standing' | 'wanted' | 'findings'>;

/** The repairs that would take something from an entry of AWS's own. */
const TAKING: KindFacts['repair'][] = ['delete', 'replace', 'disassociate'];

/** Undefined for a principal that is neither live nor wanted. */
export function judgeEntry(
  subject: Subject,
  cluster: LiveCluster,
  context: EntryContext,
): EntryDiff | ReadFailure | undefined {
  const { principalArn, live, death, successor } = subject;
  const { now } = context;
  if (subject.failure) return subject.failure;
  if (!live && unexpired(subject.named, now).length === 0) return undefined;

  const written = declarationsOf(subject);
  const inForce = inForceOf(written, now);
  const conflict = entryContradiction(principalArn, inForce);
  if (conflict) return ambiguity(conflict);

  const verdict = verdictOn(subject, inForce, cluster, context);
  const failure = hiddenByLookup(subject, verdict.findings, cluster);
  if (failure) return failure;

  const managedBy = ownerOf(inForce.length > 0 ? inForce : [...written, ...(successor?.named ?? [])]);
  const findings = explainExpiry(subject, verdict, cluster, context).map((finding) =>
    death ? finding : withService(finding, live, context.account),
  );
  const lasting = inForce.filter(({ lentOn }) => !lentOn);
  const inIam = context.iam.find(principalArn);
  return {
    principalArn,
    live,
    standing: verdict.standing,
    wanted: verdict.wanted,
    lent:
      lasting.length < inForce.length ? { lasting: mergeEntry(principalArn, lasting, context.partition) } : undefined,
    dead: live ? death !== undefined : inIam === 'absent',
    confirmed: typeof inIam === 'object',
    succeededBy: successor?.principalArn,
    managedBy,
    findings: findings.map((finding) => {
      if (managedBy === undefined || !isAddition(finding, written, context)) return ownedBy(finding, managedBy);
      const owned = inForce.filter((item) => item.managedBy !== undefined);
      const isRepaired = owned.length > 0 && owned.every((item) => item.repairAdditions);
      return isRepaired ? finding : { ...finding, managedBy, addition: true };
    }),
  };
}

/**
 * Terraform and Pulumi keep each policy as a resource of its own, so they never see one that they did not make.
 * One that an owner declared is still its own after it has expired.
 */
function isAddition({ kind, item }: Finding, written: Declaration[], { partition }: Context): boolean {
  if (FINDING_KINDS[kind].repair !== 'disassociate') return false;
  const owned = written.flatMap(({ managedBy, accessPolicies }) => (managedBy === undefined ? [] : accessPolicies));
  return !owned.some((policy) => policyArn(policy.policyArn, partition) === item);
}

/** A broad pattern, meant for people's roles, must not turn a node group's entry into drift. */
function declarationsOf({ named, matched, live, awsUses }: Subject): Declaration[] {
  if (matched.length === 0) return named;
  return [...named, ...matched.filter(({ type }) => !live || awsUses.length === 0 || type === live.type)];
}

export const inForceOn = (subject: Subject, now: Date) => inForceOf(declarationsOf(subject), now);

function inForceOf(declarations: Declaration[], now: Date): Declaration[] {
  return unexpired(declarations, now).map((item) =>
    item.accessPolicies.some((policy) => hasExpired(policy, now))
      ? { ...item, accessPolicies: unexpired(item.accessPolicies, now) }
      : item,
  );
}

/** Why a live entry may exist, and what it may hold. */
export function standingOfEntry(
  { principalArn, awsUses, ignores }: Subject,
  live: LiveEntry,
  declarations: Declaration[],
  { partition, now }: Context,
): Omit<Verdict, 'findings'> {
  if (isServiceLinked(principalArn)) return { standing: 'aws', wanted: live };
  const declared = mergeEntry(principalArn, declarations, partition);
  const wanted = awsUses.length > 0 ? withAwsAccess(live, awsUses, declared, partition) : declared;
  if (declared) return { standing: 'declared', wanted };
  if (unexpired(ignores, now).length > 0) return { standing: 'ignored', wanted: live };
  return wanted ? { standing: 'aws', wanted } : { standing: 'undeclared' };
}

function verdictOn(
  subject: Subject,
  declarations: Declaration[],
  cluster: LiveCluster,
  context: EntryContext,
): Verdict {
  const { principalArn: arn, live, death } = subject;
  if (!live) return verdictOnAbsent(arn, mergeEntry(arn, declarations, context.partition), cluster, context);
  const { standing, wanted } = standingOfEntry(subject, live, declarations, context);
  if (wanted === live) return { standing, wanted, findings: [] };
  if (standing === 'declared' && wanted) return verdictOnDeclared(subject, live, wanted, cluster, context);
  if (!wanted && death === 'orphaned') return { standing, findings: [orphaned(subject, cluster)] };
  return { standing, wanted, findings: diffEntry(cluster, live, wanted, context.changes) };
}

function verdictOnAbsent(arn: string, wanted: Entry | undefined, cluster: LiveCluster, context: EntryContext): Verdict {
  if (context.iam.find(arn) === 'absent') {
    const summary = `Is declared, but IAM has no such ${kindOf(arn)}.`;
    const finding = newFinding(cluster, arn, { kind: 'principal-missing', severity: 'low', summary });
    return { standing: 'declared', findings: [finding] };
  }
  const findings = diffEntry(cluster, undefined, wanted, context.changes);
  if (!isServiceLinked(arn)) return { standing: 'declared', wanted, findings };
  return { standing: 'declared', findings: leftAlone(findings, "Only AWS can create a service-linked role's entry.") };
}

function verdictOnDeclared(
  subject: Subject,
  live: LiveEntry,
  wanted: Entry,
  cluster: LiveCluster,
  context: EntryContext,
): Verdict {
  if (subject.death === 'orphaned') {
    return asItIs(live, [orphaned(subject, cluster)], 'It is still declared, so it is left in place.');
  }
  const findings =
    subject.death === 'stale' ? [stale(wanted, cluster, context)] : diffEntry(cluster, live, wanted, context.changes);
  const [use] = subject.awsUses;
  if (use && (subject.death === 'stale' || wanted.type !== live.type)) {
    return asItIs(live, findings, `AWS uses it (${PART_NAMES[use.usedBy]} ${use.name}), so replace it by hand.`);
  }
  return { standing: 'declared', wanted, findings };
}

function asItIs(live: LiveEntry, findings: Finding[], why: string): Verdict {
  return { standing: 'declared', wanted: live, findings: leftAlone(findings, why) };
}

function leftAlone(findings: Finding[], why: string): Finding[] {
  return findings.map((finding) => reportedOnly(withNote(finding, why)));
}

function orphaned({ principalArn, successor }: Subject, cluster: LiveCluster): Finding {
  const cause = successor ? 'Its permission set has a new role' : `IAM no longer has this ${kindOf(principalArn)}`;
  const summary = `${cause}, so the entry grants nothing.`;
  return newFinding(cluster, principalArn, { kind: 'entry-orphaned', severity: 'low', summary });
}

function stale(wanted: Entry, cluster: LiveCluster, { changes }: EntryContext): Finding {
  const effects = changes(wanted, undefined);
  return newFinding(cluster, wanted.principalArn, {
    kind: 'entry-stale',
    severity: severityOf(effects),
    summary: `The ${kindOf(wanted.principalArn)} was re-created after its entry, so the entry grants nothing.`,
    effects,
  });
}

function kindOf(arn: string): string {
  return parsePrincipalArn(arn)?.kind ?? 'principal';
}

function hiddenByLookup(
  { live, awsUses }: Subject,
  findings: Finding[],
  cluster: LiveCluster,
): ReadFailure | undefined {
  if (!live || awsUses.length > 0 || !findings.some(({ kind }) => TAKING.includes(FINDING_KINDS[kind].repair)))
    return undefined;
  const failed = lookupHiding(live, cluster.failedLookups);
  return failed && doubtFrom(failed, live.principalArn);
}

/** Marks the findings that only an expiry has caused: renewing the expired items would end them, and raise no other. */
function explainExpiry(subject: Subject, { standing, findings }: Verdict, cluster: LiveCluster, context: EntryContext) {
  if (findings.length === 0) return findings;
  const noted = standing === 'declared' ? findings : findings.map((item) => asNoLongerIgnored(item, subject.ignores));
  const written = declarationsOf(subject);
  const lapsed = written
    .flatMap((item) => [item, ...item.accessPolicies])
    .filter((item) => hasExpired(item, context.now));
  if (lapsed.length === 0 || entryContradiction(subject.principalArn, written)) return noted;

  const restored = verdictOn(subject, written, cluster, context).findings;
  const isIn = (list: Finding[], { id }: Finding) => list.some((other) => other.id === id);
  if (restored.some((finding) => isExcess(finding) && !isIn(findings, finding))) return noted;
  return noted.map((finding) => (isIn(restored, finding) ? finding : asExpired(finding, lapsed)));
}
