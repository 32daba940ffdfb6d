import type { TargetRef } from '../model/target.js';

/** The stack that sends a digest. Several accounts may share a topic, so each digest says. */
export interface Origin {
  account: string;
  accountName?: string;
  partition: string;
  homeRegion: string;
  /** The remediate function, for the suggested commands. */
  functionName: string;
  /** The SSM parameter that holds its desired state. */
  parameter?: string;
}

const CONSOLES = new Map([
  ['aws', 'console.aws.amazon.com'],
  ['aws-cn', 'console.amazonaws.cn'],
  ['aws-us-gov', 'console.amazonaws-us-gov.com'],
]);

export function describeAccount({ account, accountName }: Origin): string {
  return accountName && accountName !== account ? `${accountName} (${account})` : account;
}

export function targetLink(partition: string, { type, region, name }: TargetRef): string | undefined {
  const id = encodeURIComponent(name);
  if (type === 'cluster')
    return consoleLink(partition, 'eks', region, `/clusters/${id}?selectedTab=cluster-access-tab`);
  if (type !== 'vpn-endpoint') return undefined;
  return consoleLink(partition, 'vpc', region, `ClientVPNEndpointDetails:clientVpnEndpointId=${id}`);
}

export function alarmLink(alarmArn: string, name: string): string | undefined {
  const [, partition = '', , region = ''] = alarmArn.split(':');
  return consoleLink(partition, 'cloudwatch', region, `alarmsV2:alarm/${encodeURIComponent(name)}`);
}

/** Undefined in a partition whose console's address we do not know. */
function consoleLink(partition: string, service: string, region: string, page: string): string | undefined {
  const host = CONSOLES.get(partition);
  return host && `https://${host}/${service}/home?region=${encodeURIComponent(region)}#${page}`;
}
