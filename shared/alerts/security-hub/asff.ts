// The AWS Security Finding Format.

import type { AwsSecurityFinding, Resource, SeverityLabel } from '@aws-sdk/client-securityhub';
import { isOwnersToRepair, ownerAdvice, repairFlags } from '../../model/finding.js';
import { parsePrincipalArn } from '../../model/principal.js';
import type { Severity } from '../../model/severity.js';
import { suggest } from '../../model/suggestion.js';
import { targetOf } from '../../model/target.js';
import { describeDetails, describeSubject, type ExportedFinding } from '../../report/exported.js';
import { clip } from '../../report/fit.js';
import { type Origin, targetLink } from '../origin.js';

const MAX_TITLE = 256;
const MAX_DESCRIPTION = 1_024;
/** Of IDs, addresses and advice. Product fields may be longer, but this keeps 100 findings well within one call's 6 MB. */
const MAX_TEXT = 512;

const LABELS: Record<Severity, SeverityLabel> = {
  critical: 'CRITICAL',
  high: 'HIGH',
  medium: 'MEDIUM',
  low: 'LOW',
  info: 'INFORMATIONAL',
};

export type AsffContent = Omit<AwsSecurityFinding, 'CreatedAt' | 'UpdatedAt'> & { Id: string };

/** All but the times that each import changes. */
export function asffOf(finding: ExportedFinding, firstSeenAt: string, origin: Origin): AsffContent {
  const { account, partition, homeRegion, functionName } = origin;
  const { id, kind, severity, subject, owner, managedBy } = finding;
  const link = targetLink(partition, targetOf(finding));
  const fields = Object.entries({ id, kind, subject, owner, managedBy });
  return {
    SchemaVersion: '2018-10-08',
    // The function's name keeps two stacks in one region from archiving each other's findings.
    Id: `access-drift/${account}/${homeRegion}/${functionName}/${id}`,
    ProductArn: `arn:${partition}:securityhub:${homeRegion}:${account}:product/${account}/default`,
    CompanyName: 'access-drift',
    ProductName: 'access-drift',
    GeneratorId: `access-drift/${kind}`,
    AwsAccountId: account,
    FirstObservedAt: firstSeenAt,
    Title: clip(`${kind}: ${describeSubject(finding, account)}`, MAX_TITLE),
    Description: clip(describeDetails(finding, account), MAX_DESCRIPTION),
    // Here, and not at the top level, so that a severity which someone has edited stays.
    FindingProviderFields: {
      Severity: { Label: LABELS[severity], Original: severity },
      Types: ['Software and Configuration Checks/AWS Security Best Practices/Access Drift'],
    },
    Resources: resourcesOf(finding, origin),
    Remediation: { Recommendation: { Text: adviceOf(finding, origin) } },
    ...(link && kind !== 'target-missing' && link.length <= MAX_TEXT && { SourceUrl: link }),
    ProductFields: Object.fromEntries(
      fields.flatMap(([name, value]) => (value ? [[`access-drift/${name}`, clip(value, MAX_TEXT)]] : [])),
    ),
  };
}

function resourcesOf(finding: ExportedFinding, { account, partition }: Origin): Resource[] {
  const { kind, targetType, region, target, subject } = finding;
  const inRegion = (Type: string, service: string, type: string): Resource => ({
    Type,
    Id: `arn:${partition}:${service}:${region}:${account}:${type}/${target}`,
    Region: region,
  });
  const resources: Resource[] = [];
  // A block that matches nothing has names and regions, but no ARN.
  if (kind !== 'target-missing' && targetType === 'cluster')
    resources.push(inRegion('AwsEksCluster', 'eks', 'cluster'));
  else if (kind !== 'target-missing' && targetType === 'vpn-endpoint')
    resources.push(inRegion('AwsEc2ClientVpnEndpoint', 'ec2', 'client-vpn-endpoint'));
  else resources.push({ Type: 'Other', Id: `${targetType}/${region}/${target}` });

  const principal = parsePrincipalArn(subject)?.kind;
  if (principal) resources.push({ Type: principal === 'role' ? 'AwsIamRole' : 'AwsIamUser', Id: subject });
  return resources.map((resource) => ({ ...resource, Id: clip(resource.Id ?? '', MAX_TEXT) }));
}

/** A command is never cut, so one that is too long gives way to `status`, which shows it. */
function adviceOf(finding: ExportedFinding, origin: Origin): string {
  const { repairable, fix } = finding;
  if (fix?.first) return clip(fix.first, MAX_TEXT);
  if (repairable && isOwnersToRepair(finding)) return clip(ownerAdvice(finding), MAX_TEXT);
  const repair = repairable ? suggest(['remediate', ...repairFlags([finding])], origin) : fix?.command;
  const advice = `Repair it with: ${repair}${fix?.edit ? ` Then: ${fix.edit}` : ''}`;
  return repair && clip(advice, MAX_TEXT) === advice ? advice : `See what is known: ${suggest(['status'], origin)}`;
}
