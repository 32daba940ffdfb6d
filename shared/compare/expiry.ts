import type { Expiring } from '../model/desired.js';
import type { Finding } from '../model/finding.js';
import { withNote } from './findings.js';

export function hasExpired({ expires }: Expiring, now: Date): boolean {
  return expires !== undefined && Date.parse(expires) <= now.getTime();
}

export function unexpired<T extends Expiring>(items: readonly T[], now: Date): T[] {
  return items.filter((item) => !hasExpired(item, now));
}

/** For a finding that only the expiry of these declarations has caused. */
export function asExpired(finding: Finding, lapsed: readonly Expiring[]): Finding {
  return { ...withNote(finding, `Its declaration ${describeExpiry(lapsed)}.`), expired: true };
}

/** Not `expired`: an ignore can hide any amount of access, so its end must not bypass `grace` or `mass-removal`. */
export function asNoLongerIgnored(finding: Finding, lapsed: readonly Expiring[]): Finding {
  return lapsed.length === 0 ? finding : withNote(finding, `The ignore that hid it ${describeExpiry(lapsed)}.`);
}

function describeExpiry(lapsed: readonly Expiring[]): string {
  const last = lapsed.reduce((a, b) => (Date.parse(b.expires ?? '') > Date.parse(a.expires ?? '') ? b : a));
  return `expired at ${last.expires}${last.reason ? ` (${last.reason})` : ''}`;
}
