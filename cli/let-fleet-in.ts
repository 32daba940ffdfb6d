// `reader-access` for every cluster that keeps a reader out. Load it with `import()`.
import { type ClusterNeed, needsIn } from '../shared/adopt/reader/needs.js';
import { readerScript } from '../shared/adopt/reader/script.js';
import { leftByTerraform, readerTerraform } from '../shared/adopt/reader/terraform.js';
import type { Aws } from '../shared/aws/connection.js';
import { sortedSet, uniqueBy } from '../shared/model/collections.js';
import { DEFAULT_FUNCTION } from '../shared/model/names.js';
import { accountOf } from '../shared/model/principal.js';
import { count } from '../shared/model/text.js';
import { byCause, describeUnread } from '../shared/model/unread.js';
import { EXIT } from '../shared/report/exit-code.js';
import { readOf, unreadAccounts } from '../shared/run/organization/merge-reports.js';
import type { Survey } from '../shared/run/survey.js';
import { readCaller } from '../shared/sources/iam/principals.js';
import { mappingOf, readerAccess } from '../shared/sources/kubernetes/reader.js';
import { note, print } from './output.js';
import { askReaderRoles, indent, type ReaderAccessOptions, yaml } from './run-reader-access.js';
import { surveyAccounts } from './survey-accounts.js';

export async function letFleetIn(options: ReaderAccessOptions): Promise<void> {
  const { principal, deployed, cluster, region, kubernetes, format } = options;
  for (const arn of principal ?? []) if (arn !== 'me') mappingOf(arn);
  const scope = { regions: region, ...(cluster && { clusters: [cluster] }), kubernetes, withoutNames: true };
  const { outcome, caller } = await surveyAccounts(options, scope, async (aws, found) => {
    const me = deployed || principal?.every((name) => name !== 'me') ? undefined : await readCaller(aws);
    const others = principal?.filter((name) => name !== 'me') ?? (await stackRoles(aws, found, options));
    const readers = [...new Set([...(me ? [me] : []), ...others])];
    const doubt = principal || deployed ? undefined : found.search.doubt;
    return { ...needsIn(found.inventory, readers, me), doubt };
  });

  const read = readOf(outcome).map(({ value }) => value);
  const clusters = read.flatMap((one) => one.clusters);
  const isTerraform = format === 'terraform';
  print((isTerraform ? readerTerraform : readerScript)(clusters, caller.split(':')[1] ?? ''));

  const obstacles = [
    ...unreadAccounts(outcome).map(({ reason = '', ...target }) => ({ target, reason })),
    ...read.flatMap((one) => one.obstacles),
    ...(isTerraform ? leftByTerraform(clusters) : []),
  ];
  const doubts = read.flatMap(({ doubt }) => doubt ?? []);
  const turnedOff = read.flatMap((one) => one.turnedOff).length;
  const remarks = [
    clusters.length > 0 ? declaration(clusters) : 'No cluster was found that keeps the reader out.',
    turnedOff > 0 &&
      `The desired state turns Kubernetes off on ${count(turnedOff, 'cluster')}. Add --kubernetes to cover those too.`,
    doubts[0] &&
      `Whether there is a stack is not known in ${count(doubts.length, 'account')}, so only you are let in there. ${doubts[0]}`,
    ...byCause(obstacles, ({ reason }) => reason).map((cause) => `Not cured by this. ${describeUnread(cause)}`),
  ];
  note(remarks.filter(Boolean).join('\n\n'));
  if (obstacles.length > 0) process.exitCode = EXIT.notChecked;
}

/** The role that `--account` assumes may read a function's settings, and often may not invoke it. */
async function stackRoles(aws: Aws, { search }: Survey, options: ReaderAccessOptions): Promise<string[]> {
  const known = options.function === DEFAULT_FUNCTION ? search.stack?.readerRoles : undefined;
  return known ?? (options.deployed ? askReaderRoles(aws, options.function) : []);
}

function declaration(clusters: ClusterNeed[]): string {
  const accounts = sortedSet(clusters.map(({ account }) => account));
  const arnsOn = (some: ClusterNeed[]) => some.flatMap(({ readers }) => readers.map(({ arn }) => arn));
  const all = new Set(arnsOn(clusters));
  function declared(list: 'accessEntries' | 'awsAuth') {
    const arns = arnsOn(clusters.filter(({ mode }) => (mode === 'CONFIG_MAP') === (list === 'awsAuth')));
    const items = [...new Set(arns)].flatMap((arn) => {
      // A stack's roles have other names in each account, so only a name that all share is written once.
      const isShared = accounts.every((account) => all.has(arn.replace(accountOf(arn), account)));
      return readerAccess([arn]).desiredState[list].map((item) =>
        isShared ? { ...item, principalArn: item.principalArn.replace(accountOf(arn), '${account}') } : item,
      );
    });
    return items.length > 0 ? uniqueBy(items, ({ principalArn }) => principalArn) : undefined;
  }
  const { roleBindings } = readerAccess([]).desiredState;
  return [
    `This covers ${count(clusters.length, 'cluster')} in ${count(accounts.length, 'account')}. Its first lines say how to run it.`,
    "If a desired state manages them, first declare this in their blocks, or a stack that enforces will remove it. An account's own roles go in its own block. Leave out accessEntries if no block has that list, and where the reader has an entry, add only the group:",
    indent(yaml({ accessEntries: declared('accessEntries'), awsAuth: declared('awsAuth'), roleBindings })),
  ].join('\n\n');
}
