import { resolve } from 'node:path';
import type { Aws } from '../shared/aws/connection.js';
import type { Pins } from '../shared/model/suggestion.js';
import {
  type AccountOptions,
  type AwsOptions,
  DEFAULT_DESIRED,
  type DeployedOptions,
  type SourceOptions,
} from './options.js';

export type PinOptions = AwsOptions & AccountOptions & SourceOptions & Partial<DeployedOptions>;

/** For `suggest`. Give the options with the store and the desired state that the command really uses. */
export function pinsOf(aws: Pick<Aws, 'account' | 'homeRegion'>, options: PinOptions): Pins {
  const { account, role, profile, maxRate, deployed, state, desired = [DEFAULT_DESIRED] } = options;
  const caller = { account: aws.account ?? account, role, profile, maxRate, homeRegion: aws.homeRegion };
  if (deployed) return { ...caller, functionName: options.function };
  return { ...caller, state: state && anywhere(state), desired: desired.map(anywhere) };
}

/** A file's, a store's or a parameter's name, as it reads from any directory. */
export function anywhere(location: string): string {
  return /^(s3|ssm):/i.test(location) ? location : resolve(location);
}
