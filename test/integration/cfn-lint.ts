import { findProgram, run } from './programs.js';

// This action is newer than cfn-lint's list of them.
const NEW_ACTION = "'getclientvpnendpointauthorizationpolicy' is not one of";

/** What cfn-lint objects to. */
export async function cfnLint(...args: string[]) {
  const output = await run(await findProgram('cfn-lint'), [
    '--format',
    'json',
    '--non-zero-exit-code',
    'none',
    ...args,
  ]);
  return JSON.parse(output).filter(({ Message }) => !Message.startsWith(NEW_ACTION));
}
