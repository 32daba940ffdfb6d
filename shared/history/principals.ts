import { matchesGlob } from '../model/glob.js';
import { parsePrincipalArn, permissionSetOf } from '../model/principal.js';
import type { Grant } from './documents.js';

/** Whether a grant is to one of these principals or VPN groups, by any name that people know it by. */
export function isGrantTo(grant: Grant, wanted: string[]): boolean {
  // IAM's names are unique whatever their letter case.
  const patterns = wanted.map((pattern) => roleOfSession(pattern).toLowerCase());
  return namesOf(grant).some((name) => name !== undefined && matchesGlob(name.toLowerCase(), patterns));
}

function namesOf(grant: Grant): (string | undefined)[] {
  if (!('principalArn' in grant)) return [grant.accessGroupId, grant.groupName];
  const arn = grant.principalArn;
  const principal = parsePrincipalArn(arn);
  if (!principal) return [arn];
  const { partition, account, kind, name } = principal;
  return [arn, `arn:${partition}:iam::${account}:${kind}/${name}`, `${kind}/${name}`, name, permissionSetOf(arn)];
}

/** CloudTrail and audit logs show a session's ARN, which has no path. */
function roleOfSession(arn: string): string {
  return arn.replace(/^arn:([^:]+):sts::(\d+):assumed-role\/([^/]+)\/.*$/, 'arn:$1:iam::$2:role/$3');
}
