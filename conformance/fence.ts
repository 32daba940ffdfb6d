// Every call passes through here, so no check can write to what is not the run's own, or forget what it made.
import type { InitializeMiddleware, SdkError } from '@smithy/types';
import { CallError } from './outcome.js';

export const PREFIX = 'access-drift-conformance';

/** Set aside for documentation by RFC 5737, so that no network has them. */
export const NETWORKS = ['192.0.2', '198.51.100'] as const;

export type Thing =
  | { kind: 'role'; name: string }
  | { kind: 'entry'; principalArn: string }
  /** Without a group, it is for all groups. */
  | { kind: 'rule'; cidr: string; group?: string };

export interface Fence {
  /** The name of everything that this run makes begins with this. */
  name: string;
  cluster: string;
  endpoint?: string;
  /** What may exist. A thing is noted before the call that makes it, whose answer may never come. */
  made: Map<string, Thing>;
  /** The kinds that the caller could not remove again, and so must not make, with AWS's denial. */
  unremovable: Map<Thing['kind'], string>;
  /** Once it is aborted, no call begins. One in flight is left to end, so that it cannot land after the clean-up. */
  signal?: AbortSignal;
}

type Input = Record<string, string | undefined>;

const MAKERS = ['CreateRole', 'CreateAccessEntry', 'AuthorizeClientVpnIngress'];

export const keyOf = (thing: Thing) => Object.values(thing).join(' ');

function ownSubject({ name, cluster, endpoint }: Fence, input: Input): Thing | undefined {
  const isOwn = (text = '') => text.startsWith(`${name}-`);
  const { RoleName, principalArn, resourceArn, TargetNetworkCidr: cidr, AccessGroupId: group } = input;
  if (RoleName) return isOwn(RoleName) ? { kind: 'role', name: RoleName } : undefined;
  if (principalArn) {
    const own = input.clusterName === cluster && isOwn(principalArn.split('/').at(-1));
    return own ? { kind: 'entry', principalArn } : undefined;
  }
  if (resourceArn) {
    const [, inCluster, , , role] = resourceArn.split('/');
    return inCluster === cluster && isOwn(role) ? { kind: 'entry', principalArn: resourceArn } : undefined;
  }
  if (!cidr || !endpoint || input.ClientVpnEndpointId !== endpoint || (group && !isOwn(group))) return undefined;
  const isUnrouted = NETWORKS.some((network) => cidr.startsWith(`${network}.`)) && Number(cidr.split('/')[1]) >= 24;
  return isUnrouted ? { kind: 'rule', cidr, group } : undefined;
}

/** Throws unless the call may go ahead. Gives the key of a thing that only this call can have made. */
function admit(fence: Fence, operation: string, input: Input): string | undefined {
  fence.signal?.throwIfAborted();
  if (/^(Get|List|Describe)/.test(operation)) return undefined;
  const thing = ownSubject(fence, input);
  if (!thing) throw new Error(`${operation} was not sent, since its subject is not this run's own.`);
  const key = keyOf(thing);
  if (!MAKERS.includes(operation) || fence.made.has(key)) return undefined;
  const denial = fence.unremovable.get(thing.kind);
  if (denial) throw new Error(`No ${thing.kind} was made, since it could not be removed again. ${denial}`);
  fence.made.set(key, thing);
  return key;
}

export function fenced(fence: Fence): InitializeMiddleware<object, object> {
  return (next, { commandName = '' }) =>
    async (args) => {
      const operation = commandName.replace(/Command$/, '');
      const key = admit(fence, operation, args.input as Input);
      try {
        return await next(args);
      } catch (cause) {
        const error = new CallError(operation, cause as SdkError);
        if (key && error.refused) fence.made.delete(key);
        throw error;
      }
    };
}
