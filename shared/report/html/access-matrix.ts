import { accessChanges } from '../../access/changes.js';
import { groupBy } from '../../model/collections.js';
import type { Comparison, EntryDiff } from '../../model/comparison.js';
import type { Grade } from '../../model/effect.js';
import { describePolicy, type LiveEntry, STANDARD } from '../../model/entry.js';
import type { Finding } from '../../model/finding.js';
import type { Inventory, LiveCluster } from '../../model/inventory.js';
import { isServiceLinked, parsePrincipalArn } from '../../model/principal.js';
import { type Target, targetKey, targetOf } from '../../model/target.js';
import { namePrincipal } from '../wording.js';
import { byLabel, type Column, type Grid, gridOf, type Mark, type Row } from './grid.js';

/** Strongest first. Access that cannot be graded may be anything, so it outranks reading. */
export const GRADE_LABELS: Record<Grade, string> = {
  'cluster-admin': 'Cluster admin',
  admin: 'Admin',
  write: 'Write',
  secrets: 'Secrets',
  ungraded: 'Ungraded',
  'read-only': 'Read',
  node: 'Node',
};
const GRADES = Object.keys(GRADE_LABELS) as Grade[];

interface Holding {
  principalArn: string;
  column: number;
  aws: boolean;
  mark: Mark;
}

/** Every principal against every cluster that was read, managed or not. Drift comes first, then the strongest access. */
export function accessMatrix({ clusters, account }: Inventory, comparison: Comparison): Grid {
  const targets = new Map(comparison.targets.map((target) => [targetKey(target), target]));
  const findings = groupBy(comparison.findings, (finding) => targetKey(targetOf(finding)));
  const diffs = new Map(comparison.clusters.map(({ live, entries }) => [targetKey(live), entries]));
  const sorted = clusters.toSorted((a, b) => byLabel(a.name, b.name) || byLabel(a.region, b.region));

  const holdings = sorted.flatMap((cluster, column) =>
    holdingsIn(cluster, column, diffs.get(targetKey(cluster)) ?? [], findings.get(targetKey(cluster)) ?? []),
  );
  const rows = [...groupBy(holdings, (holding) => holding.principalArn)]
    .map(([arn, held]) => ({ row: rowOf(arn, held, account), rank: Math.min(...held.map(({ mark }) => rankOf(mark))) }))
    .sort((a, b) => a.rank - b.rank || byLabel(a.row.label, b.row.label))
    .map(({ row }) => row);
  const columns = sorted.map((cluster) => columnOf(cluster, targets.get(targetKey(cluster))));
  return gridOf('Clusters', columns, rows);
}

function columnOf({ name, region, settings, failure }: LiveCluster, target: Target | undefined): Column {
  const { authenticationMode: mode } = settings;
  const unread =
    target?.status === 'unknown' || target?.status === 'pending' ? (target.reason ?? target.status) : undefined;
  const gap = failure?.reason ?? (mode === 'CONFIG_MAP' ? 'Its access is in aws-auth, which is not read.' : unread);
  const remark = gap ? 'not checked' : mode === 'API_AND_CONFIG_MAP' ? 'aws-auth unseen' : undefined;
  const unmanaged = target?.status === 'unmanaged' && 'unmanaged';
  return { label: name, caption: [region, unmanaged, remark].filter(Boolean).join(' · '), gap };
}

function holdingsIn(cluster: LiveCluster, column: number, diffs: EntryDiff[], findings: Finding[]): Holding[] {
  const live = new Map(cluster.entries.map((entry) => [entry.principalArn, entry]));
  const diffOf = new Map(diffs.map((diff) => [diff.principalArn, diff]));
  const findingsOf = groupBy(findings, (finding) => finding.subject);
  const awsRoles = new Set(cluster.awsRoles.map((role) => role.arn));
  const missing = diffs.filter((diff) => !diff.live && diff.findings.length > 0).map((diff) => diff.principalArn);

  return [...live.keys(), ...missing].map((principalArn) => {
    const mark = markOf(live.get(principalArn), diffOf.get(principalArn), findingsOf.get(principalArn) ?? []);
    const aws = !mark.drift && (isServiceLinked(principalArn) || awsRoles.has(principalArn));
    return { principalArn, column, aws, mark };
  });
}

function markOf(entry: LiveEntry | undefined, diff: EntryDiff | undefined, findings: Finding[]): Mark {
  const drift = findings.length > 0;
  const problems = findings.map(({ severity, summary }) => `Drift (${severity}): ${summary}`);
  if (!entry) return { label: 'Missing', tone: 'missing', drift, details: problems };

  const details = [
    ...problems,
    ...(entry.type === STANDARD ? [] : [`Type ${entry.type}`]),
    ...entry.accessPolicies.map(describePolicy),
    ...entry.kubernetesGroups.map((group) => `Kubernetes group ${group}`),
    ...(diff?.standing === 'ignored' ? ['Ignored by the desired state.'] : []),
  ];
  if (diff?.dead) return { label: 'Dead', tone: 'none', drift, details };

  const effects = accessChanges(undefined, entry);
  const grade = GRADES.find((candidate) => effects.some((effect) => effect.grade === candidate));
  if (!grade) return { label: 'Entry only', tone: 'none', drift, details: [...details, 'No policy and no group.'] };
  const strongest = effects.filter((effect) => effect.grade === grade);
  const limited = strongest.every((effect) => effect.namespaces);
  return { label: `${GRADE_LABELS[grade]}${limited ? ' · ns' : ''}`, tone: grade, drift, details };
}

function rankOf({ tone, drift }: Mark): number {
  const strength = GRADES.includes(tone as Grade) ? GRADES.indexOf(tone as Grade) : GRADES.length;
  return drift ? strength : GRADES.length + 1 + strength;
}

function rowOf(arn: string, held: Holding[], account: string): Row {
  const principal = parsePrincipalArn(arn);
  const foreign = principal && principal.account !== account;
  return {
    label: namePrincipal(arn, principal?.account ?? account),
    caption: foreign ? `account ${principal.account}` : '',
    name: arn,
    aws: held.every((holding) => holding.aws),
    cells: held.map(({ column, mark }) => [column, mark]),
  };
}
