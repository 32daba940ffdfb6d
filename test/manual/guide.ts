// Follows a guide as a reader would. CONTRIBUTING.md says what each kind of code block means.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { marked, type Tokens } from 'marked';
import { quote } from 'shlex';
import { type TestContext, vi } from 'vitest';
import { CLI } from '../support/cli.js';
import { findShown } from './shown-output.js';

const WAIT = { timeout: 120_000, interval: 100 };

export const MANUAL = [
  'README.md',
  ...readdirSync('docs').flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : [])),
];

export function codeBlocks(page: string): Tokens.Code[] {
  const blocks: Tokens.Code[] = [];
  marked.walkTokens(marked.lexer(readFileSync(page, 'utf8')), (token) => {
    if (token.type === 'code') blocks.push(token as Tokens.Code);
  });
  return blocks;
}

/** Each `$ ` line of a console block, with the lines that continue it and the output below it. */
export function commandsIn(block: string) {
  return [...block.matchAll(/^\$ ((?:.*[\\|]\n)*.*)((?:\n(?!\$ ).*)*)/gm)].map(([, command, output]) => ({
    command,
    output: output.trim() && output.slice(1),
    code: Number(/# exits with (\d)$/.exec(command)?.[1] ?? 0),
  }));
}

/** A part of a page that has a sandbox and a directory of its own. */
interface Rehearsal {
  page: string;
  /** Those of `access-drift sandbox`. */
  options: string;
  blocks: Tokens.Code[];
  /** It runs programs that `npm test` does without. */
  needsPrograms: boolean;
}

/** Each `access-drift sandbox` line starts a rehearsal. Whatever comes before the first gets a plain sandbox. */
export function rehearsalsOf(page: string): Rehearsal[] {
  const parts: Omit<Rehearsal, 'needsPrograms'>[] = [{ page, options: '', blocks: [] }];
  for (const block of codeBlocks(page)) {
    const started = /^access-drift sandbox(.*)$/m.exec(block.text);
    if (started) parts.push({ page, options: started[1], blocks: [] });
    parts.at(-1).blocks.push(block);
  }
  return parts.flatMap((part) => {
    const commands = part.blocks.flatMap(({ lang, text }) => (lang === 'console' ? commandsIn(text) : []));
    const needsPrograms = commands.some(({ command }) => /^(aws|kubectl|terraform) /.test(command));
    return commands.length > 0 ? { ...part, needsPrograms } : [];
  });
}

interface Setup {
  /** The content of the files that the guide has its reader copy from elsewhere. */
  files?: Record<string, string>;
  env?: Record<string, string>;
  /** The test runs the sandbox, which `env` names, and the guide's own is not started. */
  hasSandbox?: boolean;
  /** Called after each command, and with each line of an `sh` block, which is not run. */
  afterStep?(command: string): Promise<void>;
}

export async function followGuide(rehearsal: Rehearsal, { expect, onTestFinished }: TestContext, setup: Setup = {}) {
  const { page, options, blocks } = rehearsal;
  const cwd = mkdtempSync(join(tmpdir(), 'access-drift-guide-'));
  onTestFinished(() => rmSync(cwd, { recursive: true, force: true }));
  function save(name: string, text: string) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), text);
  }
  for (const [name, text] of Object.entries(setup.files ?? {})) save(name, text);

  const cli = `${quote(process.execPath)} ${quote(CLI)}`;
  function start(script: string) {
    const env = { ...process.env, ...setup.env, NO_COLOR: '1', FORCE_COLOR: undefined };
    const child = spawn('bash', ['-eo', 'pipefail', '-c', script], { cwd, env, stdio: ['ignore', 'pipe', 'pipe'] });
    const running = { stdout: '', stderr: '', closed: once(child, 'close') };
    for (const stream of ['stdout', 'stderr'] as const) {
      child[stream].setEncoding('utf8').on('data', (text) => {
        running[stream] += text;
      });
    }
    onTestFinished(async () => {
      child.kill();
      await running.closed;
    });
    return running;
  }

  const sandbox = setup.hasSandbox ? { stdout: '', stderr: '' } : start(`exec ${cli} sandbox${options}`);
  if (!setup.hasSandbox)
    await vi.waitFor(() => expect(sandbox.stdout, sandbox.stderr).toContain('export AWS_ENDPOINT_URL='), WAIT);
  // A reader is slower than the first scheduled scan, which ends by announcing the sandbox's drift.
  if (/--scan-every/.test(options) && !/--no-drift/.test(options))
    await vi.waitFor(() => expect(sandbox.stderr).toContain('access-drift: '), WAIT);

  /** From the IDs that the guide shows to this run's, which a reader would type in their place. */
  const ids = new Map<string, string>();

  async function run({ command, output, code }: ReturnType<typeof commandsIn>[number]) {
    const typed = [...ids].reduce((text, [shown, real]) => text.replaceAll(shown, real), command);
    const shell = start(`${sandbox.stdout}\naccess-drift() { ${cli} "$@"; }\nexec 2>&1\n${typed}`);
    const [exitCode] = await shell.closed;
    const transcript = `${page}\n$ ${typed}\n${shell.stdout}\n`;
    expect(exitCode, transcript).toBe(code);
    if (output)
      expect.soft(findShown(output, shell.stdout, ids), `${transcript}The guide shows:\n${output}\n`).toBe(true);
    await setup.afterStep?.(command);
  }

  function edit(patch: string) {
    const [header, ...lines] = patch.split('\n');
    const name = header.replace('--- ', '');
    const without = (sign: string) => lines.flatMap((line) => (line[0] === sign ? [] : line.slice(1))).join('\n');
    const parts = readFileSync(join(cwd, name), 'utf8').split(`${without('+')}\n`);
    expect(parts, `${page}: these lines must be in ${name} once:\n${patch}\n`).toHaveLength(2);
    save(name, parts.join(without('-') && `${without('-')}\n`));
  }

  for (const { lang, text } of blocks) {
    if (lang === 'console') for (const command of commandsIn(text)) await run(command);
    if (lang === 'sh') for (const line of text.split('\n')) await setup.afterStep?.(line);
    if (lang === 'diff') edit(text);
    const file = lang === 'yaml' && /^# (\S+\.yaml)\n/.exec(text)?.[1];
    if (file) save(file, `${text}\n`);
    if (lang === 'text alert') {
      const found = () => findShown(`...\n${text}\n...`, sandbox.stderr, ids);
      await vi.waitFor(() => expect(found(), `${page} shows:\n${text}\n\nSent:${sandbox.stderr}`).toBe(true), WAIT);
    }
  }
}
