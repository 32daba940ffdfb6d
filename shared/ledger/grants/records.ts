import * as z from 'zod';
import { uniqueBy } from '../../model/collections.js';
import type { Grant } from '../../model/grant.js';
import { GRANTS_KEY, STORE_PREFIXES } from '../../model/names.js';
import { SEVERITIES } from '../../model/severity.js';
import { byText } from '../../model/text.js';
import { DAY, hasLasted, isBefore } from '../../model/time.js';
import type { Store } from '../../store/store.js';
import { ignoreUnusable, readDocument, updateDocument } from '../../store/store.js';

interface Grants {
  schemaVersion: 1;
  grants: Grant[];
}

/** One document for each month, with the grants that were removed in it. */
const ARCHIVE = `${STORE_PREFIXES.controls}grants/`;
/** Longer than a scan looks back in CloudTrail, where it must still recognize a grant's calls. */
const KEEP_REMOVED_MS = 7 * DAY;

const time = z.iso.datetime({ offset: true });
const names = z.array(z.string());
const caller = z.object({ name: z.string() });
const optional = z.string().optional();
const scope = z.union([
  z.object({ type: z.literal('cluster') }),
  z.object({ type: z.literal('namespace'), namespaces: names }),
]);
const entry = z.object({
  targetNetworkCidr: z.never().optional(),
  username: optional,
  kubernetesGroups: names,
  accessPolicies: z.array(z.object({ policyArn: z.string(), accessScope: scope })),
});
const rule = z.object({ targetNetworkCidr: z.union([z.cidrv4(), z.cidrv6()]), accessGroupId: optional });
const holdings = z
  .object({ entries: z.array(entry), byPattern: z.array(entry), rules: z.array(rule) })
  .partial()
  .optional();
const SHAPE = z.object({
  grants: z.array(
    z.object({
      id: z.string(),
      account: z.string(),
      target: z.object({ type: z.enum(['cluster', 'vpn-endpoint']), region: z.string(), name: z.string() }),
      subject: z.string(),
      groupName: optional,
      items: z.array(z.union([entry, rule])),
      before: holdings,
      declared: holdings,
      severity: z.enum(SEVERITIES).optional(),
      people: z.array(caller).optional(),
      overlapsUntil: time.optional(),
      grantedFrom: optional,
      requestedBy: caller,
      reason: z.string(),
      startedAt: time,
      until: time,
      endedAt: time.optional(),
      revokedBy: caller.optional(),
      removedAt: time.optional(),
      notRemoved: optional,
    }),
  ),
});

/** Those that are not removed yet, and those that were removed in the last week. */
export function readGrants(store: Store): Promise<Grant[]> {
  return read(store, GRANTS_KEY);
}

/** Every grant whose access may have been live at some time in the span, oldest first. */
export async function grantsBetween(store: Store, since: string, until: string): Promise<Grant[]> {
  const months = (await store.list(ARCHIVE)).filter((key) => key >= monthKey(since));
  const stored = await Promise.all([GRANTS_KEY, ...months].map((key) => read(store, key)));
  return uniqueBy(stored.flat(), ({ id }) => id)
    .filter(({ startedAt, removedAt }) => !isBefore(until, startedAt) && !(removedAt && isBefore(removedAt, since)))
    .sort((a, b) => byText(a.startedAt, b.startedAt));
}

export function addGrant(store: Store, grant: Grant): Promise<unknown> {
  return add(store, GRANTS_KEY, grant);
}

/** Sets these fields on the stored grant, and keeps whatever another run has set meanwhile. */
export async function amendGrant(store: Store, grant: Grant, fields: Partial<Grant>): Promise<Grant> {
  const { grants } = await update(store, GRANTS_KEY, (all) =>
    all.map((stored) => (stored.id === grant.id ? { ...stored, ...fields } : stored)),
  );
  if (fields.removedAt) await archive(store, grants, grant.id);
  return { ...grant, ...fields };
}

/** A grant leaves the list only once it is in the archive, so a damaged archive neither loses one nor keeps it open. */
async function archive(store: Store, grants: Grant[], latest: string): Promise<void> {
  const old: string[] = [];
  for (const grant of grants) {
    const { id, removedAt } = grant;
    const isOld = removedAt && hasLasted(removedAt, KEEP_REMOVED_MS, new Date());
    if (!removedAt || !(isOld || id === latest)) continue;
    if ((await add(store, monthKey(removedAt), grant).catch(ignoreUnusable)) && isOld) old.push(id);
  }
  if (old.length > 0) await update(store, GRANTS_KEY, (all) => all.filter(({ id }) => !old.includes(id)));
}

const monthKey = (at: string) => `${ARCHIVE}${new Date(at).toISOString().slice(0, 7)}.json`;

async function read(store: Store, key: string): Promise<Grant[]> {
  return (await readDocument<Grants>(store, key, SHAPE))?.grants ?? [];
}

function add(store: Store, key: string, grant: Grant): Promise<Grants> {
  return update(store, key, (grants) => [...grants.filter(({ id }) => id !== grant.id), grant]);
}

function update(store: Store, key: string, change: (grants: Grant[]) => Grant[]): Promise<Grants> {
  const changed = (stored?: Grants): Grants => ({ schemaVersion: 1, grants: change(stored?.grants ?? []) });
  return updateDocument(store, key, changed, SHAPE);
}
