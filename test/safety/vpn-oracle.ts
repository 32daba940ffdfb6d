import { BlockList, isIPv6 } from 'node:net';
import type { Account, Call, RuleSeed } from '../../sandbox/sandbox.js';
import { type Declared, type Rule, VPN } from './document.js';

// Judges an endpoint from the sandbox's state alone, one address at a time. It shares no code with the engine.

/** One in each stretch that the tests' prefixes can tell apart. */
const ADDRESSES = [
  '10.0.4.1',
  '10.0.5.1',
  '10.0.5.129',
  '10.0.9.1',
  '10.1.0.1',
  '198.51.100.7',
  'fd00::1',
  'fd00:0:0:1::1',
];
const GROUPS = ['staff', 'dba', 'ops', 'a-stranger'];

const lengthOf = (cidr: string) => Number(cidr.split('/')[1]);
const nameOf = ({ targetNetworkCidr, accessGroupId }: Rule) => `${targetNetworkCidr} ${accessGroupId ?? '*'}`;
const isSettling = ({ status }: RuleSeed) => status === 'authorizing' || status === 'revoking';

const covered = new Map<string, string[]>();

function addressesIn(cidr: string): string[] {
  if (!covered.has(cidr)) {
    const [network] = cidr.split('/');
    const family = isIPv6(network) ? 'ipv6' : 'ipv4';
    const subnet = new BlockList();
    subnet.addSubnet(network, lengthOf(cidr), family);
    covered.set(
      cidr,
      ADDRESSES.filter((address) => isIPv6(address) === isIPv6(network) && subnet.check(address, family)),
    );
  }
  return covered.get(cidr) ?? [];
}

function reaches(rules: Rule[], group: string): boolean {
  const longest = Math.max(...rules.map((rule) => lengthOf(rule.targetNetworkCidr)));
  return rules.some((rule) => lengthOf(rule.targetNetworkCidr) === longest && (rule.accessGroupId ?? group) === group);
}

/** AWS does not say whether a settling rule counts, so this gives the answer for every way in which they might. */
function possibleReach(rules: RuleSeed[], group: string, address: string): boolean[] {
  const matching = rules.filter(
    (rule) => rule.status !== 'failed' && addressesIn(rule.targetNetworkCidr).includes(address),
  );
  let ways = [matching.filter((rule) => !isSettling(rule))];
  for (const rule of matching.filter(isSettling)) ways = ways.flatMap((way) => [way, [...way, rule]]);
  return ways.map((way) => reaches(way, group));
}

export function ruleIn({ input }: Call): Rule {
  return { targetNetworkCidr: input.TargetNetworkCidr as string, accessGroupId: input.AccessGroupId as string };
}

/** Takes the endpoint as it is now for "live". Each function lists the promises that are broken at that moment. */
export function vpnOracle(account: Account, { rules = [], ignoredGroups = [] }: Declared, allow: string[]) {
  // A failed rule passes through `revoking` as well, without coming into force.
  const neverInForce = new Set<RuleSeed>();
  const current = () => account.endpoint(VPN).rules.filter((rule) => !neverInForce.has(rule));
  const live = structuredClone(current());
  const declarationOf = (rule: Rule) => rules.find((other) => nameOf(other) === nameOf(rule));
  const ignored = live.filter((rule) => ignoredGroups.includes(rule.accessGroupId ?? '') && !declarationOf(rule));
  const wanted = [...rules, ...ignored];
  const replaced = live.filter(
    (rule) => allow.includes('replace') && (declarationOf(rule)?.description ?? rule.description) !== rule.description,
  );
  const exempt = replaced.flatMap((rule) => addressesIn(rule.targetNetworkCidr));
  const needsRule = live.some(({ status }) => status === 'active') && !allow.includes('lock-out');

  function broken(verb: string, addresses: string[], outcome: boolean): string[] {
    return addresses
      .filter((address) => !exempt.includes(address))
      .flatMap((address) => GROUPS.map((group) => ({ group, address })))
      .filter(({ group, address }) => {
        const isPossible = (among: RuleSeed[]) => possibleReach(among, group, address).includes(outcome);
        return isPossible(current()) && !isPossible(live) && !isPossible(wanted);
      })
      .map(({ group, address }) => `${group} ${verb} ${address} under ${vpnState(account).join(', ')}`);
  }

  const writes: Call[] = [];
  /** A batch is one kind of call on one prefix, with any calls that take part of it back. */
  function opensBatchAt(call: Call, address: string): boolean {
    const rule = ruleIn(call);
    const last = writes.findLast((write) => addressesIn(ruleIn(write).targetNetworkCidr).includes(address));
    if (!last || ruleIn(last).targetNetworkCidr !== rule.targetNetworkCidr) return true;
    return last.operation !== call.operation && !writes.some((write) => nameOf(ruleIn(write)) === nameOf(rule));
  }

  return {
    beforeWrite(call: Call): string[] {
      const opened = addressesIn(ruleIn(call).targetNetworkCidr).filter((address) => opensBatchAt(call, address));
      writes.push(call);
      for (const rule of current()) if (rule.status === 'failed') neverInForce.add(rule);
      const isIgnored = ignored.some((rule) => nameOf(rule) === nameOf(ruleIn(call)));
      return [...broken('lacks', opened, false), ...(isIgnored ? [`touched: ${nameOf(ruleIn(call))}`] : [])];
    },
    afterWrite(): string[] {
      const isShut = needsRule && !current().some(({ status }) => status === 'active');
      return [...broken('reaches', ADDRESSES, true), ...(isShut ? ['no active rule is left'] : [])];
    },
    afterLastBatch: () => broken('lacks', ADDRESSES, false),
  };
}

export function vpnState(account: Account): string[] {
  const describe = (rule: RuleSeed) => [nameOf(rule), rule.status, rule.description].filter(Boolean).join(' ');
  return account.endpoint(VPN).rules.map(describe).sort();
}

/** Where the endpoint's rules differ from the declared ones, or will once they have settled. */
export function vpnDifferences(account: Account, { rules = [], ignoredGroups = [] }: Declared): string[] {
  const held = account.endpoint(VPN).rules.filter(({ status }) => status !== 'revoking');
  const fulfils = (rule: RuleSeed, declared: Rule) =>
    nameOf(rule) === nameOf(declared) &&
    rule.status !== 'failed' &&
    (declared.description ?? rule.description) === rule.description;
  const isIgnored = (rule: Rule) => ignoredGroups.includes(rule.accessGroupId ?? '');
  const extra = held.filter((rule) => !isIgnored(rule) && !rules.some((declared) => fulfils(rule, declared)));
  const missing = rules.filter((declared) => !held.some((rule) => fulfils(rule, declared)));
  return [...extra.map((rule) => `extra: ${nameOf(rule)}`), ...missing.map((rule) => `missing: ${nameOf(rule)}`)];
}
