import { type Command, Option } from 'commander';
import { RANKED_GRADES } from '../../shared/model/effect.js';
import {
  addOptions,
  awsOptions,
  deployedOptions,
  formatOption,
  type HistoryOptions,
  listOption,
  pinOption,
  scopeOptions,
  stateOption,
} from '../options.js';

export function addHistory(program: Command): void {
  addOptions(
    program.command('history').description('show who had what access at a time, or over a span'),
    new Option('--at <time>', 'a moment, day or month, such as 2026-06-14; UTC unless it names a zone').conflicts([
      'since',
      'until',
    ]),
    new Option('--since <time>', 'where the span starts (default: the start of the record)'),
    new Option('--until <time>', 'where the span ends (default: now)'),
    listOption('--principal <name...>', 'only these principals, people or VPN groups, by ARN, name or glob').helpGroup(
      'Narrowing:',
    ),
    new Option('--grade <grade>', 'only this grade or more, and whoever could become cluster admin')
      .choices(RANKED_GRADES)
      .helpGroup('Narrowing:'),
    scopeOptions(),
    formatOption('text', 'json', 'csv'),
    stateOption(),
    deployedOptions(),
    pinOption(),
    awsOptions(),
  ).action(async (options: HistoryOptions) => (await import('../run-history.js')).runHistory(options));
}
