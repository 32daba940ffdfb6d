// The one place that decides which store and which desired state a command uses. Load it with `import()`.

import { existsSync } from 'node:fs';
import { atHome } from '../shared/aws/at-home.js';
import type { Aws } from '../shared/aws/connection.js';
import { fileSource } from '../shared/desired/files.js';
import { isSameState, lacksBlocksOf } from '../shared/desired/same.js';
import type { DesiredSource } from '../shared/model/desired.js';
import { describeError, UserError } from '../shared/model/errors.js';
import { GRANTS_KEY } from '../shared/model/names.js';
import { type Pins, suggest } from '../shared/model/suggestion.js';
import { newRunId, type RunContext } from '../shared/run/context.js';
import type { Search, Stack } from '../shared/run/find-stack.js';
import type { Store } from '../shared/store/store.js';
import { isInS3, openStore } from './open-store.js';
import { DEFAULT_DESIRED, DEFAULT_STATE, parameterIn, type WorldOptions } from './options.js';
import { deployedForm, pinsOf } from './pins.js';
import { tuneV8 } from './tune-v8.js';

interface UseFacts {
  writes?: true;
  /** It does its work even where the stack's records cannot be seen. */
  previews?: true;
  /** Beside a stack, what becomes of a file: used as it is, or only if it is what was published. Left out: not read. */
  file?: 'used' | 'compared' | 'compared if named';
}

export const USES = {
  scan: { previews: true, file: 'used' },
  init: { previews: true },
  plan: { previews: true, file: 'compared' },
  remediate: { writes: true, file: 'compared' },
  undo: { writes: true, file: 'compared if named' },
  grant: { writes: true, file: 'compared if named' },
  // No file may stand in the way of a loan's end.
  revoke: { writes: true },
  control: { writes: true },
  read: {},
} satisfies Record<string, UseFacts>;
export type Use = keyof typeof USES;

export interface World {
  aws: Aws;
  /** The options as given, with the store, the desired state and the home region that were decided on. */
  options: WorldOptions;
  pins: Pins;
  desired: DesiredSource;
  /** Left out with `--deployed`, and in a preview that is in doubt. */
  store?: Store;
  /** Set if `store` is this stack's. */
  stack?: Stack & { published: DesiredSource };
  /** What is known of a stack whose store is not used. */
  unseen?: Search;
  /** Why a repair from here would be refused, and what to run instead. */
  obstacle?: { why: string; command?: string };
}

/** Where the answer only adds a remark, or takes some findings away. */
const GLANCE_MS = 3000;

/** `files` are the options' own, already read. */
export async function decideWorld(aws: Aws, given: WorldOptions, use: Use, files?: DesiredSource): Promise<World> {
  const { writes, previews }: UseFacts = USES[use];
  await aws.identity();
  // Among several accounts, the caller's own may have been entered without the role.
  const options = { ...given, ...(!aws.origin && { role: undefined }) };
  const { state, desired = [DEFAULT_DESIRED], deployed } = options;
  const world = { aws, options, pins: pinsOf(aws, options), desired: files ?? (await openDesired(aws, desired)) };
  if (deployed) return world;
  const isDirectory = state !== undefined && !isInS3(state);
  if (isDirectory && !writes) return { ...world, store: await openStore(aws, state) };

  const { findStack } = await import('../shared/run/find-stack.js');
  const limit = isDirectory || (use === 'scan' && files && state === undefined) ? GLANCE_MS : undefined;
  const search = await findStack(aws, limit, parameterIn(desired, '--desired'));
  if (state !== undefined) {
    const stack = await (await import('./stack-store.js')).stackKeeping(aws, state, search);
    return stack ? inStack(world, stack, use) : { ...world, store: await openStore(aws, state), unseen: search };
  }
  if (search.stack) return inStack(world, search.stack, use);

  if (search.doubt) {
    const why = `It is not known whether account ${aws.account} has a stack. ${search.doubt.replace(/\.?$/, '.')} If there is none, name a store with --state.`;
    const homeRegion = search.trace?.region ?? aws.homeRegion;
    const command = search.isUnaskable ? undefined : deployedForm({ ...world.pins, homeRegion });
    if (previews) return { ...world, unseen: search, obstacle: { why, command } };
    if (writes || !existsSync(DEFAULT_STATE)) {
      const ask = command ? `\nIf there is one, ask it:\n  ${command}` : '';
      throw new UserError(`${writes ? 'Nothing was written. ' : ''}${why}${ask}`);
    }
  }
  if (use === 'grant') {
    throw new UserError(
      `Nothing was granted: account ${aws.account} has no stack, so nothing would end the grant. Deploy one with allowRemediation, or name a store with --state and run revoke --ended there yourself.`,
    );
  }
  const local = { ...options, state: DEFAULT_STATE };
  const store = await openStore(aws, DEFAULT_STATE);
  return { ...world, options: local, pins: pinsOf(aws, local), store, unseen: search };
}

async function inStack(world: World, stack: Stack, use: Use): Promise<World> {
  const { writes, previews, file }: UseFacts = USES[use];
  const { aws, options: given } = world;
  const home = atHome(aws, stack.region);
  const command = deployedForm(pinsOf(home, given));
  const { openStackStore } = await import('./stack-store.js');
  const store = openStackStore(home, stack, previews ? undefined : command);
  if (previews && given.state === undefined) {
    const doubt = await store.get(GRANTS_KEY).then(() => undefined, describeError);
    const why = `The stack's store, ${store.location}, cannot be read. ${doubt}`;
    if (doubt) return { ...world, unseen: { stack, doubt }, obstacle: { why, command } };
  }
  if (use === 'grant' && !stack.settings.canEnforce && given.state === undefined) {
    throw new UserError(
      `Nothing was granted: the stack in ${stack.region} cannot write, so it would not end the grant. Deploy it with allowRemediation, or add --state ${store.location} and run revoke --ended yourself.`,
    );
  }
  // Only a grant that the stack makes itself shows that it may write there.
  if (use === 'grant' && !stack.writesEverywhere && given.state === undefined) {
    throw new UserError(
      `Nothing was granted: the stack may not be allowed to write to that target, and so to end the grant. Have it make the grant:\n  ${command}`,
    );
  }

  const parameter = [`ssm:${stack.parameter}`];
  const published = await openDesired(home, parameter);
  function using(desired: DesiredSource, names: string[] | undefined): World {
    const options = { ...given, state: store.location, desired: names, homeRegion: stack.region };
    return { aws, options, pins: pinsOf(home, options), desired, store, stack: { ...stack, published } };
  }
  const asPublished = using(published, parameter);
  const hasOwn = given.desired
    ? parameterIn(given.desired, '--desired') !== stack.parameter
    : file !== 'compared if named' && existsSync(DEFAULT_DESIRED);
  if (!file || !hasOwn) return asPublished;
  const asGiven = using(world.desired, given.desired);
  // A scan that names the stack's store records there.
  if (file === 'used' && given.state === undefined) return asGiven;

  const { state } = await world.desired.read();
  const theirs = await published.read().then((pinned) => pinned.state, describeError);
  const isUnread = typeof theirs === 'string';
  if (!isUnread && isSameState(state, theirs, aws.account)) return asPublished;
  // Published alone, a part would end the other files' checks and grants, and have their entries deleted.
  const isPart = !isUnread && lacksBlocksOf(state, theirs);
  const names = given.desired ?? [DEFAULT_DESIRED];
  const why = [
    `${names.join(', ')} is not ${isUnread ? 'known to be ' : ''}what the stack has published.`,
    ...(isUnread ? [theirs] : []),
    ...(isPart
      ? ['It lacks some of the published blocks. If it is a part, publish it together with your other files.']
      : []),
  ].join(' ');
  const files = !isPart && parameterIn(names, '--desired') === undefined ? asGiven.pins.desired : undefined;
  const publish = files && suggest(['publish', ...files, '--parameter', stack.parameter], asGiven.pins);
  if (!writes) return { ...asGiven, obstacle: { why, command: isPart ? undefined : (publish ?? command) } };
  throw new UserError(
    [
      `Nothing was written. ${why}`,
      ...(publish ? ['If it is right, publish it first:', `  ${publish}`] : []),
      `To go by what is published, add --desired ${parameter}, or ask the stack:`,
      `  ${command}`,
    ].join('\n'),
  );
}

/** What the engine needs for a run on this machine. */
export function contextOf({ aws, options, desired, store, stack, pins }: World): RunContext {
  return {
    aws,
    desired,
    desiredAt: pins.desired && { location: pins.desired.join(' '), isAssumed: !options.desired },
    store,
    ...stack?.settings,
    ...(stack && stack.published !== desired && { lender: stack.published }),
    runId: newRunId(new Date()),
    suggest: (words) => suggest(words, pins),
  };
}

export async function openDesired(aws: Aws, sources: string[]): Promise<DesiredSource> {
  const parameter = parameterIn(sources, '--desired');
  if (parameter === undefined) return fileSource(sources);
  return (await import('../shared/desired/parameter.js')).parameterSource(aws, parameter);
}

/** For a command that only reads. Files are parsed once, so that a pipe will do, and a fault in them is one error. */
export async function readFilesOnce({ desired, deployed }: WorldOptions): Promise<DesiredSource | undefined> {
  // Without the default file, a stack's published state is used.
  if (deployed || (desired ? parameterIn(desired, '--desired') !== undefined : !existsSync(DEFAULT_DESIRED))) return;
  // Parsing a large file is a scan's peak of memory.
  tuneV8();
  const source = fileSource(desired ?? [DEFAULT_DESIRED]);
  const pinned = await source.read();
  return { ...source, read: async () => pinned };
}

/** Whether it has any access on request. */
export async function lends(desired: DesiredSource): Promise<boolean> {
  const { clusters, vpnEndpoints } = (await desired.read()).state;
  return [...clusters, ...vpnEndpoints].some(({ eligible }) => eligible?.length);
}
