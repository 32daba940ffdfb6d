import { randomBytes, randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { AuthorizeClientVpnIngressRequest } from '@aws-sdk/client-ec2';
import { remove } from '../clean-up.js';
import { becomes, given, listedOnce, polls, refusalOf, refused, retrying, ruleWaitMs, same, stays } from '../expect.js';
import { NETWORKS } from '../fence.js';
import { CallError } from '../outcome.js';
import { rulePages, type Scratch } from '../scratch.js';
import type { Assumption } from './assumption.js';

/** Without a group, it is for all groups. */
interface Rule {
  cidr: string;
  group?: string;
}

const [FOR_GROUPS, FOR_ALL] = NETWORKS;

/** How long a repair waits for a write to show, before it calls the write failed. */
const REPAIR_WAIT_MS = 30_000;

const newRule = ({ newName }: Scratch, cidr = `${FOR_GROUPS}.0/24`): Rule => ({ cidr, group: newName() });

function whenFree<T>(scratch: Scratch, send: () => Promise<T>): Promise<T> {
  return retrying(scratch, send, (error) => error instanceof CallError && error.busy, ruleWaitMs(scratch));
}

function authorize(scratch: Scratch, { cidr, group }: Rule, more: Partial<AuthorizeClientVpnIngressRequest> = {}) {
  return whenFree(scratch, () =>
    scratch.ec2.authorizeClientVpnIngress({
      ClientVpnEndpointId: scratch.endpoint,
      TargetNetworkCidr: cidr,
      ...(group ? { AccessGroupId: group } : { AuthorizeAllGroups: true }),
      Description: scratch.name,
      ...more,
    }),
  );
}

const revoke = (scratch: Scratch, rule: Rule) => whenFree(scratch, () => remove(scratch, { kind: 'rule', ...rule }));

/** A group's rules are found however EC2 spells their CIDRs. */
async function listed(scratch: Scratch, { cidr, group }: Rule) {
  const all = (await rulePages(scratch)).flat();
  return all.filter((rule) => (group ? rule.GroupId === group : !rule.GroupId && rule.DestinationCidr === cidr));
}

const statesOf = async (scratch: Scratch, rule: Rule) => (await listed(scratch, rule)).map((one) => one.Status?.Code);

const cidrsOf = async (scratch: Scratch, rule: Rule) =>
  (await listed(scratch, rule)).map((one) => one.DestinationCidr).sort();

/** Follows a write that EC2 accepted. AWS promises no time for it, so a slow rule is no difference. */
async function follow(scratch: Scratch, rule: Rule, through: 'authorizing' | 'revoking', end: string[]): Promise<void> {
  const read = () => statesOf(scratch, rule);
  const hasBegun = async () => {
    const states = await read();
    return states.includes(through) ? end : states;
  };
  await becomes(scratch, `The rule's state, once it is not ${through}`, hasBegun, end, REPAIR_WAIT_MS);
  let states: unknown[] = [];
  for await (const _ of polls(scratch, ruleWaitMs(scratch))) {
    states = await read();
    if (isDeepStrictEqual(states, end) || states.includes('failed')) break;
  }
  if (states.includes(through))
    throw new Error(`A rule was still ${through} when the wait ended. Try a longer --wait.`);
  same("The rule's last state", states, end);
}

async function add(scratch: Scratch, rule: Rule, more?: Partial<AuthorizeClientVpnIngressRequest>): Promise<Rule> {
  await authorize(scratch, rule, more);
  await follow(scratch, rule, 'authorizing', ['active']);
  return rule;
}

async function take(scratch: Scratch, rule: Rule): Promise<void> {
  await revoke(scratch, rule);
  await follow(scratch, rule, 'revoking', []);
}

const active = (...args: Parameters<typeof add>) => given('an active rule', add(...args));

export const RULES: Assumption[] = [
  {
    id: 'rule-authorize',
    says: 'A new rule is listed within 30 seconds, and is authorizing until it is active.',
    neededBy: 'AuthorizeClientVpnIngress is followed by those states, and later steps wait for it.',
    async check(scratch) {
      await add(scratch, newRule(scratch));
    },
  },
  {
    id: 'rule-revoke',
    says: "A revoked rule is revoking within 30 seconds, and then is not listed. Another group's on that CIDR stays.",
    neededBy: 'RevokeClientVpnIngress counts as done when its rule is gone, and as taking nothing from other groups.',
    async check(scratch) {
      const [kept, revoked] = [await active(scratch, newRule(scratch)), await active(scratch, newRule(scratch))];
      await take(scratch, revoked);
      await stays(scratch, "The other group's rule", () => statesOf(scratch, kept), ['active']);
    },
  },
  {
    id: 'rule-fields',
    says: "A rule's canonical CIDR, group and description read back as given, letter case included.",
    neededBy: 'A rule has no ID, so AuthorizeClientVpnIngress is read back by its CIDR and its group.',
    async check(scratch) {
      const cidr = `${FOR_GROUPS}.128/25`;
      const group = `${scratch.newName()}-Ops`;
      await authorize(scratch, { cidr, group });
      async function read() {
        const all = (await rulePages(scratch)).flat();
        return all
          .filter(({ GroupId }) => GroupId?.toLowerCase() === group.toLowerCase())
          .map((rule) => [rule.DestinationCidr, rule.GroupId, Boolean(rule.AccessAll), rule.Description]);
      }
      await becomes(scratch, 'The CIDR, group, AccessAll and description', read, [[cidr, group, false, scratch.name]]);
    },
  },
  {
    id: 'rule-host-bits',
    says: 'A CIDR with host bits is refused, or else its rule can be revoked by the CIDR that EC2 lists.',
    neededBy: 'RevokeClientVpnIngress sends the CIDR as it was read.',
    async check(scratch) {
      const rule = newRule(scratch, `${FOR_GROUPS}.9/24`);
      if (await refusalOf(authorize(scratch, rule))) {
        // The refusal says nothing of host bits unless the same rule is accepted without them.
        await given('a rule', authorize(scratch, { ...rule, cidr: `${FOR_GROUPS}.0/24` }));
        return;
      }
      await follow(scratch, rule, 'authorizing', ['active']);
      const [cidr = rule.cidr] = await cidrsOf(scratch, rule);
      await take(scratch, { ...rule, cidr });
    },
  },
  {
    id: 'rule-nested',
    says: "A group's rules on a network and on a part of it are two rules, and revoking the wider leaves the other.",
    neededBy: 'To narrow access, AuthorizeClientVpnIngress adds the new rule before the old one is revoked.',
    async check(scratch) {
      const wide = await active(scratch, newRule(scratch));
      const narrow = { ...wide, cidr: `${FOR_GROUPS}.64/26` };
      await authorize(scratch, narrow);
      await follow(scratch, wide, 'authorizing', ['active', 'active']);
      await revoke(scratch, wide);
      await follow(scratch, wide, 'revoking', ['active']);
      same("The group's CIDRs", await cidrsOf(scratch, wide), [narrow.cidr]);
    },
  },
  {
    id: 'rule-all-groups',
    says: 'A rule for all groups is listed with AccessAll. RevokeAllGroups removes it, and no rule of a group.',
    neededBy: 'RevokeClientVpnIngress closes a network to everyone, once the groups that keep it have their rules.',
    async check(scratch) {
      const everyone = { cidr: `${FOR_ALL}.0/24` };
      const kept = await active(scratch, newRule(scratch, everyone.cidr));
      await add(scratch, everyone);
      same('AccessAll', (await listed(scratch, everyone))[0]?.AccessAll, true);
      await take(scratch, everyone);
      await stays(scratch, "The group's rule", () => statesOf(scratch, kept), ['active']);
    },
  },
  {
    id: 'rule-duplicate',
    says: 'A second rule with the same CIDR and group is refused, and does not change the description.',
    neededBy: 'A new description takes RevokeClientVpnIngress, then AuthorizeClientVpnIngress.',
    async check(scratch) {
      const rule = await active(scratch, newRule(scratch));
      const again = authorize(scratch, rule, { Description: scratch.newName() });
      await refused('A second rule', again, 'InvalidClientVpnDuplicateAuthorizationRule');
      const read = async () => (await listed(scratch, rule)).map((one) => one.Description);
      await stays(scratch, 'The descriptions', read, [scratch.name]);
    },
  },
  {
    id: 'rule-missing',
    says: "Revoking a rule that does not exist is refused, and takes no other group's rule.",
    neededBy: 'RevokeClientVpnIngress may be sent twice, or after someone else has revoked the rule.',
    async check(scratch) {
      const kept = await active(scratch, newRule(scratch));
      const code = 'InvalidClientVpnEndpointAuthorizationRuleNotFound';
      await refused('Revoking it', revoke(scratch, newRule(scratch)), code);
      await stays(scratch, "The other group's rule", () => statesOf(scratch, kept), ['active']);
    },
  },
  {
    id: 'rule-token',
    says: 'A request sent again with its token makes no second rule. With a new token, a revoked rule is made again.',
    neededBy: 'The SDK repeats an AuthorizeClientVpnIngress whose answer was lost, and an undo sends a new one.',
    async check(scratch) {
      const first = { ClientToken: randomUUID() };
      const rule = await active(scratch, newRule(scratch), first);
      await authorize(scratch, rule, first);
      await stays(scratch, "The rules' states", () => statesOf(scratch, rule), ['active']);
      await given('to revoke a rule', take(scratch, rule));
      await add(scratch, rule, { ClientToken: randomUUID() });
    },
  },
  {
    id: 'rule-batch',
    says: 'Rules on one CIDR can be sent back to back, if a busy endpoint is asked again. The pages list each once.',
    neededBy: "AuthorizeClientVpnIngress sends a CIDR's rules together, since the first cuts off the other groups.",
    async check(scratch) {
      const rules = Array.from({ length: 6 }, () => newRule(scratch));
      for (const rule of rules) {
        await authorize(scratch, rule);
        // EC2 allows two a second.
        await scratch.sleep(500);
      }
      for (const rule of rules) await follow(scratch, rule, 'authorizing', ['active']);
      const read = async () => (await rulePages(scratch, 5)).map((page) => page.map((rule) => rule.GroupId));
      const groups = rules.map((rule) => rule.group);
      await listedOnce(scratch, read, 5, groups);
    },
  },
  {
    id: 'endpoint-missing',
    says: 'Listing the rules of an endpoint that does not exist is an error, and not an empty list.',
    neededBy: 'An empty list would confirm any RevokeClientVpnIngress.',
    check(scratch) {
      const id = `cvpn-endpoint-0${randomBytes(8).toString('hex')}`;
      return refused('Listing them', rulePages(scratch, 1000, id), 'InvalidClientVpnEndpointId.NotFound');
    },
  },
];
