import { compare } from '../../shared/compare/compare.js';
import { parseDesiredState } from '../../shared/desired/parse.js';
import { pageData } from '../../shared/report/html/page-data.js';
import { reportOf } from '../../shared/run/scan.js';
import { inventoryOf, liveEntry, NOW, policy, REGION, role } from '../support/builders.js';

export const declaring = (blocks) =>
  parseDesiredState([{ name: 'access.json', text: JSON.stringify({ version: 1, regions: [REGION], ...blocks }) }]);

export const entry = (name, ...policies) =>
  liveEntry(role(name), { accessPolicies: policies.length > 0 ? policies : [policy('View')] });

/** What `scan --format html` puts in the page. */
export function scanned(live, desired) {
  const inventory = inventoryOf(live);
  const pinned = { state: desired, revision: { version: '7' } };
  const report = reportOf({ pinned, comparison: compare(desired, inventory, NOW) });
  return pageData({ accounts: [{ inventory, desired, remediate: 'access-drift remediate' }], report });
}
