// Tells "Identity Center has no such thing" from "it could not be read", and gives the second its one cure.
import pMap from 'p-map';
import type { ReadFailure } from '../../model/inventory.js';
import { cureOf } from '../../model/sources.js';
import type { Reading } from '../reading.js';
import { isNotFound, isRefusal } from '../replies.js';

export const AT_ONCE = { concurrency: 8 };

const GRANT = cureOf('people');
const CURES = {
  role: 'Check that the role exists and trusts this caller. In the stack, the people prop must name it too.',
  permission: GRANT,
  administrator: `${GRANT.replace(/\.$/, '')} to a role in the management account or in Identity Center's delegated administrator, and name it in people.roleArn or with --people-role.`,
  decrypt:
    "A customer managed key encrypts Identity Center: allow this caller kms:Decrypt, in the key's policy and in its own, as docs/deploying.md shows.",
  key: 'Identity Center cannot use its KMS key: check that the key exists and is enabled.',
};
type Cure = keyof typeof CURES;

/** `Reason` is there only if the fault is in a customer managed key, which also makes for "not found". */
const detailsOf = (error: unknown) => Object(error) as { Reason?: string; ResourceType?: string; message?: string };

/** For `catch`. The identity store has the same error for a store that it cannot find, and only the type differs. */
export function undefinedIfAbsent(type?: 'USER' | 'GROUP') {
  return (error: unknown): undefined => {
    const { Reason, ResourceType } = detailsOf(error);
    if (isNotFound(error) && !Reason && ResourceType === type) return undefined;
    throw error;
  };
}

function cureFor(error: unknown, ifRefused: Cure): Cure | undefined {
  const { Reason, message = '' } = detailsOf(error);
  const isKey = Reason?.startsWith('KMS_') || message.includes('kms:Decrypt');
  if (isRefusal(error)) return isKey ? 'decrypt' : ifRefused;
  return isKey ? 'key' : undefined;
}

export type Failures = ReturnType<typeof failuresOf>;

/** The failures of one read. Its first refusal stands for all, since that one's cure is also theirs. */
export function failuresOf({ failureOf }: Reading) {
  let refusal: ReadFailure | undefined;

  function explained(ifRefused: Cure) {
    return (error: unknown): { failure: ReadFailure } => {
      const failure = failureOf(error);
      const cure = failure.transient ? undefined : cureFor(error, ifRefused);
      if (!cure) return { failure };
      // AWS names whichever permission set or group came first, and the reason would change with it.
      const cause = failure.reason.replace(/ on resource: (?!\S+:kms:)\S+/, '').replace(/\.?$/, '.');
      refusal ??= { ...failure, reason: `${cause} ${CURES[cure]}` };
      return { failure: refusal };
    };
  }

  /** Most callers may not read the directory, so the rest are asked about only if the first was not refused. */
  async function readEach<T extends object>(keys: string[], read: (key: string) => Promise<T>, ifRefused: Cure) {
    const attempt = (key: string) => read(key).catch(explained(ifRefused));
    if (keys[0] === undefined) return [];
    const first = await attempt(keys[0]);
    const isRefused = 'failure' in first && first.failure === refusal;
    const answer = async (key: string, index: number) =>
      [key, index === 0 || isRefused ? first : await attempt(key)] as const;
    return pMap(keys, answer, AT_ONCE);
  }

  return { explained, readEach };
}
