// Access on request is kept apart from what is declared, so that nothing takes it as desired by mistake.
import type { ClusterBlock, DeclaredEntry, DeclaredRule, EligibleEntry, EndpointBlock } from '../model/desired.js';
import { isBefore } from '../model/time.js';

type Marked<T> = T & { onRequest?: number };
type WrittenEntry = Marked<Omit<DeclaredEntry, 'accessPolicies'>> & {
  accessPolicies: Marked<DeclaredEntry['accessPolicies'][number]>[];
};

const isOnRequest = ({ onRequest }: Marked<object>) => onRequest !== undefined;

export function splitEntries(written: WrittenEntry[] | undefined): Pick<ClusterBlock, 'accessEntries' | 'eligible'> {
  if (!written) return { accessEntries: undefined };
  const accessEntries: DeclaredEntry[] = [];
  const eligible: EligibleEntry[] = [];
  const lendsPolicy = written.some(({ accessPolicies }) => accessPolicies.some(isOnRequest));
  for (const { onRequest, ...entry } of numbered(written, lendsPolicy)) {
    const policies = numbered(entry.accessPolicies);
    if (onRequest !== undefined) {
      eligible.push({ ...entry, onRequest });
      continue;
    }
    accessEntries.push({ ...entry, accessPolicies: policies.filter((policy) => policy.onRequest === undefined) });
    const { principalArn, permissionSet, type, managedBy, repairAdditions, writtenAt } = entry;
    for (const { onRequest, expires, reason, ...policy } of policies) {
      if (onRequest === undefined) continue;
      eligible.push({
        ...{ principalArn, permissionSet, type, managedBy, repairAdditions, reason, writtenAt, onRequest },
        kubernetesGroups: [],
        accessPolicies: [policy],
        expires: expires && !(entry.expires && isBefore(entry.expires, expires)) ? expires : entry.expires,
        addsPolicy: true,
      });
    }
  }
  return { accessEntries, ...(eligible.length > 0 && { eligible }) };
}

export function splitRules(
  written: Marked<DeclaredRule>[] | undefined,
): Pick<EndpointBlock, 'authorizationRules' | 'eligible'> {
  const rules = numbered(written ?? []);
  const eligible = rules.flatMap(({ onRequest, ...rule }) => (onRequest === undefined ? [] : { ...rule, onRequest }));
  const authorizationRules = written && rules.filter(({ onRequest }) => onRequest === undefined);
  return { authorizationRules, ...(eligible.length > 0 && { eligible }) };
}

function numbered<T extends Marked<object>>(items: T[], always = false): (T & { writtenAt?: number })[] {
  return always || items.some(isOnRequest) ? items.map((item, writtenAt) => ({ ...item, writtenAt })) : items;
}
