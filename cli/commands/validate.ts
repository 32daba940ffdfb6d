import type { Command } from 'commander';
import { count, printable } from '../../shared/model/text.js';
import { DEFAULT_DESIRED } from '../options.js';
import { note, print } from '../output.js';

export function addValidate(program: Command): void {
  program
    .command('validate')
    .description('check a desired state, without credentials')
    .argument('[file...]', 'files or directories, which add up', [DEFAULT_DESIRED])
    .action(validate);
}

async function validate(paths: string[]): Promise<void> {
  const [{ readSourceFiles }, { parseDesiredState }, { shadowingWarnings }] = await Promise.all([
    import('../../shared/desired/files.js'),
    import('../../shared/desired/parse.js'),
    import('../../shared/compare/shadowing.js'),
  ]);
  const files = await readSourceFiles(paths);
  const state = parseDesiredState(files);
  for (const warning of shadowingWarnings(state, new Date())) note(`warning: ${warning}`);

  const entries = state.clusters.flatMap((block) => block.accessEntries ?? []);
  const rules = state.vpnEndpoints.flatMap((block) => block.authorizationRules ?? []);
  const subject = files.length === 1 ? `${printable(files[0]?.name ?? '')} is` : `${files.length} files are`;
  print(
    `${subject} valid: ${count(entries.length, 'access entry', 'access entries')} and ${count(rules.length, 'VPN rule')}.`,
  );
}
