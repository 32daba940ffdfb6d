// Runs a workflow's own `run` steps, as GitHub's runner would. Steps that use an action are left out.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isMatch } from 'matcher';
import { parse } from 'yaml';
import { CLI, startProgram, workspace } from '../support/cli.js';

export const WORKFLOWS = ['examples/github-workflow.yml', 'examples/github-workflow-terraform.yml'];

const CONTEXT = {
  'github.server_url': 'https://github.example',
  'github.repository': 'example-corp/access',
  'github.event.pull_request.head.repo.full_name': 'example-corp/access',
  'github.event.pull_request.number': '7',
  'github.sha': '0123abc',
  'github.token': 'sandbox',
};

export const readYaml = (path: string) => parse(readFileSync(path, 'utf8'));

interface JobOptions {
  cwd: string;
  /** Directories that hold the programs which the job's actions would install. */
  path?: string[];
  env?: Record<string, string>;
  /** The names of the only steps to run. */
  only?: string[];
  afterStep?(name: string): Promise<unknown>;
}

/** Each role that the job assumes becomes its access key, by which the sandbox tells callers apart. */
export async function runJob(file: string, jobName: string, { cwd, path = [], env, only, afterStep }: JobOptions) {
  const workflow = readYaml(file);
  const job = workflow.jobs[jobName];
  if (workflow.defaults.run.shell !== 'bash') throw new Error('Only bash is run with pipefail.');
  const temp = workspace({ summary: '' });
  writeFileSync(join(temp, 'access-drift'), `#!/bin/sh\nexec "${process.execPath}" "${CLI}" "$@"\n`, { mode: 0o755 });
  const variables = {
    PATH: [temp, ...path, process.env.PATH].join(':'),
    RUNNER_TEMP: temp,
    GITHUB_STEP_SUMMARY: join(temp, 'summary'),
    GITHUB_SERVER_URL: CONTEXT['github.server_url'],
    GITHUB_REPOSITORY: CONTEXT['github.repository'],
    GITHUB_RUN_ID: '1',
    AWS_ACCESS_KEY_ID: 'no-role',
    ...env,
  };
  const outcomes = {};
  const failed: string[] = [];
  let log = '';

  for (const step of job.steps) {
    const role = step.with?.['role-to-assume'];
    if (role) variables.AWS_ACCESS_KEY_ID = role.split('/')[1];
    if (!step.run || step.name === 'Install' || (only && !only.includes(step.name))) continue;
    if (!only && !isDue(step.if, outcomes, failed.length > 0)) continue;
    const own = Object.entries({ ...workflow.env, ...job.env, ...step.env }).map(([name, value]) => [
      name,
      String(value).replace(/\$\{\{ (.+?) \}\}/g, (_, key) => lookUp(key)),
    ]);
    const args = ['--noprofile', '--norc', '-eo', 'pipefail', '-c', step.run];
    const { code, stdout, stderr } = await startProgram('bash', args, {
      cwd,
      env: { ...Object.fromEntries(own), ...variables },
    }).result;
    log += `== ${step.name}: exit ${code}\n${stdout}${stderr}`;
    outcomes[step.id] = code === 0 ? 'success' : 'failure';
    if (code !== 0) failed.push(step.name);
    await afterStep?.(step.name);
  }
  return { failed, log, summary: readFileSync(variables.GITHUB_STEP_SUMMARY, 'utf8') };
}

function lookUp(key: string): string {
  if (key in CONTEXT) return CONTEXT[key];
  throw new Error(`Cannot evaluate ${key}.`);
}

function isDue(condition: string | undefined, outcomes: object, hasFailed: boolean): boolean {
  const terms = condition?.replace(/^\$\{\{ | \}\}$/g, '').split(' && ') ?? [];
  const evenAfterFailure = (term: string) => term === 'always()' || term === '!cancelled()';
  const holds = (term: string) => {
    const [, id, outcome] = /^steps\.(\w+)\.outcome == '(\w+)'$/.exec(term) ?? [];
    if (id) return outcomes[id] === outcome;
    const [left, right] = term.split(' == ');
    return evenAfterFailure(term) || lookUp(left) === lookUp(right);
  };
  return (!hasFailed || terms.some(evenAfterFailure)) && terms.every(holds);
}

/**
 * The permissions that these calls needed, and that examples/github-roles.yml does not give their callers. A read of
 * the stack's bucket that the test refused was not needed.
 */
export function deniedToRoles(calls): string[] {
  const ROLES = { 'access-drift-reader': 'Reader', 'access-drift-publisher': 'Publisher' };
  const PSEUDO = { Partition: 'aws', Region: 'eu-west-1', AccountId: '111122223333' };
  const resources = Object.values<{ Condition?: string; Properties }>(readYaml('examples/github-roles.yml').Resources);
  const matches = (resource, arn: string) => {
    const pattern = (resource['Fn::Sub'] ?? resource).replace(/\$\{AWS::(\w+)\}/g, (_, name) => PSEUDO[name]);
    return isMatch(arn, pattern, { caseSensitive: true });
  };
  const allows = (caller: string, action: string, arn: string) => {
    const isTerraform = caller === 'access-drift-terraform';
    const role = isTerraform ? 'Publisher' : ROLES[caller];
    return resources
      .filter(
        ({ Condition, Properties }) => (isTerraform || !Condition) && Properties.Roles?.some(({ Ref }) => Ref === role),
      )
      .flatMap(({ Properties }) => Properties.PolicyDocument.Statement)
      .some(
        ({ Action, Resource }) =>
          [Action].flat().includes(action) && [Resource].flat().some((one) => matches(one, arn)),
      );
  };
  return calls
    .filter(({ service, errorCode }) => !(service === 's3' && errorCode === 'AccessDenied'))
    .filter(
      ({ accessKeyId, iamAction }) =>
        /^access-drift-|^no-role$/.test(accessKeyId) && iamAction !== 'sts:GetCallerIdentity',
    )
    .flatMap(({ accessKeyId, iamAction, resources: arns }) =>
      arns.filter((arn) => !allows(accessKeyId, iamAction, arn)).map((arn) => `${accessKeyId}: ${iamAction} on ${arn}`),
    );
}

/** Commits whatever is in the directory, which becomes a repository if it is none. */
export async function commit(cwd: string): Promise<void> {
  const script = 'git init -q && git add -A && git -c user.name=test -c user.email=test@example.com commit -qm Change';
  const { code, stderr } = await startProgram('sh', ['-c', script], { cwd, env: { GIT_CONFIG_GLOBAL: '/dev/null' } })
    .result;
  if (code !== 0) throw new Error(stderr);
}
