import type { Aws } from '../shared/aws/connection.js';
import { UserError } from '../shared/model/errors.js';
import type { Store } from '../shared/store/store.js';

export interface UsageStoreOptions {
  state?: string;
  deployed?: boolean;
}

/** The `usage` option of `ask`, with the store in which each account's last uses were kept. */
export function usageOf({ state, deployed }: UsageStoreOptions) {
  if (state === undefined) return { store: deployed ? storeOfStack : undefined };
  return { store: async (aws: Aws) => (await import('./open-store.js')).openStore(aws, state) };
}

async function storeOfStack(aws: Aws): Promise<Store | undefined> {
  const { stack, doubt } = await (await import('../shared/run/find-stack.js')).findStack(aws);
  if (stack) return (await import('./stack-store.js')).openStackStore(aws, stack);
  // Among several accounts, those without a stack still have their logs.
  if (aws.visit) return undefined;
  throw new UserError(
    `No stack was found. ${doubt ? `${doubt.replace(/\.?$/, '.')} ` : ''}Name its store with --state, or leave out --deployed to read the logs alone.`,
  );
}
