import { type Command, Option } from 'commander';
import {
  type AwsOptions,
  addOptions,
  awsOptions,
  desiredOption,
  failOnOption,
  formatOption,
  type ReportOptions,
  type ScopeOptions,
  type SourceOptions,
  scopeOptions,
  stateOption,
} from '../options.js';

export type ScanOptions = AwsOptions & SourceOptions & ScopeOptions & ReportOptions & { who?: boolean };

export function addScan(program: Command): void {
  addOptions(
    program.command('scan').description('compare live access with the desired state'),
    desiredOption(),
    formatOption('text', 'json', 'markdown', 'html'),
    new Option('--who', 'ask CloudTrail who caused each finding'),
    failOnOption(),
    stateOption('nothing is stored'),
    scopeOptions(),
    awsOptions(),
  ).action(async (options: ScanOptions) => (await import('../run-scan.js')).runScan(options));
}
