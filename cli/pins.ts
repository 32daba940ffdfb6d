import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Aws } from '../shared/aws/connection.js';
import type { Pins } from '../shared/model/suggestion.js';
import { byText } from '../shared/model/text.js';
import {
  type AccountOptions,
  type AwsOptions,
  DEFAULT_DESIRED,
  type DeployedOptions,
  type SourceOptions,
} from './options.js';

export type PinOptions = AwsOptions & AccountOptions & SourceOptions & Partial<DeployedOptions>;

/** For `suggest`. Give the options with the store and the desired state that the command really uses. */
export function pinsOf(aws: Partial<Pick<Aws, 'account' | 'homeRegion'>>, options: PinOptions): Pins {
  const { account, role, profile, maxRate, deployed, state, desired = [DEFAULT_DESIRED] } = options;
  const caller = { account: aws.account ?? account, role, profile, maxRate, homeRegion: aws.homeRegion };
  if (deployed) return { ...caller, functionName: options.function };
  return { ...caller, state: state && anywhere(state), desired: desired.map(anywhere) };
}

/** For a command over several accounts. What their worlds do not share, it will decide again in each. */
export function sharedPins(options: PinOptions, worlds: Map<string, { pins: Pins }>, only: string[] = []): Pins {
  const all = [...worlds]
    .filter(([id]) => only.length === 0 || only.includes(id))
    .sort(([a], [b]) => byText(a, b))
    .map(([, { pins }]) => pins);
  const { homeRegion = all[0]?.homeRegion } = options;
  const given = pinsOf({ homeRegion }, options);
  const shared = <Key extends 'state' | 'desired'>(key: Key) =>
    all.every((pins) => String(pins[key]) === String(all[0]?.[key])) ? all[0]?.[key] : undefined;
  const hasFile = options.desired !== undefined || existsSync(DEFAULT_DESIRED);
  const account = only.length > 0 ? only : given.account;
  return {
    ...given,
    account,
    state: given.state ?? shared('state'),
    desired: hasFile ? given.desired : shared('desired'),
  };
}

/** A file's, a store's or a parameter's name, as it reads from any directory. */
export function anywhere(location: string): string {
  return /^(s3|ssm):/i.test(location) ? location : resolve(location);
}
