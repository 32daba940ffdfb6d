import { execFileSync } from 'node:child_process';
import { type Browser, chromium } from 'playwright-core';

function findChromium(): string {
  if (process.env.CHROMIUM) return process.env.CHROMIUM;
  const script = 'command -v chromium || command -v chromium-browser || command -v google-chrome || true';
  const path = execFileSync('sh', ['-c', script], { encoding: 'utf8' }).trim();
  if (!path) throw new Error('This needs Chromium. Install it, or set CHROMIUM to its path.');
  return path;
}

export function launchBrowser(): Promise<Browser> {
  // Playwright itself turns off background networking, component updates and sync. No name resolves either.
  const args = ['--disable-gpu', '--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'];
  return chromium.launch({ executablePath: findChromium(), args });
}
