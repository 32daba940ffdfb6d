import * as z from 'zod';
import { sortedSet } from '../model/collections.js';
import type { Unnamed } from '../model/diff.js';
import { GRADES } from '../model/effect.js';
import { GUARDS, PER_RUN_GUARDS } from '../model/guard.js';
import { parsePrincipalArn } from '../model/principal.js';
import { SEVERITIES } from '../model/severity.js';
import type { Scope } from '../model/target.js';
import { assertionSchema } from './assertion-schema.js';
import { clusterName } from './eks-values.js';
import { checkOption } from './issues.js';
import { entrySchema, managedBy, repairAdditions, ruleIgnoreSchema, ruleSchema } from './item-schemas.js';
import { bindingSchema, clusterIgnoreSchema, mappingSchema } from './kubernetes-schemas.js';
import { issuerUrl } from './kubernetes-values.js';
import * as value from './values.js';
import { fields, flag, oneOf, oneOrMore } from './values.js';

const mode = oneOf(['notify', 'enforce']).optional();

const owner = value.textAs((written) =>
  /^[\p{L}\p{M}\p{N} _.@/&+-]{1,64}$/u.test(written)
    ? written
    : value.objection("is not a team's name. Use 1 to 64 letters, digits, spaces and _ . @ / & + -."),
);
const accounts = oneOrMore(value.account).transform(sortedSet).optional();

const blockFields = {
  account: accounts.describe('Match only in these accounts.'),
  region: oneOrMore(value.region).optional().describe('Match only in these regions.'),
  matchTags: z.record(z.string(), z.string()).optional().describe('Match only targets that have all these tags.'),
  mode: mode.describe("Overrides the top-level mode. Among a target's blocks, notify wins."),
  owner: owner.optional().describe('The team that gets the alerts about these targets. The most specific block wins.'),
  managedBy,
  allow: z
    .array(oneOf(GUARDS.filter((guard) => !PER_RUN_GUARDS.includes(guard))))
    .prefault([])
    .describe(`Guards to lift on these targets. Only --allow lifts ${PER_RUN_GUARDS.join(', ')}.`),
};

const clusterBlock = fields({
  name: oneOrMore(clusterName).describe('A name or a glob, or a list of them. A leading ! excludes.'),
  ...blockFields,
  repairAdditions,
  authenticationMode: oneOf(['API', 'API_AND_CONFIG_MAP', 'CONFIG_MAP']).optional(),
  endpointPublicAccess: flag.optional(),
  endpointPrivateAccess: flag.optional(),
  publicAccessCidrs: value.setOf(value.cidr).optional(),
  identityProviders: value
    .setOf(issuerUrl)
    .optional()
    .describe('The issuer URLs of its OIDC providers. Left out: none.'),
  kubernetes: flag.optional().describe('false leaves their aws-auth, RBAC and OIDC providers unread and unchecked.'),
  accessEntries: z
    .union([z.array(entrySchema), z.record(z.string(), entrySchema)])
    .transform((entries) => Object.values(entries))
    .optional()
    .describe('Who has access: a list, or a map from labels. Whatever no matching block lists is drift.'),
  partial: flag
    .optional()
    .describe(
      "true: its accessEntries are only some of the cluster's. Unless another block has that list, the rest are left alone.",
    ),
  awsAuth: z.array(mappingSchema).optional().describe('Whom aws-auth maps. Whatever no matching block lists is drift.'),
  roleBindings: z
    .array(bindingSchema)
    .optional()
    .describe('Who holds which Kubernetes role, and where. Whatever no matching block lists is drift.'),
  ignore: z
    .array(clusterIgnoreSchema)
    .prefault([])
    .describe('Undeclared entries, mappings and bindings that are not drift.'),
});

const authorizationPolicy = fields({
  document: value.text.describe('The Cedar policy. Its layout and comments are not compared.'),
  shadowMode: z
    .union([value.oneOf(['enabled', 'disabled']), flag.transform((isOn) => (isOn ? 'enabled' : 'disabled'))])
    .default('disabled')
    .describe('enabled: it only logs its decisions, and blocks nobody.'),
});

const endpointBlock = fields({
  id: oneOrMore(value.endpointId).describe('An ID or a glob, or a list of them. A leading ! excludes.'),
  ...blockFields,
  authorizationRules: z
    .array(ruleSchema)
    .optional()
    .describe('Who reaches what. Whatever no matching block lists is drift.'),
  authorizationPolicy: authorizationPolicy.optional().describe('Who may connect at all. Left out: it is not compared.'),
  ignore: z.array(ruleIgnoreSchema).prefault([]).describe('Undeclared rules that are not drift.'),
});

const regionOrAll = z
  .string()
  .transform((written) => (/^\s*all\s*$/i.test(written) ? undefined : written))
  .pipe(value.region.optional())
  .transform((region) => (region === undefined ? ('all' as const) : [region]))
  .meta({ examples: ['all'] });

export const regionsSchema = z.union([
  regionOrAll,
  z.array(value.region).min(1, 'Name at least one.').transform(sortedSet),
]);

const roleArn = value.textAs((written) =>
  parsePrincipalArn(written)?.kind === 'role' && !/[\s*$]/.test(written)
    ? written
    : value.objection("is not one role's ARN, such as arn:aws:iam::111122223333:role/directory-reader."),
);

export const peopleSourceSchema = fields({
  region: value.region
    .optional()
    .describe('Where Identity Center is. Default: where its roles say, or the home region.'),
  roleArn: roleArn.optional().describe('A role to assume for the reads, if this account may not make them.'),
});

/** For a value from the command line or a library's caller. */
export function checkPeople(people: Scope['people']): Scope['people'] {
  if (typeof people !== 'object') return people;
  const { region, roleArn: role } = people;
  return {
    ...(region !== undefined && { region: checkOption(value.region, region, '--people-region') }),
    ...(role !== undefined && { roleArn: checkOption(roleArn, role, '--people-role') }),
  };
}

/** Access that a plan gives, and that import could not declare. It is never part of a state, so no run can act on it. */
const unnamedSchema = fields({
  address: value.text.describe('The resource that gives it.'),
  holder: value.text.describe('Who gets it, or the resource that will name them.'),
  cluster: value.text.optional(),
  endpoint: value.text.optional(),
  policy: value.text.optional(),
  group: value.text.optional().describe('A Kubernetes group that the holder joins.'),
  clusterRole: value.text.optional(),
  role: value.text.optional(),
  namespaces: z.array(value.text).optional(),
  network: value.text.optional(),
  allGroups: flag.optional(),
  atMost: oneOf(GRADES).optional().describe('What it could give, where the policy or the role is not known.'),
  unseen: flag.optional().describe('The plan does not show its contents. Commands other than diff pass over it.'),
  reason: value.text.describe('Why it is not declared.'),
}) satisfies z.ZodType<Unnamed>;

/** One document. `version` and `regions` are optional here, since another file may hold them. */
export const documentSchema = fields({
  $schema: z.string().optional(),
  version: value.wholeNumber
    .refine((version) => version === 1, 'This release reads only version: 1.')
    .optional()
    .meta({ const: 1 }),
  regions: regionsSchema
    .optional()
    .describe(
      'The regions to read, or all for every enabled one. One file must state it, unless all blocks are partial.',
    ),
  account: accounts
    .transform((ids) => (ids?.length === 1 ? ids[0] : ids))
    .optional()
    .describe('An ID or a list of them. Refuse to scan or publish in any other account.'),
  mode: mode.describe('notify (the default) only reports. With enforce, scheduled runs also repair.'),
  unmanaged: oneOf(SEVERITIES).optional().describe('The severity of a target that no block manages. Default: medium.'),
  limits: fields({
    maxRemovals: value.wholeNumber.optional().describe('A run with more removals holds them all. Default: 10.'),
    grace: value.duration.optional().describe('How long drift stands before an unattended repair. Default: 15m.'),
  }).optional(),
  groupNames: z.record(z.string(), value.text).optional().describe('Labels for VPN group IDs, used in reports.'),
  kubernetes: flag.optional().describe("false leaves every cluster's aws-auth, RBAC and OIDC providers unread."),
  iam: flag.optional().describe("false leaves IAM's trust policies unchecked."),
  people: z
    .union([flag, peopleSourceSchema])
    .transform((people) => (people === true ? {} : people))
    .optional()
    .describe(
      'IAM Identity Center. Left out: it is tried. true, or where to read it: it must be read. false: it is not.',
    ),
  clusters: z.array(clusterBlock).prefault([]).describe('Blocks for EKS clusters. All that match a cluster add up.'),
  vpnEndpoints: z.array(endpointBlock).prefault([]).describe('Blocks for Client VPN endpoints.'),
  assertions: z
    .array(assertionSchema)
    .prefault([])
    .describe('What must stay true, whatever is declared: questions of who, with the only answers that are allowed.'),
  unnamed: z
    .array(unnamedSchema)
    .prefault([])
    .describe('Written by import: access that it could not declare. Only diff reads a file that has any.'),
});

export type DesiredDocument = z.output<typeof documentSchema>;

/** For editors. It knows the keys and kinds; only the validator checks what is inside ARNs, CIDRs and dates. */
export function jsonSchema(): object {
  const { $schema, ...generated } = z.toJSONSchema(documentSchema, { io: 'input', target: 'draft-7' });
  return { $schema, title: 'access-drift desired state', ...generated, patternProperties: { '^x-': {} } };
}
