// Some AWS services get in through an ordinary role of the customer's. Nothing proves that such an entry is theirs, since
// anyone can associate their policies, so it is reported at its full severity. Only its removal is left to a person.
import { customUsername, type LiveEntry, policyName } from '../model/entry.js';
import type { Finding } from '../model/finding.js';
import { FINDING_KINDS } from '../model/finding-kinds.js';
import { parsePrincipalArn } from '../model/principal.js';
import { withNote } from './findings.js';

const SERVICE_POLICIES = {
  'AWS Backup': /^AWSBackupFullAccessPolicyFor(Backup|Restore)$/,
  'SageMaker HyperPod': /^AmazonSagemakerHyperpod\w+Policy$/,
  'AWS DevOps Agent or a CloudWatch investigation': /^AmazonAIOpsAssistantPolicy$/,
  'ARC Region switch': /^AmazonARCRegionSwitchScalingPolicy$/,
};

/** Marks the finding if its repair would take from an entry that has a service's policies and nothing else. */
export function withService(finding: Finding, live: LiveEntry | undefined, account: string): Finding {
  if (!live || finding.expired || FINDING_KINDS[finding.kind].drift !== 'extra') return finding;
  const service = serviceOf(live, account);
  if (!service) return finding;
  const note = `${service} works through such entries, but anyone can make one: if the role is the service's, declare it.`;
  return { ...withNote(finding, note), service };
}

function serviceOf(live: LiveEntry, account: string): string | undefined {
  const principal = parsePrincipalArn(live.principalArn);
  if (principal?.kind !== 'role' || principal.account !== account) return undefined;
  if (live.kubernetesGroups.length > 0 || customUsername(live) !== undefined) return undefined;
  const names = live.accessPolicies.map(({ policyArn }) => policyName(policyArn));
  if (names.length === 0) return undefined;
  return Object.entries(SERVICE_POLICIES).find(([, own]) => names.every((name) => own.test(name)))?.[0];
}
