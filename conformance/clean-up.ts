import { join } from 'shlex';
import { isNotFound, polls, quietMs, ruleWaitMs } from './expect.js';
import { keyOf, NETWORKS, type Thing } from './fence.js';
import { CallError, messageOf } from './outcome.js';
import { roleArn, rulePages, type Scratch } from './scratch.js';

export interface Leftover {
  command: string;
  reason: string;
}

export function remove({ iam, eks, ec2, cluster, endpoint }: Scratch, thing: Thing): Promise<unknown> {
  switch (thing.kind) {
    case 'role':
      return iam.deleteRole({ RoleName: thing.name });
    case 'entry':
      return eks.deleteAccessEntry({ clusterName: cluster, principalArn: thing.principalArn });
    case 'rule':
      return ec2.revokeClientVpnIngress({
        ClientVpnEndpointId: endpoint,
        TargetNetworkCidr: thing.cidr,
        ...(thing.group ? { AccessGroupId: thing.group } : { RevokeAllGroups: true }),
      });
  }
}

function removalWords({ cluster, endpoint = '' }: Scratch, thing: Thing): string[] {
  switch (thing.kind) {
    case 'role':
      return ['iam', 'delete-role', '--role-name', thing.name];
    case 'entry':
      return ['eks', 'delete-access-entry', '--cluster-name', cluster, '--principal-arn', thing.principalArn];
    case 'rule':
      return [
        ...['ec2', 'revoke-client-vpn-ingress', '--client-vpn-endpoint-id', endpoint],
        ...['--target-network-cidr', thing.cidr],
        ...(thing.group ? ['--access-group-id', thing.group] : ['--revoke-all-groups']),
      ];
  }
}

/** What the run may have made and has not seen go, with the AWS CLI's command that removes each. */
export function leftovers(scratch: Scratch, reasons = new Map<string, string>()): Leftover[] {
  const pins = ['--region', scratch.region, ...(scratch.profile ? ['--profile', scratch.profile] : [])];
  return [...scratch.made].map(([key, thing]) => ({
    command: join(['aws', ...removalWords(scratch, thing), ...pins]),
    reason: reasons.get(key) ?? 'It was not seen to go.',
  }));
}

/** Asks to remove one thing of each kind that was never made. IAM judges a call before its subject is looked for. */
export async function findUnremovable(scratch: Scratch): Promise<void> {
  const name = scratch.newName();
  const things: Thing[] = [
    { kind: 'role', name },
    { kind: 'entry', principalArn: roleArn(scratch, name) },
  ];
  if (scratch.endpoint) things.push({ kind: 'rule', cidr: `${NETWORKS[0]}.0/24`, group: name });
  for (const thing of things) {
    await remove(scratch, thing).catch((error) => {
      if (error instanceof CallError && error.denied) scratch.unremovable.set(thing.kind, error.message);
    });
  }
}

/** Removes all that the run made, and never throws. One thing that will not go does not keep the others. */
export async function cleanUp(scratch: Scratch): Promise<Leftover[]> {
  const { made } = scratch;
  const reasons = new Map<string, string>();
  const denied = new Set<string>();
  const pending = (kind: Thing['kind']) => [...made].filter(([key, thing]) => thing.kind === kind && !denied.has(key));

  function note(key: string, error: unknown): void {
    reasons.set(key, messageOf(error));
    if (error instanceof CallError && error.denied) denied.add(key);
  }

  async function removeEach(kind: 'entry' | 'role'): Promise<void> {
    for (const [key, thing] of pending(kind)) {
      try {
        await remove(scratch, thing);
        if (!(await isStillShown(scratch, thing))) made.delete(key);
      } catch (error) {
        if (isNotFound(error)) made.delete(key);
        else note(key, error);
      }
    }
  }

  async function revokeEach(): Promise<void> {
    const settling = await relistRules(scratch).catch(() => undefined);
    for (const [key, thing] of pending('rule')) {
      if (settling?.has(key)) {
        reasons.set(key, `It is still ${settling.get(key)}.`);
        continue;
      }
      await remove(scratch, thing).catch((error) => (isNotFound(error) ? made.delete(key) : note(key, error)));
    }
  }

  // Until the last write shows, "not found" could mean "not yet". EC2 is given longer.
  if (made.size > 0) await scratch.sleep(quietMs(scratch) * (pending('rule').length > 0 ? 3 : 1));
  for (const kind of ['entry', 'role', 'rule'] as const) {
    for await (const _ of polls(scratch, kind === 'rule' ? ruleWaitMs(scratch) : scratch.waitMs)) {
      if (pending(kind).length > 0) await (kind === 'rule' ? revokeEach() : removeEach(kind));
      if (pending(kind).length === 0) break;
    }
  }
  return leftovers(scratch, reasons);
}

/** After a deletion that AWS accepted. If the read fails, AWS's word stands. */
function isStillShown({ iam, eks, cluster }: Scratch, thing: Thing): Promise<boolean> {
  const read =
    thing.kind === 'entry'
      ? eks.describeAccessEntry({ clusterName: cluster, principalArn: thing.principalArn })
      : thing.kind === 'role' && iam.getRole({ RoleName: thing.name });
  return Promise.resolve(read).then(Boolean, () => false);
}

/** Puts the run's rules as EC2 spells them in place of those that were asked for. Gives the states of those that settle. */
async function relistRules(scratch: Scratch): Promise<Map<string, string>> {
  const { made, name } = scratch;
  const listed = (await rulePages(scratch)).flat();
  const asked = new Set(made.keys());
  for (const [key, { kind }] of made) if (kind === 'rule') made.delete(key);

  const settling = new Map<string, string>();
  for (const { DestinationCidr: cidr = '', GroupId, Description, Status } of listed) {
    const thing: Thing = { kind: 'rule', cidr, group: GroupId || undefined };
    const key = keyOf(thing);
    // A rule for all groups has no name, so it is known by its CIDR, unless it has someone else's description.
    const isOwn = GroupId ? GroupId.startsWith(`${name}-`) : asked.has(key) && (Description || name) === name;
    if (!isOwn) continue;
    made.set(key, thing);
    if (Status?.Code === 'authorizing' || Status?.Code === 'revoking') settling.set(key, Status.Code);
  }
  return settling;
}
