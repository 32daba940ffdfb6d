// What `import ... from 'access-drift'` gives. Its types lead only to the model, so that they need no other package.
import { connect } from './aws/connection.js';
import { checkMigration } from './migration/check.js';
import type { DesiredState } from './model/desired.js';
import type { Guard } from './model/guard.js';
import type { Inventory } from './model/inventory.js';
import type { MigrationCheck } from './model/migration.js';
import type { PeopleSource } from './model/people.js';
import type { Plan } from './model/plan.js';
import type { Report } from './model/report.js';
import { newRunId, type RunContext } from './run/context.js';
import { proposeRepair, reportOfProposal } from './run/proposal.js';
import { parseRequest, type RequestTo } from './run/requests.js';
import { reportOf, scan as scanAccount } from './run/scan.js';
import type { WhoAnswer, WhoQuestion } from './who/answer.js';
import { readFor } from './who/read.js';
import { whoHasAccess } from './who/who.js';

export { parseDesiredState } from './desired/parse.js';
export { diffStates as diff } from './diff/diff.js';
export type { DesiredChange, DesiredDiff } from './model/diff.js';
export { UserError } from './model/errors.js';
export type { Finding } from './model/finding.js';
export type { MigrationCheck } from './model/migration.js';
export type { Action } from './model/plan.js';
export type { Target } from './model/target.js';
export type { DesiredState, Inventory, Plan, Report, WhoAnswer, WhoQuestion };
export { whoHasAccess };

export interface ScanOptions {
  /** For the calls to STS and IAM. Left out: the AWS SDK's region. */
  homeRegion?: string;
  /** Left out: the AWS SDK's default credentials. */
  profile?: string;
  /** The most read calls a second, for each region and service. Left out: as many as AWS allows. */
  maxRate?: number;
  /** Left out: all of the desired state's. */
  regions?: string[];
  /** Names or globs. Naming only clusters leaves endpoints out, and the reverse. */
  clusters?: string[];
  endpoints?: string[];
  /** Reads aws-auth, RBAC and identity providers on every cluster. Left out: only where the desired state has them. */
  kubernetes?: boolean;
  /** Names the people behind roles and VPN groups, from IAM Identity Center. Left out: if the desired state says so. */
  people?: boolean | PeopleSource;
  signal?: AbortSignal;
}

export interface PlanOptions extends ScanOptions {
  /** Plans only for the findings with these IDs. */
  findings?: string[];
  /** The guards to lift. */
  allow?: Guard[];
}

/** Reads the account and compares it with the desired state. What cannot be read is a target with status `unknown`. */
export function scan(state: DesiredState, options: ScanOptions = {}): Promise<Report> {
  return run(state, options, async (context, { regions, clusters, endpoints, people }) =>
    reportOf(await scanAccount(context, { regions, clusters, endpoints, people })),
  );
}

/** Scans, and adds the actions that would repair what it found. It applies none of them. */
export function plan(state: DesiredState, options: PlanOptions = {}): Promise<Report & { plan: Plan }> {
  return run(state, options, async (context, request) => {
    const proposal = await proposeRepair(context, request);
    return reportOfProposal(proposal);
  });
}

export interface WhoOptions extends ScanOptions, WhoQuestion {}

/** Reads the account, and says who can get in and how. Check `complete` before taking a short answer for a whole one. */
export async function who({
  homeRegion,
  profile,
  maxRate,
  signal,
  kubernetes,
  people,
  ...question
}: WhoOptions = {}): Promise<WhoAnswer> {
  return whoHasAccess(
    await readAccess({ homeRegion, profile, maxRate, signal, kubernetes, people, ...question }),
    question,
  );
}

/** Reads the account once, for `whoHasAccess` to answer any number of questions from. */
export async function readAccess({
  homeRegion,
  profile,
  maxRate,
  signal,
  kubernetes,
  people,
  ...question
}: ScanOptions = {}): Promise<Inventory> {
  const aws = await connect({ region: homeRegion, profile, maxRate });
  try {
    return await readFor(aws, question, { kubernetes, people, signal });
  } finally {
    aws.close();
  }
}

/** Says who would lose or gain what if aws-auth were switched off, and which access entries would close the gap. */
export async function migrationCheck({
  clusters = ['*'],
  ...options
}: Omit<ScanOptions, 'endpoints' | 'kubernetes' | 'people'> = {}): Promise<MigrationCheck> {
  return checkMigration(await readAccess({ ...options, clusters, kubernetes: true }));
}

async function run<Result extends Report>(
  state: DesiredState,
  { homeRegion, profile, maxRate, signal, ...narrowing }: PlanOptions,
  work: (context: RunContext, request: RequestTo<'plan'>) => Promise<Result>,
): Promise<Result> {
  if (!(state?.groupNames instanceof Map)) throw new TypeError('Pass what parseDesiredState returns, as it is.');
  const request = parseRequest({ ...narrowing, action: 'plan' }) as RequestTo<'plan'>;
  // A state that was handed in has no version to report.
  const desired = { read: async () => ({ state, revision: { version: '' } }), currentVersion: async () => '' };
  const aws = await connect({ region: homeRegion, profile, maxRate });
  try {
    const report = await work(
      { aws, desired, signal, kubernetes: request.kubernetes, runId: newRunId(new Date()) },
      request,
    );
    delete report.desiredState;
    return report;
  } finally {
    aws.close();
  }
}
