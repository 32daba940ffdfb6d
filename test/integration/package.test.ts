import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Version } from '@cyclonedx/cyclonedx-library/Spec';
import { JsonStrictValidator } from '@cyclonedx/cyclonedx-library/Validation';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { shortHash } from '../../shared/model/hash.js';
import { admin, role, SEED } from '../stack/account.js';
import { useSandbox } from '../support/sandbox.js';
import { run } from './programs.js';

const root = mkdtempSync(join(tmpdir(), 'access-drift-package-'));
const source = join(root, 'source');
const { peerDependencies, version } = JSON.parse(readFileSync('package.json', 'utf8'));
const FUNCTIONS = ['list', 'compare', 'remediate', 'events', 'slack'];
const INSTALL = ['install', '--prefer-offline', '--no-audit', '--no-fund'];

const APP = `
const app = new App({ outdir: 'cdk.out' });
new AccessDrift(new Stack(app, 'Home'), 'Drift', { allowRemediation: true, emails: ['security@example.com'] });
new AccessDriftForwarder(new Stack(app, 'Other'), 'Forwarder', { homeRegion: 'eu-west-1' });
app.synth();`;
const IMPORTING_APP = `
import { AccessDrift, AccessDriftForwarder } from 'access-drift/cdk';
import { App, Stack } from 'aws-cdk-lib';${APP}`;
const REQUIRING_APP = `
const { AccessDrift, AccessDriftForwarder } = require('access-drift/cdk');
const { App, Stack } = require('aws-cdk-lib');${APP}`;
const TYPED_APP = `${IMPORTING_APP}
// @ts-expect-error The props are typed.
export const wrong: import('access-drift/cdk').AccessDriftProps = { minimumSeverity: 'loud' };`;
const [, DOCUMENTED_USE] = /```ts\n(.*?)```/s.exec(readFileSync('docs/library.md', 'utf8'));
const ENGINE_USER = `${DOCUMENTED_USE}
// @ts-expect-error The result is typed.
report.plan.nothing;`;

const sandbox = useSandbox(SEED);

// A repository of the tracked files as they are now, so that neither install can lean on the checkout.
beforeAll(async () => {
  const tracked = (await run('git', ['ls-files', '-z'])).split('\0').filter((path) => path && existsSync(path));
  for (const path of tracked) cpSync(path, join(source, path));
  const git = (...args) =>
    run('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.com', ...args], { cwd: source });
  await git('init');
  await git('add', '.');
  await git('commit', '--message', 'Snapshot');
});

afterAll(() => rmSync(root, { recursive: true, force: true }));

it('builds nothing when a checkout installs its own dependencies', async () => {
  await run('npm', ['run', 'prepare'], { cwd: source });
  expect(existsSync(join(source, 'dist'))).toBe(false);
});

async function tarball() {
  symlinkSync(resolve('node_modules'), join(source, 'node_modules'));
  const name = await run('npm', ['pack', '--silent'], { cwd: source });
  return join(source, name.trim());
}

function project(name: string) {
  const cwd = join(root, name);
  const inProject = (program, ...args) => run(program, args, { cwd });
  const tsc = (...args) => inProject(process.execPath, resolve('node_modules/typescript/bin/tsc'), '--strict', ...args);
  const built = (file) => readFileSync(join(cwd, 'node_modules/access-drift/dist', file), 'utf8');
  const write = (file, text) => writeFileSync(join(cwd, file), text);
  return { cwd, inProject, tsc, built, write };
}

describe.each([
  ['npm pack', tarball],
  ['a git URL', () => `git+${pathToFileURL(source)}`],
])('installed from %s', (name, spec) => {
  const { cwd, inProject, tsc, built, write } = project(name);

  beforeAll(async () => {
    mkdirSync(cwd);
    write('package.json', '{}');
    await inProject('npm', ...INSTALL, await spec());
  });

  it('brings no other package, and only what users need', async () => {
    expect((await inProject('ls', 'node_modules')).trim()).toBe('access-drift');
    const shipped = await inProject('ls', '-A', 'node_modules/access-drift');
    expect(shipped.trim().split('\n').sort()).toEqual([
      'CHANGELOG.md',
      'LICENSE',
      'README.md',
      'dist',
      'package.json',
      'schema',
    ]);
  });

  it('lists the packages that it bundles, in valid CycloneDX', async () => {
    expect(await new JsonStrictValidator(Version.v1dot6).validate(built('bom.cdx.json'))).toBeNull();
    const { metadata, components } = JSON.parse(built('bom.cdx.json'));
    expect(metadata.component).toMatchObject({ name: 'access-drift', version });

    const { packages: locked } = JSON.parse(readFileSync('package-lock.json', 'utf8'));
    const purlOf = (name) => `pkg:npm/${name.replace('@', '%40')}@${locked[`node_modules/${name}`].version}`;
    const purls = components.map(({ purl }) => purl);
    // One each from the functions, the CLI and the library.
    expect(purls).toEqual(expect.arrayContaining(['@middy/core', 'commander', '@aws-sdk/client-eks'].map(purlOf)));
    for (const unbundled of ['aws-cdk-lib', 'esbuild', 'vitest']) expect(purls).not.toContain(purlOf(unbundled));

    const mapped = FUNCTIONS.flatMap((name) => JSON.parse(built(`functions/${name}/index.mjs.map`)).sources);
    const inFunctions = mapped.flatMap((path) => /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(path)?.[1] ?? []);
    const listed = components.map(({ group, name }) => (group ? `${group}/${name}` : name));
    expect(inFunctions).toContain('zod');
    expect(listed).toEqual(expect.arrayContaining([...new Set(inFunctions)]));
  });

  it("carries each bundled package's licence", () => {
    const notices = built('THIRD-PARTY-NOTICES').split(`\n${'-'.repeat(80)}\n`);
    for (const { group, name, version } of JSON.parse(built('bom.cdx.json')).components) {
      const heading = `${group ? `${group}/` : ''}${name} ${version} (`;
      const notice = notices.find((text) => `\n${text}`.includes(`\n${heading}`));
      expect(notice, heading).toMatch(/permission|redistribution|licensed under/i);
      expect(notice, heading).not.toMatch(/<copyright holders?>/i);
    }
  });

  it('runs the demo without the CDK', async () => {
    expect(await inProject('node_modules/.bin/access-drift', 'demo')).toMatch(/critical/i);
  });

  it('writes the plain templates and their code without the CDK', async () => {
    const written = await inProject('node_modules/.bin/access-drift', 'template', '--out', 'plain');
    const template = readFileSync(join(cwd, 'plain/access-drift.template.json'), 'utf8');
    // Two functions run the list function's code.
    const zips = [...new Set(template.match(/\w+-\w+\.zip/g))];
    expect(zips).toHaveLength(FUNCTIONS.length);
    for (const zip of zips) expect(written).toContain(`plain/${zip}`);
  });

  it("type-checks and runs the library's documented example, with no other package", async () => {
    sandbox.account.putEntry('prod', admin(role('intern')));
    write('engine.mts', ENGINE_USER);
    await tsc('--module', 'nodenext', 'engine.mts');
    expect(await inProject(process.execPath, 'engine.mjs')).toBe(
      `prod drifted\ncritical ${role('intern')}\nDeleteAccessEntry ready\n`,
    );
  });
});

describe('beside the CDK', () => {
  const { cwd, inProject, tsc, write } = project('a git URL');

  async function synthesizes(file) {
    rmSync(join(cwd, 'cdk.out'), { recursive: true, force: true });
    // With no PATH, there is no Docker and no esbuild to be found.
    await run(process.execPath, [file], { cwd, env: { CDK_VALIDATION: 'false' } });
    const { Resources } = JSON.parse(readFileSync(join(cwd, 'cdk.out/Home.template.json'), 'utf8'));
    const functions = Object.values(Resources).filter(({ Type }) => Type === 'AWS::Lambda::Function');
    const bundles = functions.map(({ Properties }) => `cdk.out/asset.${Properties.Code.S3Key.slice(0, -4)}/index.mjs`);
    expect(bundles.map((path) => existsSync(join(cwd, path)))).toEqual([true, true, true, true, true]);
    expect(bundles.filter((path) => !existsSync(join(cwd, `${path}.map`)))).toEqual([]);
  }

  beforeAll(() => {
    const peers = Object.entries(peerDependencies).map(([peer, range]) => `${peer}@${range}`);
    return inProject('npm', ...INSTALL, ...peers, '@types/node@20');
  });

  it('has the same construct, types and functions from either install, so that one stands for both', () => {
    const [packed, cloned] = ['npm pack', 'a git URL'].map((name) => {
      const installed = join(root, name, 'node_modules/access-drift');
      const files = readdirSync(installed, { recursive: true }).filter((path) =>
        /^(package\.json|dist\/(cdk|types\/|functions\/).*\.\w+)$/.test(path),
      );
      // Source maps and esbuild's comments hold the path to node_modules, which for `npm pack` leads through a link.
      const code = (path) => readFileSync(join(installed, path), 'utf8').replaceAll(/^\/\/ .*node_modules\//gm, '');
      return files.sort().map((path) => (path.endsWith('.map') ? path : `${path} ${shortHash(code(path), 16)}`));
    });
    expect(packed).toContainEqual(expect.stringMatching(/^dist\/cdk\.cjs /));
    expect(packed).toEqual(cloned);
  });

  it.each([
    ['app.mjs', IMPORTING_APP],
    ['app.cjs', REQUIRING_APP],
  ])('synthesizes %s', (file, text) => {
    write(file, text);
    return synthesizes(file);
  });

  it('type-checks and synthesizes from TypeScript, as either kind of module', async () => {
    for (const file of ['typed.mts', 'typed.cts']) write(file, TYPED_APP);
    await tsc('--module', 'node16', '--types', 'node', 'typed.mts', 'typed.cts');
    await synthesizes('typed.cjs');
  });
});
