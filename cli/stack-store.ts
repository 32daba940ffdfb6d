// The stack's bucket, with the caller's own credentials. Load it with `import()`.
import { atHome } from '../shared/aws/at-home.js';
import type { Aws } from '../shared/aws/connection.js';
import { EMPTY_LEDGER, readLedgerOrStandby } from '../shared/ledger/ledger.js';
import { describeError, errorCode, UserError } from '../shared/model/errors.js';
import { DEFAULT_PARAMETER, SCAN_TURN_KEY } from '../shared/model/names.js';
import type { Search, Stack } from '../shared/run/find-stack.js';
import { s3Store } from '../shared/store/s3.js';
import type { Store } from '../shared/store/store.js';

/** A refusal by S3 comes out as advice to run `command`. */
export function openStackStore(aws: Aws, { region, bucket }: Stack, command?: string): Store {
  const store = s3Store(atHome(aws, region), bucket);
  function explain(error: unknown): never {
    if (!command || errorCode(error) !== 'AccessDenied') throw error;
    throw new UserError(
      `These credentials may not use the stack's store, ${store.location}. (${describeError(error)})\nAsk the stack instead:\n  ${command}`,
    );
  }
  return {
    location: store.location,
    get: (key) => store.get(key).catch(explain),
    put: (key, body, condition) => store.put(key, body, condition).catch(explain),
    list: (prefix) => store.list(prefix).catch(explain),
    stamps: (prefix) => store.stamps(prefix).catch(explain),
  };
}

/** The stack whose store `--state` names, if any. One whose function was not found is known by what only a stack stores. */
export async function stackKeeping(
  aws: Aws,
  state: string,
  { stack, doubt, trace }: Search,
): Promise<Stack | undefined> {
  const bucket = /^s3:\/\/([^/]+)\/*$/i.exec(state)?.[1]?.replaceAll('${account}', aws.account ?? '');
  if (stack) return stack.bucket === bucket ? stack : undefined;
  if (!bucket || !doubt) return undefined;
  const { region = aws.homeRegion, parameter = DEFAULT_PARAMETER } = trace ?? {};
  const store = s3Store(atHome(aws, region), bucket);
  if (!(await store.get(SCAN_TURN_KEY).catch(() => undefined))) return undefined;
  const { account = aws.account, settings } = await readLedgerOrStandby(store).catch(() => EMPTY_LEDGER);
  return account === aws.account ? { region, parameter, bucket, writesEverywhere: false, settings } : undefined;
}
