import { BY_ENTRY, clusterAccess, honoursAwsAuth } from '../../access/paths.js';
import type { AccessPath } from '../../model/access.js';
import { groupBy } from '../../model/collections.js';
import type { Comparison, EntryDiff } from '../../model/comparison.js';
import type { Grade } from '../../model/effect.js';
import { caveatsOf } from '../../model/effect-summary.js';
import { describePolicy, type LiveEntry, STANDARD } from '../../model/entry.js';
import type { Finding } from '../../model/finding.js';
import { FINDING_KINDS } from '../../model/finding-kinds.js';
import { deathOf, type Iam, indexIam } from '../../model/iam.js';
import { type Inventory, type LiveCluster, wasRead } from '../../model/inventory.js';
import { isServiceLinked, parsePrincipalArn } from '../../model/principal.js';
import { type Target, targetKey, targetOf } from '../../model/target.js';
import { count } from '../../model/text.js';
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

const MOST_PATHS = 20;

interface Known {
  iam: Iam;
  partition: string;
  diffs: EntryDiff[];
  findings: Finding[];
}

interface Holding {
  principalArn: string;
  column: number;
  aws: boolean;
  mark: Mark;
}

/** Every principal against every cluster that was read, managed or not. Drift comes first, then the strongest access. */
export function accessMatrix(inventory: Inventory, comparison: Comparison): Grid {
  const { clusters, account, partition } = inventory;
  const iam = indexIam(inventory);
  const targets = new Map(comparison.targets.map((target) => [targetKey(target), target]));
  const findings = groupBy(comparison.findings, (finding) => targetKey(targetOf(finding)));
  const diffs = new Map(comparison.clusters.map(({ live, entries }) => [targetKey(live), entries]));
  const sorted = clusters.toSorted((a, b) => byLabel(a.name, b.name) || byLabel(a.region, b.region));

  const holdings = sorted.flatMap((cluster, column) =>
    holdingsIn(cluster, column, {
      iam,
      partition,
      diffs: diffs.get(targetKey(cluster)) ?? [],
      findings: findings.get(targetKey(cluster)) ?? [],
    }),
  );
  const rows = [...groupBy(holdings, (holding) => holding.principalArn)]
    .map(([arn, held]) => ({ row: rowOf(arn, held, account), rank: Math.min(...held.map(({ mark }) => rankOf(mark))) }))
    .sort((a, b) => a.rank - b.rank || byLabel(a.row.label, b.row.label))
    .map(({ row }) => row);
  const columns = sorted.map((cluster) => columnOf(cluster, targets.get(targetKey(cluster))));
  return gridOf('Clusters', columns, rows);
}

function columnOf(cluster: LiveCluster, target: Target | undefined): Column {
  const { name, region, settings, failure, awsAuth, rbac } = cluster;
  const isUnseen = honoursAwsAuth(cluster) && !wasRead(awsAuth);
  const unread =
    target?.status === 'unknown' || target?.status === 'pending' ? (target.reason ?? target.status) : undefined;
  const [inside] = [awsAuth, rbac].flatMap((section) => (section && 'failure' in section ? section.failure : []));
  const isBlind = isUnseen && settings.authenticationMode === 'CONFIG_MAP';
  const gap = (failure ?? inside)?.reason ?? (isBlind ? 'Its access is in aws-auth, which was not read.' : unread);
  const remark = gap ? 'not checked' : isUnseen && 'aws-auth unseen';
  const unmanaged = target?.status === 'unmanaged' && 'unmanaged';
  return { label: name, caption: [region, unmanaged, remark].filter(Boolean).join(' · '), gap };
}

function holdingsIn(cluster: LiveCluster, column: number, { iam, partition, diffs, findings }: Known): Holding[] {
  const entries = new Map(cluster.entries.map((entry) => [entry.principalArn, entry]));
  const paths = groupBy(clusterAccess(cluster, iam, partition).paths(), ({ principal }) => principal);
  const ignored = new Set(diffs.flatMap((diff) => (diff.standing === 'ignored' ? diff.principalArn : [])));
  const findingsOf = groupBy(findings.flatMap(concerned), ({ principal }) => principal);
  const awsRoles = new Set(cluster.awsRoles.map((role) => role.arn));

  return [...new Set([...entries.keys(), ...paths.keys(), ...findingsOf.keys()])].map((principalArn) => {
    const entry = entries.get(principalArn);
    const mark = markOf({
      entry,
      paths: paths.get(principalArn) ?? [],
      findings: findingsOf.get(principalArn)?.map(({ finding }) => finding) ?? [],
      isDead: entry !== undefined && deathOf(entry, iam, cluster.readAt) !== undefined,
      isIgnored: ignored.has(principalArn),
    });
    const aws = !mark.drift && (isServiceLinked(principalArn) || awsRoles.has(principalArn));
    return { principalArn, column, aws, mark };
  });
}

/** A binding's drift shows on whoever gains or loses by it, and on its subject if nobody does. */
function concerned(finding: Finding): { principal: string; finding: Finding }[] {
  const { about } = FINDING_KINDS[finding.kind];
  if (about !== 'principal' && about !== 'subject') return [];
  const affected = finding.effects.flatMap((effect) => ('principalArn' in effect ? effect.principalArn : []));
  const principals = about === 'subject' && affected.length > 0 ? new Set(affected) : [finding.subject];
  return [...principals].map((principal) => ({ principal, finding }));
}

interface Held {
  entry?: LiveEntry;
  paths: AccessPath[];
  findings: Finding[];
  isDead: boolean;
  isIgnored: boolean;
}

function markOf({ entry, paths, findings, isDead, isIgnored }: Held): Mark {
  const drift = findings.length > 0;
  const details = [
    ...findings.map(({ severity, summary }) => `Drift (${severity}): ${summary}`),
    ...(entry && entry.type !== STANDARD ? [`Type ${entry.type}`] : []),
    ...(entry?.accessPolicies.map(describePolicy) ?? []),
    ...(entry?.kubernetesGroups.map((group) => `Kubernetes group ${group}`) ?? []),
    ...describePaths(paths),
    ...(isIgnored ? ['Ignored by the desired state.'] : []),
  ];

  const grade = GRADES.find((candidate) => paths.some((path) => path.grade === candidate));
  if (grade) {
    const strongest = paths.filter((path) => path.grade === grade);
    const signs = [
      strongest.every(({ namespaces }) => namespaces) && ' · ns',
      strongest.every(({ condition }) => condition) && ' · if',
      grade !== 'cluster-admin' && paths.some(({ escalation }) => escalation) && ' ↑',
    ];
    return { label: [GRADE_LABELS[grade], ...signs].filter(Boolean).join(''), tone: grade, drift, details };
  }
  if (isDead) return { label: 'Dead', tone: 'none', drift, details };
  if (entry) return { label: 'Entry only', tone: 'none', drift, details: [...details, 'It grants nothing.'] };
  const isMissing = findings.some(({ kind }) => FINDING_KINDS[kind].drift !== 'extra' && kind !== 'mapping-dead');
  return { label: isMissing ? 'Missing' : 'No access', tone: isMissing ? 'missing' : 'none', drift, details };
}

/** Strongest first, without those that the entry's own lines already tell in full. */
function describePaths(paths: AccessPath[]): string[] {
  const lines = paths
    .filter(({ via, escalation }) => via[0] !== BY_ENTRY || via.length > 2 || escalation)
    .sort((a, b) => GRADES.indexOf(a.grade) - GRADES.indexOf(b.grade))
    .map((path) => {
      const where = path.namespaces ? ` in ${path.namespaces.join(', ')}` : '';
      return `${GRADE_LABELS[path.grade]}${where}: ${path.via.join(' > ')}${caveatsOf(path)}`;
    });
  const rest = lines.splice(MOST_PATHS).length;
  return rest > 0 ? [...lines, `And ${count(rest, 'more path')}, which the who command lists.`] : lines;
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
