import fc from 'fast-check';
import { isolateEnvironment } from '../../sandbox/environment.js';

// Until a test starts a sandbox, every AWS call goes to a loopback port on which nothing can listen.
isolateEnvironment(process.env, 'http://127.0.0.1:0');

fc.configureGlobal({ seed: Number(process.env.SEED ?? 20261225) });
