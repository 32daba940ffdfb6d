// The read that `init` makes, in one account or several.
import { existsSync } from 'node:fs';
import { type Except, exceptIn, regionsToRead } from '../shared/adopt/init/except.js';
import { atHome } from '../shared/aws/at-home.js';
import type { Aws } from '../shared/aws/connection.js';
import { checkOption } from '../shared/desired/issues.js';
import { parameterSource } from '../shared/desired/parameter.js';
import { checkPeople, regionsSchema } from '../shared/desired/schema.js';
import { readGrants } from '../shared/ledger/grants/records.js';
import { withoutLent } from '../shared/ledger/grants/seen.js';
import type { AccountResults } from '../shared/model/account.js';
import { inAccount } from '../shared/model/account.js';
import { UserError } from '../shared/model/errors.js';
import type { Grant } from '../shared/model/grant.js';
import type { Inventory } from '../shared/model/inventory.js';
import { DEFAULT_PARAMETER } from '../shared/model/names.js';
import { sourcesOf } from '../shared/model/target.js';
import { byText } from '../shared/model/text.js';
import { isBefore } from '../shared/model/time.js';
import type { Stack } from '../shared/run/find-stack.js';
import { eachAccount } from '../shared/run/organization/each-account.js';
import { peopleSourceOf } from '../shared/run/scan.js';
import { kubernetesChoicesOf } from '../shared/sources/kubernetes/inside.js';
import { readInventory } from '../shared/sources/read-inventory.js';
import type { ReadOptions } from '../shared/sources/reading.js';
import { requireStored } from './enter-world.js';
import { openStore } from './open-store.js';
import { DEFAULT_STATE, type ScopeOptions, scopeOf, type WorldOptions } from './options.js';
import { note } from './output.js';
import { pinsOfRun } from './pins.js';
import { withProgress } from './progress.js';
import { selectionOf } from './with-aws.js';
import { decideWorld, lends } from './world.js';

export interface InitOptions extends WorldOptions, ScopeOptions {
  except?: string[];
  out: string;
  overwrite?: boolean;
  update?: string | true;
}

export function checkOptions(options: InitOptions) {
  const { region } = options;
  return {
    selection: selectionOf(options),
    asked: region && checkOption(regionsSchema, region.length === 1 ? region[0] : region, '--region'),
    people: checkPeople(scopeOf(options).people),
  };
}

/** Reads as `except` says, and gives `survey` each account's access without what is only lent. */
export async function readForInit<T>(
  aws: Aws,
  options: InitOptions,
  except: Except | undefined,
  survey: (inventory: Inventory) => T,
) {
  const { kubernetes, iam, update } = options;
  const { selection, asked, people } = checkOptions(options);
  const regions = regionsToRead(asked, except);
  const scope = sourcesOf({ kubernetes, iam: iam ?? except?.iam, people: peopleSourceOf(people, except ?? {}) });
  const grants: Grant[] = [];
  const readOne = async (own: Aws, onProgress?: ReadOptions['onProgress']) => {
    const { account } = await own.identity();
    const declared = except && (update === undefined ? exceptIn : inAccount)(except, account);
    const kubernetesChoices = declared && kubernetesChoicesOf({ ...declared, regions });
    const inventory = await readInventory(own, { regions, scope, kubernetesChoices, onProgress });
    // A grant is recorded before it is made, so this finds every one that the read can have seen.
    const lent = (await loansIn(own, options)).filter(
      ({ removedAt }) => !removedAt || !isBefore(removedAt, inventory.startedAt),
    );
    grants.push(...lent);
    return survey(withoutLent(inventory, lent));
  };
  const read = await withProgress<AccountResults<T>>(async (onProgress) =>
    selection
      ? eachAccount(aws, selection, (own) => readOne(own), { onProgress })
      : { results: [{ id: (await aws.identity()).account, value: await readOne(aws, onProgress) }], skipped: [] },
  );
  const pins = pinsOfRun(aws, options);
  // Accounts finish in any order, and the same access must give the same text.
  return { ...read, pins, regions, grants: grants.sort((a, b) => byText(a.account, b.account)) };
}

/** The account's grants, which a baseline must not declare. */
async function loansIn(aws: Aws, options: InitOptions): Promise<Grant[]> {
  const { store, stack, unseen, obstacle } = await decideWorld(aws, options, 'init');
  const isBlind = obstacle && (await mayLend(aws, unseen?.stack));
  if (isBlind && unseen?.stack?.settings.canEnforce) {
    throw new UserError(
      `${obstacle.why}\nWithout it, access that is only lent would be declared for good. Use credentials that may read that bucket.`,
    );
  }
  // A stack that cannot be seen may still have published what it lends.
  if (isBlind && !unseen?.stack && (await hasOnRequest(aws, unseen?.trace?.region, DEFAULT_PARAMETER))) {
    throw new UserError(
      `${obstacle.why}\n${DEFAULT_PARAMETER} has access on request, and what is only lent would be declared for good. Name the store that keeps the grants with --state.`,
    );
  }
  if (isBlind) note(`warning: Access that a stack has lent cannot be told from the rest. ${obstacle.why}`);
  // Of several accounts, most have had no grant.
  if (store && !stack && options.state !== undefined && options.role === undefined) await requireStored(store);
  const isLocalToo = (stack || !store) && existsSync(DEFAULT_STATE);
  const stores = [store, isLocalToo ? await openStore(aws, DEFAULT_STATE) : undefined];
  const grants = await Promise.all(stores.map((one) => (one ? readGrants(one) : [])));
  return grants.flat().filter(({ account }) => account === aws.account);
}

/** False only for a stack that certainly has nothing on request. */
async function mayLend(aws: Aws, stack: Stack | undefined): Promise<boolean> {
  return !stack || ((await hasOnRequest(aws, stack.region, stack.parameter)) ?? true);
}

/** Undefined if the parameter cannot be read. */
function hasOnRequest(aws: Aws, region: string | undefined, parameter: string): Promise<boolean | undefined> {
  return lends(parameterSource(atHome(aws, region ?? aws.homeRegion), parameter)).catch(() => undefined);
}
