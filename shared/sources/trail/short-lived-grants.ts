import { compare } from '../../compare/compare.js';
import { isExcess } from '../../compare/findings.js';
import type { PinnedState } from '../../model/desired.js';
import { blankEntry, STANDARD } from '../../model/entry.js';
import { afterWrite, isWritten } from '../../model/entry-writes.js';
import { FINDING_KINDS, type Finding } from '../../model/finding.js';
import { deathOf, type Iam, indexIam } from '../../model/iam.js';
import type { Inventory, LiveCluster, LiveEndpoint } from '../../model/inventory.js';
import type { EntryWrite, RuleWrite } from '../../model/plan.js';
import { generatedUsername, permissionSetOf } from '../../model/principal.js';
import { isPresent, ruleSubject } from '../../model/rule.js';
import { targetKey } from '../../model/target.js';
import type { Change } from './change.js';

export const GRANTS = {
  cluster: ['CreateAccessEntry', 'AssociateAccessPolicy', 'UpdateAccessEntry'],
  'vpn-endpoint': ['AuthorizeClientVpnIngress'],
};

/** For the grants that are no longer live, the findings that a scan would have made at the time. */
export function shortLivedGrants(changes: Change[], inventory: Inventory, { state, revision }: PinnedState): Finding[] {
  const targets = new Map([...inventory.clusters, ...inventory.endpoints].map((target) => [targetKey(target), target]));
  const iamNow = indexIam(inventory);
  const listed = inventory.iam?.roles;
  const ssoRoles = listed && 'principals' in listed ? listed.principals.filter(({ arn }) => permissionSetOf(arn)) : [];
  // CloudTrail drops the fraction of a second, so only an event's own run knows that such a call came before its read.
  const lastBeforeRead = Date.parse(inventory.startedAt) - (inventory.scope.targets ? 0 : 1000);

  return changes.flatMap(({ target, subject, write, actor }) => {
    const live = targets.get(targetKey(target));
    // A call made after the read began is left to the next run, since the ledger dates its alert by the read's start.
    if (!write || !live || live.failure || Date.parse(actor.time) > lastBeforeRead) return [];
    // An earlier document may have declared it.
    if (actor.time < (revision.publishedAt?.slice(0, 19) ?? '')) return [];

    const then = 'rule' in write ? withRule(live, write) : withEntry(live, subject, write, iamNow);
    if (!then) return [];
    // The principal existed then, even if whoever made the grant has since deleted it too.
    const principals = [
      ...ssoRoles.filter(({ arn }) => arn !== subject),
      { arn: subject, createdAt: '1970-01-01T00:00:00Z' },
    ];
    const iam = { roles: { principals }, users: { principals: [] } };
    const scope = { targets: [{ ...target, principalArns: [subject] }] };
    const { findings } = compare(
      state,
      { ...inventory, clusters: [], endpoints: [], ...then, iam, scope },
      new Date(actor.time),
    );

    return findings
      .filter((finding) => finding.subject === subject && isDueTo(finding, write))
      .map((finding) => ({ ...finding, actor, repairable: false, declaration: undefined }));
  });
}

function withRule(live: LiveCluster | LiveEndpoint, { rule }: RuleWrite): Pick<Inventory, 'endpoints'> | undefined {
  if (live.type !== 'vpn-endpoint') return undefined;
  const others = live.rules.filter((other) => ruleSubject(other) !== ruleSubject(rule));
  if (live.rules.filter(isPresent).length > others.filter(isPresent).length) return undefined;
  return {
    endpoints: [
      { ...live, rules: [...others, { ...rule, destinationCidr: rule.targetNetworkCidr, status: 'active' }] },
    ],
  };
}

function withEntry(
  live: LiveCluster | LiveEndpoint,
  arn: string,
  write: EntryWrite,
  iam: Iam,
): Pick<Inventory, 'clusters'> | undefined {
  if (live.type !== 'cluster' || live.principalArns?.includes(arn) === false) return undefined;
  const current = live.entries.find(({ principalArn }) => principalArn === arn);
  // Deleting the role ends a grant too, and leaves only an orphan to report.
  const isLive = isWritten(current, write) && !(current && deathOf(current, iam, live.readAt));
  // Node groups and Fargate profiles bring and take their own entries.
  if (isLive || (write.operation === 'CreateAccessEntry' && write.type !== STANDARD)) return undefined;

  const blank = { ...blankEntry(arn, live.readAt), username: generatedUsername(arn) };
  const granted = afterWrite(arn, current ?? blank, write);
  const entry = { ...blank, ...granted, username: granted?.username ?? blank.username, tags: {} };
  return { clusters: [{ ...live, entries: [entry], principalArns: [arn] }] };
}

function isDueTo(finding: Finding, write: EntryWrite | RuleWrite): boolean {
  const { kind, item } = finding;
  const { drift, repair } = FINDING_KINDS[kind];
  // An undeclared entry or rule is due to any call on it.
  if (drift === 'extra' && item === undefined) return true;
  return isExcess(finding) && ('policyArn' in write ? item === write.policyArn : repair === 'update');
}
