export interface PrincipalArn {
  partition: string;
  account: string;
  kind: 'role' | 'user';
  /** Starts and ends with `/`. */
  path: string;
  name: string;
}

export interface DirectoryUser {
  name: string;
  disabled?: true;
}

export interface Person extends DirectoryUser {
  /** The group that leads to them. Left out: they are assigned directly. */
  group?: string;
  /** Behind an ordinary role: the permission set from which they can assume it. */
  through?: string;
  /** What the chain of roles from that permission set asks. Follows "only if". */
  condition?: string;
}

/** Empty for what is no ARN, such as a VPN group or a Kubernetes user, whose name may have colons too. */
export const accountOf = (arn: string) => /^arn:(?:[^:]*:){3}([^:]*)/.exec(arn)?.[1] ?? '';

/** A policy may name an account by its bare ID. */
export const accountNamedBy = (principal: string) => (/^\d{12}$/.test(principal) ? principal : accountOf(principal));

/** Undefined for anything but a role or a user: `:root` appears in real listings too. */
export function parsePrincipalArn(arn: string): PrincipalArn | undefined {
  const match = /^arn:([^:]+):iam::(\d{12}):(role|user)(\/(?:.*\/)?)([^/]+)$/.exec(arn);
  if (!match) return undefined;
  const [, partition = '', account = '', kind, path = '/', name = ''] = match;
  return { partition, account, kind: kind === 'role' ? 'role' : 'user', path, name };
}

/** `role/ops` for people to read. The account stays when it is not `homeAccount`. */
export function shortPrincipal(arn: string, homeAccount: string): string {
  const principal = parsePrincipalArn(arn);
  return principal?.account === homeAccount ? `${principal.kind}/${principal.name}` : arn;
}

/** People know an Identity Center role by its permission set. */
export function namePrincipal(arn: string, account: string): string {
  const short = shortPrincipal(arn, account);
  const permissionSet = short !== arn && permissionSetOf(arn);
  return permissionSet ? `${permissionSet} (SSO)` : short;
}

/** Only the start of a path is AWS's own. Anyone may put `:role/aws-service-role/` further along one. */
export function isServiceLinked(arn: string): boolean {
  return /^[^/]*:role\/aws-service-role\//.test(arn);
}

/** The IAM Identity Center permission set behind a role. Only AWS can create roles on this path. */
export function permissionSetOf(arn: string): string | undefined {
  return /^[^/]*:role\/aws-reserved\/sso\.amazonaws\.com\/(?:[^/]+\/)?AWSReservedSSO_(.+)_[0-9a-f]+$/.exec(arn)?.[1];
}

/** The username that EKS gives a STANDARD entry of this principal. */
export function generatedUsername(arn: string): string {
  const { kind, partition, account, name } = parsePrincipalArn(arn) ?? {};
  return kind === 'role' ? `arn:${partition}:sts::${account}:assumed-role/${name}/{{SessionName}}` : arn;
}

export function isGeneratedUsername(arn: string, username: string): boolean {
  const generated = generatedUsername(arn);
  // AWS does not document whether a user's path is kept.
  return username === generated || username === generated.replace(/:user\/.*\//, ':user/');
}
