import { InvalidArgumentError, Option } from 'commander';
import { RANKED_GRADES } from '../shared/model/effect.js';
import { UserError } from '../shared/model/errors.js';
import { GUARDS, type Guard } from '../shared/model/guard.js';
import { DEFAULT_DESIRED, DEFAULT_FUNCTION, DEFAULT_PARAMETER } from '../shared/model/names.js';
import type { WhoQuestion } from '../shared/model/question.js';
import { SEVERITIES, type Severity } from '../shared/model/severity.js';
import { type Scope, sourcesOf } from '../shared/model/target.js';

export { DEFAULT_DESIRED };
export const DEFAULT_STATE = '.access-drift';

export const SOURCES_GROUP = 'Sources (all are read by default):';
const SSM_PREFIX = /^ssm:/i;

/** The name of the parameter that an option such as `--desired ssm:NAME` gives. Undefined if it gives files. */
export function parameterIn(sources: string[], option: string): string | undefined {
  const parameter = sources.find((source) => SSM_PREFIX.test(source));
  if (parameter === undefined) return undefined;
  if (sources.length > 1)
    throw new UserError(`${option} takes either files or one parameter. Give ${parameter} alone.`);
  return parameter.replace(SSM_PREFIX, '') || DEFAULT_PARAMETER;
}

export interface AwsOptions {
  account?: string[];
  role?: string;
  profile?: string;
  homeRegion?: string;
  maxRate?: number;
}

export interface ScopeOptions {
  region?: string[];
  cluster?: string[];
  endpoint?: string[];
  kubernetes?: boolean;
  iam?: boolean;
  people?: boolean;
  peopleRegion?: string;
  peopleRole?: string;
}

export interface DeployedOptions {
  deployed?: boolean;
  function: string;
}

export interface ReportOptions {
  format: string;
  failOn: Severity | 'never';
  detail?: boolean;
}

export interface PlanOptions {
  allow?: Guard[];
  finding?: string[];
}

/** All that decides which account, store and desired state a command uses. */
export interface WorldOptions extends AwsOptions, Partial<DeployedOptions> {
  desired?: string[];
  state?: string;
}

/** Takes `--flag a b`, `--flag a,b` and `--flag a --flag b` alike. */
export function listOption(flags: string, description: string): Option {
  return new Option(flags, description).argParser(collect);
}

const PIN = 'refuse credentials for any other account';
const ROLE = new Option('--role <name>', 'with --account: the role to assume there');

/** By the accounts that a command can work in: the credentials' own, one other, or several. */
const ACCOUNT_OPTIONS = {
  own: [listOption('--account <id>', PIN)],
  one: [listOption('--account <id>', `${PIN}; with --role, work there`), ROLE],
  several: [
    listOption('--account <id...>', `${PIN}; with --role, work in these, or in all of the organization's`),
    ROLE,
  ],
};

export function awsOptions(accounts: keyof typeof ACCOUNT_OPTIONS): Option[] {
  return [
    ...ACCOUNT_OPTIONS[accounts],
    new Option('--profile <name>', 'the AWS profile to use'),
    new Option(
      '--home-region <region>',
      "where the parameter, the bucket and the stack are (default: the AWS SDK's region)",
    ),
    new Option('--max-rate <calls>', 'the most calls a second to one service in one region').argParser(positiveNumber),
  ].map((option) => option.helpGroup('AWS:'));
}

export const SCOPE_OPTIONS = [
  listOption('--region <region...>', 'only these regions'),
  listOption('--cluster <name...>', 'only these clusters, by name or glob'),
  listOption('--endpoint <id...>', 'only these VPN endpoints, by ID or glob'),
].map((option) => option.helpGroup('Narrowing:'));

export type QuestionOptions = ScopeOptions & Pick<WhoQuestion, 'namespace' | 'grade' | 'address' | 'unused'>;

export const QUESTION_OPTIONS = [
  ...SCOPE_OPTIONS,
  new Option('--namespace <name>', 'only access to this namespace'),
  new Option('--grade <grade>', 'only this grade or more, and whoever can become cluster admin').choices(RANKED_GRADES),
  new Option('--address <ip>', 'only the VPN groups that reach this address'),
  new Option('--unused <time>', 'only access with no use seen in this time, such as 90d'),
].map((option) => option.helpGroup('Narrowing:'));

export const NAMES_ARGUMENT = [
  '[name...]',
  'only these principals, Kubernetes subjects, VPN groups or people, by ARN, name or glob',
] as const;

export function questionOf(names: string[], options: QuestionOptions): WhoQuestion {
  const { region: regions, cluster: clusters, endpoint: endpoints, namespace, grade, address, unused } = options;
  const principals = names.length > 0 ? names : undefined;
  return { principals, regions, clusters, endpoints, namespace, grade, address, unused };
}

/** Commander leaves an option unset only if its positive form is declared before its negative one. */
export const SOURCE_OPTIONS = [
  new Option('--kubernetes', 'read aws-auth, RBAC and OIDC providers even where the file turns them off'),
  new Option('--no-kubernetes', "leave out each cluster's aws-auth, RBAC and OIDC providers"),
  new Option('--iam', "read IAM's policies even if the file turns them off"),
  new Option('--no-iam', "leave out IAM's policies, trust policies included"),
].map((option) => option.helpGroup(SOURCES_GROUP));

export const PEOPLE_OPTIONS = [
  new Option('--people', 'exit with 3 unless IAM Identity Center can be read'),
  new Option('--no-people', 'leave out IAM Identity Center'),
  ...[
    new Option(
      '--people-region <region>',
      'where Identity Center is (default: where its roles say, or the home region)',
    ),
    new Option('--people-role <arn>', 'a role to assume, if this account may not read Identity Center'),
  ].map((option) => option.implies({ people: true })),
].map((option) => option.helpGroup(SOURCES_GROUP));

export function scopeOf(options: ScopeOptions): Omit<Scope, 'targets'> {
  const { region, cluster, endpoint, people, peopleRegion, peopleRole } = options;
  return {
    ...(region && { regions: region }),
    ...(cluster && { clusters: cluster }),
    ...(endpoint && { endpoints: endpoint }),
    ...sourcesOf(options),
    ...(people && { people: { region: peopleRegion, roleArn: peopleRole } }),
  };
}

export const DESIRED_OPTION = new Option(
  '--desired <source...>',
  `files, directories or ssm:NAME (default: ${DEFAULT_DESIRED}, or else the stack's)`,
);

export function stateOption(whenLeftOut = `the stack's, or else ${DEFAULT_STATE}`): Option {
  return new Option('--state <store>', `a directory or s3://BUCKET for what runs remember (default: ${whenLeftOut})`);
}

/** The first format is the default. */
export function formatOption(...formats: [string, ...string[]]): Option {
  return new Option('--format <format>', 'how to print the result').choices(formats).default(formats[0]);
}

export const FAIL_ON_OPTION = new Option('--fail-on <severity>', 'the lowest severity that gives exit code 2')
  .choices([...SEVERITIES, 'never'])
  .default('low');

export const DETAIL_OPTION = new Option('--detail', 'list each target by itself, even where many have the same drift');

export const ALLOW_OPTION = new Option('--allow <guard...>', `lift these guards: ${GUARDS.join(', ')}`).argParser(
  guards,
);

export const DEPLOYED_OPTIONS = [
  new Option('--deployed', 'have the stack do it, with the published state and its own permissions'),
  new Option('--function <name>', "the name or ARN of the stack's remediate function")
    .default(DEFAULT_FUNCTION)
    .implies({ deployed: true }),
].map((option) => option.helpGroup('AWS:').conflicts(['desired', 'state', 'maxRate']));

/** For a command that reads the logs with the caller's credentials, and starts from the last uses that were kept. */
export const USAGE_STORE_OPTIONS = [
  new Option('--state <store>', 'also use the last uses that scan --state kept there'),
  new Option('--deployed', 'also use the last uses that the stack kept').conflicts('state'),
].map((option) => option.implies({ usage: true }).helpGroup('Last use:'));

function collect(value: string, earlier: string[] = []): string[] {
  const items = value.split(',').map((item) => item.trim());
  // An unset shell variable must not widen a run to everything.
  if (items.includes('')) throw new InvalidArgumentError('It is empty, or has an empty item.');
  return [...earlier, ...items];
}

function guards(value: string, earlier?: Guard[]): Guard[] {
  return collect(value, earlier).map((name) => {
    const guard = GUARDS.find((known) => known === name);
    if (!guard) throw new InvalidArgumentError(`The guards are ${GUARDS.join(', ')}.`);
    return guard;
  });
}

function positiveNumber(value: string): number {
  const number = Number(value);
  if (!(Number.isFinite(number) && number > 0)) throw new InvalidArgumentError('Give a number above 0, such as 20.');
  return number;
}
