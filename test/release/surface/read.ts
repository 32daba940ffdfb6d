import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { isolateEnvironment } from '../../../sandbox/environment.js';
import { startSandbox } from '../../../sandbox/sandbox.js';
import { SEED } from './account.js';
import { commandsAndFlags, runCommands } from './commands.js';
import { exportedTypes, exportedValues } from './exports.js';
import { invokeFunctions } from './functions.js';
import { permissions, stackIds, synthesizeAll } from './stacks.js';

type Facts = Record<string, string[]>;

/**
 * The built checkout's public surface, as one line for each fact that a program can rely on.
 * A later release may add to `offers`, and may add only reads to `asksFor`.
 */
export async function readSurface(): Promise<{ offers: Facts; asksFor: Facts }> {
  const directory = mkdtempSync(join(tmpdir(), 'access-drift-surface-'));
  // As after `reader-access`. A cluster that keeps the caller out makes a command exit with 3.
  const sandbox = await startSandbox(SEED, { admitAllCallers: true });
  isolateEnvironment(process.env, sandbox.url);
  try {
    const apps = synthesizeAll();
    const [flags, commands] = await Promise.all([commandsAndFlags(), runCommands(sandbox, directory)]);
    sandbox.reset();
    const functions = await invokeFunctions(sandbox, apps.writing);
    return {
      offers: tidy({
        'exported values': await exportedValues(),
        'exported types': exportedTypes(),
        ...Object.fromEntries(Object.entries(apps).map(([name, app]) => [`stack IDs (${name})`, stackIds(app)])),
        'plain templates': ['access-drift', 'reader-role'].flatMap(parametersAndOutputs),
        'commands and flags': flags,
        'exit codes': commands.exitCodes,
        'JSON fields': commands.fields,
        'finding IDs': commands.findingIds,
        'Lambda payloads': functions.replies,
        'SNS messages': functions.digests,
      }),
      asksFor: tidy({ 'by default': permissions(apps.default), 'with allowRemediation': permissions(apps.writing) }),
    };
  } finally {
    await sandbox.close();
    rmSync(directory, { recursive: true });
  }
}

function parametersAndOutputs(name: string): string[] {
  const template = JSON.parse(readFileSync(`dist/template/${name}.template.json`, 'utf8'));
  return ['Parameters', 'Outputs'].flatMap((part) =>
    Object.keys(template[part] ?? {}).map((key) => `${name} ${part} ${key}`),
  );
}

function tidy(facts: Facts): Facts {
  return Object.fromEntries(Object.entries(facts).map(([part, lines]) => [part, [...new Set(lines)].sort()]));
}
