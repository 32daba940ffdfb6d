import { execFileSync } from 'node:child_process';
import { type Browser, chromium, firefox, type LaunchOptions } from 'playwright-core';

function findBrowser(variable: string, names: string[]): string {
  const script = [...names.map((name) => `command -v ${name}`), 'true'].join(' || ');
  const path = process.env[variable] || execFileSync('sh', ['-c', script], { encoding: 'utf8' }).trim();
  if (!path) throw new Error(`This needs ${names[0]}. Install it, or set ${variable} to its path.`);
  return path;
}

export function launchBrowser(options?: LaunchOptions): Promise<Browser> {
  // Playwright itself turns off background networking, component updates and sync. No name resolves either.
  const args = ['--disable-gpu', '--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'];
  const executablePath = findBrowser('CHROMIUM', ['chromium', 'chromium-browser', 'google-chrome']);
  return chromium.launch({ ...options, executablePath, args });
}

/**
 * This channel speaks WebDriver BiDi, and so drives a Firefox that Playwright has not patched.
 * Playwright is held at 1.64, since later ones send `emulation.setMediaFeaturesOverride`, which Firefox 153 lacks.
 */
export function launchFirefox(options?: LaunchOptions): Promise<Browser> {
  return firefox.launch({
    ...options,
    channel: 'moz-firefox',
    executablePath: findBrowser('FIREFOX', ['firefox-esr', 'firefox']),
    // Playwright itself turns off updates, telemetry and Safe Browsing. No name resolves either, and no proxy is used.
    firefoxUserPrefs: {
      'network.dns.disabled': true,
      'network.trr.mode': 5,
      'network.proxy.type': 0,
      'network.captive-portal-service.enabled': false,
      'dom.push.connection.enabled': false,
      'browser.region.network.url': '',
      'services.settings.server': 'data:,#remote-settings-dummy/v1',
    },
  });
}
