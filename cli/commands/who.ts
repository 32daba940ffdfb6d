import { type Command, Option } from 'commander';
import { type Grade, RANKED_GRADES } from '../../shared/model/effect.js';
import {
  type AccountOptions,
  type AwsOptions,
  accountOptions,
  addOptions,
  awsOptions,
  formatOption,
  peopleOptions,
  type ScopeOptions,
  scopeOptions,
  sourceOptions,
} from '../options.js';

export interface WhoOptions extends AwsOptions, AccountOptions, ScopeOptions {
  namespace?: string;
  grade?: Grade;
  address?: string;
  format: string;
}

export function addWho(program: Command): void {
  addOptions(
    program
      .command('who')
      .description('show who can get into each cluster and VPN now, and how; needs no file')
      .argument('[name...]', 'only these principals, Kubernetes subjects, VPN groups or people, by ARN, name or glob'),
    sourceOptions(),
    peopleOptions(),
    formatOption('text', 'json', 'csv', 'html'),
    scopeOptions(),
    [
      new Option('--namespace <name>', 'only access to this namespace'),
      new Option('--grade <grade>', 'only this grade or more, and whoever can become cluster admin').choices(
        RANKED_GRADES,
      ),
      new Option('--address <ip>', 'only the VPN groups that reach this address'),
    ].map((option) => option.helpGroup('Narrowing:')),
    accountOptions(),
    awsOptions(),
  ).action(async (names: string[], options: WhoOptions) => (await import('../run-who.js')).runWho(names, options));
}
