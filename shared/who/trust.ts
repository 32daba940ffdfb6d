import { remember } from '../model/collections.js';
import type { Iam } from '../model/iam.js';
import type { Inventory } from '../model/inventory.js';
import { listOf } from '../model/text.js';
import { type Trust, trustOf } from '../model/trust.js';
import type { Span } from '../report/terminal.js';
import type { ClusterRow } from './answer.js';

const MOST_LINES = 16;

/** Adds whom each role trusts, if people were asked for. `unread` is for the answer's `cannotSee`. */
export function withTrust(rows: ClusterRow[], { scope, account }: Inventory, iam: Iam) {
  if (scope.iam === false) return { rows, unread: [] };
  const known = new Map<string, Trust | undefined>();
  const trusted = rows.map((row): ClusterRow => {
    const trust = remember(known, row.principal, () => trustOf(row.principal, iam, account));
    return trust ? { ...row, trusts: trust.trusts, ...(trust.open.length > 0 && { trustOpen: true }) } : row;
  });
  const reasons = [...known.values()].flatMap((trust) => trust?.unread ?? []);
  const why = iam.failures.role ? "IAM's roles could not be listed" : listOf(reasons, 3, '; ');
  return { rows: trusted, unread: reasons.length > 0 ? [`Whom some roles trust: ${why}.`] : [] };
}

export function trustLines({ trusts = [], trustOpen }: Partial<ClusterRow> = {}): Span[] {
  const lines = trusts.map((trust): Span => ['plain', `trusts ${trust}`]);
  const rest = lines.splice(MOST_LINES).length;
  if (rest > 0) lines.push(['faint', `and ${rest} more, which --format json lists`]);
  return trustOpen ? [['bad', '! it is open to anyone'], ...lines] : lines;
}
