import type { EntryDiff } from '../model/comparison.js';
import { type ClusterBlock, EMPTY_BLOCK } from '../model/desired.js';
import type { Finding } from '../model/finding.js';
import type { LiveCluster } from '../model/inventory.js';
import { byText } from '../model/text.js';
import { nodesWithout } from './aws-entries.js';
import { listsAllEntries } from './blocks.js';
import { newFinding } from './findings.js';
import { type EntryContext, judgeEntry } from './judge-entry.js';
import { subjectsOf } from './subjects.js';
import type { Part } from './target-result.js';

type EntriesResult = Part & { entries: EntryDiff[] };

const LEAVES_THE_REST: ClusterBlock = { ...EMPTY_BLOCK, ignore: [{ principalArn: '*' }] };

/** Compares the entries of a cluster that was read without failure. Unless a block lists them all, the rest stand as they are. */
export function compareEntries(cluster: LiveCluster, blocks: ClusterBlock[], context: EntryContext): EntriesResult {
  if (blocks.some(listsAllEntries)) return compareWith(cluster, blocks, context);
  const { entries, ...rest } = compareWith(cluster, [...blocks, LEAVES_THE_REST], context);
  // No repair will remove them, so the guards may rely on them.
  const asDeclared = (diff: EntryDiff): EntryDiff =>
    diff.standing === 'ignored' ? { ...diff, standing: 'declared' } : diff;
  return { ...rest, entries: entries.map(asDeclared) };
}

function compareWith(cluster: LiveCluster, blocks: ClusterBlock[], context: EntryContext): EntriesResult {
  const { subjects, absentSets, failures } = subjectsOf(cluster, blocks, context);
  const narrowedTo = cluster.principalArns && new Set(cluster.principalArns);
  const wasRead = (arn: string) => narrowedTo?.has(arn) ?? true;

  const judged = subjects
    .filter((subject) => subject.live || wasRead(subject.principalArn))
    .sort((a, b) => byText(a.principalArn, b.principalArn))
    .map((subject) => judgeEntry(subject, cluster, context))
    .filter((result) => result !== undefined);
  const entries = judged.filter((result) => 'findings' in result);
  const unjudged = judged.filter((result) => 'reason' in result);

  const accountedFor = [...cluster.entries, ...entries].map((entry) => entry.principalArn);
  const findings = [
    ...entries.flatMap((entry) => entry.findings),
    ...missingNodeEntries(cluster, accountedFor).filter((finding) => wasRead(finding.subject)),
  ];
  if (narrowedTo) return { entries, findings, failures: unjudged };
  const missingSets = absentSets.map((name) => missingPermissionSet(cluster, name));
  return { entries, findings: [...findings, ...missingSets], failures: [...failures, ...unjudged] };
}

function missingPermissionSet(cluster: LiveCluster, name: string): Finding {
  return newFinding(cluster, `permission set ${name}`, {
    kind: 'principal-missing',
    severity: 'low',
    summary: 'Is declared, but has no role in this account. Check its name, and that it is assigned here.',
  });
}

/** In the other modes, aws-auth may be letting the nodes in. */
function missingNodeEntries(cluster: LiveCluster, accountedFor: string[]): Finding[] {
  if (cluster.settings.authenticationMode !== 'API') return [];
  return nodesWithout(cluster, accountedFor).map(({ principalArn, parts, effects }) =>
    newFinding(cluster, principalArn, {
      kind: 'node-entry-missing',
      severity: 'high',
      summary: `Has no entry, so the nodes of ${parts} cannot join the cluster.`,
      effects,
    }),
  );
}
