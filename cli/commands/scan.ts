import { type Command, Option } from 'commander';
import {
  accountOptions,
  addOptions,
  awsOptions,
  desiredOption,
  detailOption,
  failOnOption,
  formatOption,
  peopleOptions,
  type ScanOptions,
  scopeOptions,
  sourceOptions,
  stateOption,
} from '../options.js';

export function addScan(program: Command): void {
  addOptions(
    program.command('scan').description('compare live access with the desired state'),
    desiredOption(),
    formatOption('text', 'json', 'markdown', 'html', 'sarif'),
    detailOption(),
    new Option('--who', 'ask CloudTrail who caused each finding'),
    failOnOption(),
    stateOption('nothing is stored'),
    sourceOptions(),
    peopleOptions(),
    scopeOptions(),
    accountOptions(),
    awsOptions(),
  ).action(async (options: ScanOptions) => (await import('../run-scan.js')).runScan(options));
}
