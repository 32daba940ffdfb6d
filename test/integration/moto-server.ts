import { spawn } from 'node:child_process';
import { afterAll, beforeAll, beforeEach, expect, vi } from 'vitest';
import { ACCOUNT } from '../support/template.js';
import { findProgram } from './programs.js';

/** One moto server on loopback for the enclosing file, emptied before each test. */
export function useMoto({ severalAccounts = false } = {}) {
  const moto = { url: '' };
  let server: ReturnType<typeof spawn> | undefined;

  beforeAll(async () => {
    // With this variable, moto puts every call in that account, whatever role was assumed.
    const env = { ...process.env, MOTO_ACCOUNT_ID: severalAccounts ? undefined : ACCOUNT };
    const args = ['--host', '127.0.0.1', '--port', '0'];
    server = spawn(await findProgram('moto_server', 'moto'), args, { env, stdio: ['ignore', 'ignore', 'pipe'] });
    let log = '';
    server.stderr.on('data', (chunk) => {
      log += chunk;
    });
    await vi.waitFor(() => expect(log).toMatch(/Running on http:\S+\s/), 60_000);
    moto.url = /http:\/\/127\.0\.0\.1:\d+/.exec(log)[0];
  });

  afterAll(() => server?.kill());
  beforeEach(() => fetch(`${moto.url}/moto-api/reset`, { method: 'POST' }));
  return moto;
}
