import { behindIn } from '../access/behind.js';
import { pathChanges } from '../access/changes.js';
import { compare } from '../compare/compare.js';
import { isExcess, severityOf } from '../compare/findings.js';
import { mergePolicies } from '../compare/merge-entry.js';
import { firstOf } from '../compare/name-people.js';
import { announce } from '../ledger/grants/announce.js';
import { chooseGrant } from '../ledger/grants/choose.js';
import { declaredFor, withGrants } from '../ledger/grants/desired.js';
import { describeGrantee, isAbout, isSameAccess } from '../ledger/grants/items.js';
import { addGrant, amendGrant } from '../ledger/grants/records.js';
import { seenIn } from '../ledger/grants/seen.js';
import { heldBeside, holderKey } from '../ledger/grants/take-back.js';
import { readLedger } from '../ledger/ledger.js';
import type { Comparison } from '../model/comparison.js';
import type { Named } from '../model/effect.js';
import { STANDARD } from '../model/entry.js';
import { UserError } from '../model/errors.js';
import type { FindingKind } from '../model/finding.js';
import { type Caller, endOf, type Grant, isRule } from '../model/grant.js';
import { tookEffect } from '../model/plan.js';
import { permissionSetOf } from '../model/principal.js';
import type { Report } from '../model/report.js';
import { prefixLength, ruleSubject } from '../model/rule.js';
import { type Severity, worstOf } from '../model/severity.js';
import { later } from '../model/time.js';
import { isReady } from '../plan/actions.js';
import { selectFindings } from '../plan/select.js';
import { STORE_ID } from '../sources/people/read.js';
import { withReading } from '../sources/reading.js';
import { type RunContext, storeOf } from './context.js';
import { type Proposal, planOptions, propose, reportOfProposal, scanInTime } from './proposal.js';
import { repair } from './repair.js';
import { placeOf, type RequestTo } from './requests.js';
import type { Scan } from './scan.js';

type GrantRequest = RequestTo<'plan-grant' | 'grant'>;

/** With any of these on the principal, the writes of a grant would give it nothing. */
const OBSTACLES: FindingKind[] = ['principal-missing', 'entry-missing', 'entry-stale', 'entry-orphaned', 'entry-type'];

const NAMING_MS = 10_000;

export async function callerOf({ aws, actsForOthers }: RunContext, requestedBy?: string): Promise<Caller> {
  return actsForOthers
    ? { name: requestedBy ?? 'someone unnamed', claimed: true }
    : { name: (await aws.identity()).arn };
}

export async function planGrant(context: RunContext, request: GrantRequest): Promise<Report> {
  const { proposal, grant } = await proposeGrant(context, request);
  return withGrant(context, reportOfProposal(proposal), grant);
}

/** Announces the grant, records it and then makes it, so that a kill at any point leaves no access off the record. */
export async function makeGrant(context: RunContext, request: RequestTo<'grant'>): Promise<Report> {
  const store = storeOf(context);
  let recorded: Grant | undefined;
  const report = await repair(context, request, async () => {
    const { proposal, grant } = await proposeGrant(context, request);
    async function begin() {
      await announce(store, 'granted', grant, context.runId);
      await addGrant(store, grant);
      recorded = grant;
    }
    return { ...proposal, begin };
  });
  if (!recorded) return report;
  // Ending it keeps a later run from making it, and has the next one remove any part that was made.
  if (!report.plan?.actions.every(tookEffect))
    recorded = await amendGrant(store, recorded, { endedAt: new Date().toISOString() });
  return withGrant(context, report, recorded);
}

async function proposeGrant(context: RunContext, request: GrantRequest): Promise<{ proposal: Proposal; grant: Grant }> {
  const before = await scanInTime(context, { ...placeOf(request), withoutNames: true });
  // The desired state's own `onRequest` is leave to write there, whoever owns the rest.
  const options = await planOptions(context, before.pinned, [...request.allow, 'managed-elsewhere']);
  const { now } = options;
  const asked: Grant = {
    id: context.runId,
    account: before.inventory.account,
    ...chooseGrant(request, before.pinned.state, before, now),
    ...(context.desiredAt && { grantedFrom: context.desiredAt.location }),
    requestedBy: await callerOf(context, request.requestedBy),
    reason: request.reason,
    startedAt: now.toISOString(),
    until: later(now, request.for),
  };

  const pinned = withGrants(before.pinned, [asked], now);
  const comparison = compare(pinned.state, before.inventory, now);
  const obstacle = obstacleTo(asked, before.comparison, comparison) ?? heldAlready(asked, before, context);
  if (obstacle) throw new UserError(`Nothing was granted. ${obstacle}`);

  const grant = {
    ...asked,
    ...plannedEnd(asked, before, now),
    severity: severityOfGrant(asked, comparison),
    ...(await borrowersOf(context, asked, before)),
  };
  const lending = { ...pinned, grants: [...(before.pinned.grants ?? []), grant] };
  const proposal = propose({ ...before, pinned: lending, comparison }, { ...options, mayHideUnread: true }, (all) =>
    selectFindings(
      all,
      all.findings.filter((finding) => isAbout(grant, finding)).map(({ id }) => id),
    ),
  );
  if (!proposal.plan.actions.every(isReady)) {
    proposal.refusal ??= {
      code: 'grant-held',
      message: 'A guard holds the grant or a part of it, so nothing was granted.',
    };
  }
  return { proposal: { ...proposal, about: 'grant' }, grant };
}

/** All that its end needs to know, so that no guard, and no other read, has to be asked then. */
function plannedEnd(grant: Grant, { pinned, inventory }: Scan, now: Date): Pick<Grant, 'before' | 'overlapsUntil'> {
  const open = (pinned.grants ?? []).filter((other) => !other.removedAt && holderKey(other) === holderKey(grant));
  const seen = seenIn(inventory, grant) ?? {};
  const endsOf = (item: Grant['items'][number]) =>
    open.filter(({ items }) => items.some((one) => isSameAccess(one, item))).map((other) => Date.parse(endOf(other)));
  const covered = Math.min(...grant.items.map((item) => Math.max(...endsOf(item))));
  return {
    before: heldBeside(seen, open, [declaredFor(grant, pinned.state, seen.tags, now)]),
    ...(covered > Date.parse(grant.until) && { overlapsUntil: new Date(covered).toISOString() }),
  };
}

/** By what is lent, and not by what changes, since a renewal changes nothing. */
function severityOfGrant({ subject, items }: Grant, { clusters: [cluster], partition }: Comparison): Severity {
  const severities = items.flatMap((item) => {
    if (isRule(item)) return prefixLength(item.targetNetworkCidr) === 0 || !item.accessGroupId ? 'critical' : 'high';
    const accessPolicies = mergePolicies(item.accessPolicies, partition);
    const paths = cluster?.access.withEntry(subject, {
      ...item,
      principalArn: subject,
      type: STANDARD,
      accessPolicies,
    });
    return severityOf(pathChanges([], paths ?? []));
  });
  return worstOf(severities) ?? 'medium';
}

/** A grant is often for an outage, so it does without the names if they are slow to come. */
async function borrowersOf(context: RunContext, grant: Grant, { inventory }: Scan): Promise<Named> {
  const { aws, signal, deadline = Infinity } = context;
  const { subject, target } = grant;
  const isKnown = target.type === 'cluster' ? permissionSetOf(subject) : STORE_ID.test(subject);
  if (!isKnown || inventory.scope.people === false) return {};
  const holders =
    target.type === 'cluster' ? { roleArns: [subject], groupIds: [] } : { roleArns: [], groupIds: [subject] };
  const { readDirectory } = await import('../sources/people/directory.js');
  const options = { signal, deadline: Math.min(deadline, Date.now() + NAMING_MS) };
  const read = await withReading(aws, options, (reading) => readDirectory(reading, inventory, holders));
  if ('failure' in read) return {};
  const behind = behindIn({ ...inventory, people: { readAt: inventory.startedAt, ...read } });
  const { people } = behind.holderOf({ principal: subject, ranges: target.type === 'cluster' ? undefined : [] }) ?? {};
  return people ? firstOf(people) : {};
}

function obstacleTo(grant: Grant, before: Comparison, after: Comparison): string | undefined {
  const { subject } = grant;
  const unread = after.targets.find(({ status }) => status === 'unknown');
  if (unread && after.clusters.length === 0) return unread.reason;
  const found = after.findings.find(
    (finding) =>
      finding.subject === subject && (isAbout(grant, finding) ? !finding.repairable : OBSTACLES.includes(finding.kind)),
  );
  if (found) return `${subject}: ${found.summary} Put that right first.`;

  const subjects = grant.items.map((item) => (isRule(item) ? ruleSubject(item) : subject));
  const isOthers = [
    ...before.clusters.flatMap(({ entries }) => entries.filter(({ principalArn }) => principalArn === subject)),
    ...before.endpoints.flatMap(({ rules }) => rules.filter((rule) => subjects.includes(rule.subject))),
  ].some(({ standing }) => standing === 'ignored' || standing === 'aws');
  return isOthers
    ? `${subject} already has access there that is ignored or is AWS's own, which the end of a grant would remove.`
    : undefined;
}

/** No guard judges the end of a grant, so it must find only what a grant has put there. */
function heldAlready(grant: Grant, { comparison, pinned }: Scan, { suggest }: RunContext): string | undefined {
  const earlier = (pinned.grants ?? []).filter(({ removedAt }) => !removedAt);
  const held = comparison.findings.find(
    (finding) => isExcess(finding) && isAbout(grant, finding) && !earlier.some((other) => isAbout(other, finding)),
  );
  return (
    held &&
    `${describeGrantee(grant)} already has access that no grant lent, and that the end of this one would remove. ${held.summary} Declare it, or remove it first with: ${suggest(['remediate', '--finding', held.id])}`
  );
}

async function withGrant(context: RunContext, report: Report, grant: Grant): Promise<Report> {
  const isRemoved = context.canEnforce ?? (await readLedger(storeOf(context))).settings.canEnforce;
  const message = `No stack with allowRemediation uses ${storeOf(context).location}, so nothing removes this grant by itself. When it ends, run: ${context.suggest(['revoke', '--ended'])}`;
  return { ...report, grants: [grant], warnings: [...report.warnings, ...(isRemoved ? [] : [{ message }])] };
}
