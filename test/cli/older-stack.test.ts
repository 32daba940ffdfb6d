import { expect, it } from 'vitest';
import { invoke } from '../../cli/invoke.js';
import { connect } from '../../shared/aws/connection.js';
import { DEFAULT_FUNCTION } from '../../shared/model/names.js';
import { useSandbox } from '../support/sandbox.js';
import { useStack } from '../support/stack.js';

useStack(useSandbox({ regions: ['eu-west-1'] }));

it.each([
  [{ action: 'plan', fromALaterRelease: true }, true],
  [{ action: 'from-a-later-release' }, true],
  [{ action: 'pause', for: '999d' }, false],
])('says to upgrade the stack only if it does not know a part of %j', async (payload, isOlder) => {
  const aws = await connect();
  const message = await invoke(aws, DEFAULT_FUNCTION, payload).catch(String);
  aws.close();
  expect(message).toContain('The request was refused');
  expect(String(message).includes('Upgrade that stack')).toBe(isOlder);
});
