// How a command for one account begins: it decides on its world, says so, and checks it. Load it with `import()`.
import { existsSync } from 'node:fs';
import type { Aws } from '../shared/aws/connection.js';
import type { Account, AccountResults, AccountSelection } from '../shared/model/account.js';
import { describeError, UserError } from '../shared/model/errors.js';
import { GRANTS_KEY, STORE_PREFIXES } from '../shared/model/names.js';
import { printable } from '../shared/model/text.js';
import { directoryStore } from '../shared/store/directory.js';
import type { Store } from '../shared/store/store.js';
import { isPlainDirectory } from './open-store.js';
import { DEFAULT_STATE, type WorldOptions } from './options.js';
import { note, print } from './output.js';
import { inEachAccount, inOneAccount, selectionOf } from './with-aws.js';
import { decideWorld, USES, type Use, type World } from './world.js';

type Options = WorldOptions & { format: string };

/** `offline` does the same work on a directory, for a command that needs no credentials there. */
export async function inWorld<T>(
  given: Options,
  use: Use,
  work: (world: World) => Promise<T>,
  offline?: (store: Store) => Promise<T>,
): Promise<T> {
  const { state, deployed, account, format } = given;
  const writes = 'writes' in USES[use];
  const say = format === 'text' ? (line: string) => print(printable(line)) : note;
  const directory = state ?? (!writes && existsSync(DEFAULT_STATE) ? DEFAULT_STATE : undefined);
  const local = !deployed && !account && directory && isPlainDirectory(directory) && directoryStore(directory);
  if (offline && local && state !== undefined && !writes && given.role === undefined)
    return offline(await requireStored(local));

  let isOnline = false;
  try {
    return await inOneAccount(given, async (aws) => {
      await aws.identity();
      isOnline = true;
      const world = await decideWorld(aws, given, use);
      if (writes) say(describeWorld(world, use));
      else if (world.unseen?.doubt && state === undefined) note(`This is ${world.store?.location}. ${unseenIn(world)}`);
      if (world.store && !world.stack) await requireRecords(world.store, use, given);
      return work(world);
    });
  } catch (error) {
    if (isOnline || !offline || !local || given.role !== undefined) throw error;
    const line = `Store ${local.location}. AWS was not reached, so a stack's records are not seen.`;
    if (writes) say(line);
    else note(`${line} ${describeError(error)}`);
    return offline(local);
  }
}

/** For a command with `--role`. An account whose store holds nothing is one that could not be read. */
export function inEachWorld<T>(
  given: WorldOptions,
  use: Use,
  work: (world: World, account: string) => Promise<T>,
  concurrency?: number,
): Promise<AccountResults<T>> {
  const enter = async (aws: Aws, { id }: Account) => {
    const world = await decideWorld(aws, given, use);
    // A store that was named has no folder for an account that never had a grant.
    const mayBeEmpty = use === 'revoke' && given.state !== undefined;
    if (world.store && !world.stack && !mayBeEmpty) await requireRecords(world.store, use, given);
    return work(world, id);
  };
  return inEachAccount(given, selectionOf(given) as AccountSelection, enter, concurrency);
}

function describeWorld(world: World, use: Use): string {
  const { aws, options, pins, store, stack } = world;
  if (options.deployed) {
    const [, region = aws.homeRegion, account = aws.account] =
      /^arn:[^:]+:lambda:([^:]+):(\d+):/.exec(options.function ?? '') ?? [];
    return `Account ${account}, through the stack in ${region}, with its store and its published desired state.`;
  }
  const desired = use === 'control' && !stack ? '' : `, desired state ${pins.desired?.join(' ')}`;
  const whose = stack ? "the stack's store" : 'store';
  return `Account ${aws.account}, ${whose} ${store?.location}${desired}. ${unseenIn(world)}`.trimEnd();
}

function unseenIn({ unseen }: World): string {
  const records = 'grants, snoozes and lock are not seen';
  if (unseen?.stack) return `The stack in ${unseen.stack.region} has its own store: its ${records}.`;
  return unseen?.doubt ? `If there is a stack, its ${records}.` : '';
}

/** A mistyped or forgotten `--state` must not read as "nothing is open". */
async function requireRecords(store: Store, use: Use, { state }: WorldOptions): Promise<void> {
  if (use === 'revoke' && state === undefined && !(await store.get(GRANTS_KEY))) {
    throw new UserError(
      `There is no stack, and no grant was ever recorded in ${store.location}. Give the --state that the grant was made with.`,
    );
  }
  if (use === 'revoke' || use === 'read') await requireStored(store);
}

export async function holdsRecords(store: Store): Promise<boolean> {
  const { ledger, controls, undo, history } = STORE_PREFIXES;
  for (const prefix of [ledger, controls, undo, history]) if ((await store.list(prefix)).length > 0) return true;
  return false;
}

export async function requireStored(store: Store): Promise<Store> {
  if (await holdsRecords(store)) return store;
  throw new UserError(
    `Nothing is stored in ${store.location}. Name the store with --state, or ask a stack with --deployed.`,
  );
}
