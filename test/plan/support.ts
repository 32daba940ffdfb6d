import { compare } from '../../shared/compare/compare.js';
import { NO_MEMORY } from '../../shared/model/memory.js';
import { plan } from '../../shared/plan/plan.js';
import {
  clusterBlock,
  declaredEntry,
  desiredState,
  endpointBlock,
  iamOf,
  inventoryOf,
  liveCluster,
  liveEndpoint,
  liveEntry,
  NOW,
  policy,
  role,
} from '../support/builders.js';

export const ADMIN = { accessPolicies: [policy('ClusterAdmin')] };
export const VIEW = { accessPolicies: [policy('View')] };
export const live = (name, fields?) => liveEntry(role(name), fields);
export const declared = (name, fields?) => declaredEntry(role(name), fields);
export const minutesAgo = (minutes) => new Date(NOW.getTime() - minutes * 60_000).toISOString();

export const mapped = (name, ...groups) => ({ list: 'mapRoles', principal: role(name), username: '', groups });

const everyResource = (...verbs) => [{ verbs, apiGroups: ['*'], resources: ['*'] }];
const core = (verb, resource) => [{ verbs: [verb], apiGroups: [''], resources: [resource] }];
const ROLES = Object.entries({
  'cluster-admin': everyResource('*'),
  view: core('get', 'pods'),
  'secret-reader': core('get', 'secrets'),
  'config-writer': core('update', 'configmaps'),
  'access-drift-reader': everyResource('get', 'list'),
}).map(([name, rules]) => ({ name, rules }));

/** A cluster's inside, for `planFor`. `bound` gives the ClusterRole of each group. */
export const inside = (mappings, bound = {}) => ({
  settings: { authenticationMode: 'API_AND_CONFIG_MAP' },
  awsAuth: { mappings, faults: [] },
  rbac: {
    roles: ROLES,
    bindings: Object.entries(bound).map(([group, name]) => ({
      name: group,
      roleRef: { kind: 'ClusterRole', name },
      subjects: [{ kind: 'Group', name: group }],
    })),
  },
});

/**
 * Plans one cluster, one endpoint or both, each given as `[live, declared]`. `memory` gets the findings.
 * Unless it says otherwise, the drift is an hour old.
 */
export function planFor({ entries, rules, block = {}, cluster = {}, deleted = [], memory = () => ({}), ...options }) {
  const desired = desiredState({
    mode: 'enforce',
    clusters: entries ? [clusterBlock({ accessEntries: entries[1], ...block })] : [],
    vpnEndpoints: rules ? [endpointBlock({ authorizationRules: rules[1], ...block })] : [],
  });
  const principals = [
    ...(entries?.flat() ?? []).map(({ principalArn }) => principalArn),
    ...(cluster.awsAuth?.mappings ?? []).map(({ principal }) => principal),
  ];
  const inventory = inventoryOf({
    clusters: entries ? [liveCluster({ entries: entries[0], ...cluster })] : [],
    endpoints: rules ? [liveEndpoint({ rules: rules[0] })] : [],
    iam: iamOf(principals.filter((arn) => !deleted.includes(arn))),
  });
  const comparison = compare(desired, inventory, NOW);
  const firstSeen = Object.fromEntries(comparison.findings.map(({ id }) => [id, minutesAgo(60)]));
  return plan(comparison, {
    ...desired,
    now: NOW,
    allow: [],
    unattended: false,
    ...options,
    memory: { ...NO_MEMORY, firstSeen, ...memory(comparison.findings) },
  });
}

/** Each action as `Operation subject: guards`, or with its status if no guard holds it. */
export const outline = ({ actions }) =>
  actions.map(({ operation, subject, status, guards }) => {
    const verb = /^[A-Z][a-z]+/.exec(operation)[0];
    return `${verb} ${subject.replace(/^arn:.*\//, '')}: ${guards.join(' ') || status}`;
  });
