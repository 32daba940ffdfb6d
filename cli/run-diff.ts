import { existsSync } from 'node:fs';
import manifest from '../package.json' with { type: 'json' };
import { readSourceFiles } from '../shared/desired/files.js';
import { readAtCommit } from '../shared/desired/git.js';
import type { SourceFile } from '../shared/desired/source-file.js';
import type { DesiredState } from '../shared/model/desired.js';
import { UserError } from '../shared/model/errors.js';
import { DEFAULT_PARAMETER } from '../shared/model/names.js';
import { isAtLeast } from '../shared/model/severity.js';
import { diffMarkdown, diffSarif, diffText } from '../shared/report/diff.js';
import { EXIT } from '../shared/report/exit-code.js';
import { diffStates } from '../shared/run/diff.js';
import type { AwsOptions, ReportOptions } from './options.js';
import { note, print, printJson, terminalOf } from './output.js';

export type DiffOptions = AwsOptions & ReportOptions;

const PREFIX = /^(git|ssm):(.*)$/is;

export async function runDiff(before: string, after: string, options: DiffOptions): Promise<void> {
  const [old, current] = [await read(before, after, options), await read(after, before, options)];
  if ([old, current].every((side) => Array.isArray(side) && side.length === 0)) {
    throw new UserError(`Neither ${before} nor ${after} holds a desired state. Check the path's spelling.`);
  }
  const diff = diffStates(old, current);
  const { format, failOn } = options;
  if (format === 'json') printJson(diff);
  else if (format === 'sarif') printJson(diffSarif(diff, manifest.version));
  else print(format === 'markdown' ? diffMarkdown(diff) : diffText(diff, terminalOf(process.stdout)));
  const fails = failOn !== 'never' && diff.changes.some(({ severity }) => isAtLeast(severity, failOn));
  process.exitCode = fails ? EXIT.drift : EXIT.clean;
}

async function read(source: string, other: string, options: DiffOptions): Promise<DesiredState | SourceFile[]> {
  const [, scheme, name = ''] = PREFIX.exec(source) ?? [];
  // When the other side is a commit, a missing path means that the change deleted it.
  if (!scheme) return /^git:/i.test(other) && !existsSync(source) ? [] : readSourceFiles([source]);
  if (scheme.toLowerCase() === 'ssm') {
    const [{ withAws }, { parameterSource }] = await Promise.all([
      import('./with-aws.js'),
      import('../shared/desired/parameter.js'),
    ]);
    return withAws(options, async (aws) => (await parameterSource(aws, name || DEFAULT_PARAMETER).read()).state);
  }
  if (PREFIX.test(other)) {
    throw new UserError(`${source} takes its path from the other argument, so that must be a file or a directory.`);
  }
  const files = await readAtCommit(name, other);
  if (files.length === 0) note(`${other} is not in ${source}, so that side is empty.`);
  return files;
}
