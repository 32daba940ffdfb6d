import { compare } from '../../shared/compare/compare.js';
import type { Comparison } from '../../shared/model/comparison.js';
import type { ClusterBlock, DeclaredEntry, DeclaredRule, EndpointBlock } from '../../shared/model/desired.js';
import { describeEffect, type Effect } from '../../shared/model/effect.js';
import type { LiveEntry } from '../../shared/model/entry.js';
import type { Inventory, LiveCluster } from '../../shared/model/inventory.js';
import { shortPrincipal } from '../../shared/model/principal.js';
import type { LiveRule } from '../../shared/model/rule.js';
import {
  ACCOUNT,
  clusterBlock,
  desiredState,
  endpointBlock,
  inventoryOf,
  liveCluster,
  liveEndpoint,
  NOW,
} from '../support/builders.js';

export const PAST = '2026-05-31T18:00:00.000Z';
export const FUTURE = '2026-06-02T18:00:00.000Z';

interface Setting {
  cluster?: Partial<LiveCluster>;
  block?: Partial<ClusterBlock>;
  inventory?: Partial<Inventory>;
}

export function compareOne(entries: LiveEntry[], accessEntries: DeclaredEntry[], setting: Setting = {}): Comparison {
  const desired = desiredState({ clusters: [clusterBlock({ accessEntries, ...setting.block })] });
  const clusters = [liveCluster({ entries, ...setting.cluster })];
  return compare(desired, inventoryOf({ clusters, ...setting.inventory }), NOW);
}

export function compareVpn(rules: LiveRule[], authorizationRules: DeclaredRule[], block: Partial<EndpointBlock> = {}) {
  const desired = desiredState({ vpnEndpoints: [endpointBlock({ authorizationRules, ...block })] });
  return compare(desired, inventoryOf({ endpoints: [liveEndpoint({ rules })] }), NOW);
}

const short = (arn: string) => shortPrincipal(arn, ACCOUNT);

/** Each finding as `SEVERITY KIND SUBJECT`. */
export const found = ({ findings }: Comparison) =>
  findings.map(({ severity, kind, subject }) => `${severity} ${kind} ${short(subject)}`);

export const statuses = ({ targets }: Comparison) => targets.map((target) => target.status);

export const told = (effects: Effect[]) => effects.map((effect) => describeEffect(effect, short));
