import { App } from 'aws-cdk-lib';
import { describeError } from '../shared/model/errors.js';
import { addStacks } from './stacks.js';

try {
  addStacks(new App(), process.env.CDK_DEFAULT_REGION);
} catch (error) {
  console.error(describeError(error));
  process.exit(1);
}
