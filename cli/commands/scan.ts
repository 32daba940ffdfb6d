import type { Command } from 'commander';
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

export type ScanOptions = AwsOptions & SourceOptions & ScopeOptions & ReportOptions;

export function addScan(program: Command): void {
  addOptions(
    program.command('scan').description('compare live access with the desired state'),
    desiredOption(),
    formatOption('text', 'json', 'markdown', 'html'),
    failOnOption(),
    stateOption('nothing is stored'),
    scopeOptions(),
    awsOptions(),
  ).action(async (options: ScanOptions) => (await import('../run-scan.js')).runScan(options));
}
