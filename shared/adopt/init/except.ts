// The desired state that a baseline is written to add up with.
import { matches } from '../../compare/blocks.js';
import { parseDesiredState } from '../../desired/parse.js';
import type { SourceFile } from '../../desired/source-file.js';
import { readYaml } from '../../desired/yaml.js';
import { isRecord } from '../../desired/yaml-tree.js';
import { inAccount, isForAccount, statedAccounts } from '../../model/account.js';
import { sortedSet, without } from '../../model/collections.js';
import type { DesiredState } from '../../model/desired.js';
import { UserError } from '../../model/errors.js';
import type { Inventory } from '../../model/inventory.js';
import { listOf } from '../../model/text.js';

export type Regions = DesiredState['regions'];

/** What `import --partial` writes states no regions. */
export type Except = Omit<DesiredState, 'regions'> & { regions?: Regions };

export function parseExcept(files: readonly SourceFile[]): Except {
  const documents = files.flatMap((file) => readYaml(file).documents);
  const hasRegions = documents.some(({ value }) => isRecord(value) && 'regions' in value);
  const rest = { name: 'init', text: hasRegions ? 'version: 1' : '{ version: 1, regions: all }' };
  const state = parseDesiredState([...files, rest]);
  return hasRegions ? state : { ...state, regions: undefined };
}

/** `asked` is what the user gave with --region. */
export function regionsToRead(asked: Regions | undefined, except: Except | undefined): Regions {
  const stated = except?.regions;
  if (asked === undefined || !except) return asked ?? stated ?? 'all';
  if (stated === 'all') return asked;
  if (stated) {
    if (asked !== 'all' && without(asked, stated).length === 0) return asked;
    throw new UserError(`The desired state has regions: [${stated.join(', ')}]. Keep --region within those.`);
  }
  const used = sortedSet([...except.clusters, ...except.vpnEndpoints].flatMap(({ regions = [] }) => regions));
  const unread = asked === 'all' ? [] : without(used, asked);
  if (unread.length === 0) return asked;
  throw new UserError(`What --except names declares access in ${unread.join(', ')}. Add that to --region.`);
}

/** Without the blocks that are for other accounts. */
export function exceptIn(except: Except, account: string): Except {
  if (!isForAccount(except, account)) {
    throw new UserError(
      `What --except names is for account ${listOf(statedAccounts(except))}, but these credentials are for ${account}.`,
    );
  }
  return inAccount(except, account);
}

/** Its blocks for the targets that exist. What is to be had on request counts as declared, or a loan would never end. */
export function blocksToCompare(except: Except, { clusters, endpoints }: Inventory) {
  return {
    clusters: clusters.flatMap((cluster) =>
      except.clusters
        .filter((block) => matches(block, cluster))
        .map((block) => ({
          ...block,
          names: [cluster.name],
          regions: [cluster.region],
          settings: {},
          accessEntries: [...(block.accessEntries ?? []), ...(block.eligible ?? [])],
          identityProviders: undefined,
        })),
    ),
    vpnEndpoints: except.vpnEndpoints
      .filter((block) => endpoints.some((endpoint) => matches(block, endpoint)))
      .map((block) => ({
        ...block,
        authorizationRules: [...(block.authorizationRules ?? []), ...(block.eligible ?? [])],
      })),
  };
}
