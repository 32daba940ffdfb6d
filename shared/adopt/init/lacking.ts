// What a desired state lacks of one account, for `init --update`.
import { managesCluster, matches } from '../../compare/blocks.js';
import { compare } from '../../compare/compare.js';
import { inAccount, isForAccount } from '../../model/account.js';
import type { DesiredState } from '../../model/desired.js';
import { UserError } from '../../model/errors.js';
import { FINDING_KINDS, type Finding } from '../../model/finding.js';
import type { Inventory } from '../../model/inventory.js';
import { describeTarget, type Target, type TargetRef, targetKey } from '../../model/target.js';
import { joinReasons } from '../../model/unread.js';
import { isOwnAssertion } from './assertions.js';
import { type AccountSurvey, surveyAccount } from './survey-account.js';

/** Its survey is of the new targets alone. */
export interface Lacking extends AccountSurvey {
  /** The top-level `account` does not list it. */
  isNew: boolean;
  /** The blocks and assertions that name no account and are not true of this new one, as `keyOf` names them. */
  unmet: string[];
  /** What may be new and was not read in full. It is left out whole, so that a later run still takes it for new. */
  unread: Target[];
}

export const LISTS = ['clusters', 'vpnEndpoints', 'assertions'] as const;
export const keyOf = (list: string, index: number) => `${list} ${index}`;

/** `isWhole`: all of the desired state's regions were asked for. */
export function surveyLacking(inventory: Inventory, state: DesiredState, isWhole: boolean): Lacking {
  const isNew = !isForAccount(state, inventory.account);
  if (isNew && !isWhole) throw new UserError('A new account must be read in every region. Leave out --region.');
  const unmet = isNew ? unmetIn(inventory, state) : [];
  const met = <T>(list: string, items: T[] = []) => items.filter((_, index) => !unmet.includes(keyOf(list, index)));
  const own = inAccount(
    {
      ...state,
      account: undefined,
      clusters: met('clusters', state.clusters),
      vpnEndpoints: met('vpnEndpoints', state.vpnEndpoints),
      assertions: met('assertions', state.assertions),
    },
    inventory.account,
  );
  const survey = surveyAccount(inventory, own);
  const managed = isNew ? [] : managedIn(inventory, own);
  const managedKeys = new Set(managed.map(targetKey));
  const unread = [
    ...survey.targets.filter(({ status }) => status === 'unknown'),
    ...survey.unreadParts.map(({ target, reason }): Target => ({ ...target, status: 'unknown', reason })),
  ].filter((target) => !managedKeys.has(targetKey(target)));
  // Once the account is listed, the blocks that name none would manage what was not read, and no later run would add it.
  if (isNew && unread[0]) {
    const reasons = joinReasons(unread.map(({ reason = '' }) => reason));
    throw new UserError(`It was not read in full, starting with ${describeTarget(unread[0])}. ${reasons}`);
  }

  const leftKeys = new Set([...managedKeys, ...unread.map(targetKey)]);
  const isAdded = (target: TargetRef) => !leftKeys.has(targetKey(target));
  const surveys = survey.surveys.filter(({ target }) => isAdded(target));
  const names = new Set(surveys.map(({ target }) => target.name));
  // Whoever deleted init's assertions does not want them back.
  const isWanted = ({ name }: { name?: unknown }) => isNew && state.assertions?.some((one) => one.name === name);
  return {
    ...survey,
    isNew,
    unmet,
    unread,
    surveys,
    targets: survey.targets.filter(isAdded),
    others: [...managed, ...unread].map(({ type, region, name }) => ({ type, region, name })),
    assertions: survey.assertions.filter(isWanted),
    gaps: survey.gaps.filter(({ on }) => on !== undefined && names.has(on)),
    unreadParts: [],
    deniedRegions: [],
  };
}

function managedIn({ clusters, endpoints }: Inventory, state: DesiredState): TargetRef[] {
  return [
    ...clusters.filter((cluster) => managesCluster(state.clusters.filter((block) => matches(block, cluster)))),
    ...endpoints.filter((one) => state.vpnEndpoints.some((block) => block.authorizationRules && matches(block, one))),
  ];
}

/** Declarations add up, so more of them cannot cure these. */
function isUnmet({ kind, effects }: Finding): boolean {
  const { drift } = FINDING_KINDS[kind];
  if (drift === 'members') return kind === 'mapping-changed' || effects.some(({ change }) => change === 'loses');
  return drift === 'missing' || CONFLICTS.includes(kind);
}

const CONFLICTS: Finding['kind'][] = [
  'entry-type',
  'entry-username',
  'entry-tags',
  'rule-description',
  'cluster-setting',
  'endpoint-setting',
];

/** A written assertion must hold whatever is declared, so only those that init wrote are ever narrowed. */
function unmetIn(inventory: Inventory, state: DesiredState): string[] {
  const bare: DesiredState = { ...state, account: undefined, clusters: [], vpnEndpoints: [], assertions: undefined };
  const findingsOf = (part: Partial<DesiredState>) =>
    compare({ ...bare, ...part }, inventory, new Date(inventory.startedAt)).findings;
  return LISTS.flatMap((list) =>
    (state[list] ?? []).flatMap((item, index) => {
      if (item.accounts || ('question' in item && !isOwnAssertion(item))) return [];
      const findings = findingsOf({ [list]: [item] });
      const fails = findings.some((finding) => isUnmet(finding) || finding.kind === 'assertion-failed');
      return fails ? keyOf(list, index) : [];
    }),
  );
}
