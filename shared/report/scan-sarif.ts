// A scan as SARIF. An upload closes every alert of its category that it lacks, so scans that checked different things
// never share a category.

import { expander } from '../compare/blocks.js';
import { blocksOf, mostSpecific } from '../compare/owners.js';
import { inAccount } from '../model/account.js';
import { groupBy, sortedSet } from '../model/collections.js';
import type { Compared } from '../model/comparison.js';
import { type Block, type ClusterBlock, type EndpointBlock, targetOfAssertion } from '../model/desired.js';
import type { Finding } from '../model/finding.js';
import { FINDING_KINDS } from '../model/finding.js';
import { shortHash } from '../model/hash.js';
import { describeSubject as describeRbacSubject } from '../model/kubernetes.js';
import { permissionSetOf } from '../model/principal.js';
import type { Report } from '../model/report.js';
import { ruleSubject } from '../model/rule.js';
import { isTargetType, type Scope, TARGET_TYPES, type Target, targetKey, targetOf } from '../model/target.js';
import { describeDetails, describeSubject, type ExportedFinding, gapFinding, NOT_CHECKED } from './exported.js';
import { clip } from './fit.js';
import { comparedNothing, gapsOf } from './outline.js';
import { type SarifResult, sarifLog } from './sarif.js';
import { describeLeftOut } from './wording.js';

const MAX_SUBJECT = 300;
const MAX_DETAILS = 700;

const GAP_RULE = { id: `scan/${NOT_CHECKED}`, description: 'A target could not be checked' };
const LEFT_OUT_RULE = { id: 'scan/left-out', description: 'A source of access was left out' };
const NOTHING_COMPARED = {
  rule: GAP_RULE,
  severity: 'high',
  message: 'Nothing was compared, since each target is unmanaged, or is being created or deleted.',
  fingerprint: 'nothing-compared',
} as const;

/** What a report leaves out about one account's scan. */
export interface ScanNotes {
  account: string;
  /** Where the block was written, by finding ID and by target key. */
  origins: Map<string, string>;
  firstOrigin?: string;
  /** Targets that are no gap in the report, and yet have sections with no verdict. */
  unread: Target[];
}

export interface ScanRequest {
  scope: Omit<Scope, 'targets'>;
  /** As they were given. Left out: the default. */
  desired?: readonly string[];
  accounts?: readonly string[] | 'all';
}

export function scanNotes({ pinned, inventory, comparison }: Compared): ScanNotes {
  const { account } = comparison;
  const state = inAccount(pinned.state, account);
  const byTarget = groupBy(comparison.findings, (finding) => targetKey(targetOf(finding)));
  const origins = new Map<string, string>();
  const point = (key: string, block: Block | undefined) => block && origins.set(key, block.origin);

  for (const one of state.assertions ?? []) origins.set(targetKey(targetOfAssertion(one)), one.origin);
  for (const live of [...inventory.clusters, ...inventory.endpoints]) {
    const blocks = blocksOf(state, live);
    point(targetKey(live), mostSpecific(blocks));
    const findings = byTarget.get(targetKey(live)) ?? [];
    if (findings.length === 0) continue;
    const expand = expander(live, account);
    const subjects = new Map(blocks.map((block) => [block, new Set(subjectsOf(block).map(expand))]));
    for (const finding of findings) {
      const names = [finding.subject, permissionSetOf(finding.subject) ?? finding.subject];
      const fitting = blocks.filter((block) => statesTopicOf(finding, block));
      const declaring = fitting.filter((block) => names.some((name) => subjects.get(block)?.has(name)));
      point(finding.id, mostSpecific(declaring) ?? mostSpecific(fitting));
    }
  }
  for (const { id, kind, targetType, region, target } of comparison.findings) {
    if (FINDING_KINDS[kind].about !== 'block' || !isTargetType(targetType)) continue;
    const isIt = ({ names, regions }: Block) => names.join(', ') === target && (regions?.join(', ') ?? '*') === region;
    point(id, state[TARGET_TYPES[targetType].blocks].findLast(isIt));
  }

  const unread = comparison.targets.flatMap((target) => {
    // Only assertions rest on IAM's policies, and one that lacks them is a gap of its own.
    const sections = (comparison.unread[targetKey(target)] ?? []).filter((source) => source !== 'policies');
    if (sections.length === 0 || gapsOf([target]).length > 0) return [];
    return { ...target, reason: target.reason ?? `Not read: ${sections.join(', ')}.` };
  });
  const [first] = [...pinned.state.clusters, ...pinned.state.vpnEndpoints, ...(pinned.state.assertions ?? [])];
  return { account, origins, firstOrigin: first?.origin, unread };
}

type AnyBlock = Block & Partial<Omit<ClusterBlock & EndpointBlock, 'ignore' | 'eligible'>>;

function subjectsOf({
  accessEntries = [],
  awsAuth = [],
  roleBindings = [],
  authorizationRules = [],
}: AnyBlock): string[] {
  return [
    ...[...accessEntries, ...awsAuth].flatMap((item) => item.principalArn ?? item.permissionSet ?? []),
    ...roleBindings.map(({ subject }) => describeRbacSubject(subject)),
    ...authorizationRules.map(ruleSubject),
  ];
}

/** Whether the block has the list or the setting that the finding is about. */
function statesTopicOf({ kind, item = '' }: Finding, block: AnyBlock): boolean {
  const { inside, about } = FINDING_KINDS[kind];
  if (inside) return block[inside.list] !== undefined;
  if (about !== 'target') return (block.accessEntries ?? block.authorizationRules) !== undefined;
  const settings: Record<string, unknown> = { ...block, ...block.settings };
  return settings[item] !== undefined;
}

/** `defaultFile` is pointed at if the desired state has no block at all. */
export function scanSarif(
  report: Report,
  notes: readonly ScanNotes[],
  { version, defaultFile, ...request }: ScanRequest & { version: string; defaultFile: string },
) {
  const byAccount = new Map(notes.map((own) => [own.account, own]));
  const top = notes[0]?.firstOrigin?.replace(/\d+$/, '1') ?? `${defaultFile}:1`;

  function resultOf(finding: ExportedFinding, account = report.account): SarifResult {
    const { id, kind, severity } = finding;
    const origins = byAccount.get(account)?.origins;
    const origin = origins?.get(id) ?? origins?.get(targetKey(targetOf({ ...finding, account: undefined }))) ?? top;
    const subject = clip(describeSubject({ ...finding, account }, account), MAX_SUBJECT);
    return {
      rule:
        kind === NOT_CHECKED
          ? GAP_RULE
          : { id: `scan/${kind}`, description: `Live access differs from the desired state: ${kind}` },
      severity,
      message: `${subject}: ${clip(describeDetails(finding, account), MAX_DETAILS)}`,
      ...placeOf(origin),
      // A finding's ID is unique only within its account.
      fingerprint: shortHash([account, id], 16),
    };
  }

  const unchecked = [
    ...gapsOf(report.targets).map(({ account, ...target }) => resultOf(gapFinding(target), account)),
    ...notes.flatMap(({ account, unread }) =>
      unread.map((target) => {
        const gap = gapFinding(target);
        // One that is being made or deleted needs nobody's attention yet.
        return resultOf(target.status === 'pending' ? { ...gap, severity: 'low' } : gap, account);
      }),
    ),
    ...(comparedNothing(report) ? [{ ...NOTHING_COMPARED, ...placeOf(top) }] : []),
  ];
  const findings = report.findings.map((finding) => resultOf(finding, finding.account));
  // The file can turn a source off too, and the alerts about that source then close.
  const message = describeLeftOut(report);
  const leftOut = message
    ? [{ rule: LEFT_OUT_RULE, severity: 'info' as const, message, fingerprint: 'left-out', ...placeOf(top) }]
    : [];
  const coverage = unchecked.length > 0 ? 'partial' : 'whole';
  return sarifLog([...unchecked, ...leftOut, ...findings], {
    category: categoryOf(report, request),
    version,
    coverage,
  });
}

function placeOf(origin: string): Pick<SarifResult, 'file' | 'line'> {
  const colon = origin.lastIndexOf(':');
  return { file: origin.slice(0, colon), line: Number(origin.slice(colon + 1)) };
}

function categoryOf({ account }: Report, { scope, desired, accounts = [account] }: ScanRequest): string {
  const named = accounts === 'all' ? [accounts] : sortedSet(accounts);
  const given = Object.entries({ ...scope, desired }).flatMap(([key, value]) =>
    value === undefined ? [] : [[key, Array.isArray(value) ? sortedSet(value) : Boolean(value)]],
  );
  const where = named.length === 1 ? named[0] : `accounts-${shortHash(named, 12)}`;
  return `scan/${where}${given.length > 0 ? `/with-${shortHash(given.sort(), 12)}` : ''}`;
}
