import fc from 'fast-check';
import { isolateEnvironment } from '../../sandbox/environment.js';

// Until a test starts a sandbox, every AWS call goes to a loopback port on which nothing can listen.
isolateEnvironment(process.env, 'http://127.0.0.1:0');

// The one seed of every property test, so that `SEED=7 npm test` tries other cases in all of them.
const seed = Number(process.env.SEED || 20261225);
if (!Number.isInteger(seed)) throw new Error(`SEED must be a whole number, not ${process.env.SEED}.`);
fc.configureGlobal({ seed });
