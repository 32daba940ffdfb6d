import { setFlagsFromString } from 'node:v8';
import { type Aws, connect } from '../shared/aws/connection.js';
import { explainAwsError } from '../shared/aws/failures.js';
import { UserError } from '../shared/model/errors.js';
import type { AwsOptions } from './options.js';

/** Connects, does the work and disconnects. AWS's everyday refusals come out as advice. Load it with `import()`. */
export async function withAws<T>(options: AwsOptions, work: (aws: Aws) => Promise<T>): Promise<T> {
  // On a machine with memory to spare, V8 lets a long scan's garbage grow to several times what is in use.
  setFlagsFromString('--heap-growing-percent=30');
  let aws: Aws | undefined;
  try {
    aws = await connect({ region: options.homeRegion, profile: options.profile, maxRate: options.maxRate });
    return await work(aws);
  } catch (error) {
    const advice = error instanceof UserError ? undefined : explainAwsError(error);
    throw advice ? new UserError(advice, { cause: error }) : error;
  } finally {
    aws?.close();
  }
}
