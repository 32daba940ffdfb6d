// Takes a desired state apart into statements: this item, on these targets. How they were packed into blocks is then gone.
import { specificityOf } from '../compare/owners.js';
import { groupBy, remember, sortedSet } from '../model/collections.js';
import type {
  Block,
  ClusterBlock,
  DeclaredBinding,
  DeclaredEntry,
  DeclaredMapping,
  DeclaredRule,
  DesiredState,
  Eligible,
  EndpointBlock,
  Expiring,
} from '../model/desired.js';
import type { Path } from '../model/diff.js';
import { isGlob, matchesGlob } from '../model/glob.js';
import { describeSubject, type RbacSubject } from '../model/kubernetes.js';
import { ruleSubject } from '../model/rule.js';
import { type Mode, TARGET_TYPES, type TargetType } from '../model/target.js';
import {
  bindingFacts,
  eligibleFacts,
  entryFacts,
  type Fact,
  mappingFacts,
  ruleFacts,
  type Settings,
  settingValues,
  untilOf,
} from './facts.js';
import { OTHER_REGIONS, type Places, type Selector } from './places.js';

interface Items {
  entry: DeclaredEntry;
  mapping: DeclaredMapping;
  binding: DeclaredBinding;
  rule: DeclaredRule;
  eligible: Eligible;
  ignore: Expiring;
  /** Its subject is what the list has checked. */
  list: true;
  allow: true;
  mode: Mode;
  kubernetes: boolean;
  owner: Block;
  setting: string[];
}
export type Kind = keyof Items;

/** What a statement declares, wherever it was written. `subject` is what it is about: a principal, a rule, a guard. */
export type Declared<K extends Kind = Kind> = { [One in K]: { kind: One; subject: string; item: Items[One] } }[K];

/** With its path below its block. */
type Said<K extends Kind = Kind> = Declared<K> & { path: Path };

export type Statement<K extends Kind = Kind> = Said<K> & {
  facts: Fact[];
  selector: Selector;
  block: Block;
  /** The subject, with `${cluster}` and `${region}` left as they were. */
  written: string;
  /** Equal for statements that say the same, whatever their targets. */
  content: number;
};

export const only = <K extends Kind, S extends Declared>(kind: K, statements: readonly S[]) =>
  statements.filter((statement) => statement.kind === kind) as (S & { kind: K; item: Items[K] })[];

const plain = (value: string | boolean, until = Infinity): Fact[] => [{ text: String(value), until, path: [] }];

const FACTS: { [K in Kind]: (item: Items[K]) => Fact[] } = {
  entry: entryFacts,
  mapping: mappingFacts,
  binding: bindingFacts,
  rule: ruleFacts,
  eligible: eligibleFacts,
  ignore: (item) => plain('ignore', untilOf(item)),
  list: plain,
  allow: plain,
  mode: plain,
  kubernetes: plain,
  // Which of several owners wins depends on how specific their blocks are.
  owner: (block) => plain(`${block.owner} ${specificityOf(block)}`),
  setting: (values) => plain(values.join(', ') || 'none'),
};
const factsOf = <K extends Kind>({ kind, item }: Declared<K>) => FACTS[kind](item);

/** `selects`: it decides which targets the block matches. `position`: it has no meaning. */
type Fields<B> = Record<keyof B, 'selects' | 'position' | ((block: B) => Said[])>;

function stated<K extends Kind>(kind: K, key: string, item: Items[K] | undefined): Said<K>[] {
  return item === undefined ? [] : [{ kind, subject: key, item, path: [key] }];
}

function listed<K extends Kind, T extends Items[K] & Expiring>(
  kind: K,
  key: string,
  items: T[] | undefined,
  subjectOf: (item: T) => string,
): Said<K>[] {
  return (
    items?.map((item, index) => ({ kind, subject: subjectOf(item), item, path: [key, item.writtenAt ?? index] })) ?? []
  );
}

/** Any of a cluster's lists makes it managed, and then its aws-auth, RBAC and OIDC providers are all checked. */
export const INSIDE = 'access inside Kubernetes';

function checks(key: string, items: unknown[] | undefined, ...subjects: string[]): Said[] {
  return items ? subjects.map((subject) => ({ kind: 'list', subject, item: true, path: [key] })) : [];
}

const settings = (all: Settings) =>
  Object.entries(settingValues(all)).flatMap(([key, values]) => stated('setting', key, values));

function principalOf({ principalArn, permissionSet, account }: Partial<DeclaredMapping>): string {
  return principalArn ?? (account === undefined ? `permission set ${permissionSet}` : `account ${account}`);
}

const subjectOf = ({ subject }: { subject: RbacSubject }) => describeSubject(subject);

function byNamespace(binding: DeclaredBinding, writtenAt: number): DeclaredBinding[] {
  return (
    binding.namespaces?.map((namespace) => ({ ...binding, namespaces: [namespace], writtenAt })) ?? [
      { ...binding, writtenAt },
    ]
  );
}

export const ANY = 'any';

/** A group that is really named `any` stays apart, since it is quoted. */
export function ruleIgnoreSubject(cidr: string | undefined, group: string | undefined): string {
  return `the rules for ${group === undefined ? `${ANY} group` : JSON.stringify(group)} on ${cidr ?? `${ANY} network`}`;
}

const BLOCK: Fields<Block> = {
  origin: 'position',
  modeOrigin: 'position',
  names: 'selects',
  accounts: 'selects',
  regions: 'selects',
  matchTags: 'selects',
  mode: ({ mode }) => stated('mode', 'mode', mode),
  owner: (block) => (block.owner ? stated('owner', 'owner', block) : []),
  allow: ({ allow }) => allow.map((subject, index) => ({ kind: 'allow', subject, item: true, path: ['allow', index] })),
};

const CLUSTER: Fields<ClusterBlock> = {
  ...BLOCK,
  settings: (block) => settings(block.settings),
  identityProviders: ({ identityProviders }) => settings({ identityProviders }),
  kubernetes: ({ kubernetes }) => stated('kubernetes', 'kubernetes', kubernetes),
  // It decides which checks `accessEntries` turns on.
  partial: ({ partial, accessEntries }) =>
    partial ? [] : checks('accessEntries', accessEntries, 'accessEntries', INSIDE),
  accessEntries: ({ accessEntries }) => listed('entry', 'accessEntries', accessEntries, principalOf),
  eligible: ({ eligible }) => listed('eligible', 'accessEntries', eligible, principalOf),
  awsAuth: ({ awsAuth }) => [
    ...checks('awsAuth', awsAuth, INSIDE),
    ...listed('mapping', 'awsAuth', awsAuth, principalOf),
  ],
  roleBindings: ({ roleBindings }) => [
    ...checks('roleBindings', roleBindings, INSIDE),
    ...listed('binding', 'roleBindings', roleBindings?.flatMap(byNamespace), subjectOf),
  ],
  ignore: ({ ignore }) => listed('ignore', 'ignore', ignore, principalOf),
  ignoredSubjects: ({ ignoredSubjects }) => listed('ignore', 'ignoredSubjects', ignoredSubjects, subjectOf),
};

const ENDPOINT: Fields<EndpointBlock> = {
  ...BLOCK,
  authorizationPolicy: ({ authorizationPolicy }) => settings({ authorizationPolicy }),
  eligible: ({ eligible }) => listed('eligible', 'authorizationRules', eligible, ruleSubject),
  authorizationRules: ({ authorizationRules }) => [
    ...checks('authorizationRules', authorizationRules, 'authorizationRules'),
    ...listed('rule', 'authorizationRules', authorizationRules, ruleSubject),
  ],
  ignore: ({ ignore }) =>
    listed('ignore', 'ignore', ignore, (item) => ruleIgnoreSubject(item.targetNetworkCidr, item.accessGroupId)),
};

function saidIn<B>(block: B, fields: Fields<B>): Said[] {
  return Object.values<Fields<B>[keyof B]>(fields).flatMap((row) => (typeof row === 'function' ? row(block) : []));
}

/** What both states share, so that the same meaning gives the same statements. */
interface Frame {
  places: Places;
  contents: Map<string, number>;
  /** The regions of the state in hand that the new state still reads. */
  regions: string[];
  account: string | undefined;
  /** Every exact name in either state. */
  names: string[];
}

export function exactNames(states: DesiredState[], type: TargetType): string[] {
  const written = states.flatMap((state) => state[TARGET_TYPES[type].blocks].flatMap(({ names }) => names));
  return sortedSet(written.map((name) => name.replace(/^!/, '')).filter((name) => !isGlob(name)));
}

export function statementsOf(state: DesiredState, type: TargetType, frame: Frame): Statement[] {
  const withAccount = (text: string) => text.replaceAll('${account}', frame.account ?? '${account}');
  // Only a cluster's block has variables.
  const fillIn: typeof filled = type === 'cluster' ? filled : (said) => said;

  function inBlock(block: Block, all: Said[]): Statement[] {
    const regions = frame.regions.filter((region) => block.regions?.includes(region) ?? true);
    const variants = new Map<string, ReturnType<typeof variantsOf>>();
    return all.flatMap((raw) => {
      const used = { cluster: false, region: false };
      const written = fillIn(raw, (text) => {
        used.cluster ||= text.includes('${cluster}');
        used.region ||= text.includes('${region}');
        return withAccount(text);
      });
      const own = remember(variants, `${used.cluster} ${used.region}`, () => variantsOf(block, regions, used, frame));
      return own.map(({ selector, fill }) => {
        const said = fillIn(written, fill);
        const facts = factsOf(said);
        const print = [said.kind, said.subject, written.subject, facts.map(({ text, until }) => [text, until])];
        const content = remember(frame.contents, JSON.stringify(print), () => frame.contents.size);
        return { selector, block, facts, written: written.subject, content, ...said };
      });
    });
  }

  return type === 'cluster'
    ? state.clusters.flatMap((block) => inBlock(block, saidIn(block, CLUSTER)))
    : state.vpnEndpoints.flatMap((block) => inBlock(block, saidIn(block, ENDPOINT)));
}

/** Passes each text that may hold variables to `fill`. */
function filled(said: Said, fill: (text: string) => string): Said {
  const subject = fill(said.subject);
  if (said.kind === 'mapping') {
    const { username, groups } = said.item;
    return { ...said, subject, item: { ...said.item, username: username && fill(username), groups: groups.map(fill) } };
  }
  if (said.kind !== 'binding') return { ...said, subject };
  const { kind, name } = said.item.subject;
  return { ...said, subject, item: { ...said.item, subject: { kind, name: fill(name) } } };
}

/** A variable is filled in for each name and region that is known. For the rest it stays, and equals only itself. */
function variantsOf(block: Block, regions: string[], used: { cluster: boolean; region: boolean }, frame: Frame) {
  const known = used.cluster ? frame.names.filter((name) => matchesGlob(name, block.names)) : [];
  const hasOthers = !used.cluster || block.names.some((name) => /^[^!]*\*/.test(name)) || block.names.every(isGlob);
  const byName = [
    ...known.map((name) => ({ name, names: [name] })),
    ...(hasOthers ? [{ name: '${cluster}', names: [...block.names, ...known.map((name) => `!${name}`)] }] : []),
  ];
  const byRegion = groupBy(regions, (region) => (used.region && region !== OTHER_REGIONS ? region : '${region}'));
  return byName.flatMap(({ name, names }) =>
    [...byRegion].map(([region, within]) => ({
      selector: frame.places.selector(names, within, block.matchTags),
      fill: (text: string) => text.replaceAll('${cluster}', name).replaceAll('${region}', region),
    })),
  );
}

/** The regions that each state reads. `all` is those that either names, those in `more`, and the rest. */
export function regionsRead(states: DesiredState[], more: string[]): (state: DesiredState) => string[] {
  const named = states.flatMap(({ regions }) => (regions === 'all' ? [] : regions));
  return ({ regions }) => (regions === 'all' ? [...sortedSet([...named, ...more]), OTHER_REGIONS] : regions);
}
