import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { describe, expect, it, onTestFinished } from 'vitest';
import { demoAccount, demoDesiredState } from '../../sandbox/demo-account.js';
import { runCli, workspace } from '../support/cli.js';
import { useSandbox } from '../support/sandbox.js';
import { commit, deniedToRoles, runJob, WORKFLOWS } from './github-job.js';
import { installPackages } from './programs.js';

const sandbox = useSandbox(demoAccount);
const BOT = { login: 'github-actions[bot]' };

it('reviews a pull request without a write, and publishes its merge', async () => {
  const cwd = workspace({ 'access.yaml': demoDesiredState });
  await commit(cwd);
  const admin = `      - principalArn: arn:aws:iam::111122223333:user/intern
        accessPolicies: [{ policyArn: AmazonEKSClusterAdminPolicy, accessScope: { type: cluster } }]\n`;
  const changed = demoDesiredState.replace('\nvpnEndpoints:', `${admin}\nvpnEndpoints:`);
  writeFileSync(join(cwd, 'access.yaml'), changed);
  await commit(cwd);

  const review = await runJob(WORKFLOWS[0], 'review', { cwd });
  const read = (name: string) => readFileSync(join(cwd, 'review', name), 'utf8');
  expect(review.failed, review.log).toEqual([]);
  for (const part of ['diff.md', 'plan.md']) {
    expect(read(part)).toContain('intern');
    expect(review.summary).toContain(read(part));
  }
  const { artifactLocation, region } = JSON.parse(read('diff.sarif')).runs[0].results[0].locations[0].physicalLocation;
  expect(artifactLocation.uri).toBe('access.yaml');
  expect(admin.split('\n')).toContain(changed.split('\n')[region.startLine - 1]);
  expect(sandbox.calls.filter(({ write }) => write)).toEqual([]);

  const merge = await runJob(WORKFLOWS[0], 'publish', { cwd });
  expect([merge.failed, deniedToRoles(sandbox.calls)], merge.log).toEqual([[], []]);
  const { stdout } = await runCli(['scan', '--desired', 'ssm:/access-drift/desired-state', '--format', 'json']);
  expect(JSON.parse(stdout)).toMatchObject({
    desiredState: { source: 'https://github.example/example-corp/access/commit/0123abc' },
    findings: [{ kind: 'entry-missing' }],
  });
});

/** GitHub's API for one pull request's comments, one to a page. */
async function serveComments(comments: { id: number; user: object; body: string }[]): Promise<string> {
  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, url);
    const route = `${request.method} ${pathname.replace('/repos/example-corp/access/issues', '')}`;
    const answer = (status: number, body: unknown) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    if (route === 'GET /7/comments') {
      const page = Number(searchParams.get('page') ?? 1);
      if (page < comments.length) response.setHeader('link', `<${url}${pathname}?page=${page + 1}>; rel="next"`);
      return answer(200, comments.slice(page - 1, page));
    }
    const { body } = (await json(request)) as { body: string };
    const edited = comments.find(({ id }) => route === `PATCH /comments/${id}`);
    if (body.length > 65_536) return answer(422, { message: 'Body is too long' });
    if (edited) edited.body = body;
    else if (route === 'POST /7/comments') comments.push({ id: comments.length + 1, user: BOT, body });
    else return answer(404, { message: 'Not Found' });
    return answer(200, {});
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${server.address().port}`;
  return url;
}

describe.each(WORKFLOWS)('%s', (file) => {
  it('keeps one comment up to date, within the limit, and leaves the others alone', async () => {
    const others = [
      { id: 1, user: { login: 'someone' }, body: '<!-- access-drift --> quoted by a person' },
      { id: 2, user: BOT, body: "Another workflow's comment" },
    ];
    const comments = structuredClone(others);
    const path = [join(await installPackages(['gh', 'jq']), 'bin')];
    const quiet = { GH_NO_UPDATE_NOTIFIER: '1', GH_TELEMETRY: 'false', DO_NOT_TRACK: '1', GH_CONFIG_DIR: workspace() };
    const GITHUB_API_URL = await serveComments(comments);

    async function comment(parts: Record<string, string>) {
      const RUNNER_TEMP = workspace();
      mkdirSync(join(RUNNER_TEMP, 'review'));
      for (const [name, text] of Object.entries(parts)) writeFileSync(join(RUNNER_TEMP, 'review', `${name}.md`), text);
      const env = { ...quiet, GITHUB_API_URL, RUNNER_TEMP };
      const { failed, log } = await runJob(file, 'comment', { cwd: workspace(), path, env });
      expect([failed, comments.length, comments.slice(0, 2)], log).toEqual([[], 3, others]);
      return comments[2].body;
    }

    const diff = 'A `name` with "quotes", $HOME and 100%s';
    const first = await comment({ diff, import: 'Imported', plan: 'No drift' });
    expect(first).toContain(`\n${diff}\n`);
    expect(first).toContain('No drift');
    expect(await comment({ diff: 'd'.repeat(60_000), import: 'Imported', plan: 'p'.repeat(60_000) })).toMatch(
      /d{60000}.*The plan does not fit/s,
    );
    expect(await comment({ diff: '' })).toMatch(/The diff failed.*The plan failed/s);
  });
});
