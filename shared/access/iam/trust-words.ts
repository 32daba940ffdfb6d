// A principal and its conditions, in words that complete "The role trusts ...".

import type { PolicyCondition } from '../../model/policy.js';
import { parsePrincipalArn, shortPrincipal } from '../../model/principal.js';
import { GITHUB, issuerOf } from './issuers.js';
import { parseAwsPrincipal } from './may-assume.js';

interface Named {
  who: string;
  role?: string;
  session?: string;
  /** The conditions that `who` does not already tell. */
  rest: PolicyCondition[];
}

/** IAM shows the unique ID once the principal is gone, and a new one of the same name gets another. */
export const DELETED = /^(AROA|AIDA)[A-Z\d]+$/;

const SERVICES = new Map([
  ['account-access.amazonaws.com', 'the people whom account access manager assigns to it (names not read)'],
  ['ec2.amazonaws.com', 'the EC2 instances that are given it'],
]);

/** One item for each value of the condition that says most about who it is. */
export function namePrincipal(type: string, id: string, conditions: PolicyCondition[], account: string): Named[] {
  if (type === 'AWS') return [{ ...nameAwsPrincipal(id, account), rest: conditions }];
  if (type === 'Service' && id === 'pods.eks.amazonaws.com')
    return [{ who: 'the service accounts that Pod Identity associations give it (names not read)', rest: conditions }];
  if (type === 'Service') return [{ who: SERVICES.get(id) ?? `the AWS service ${id}`, rest: conditions }];
  const saml = /:saml-provider\/(.+)$/.exec(id)?.[1];
  if (saml) {
    const rest = conditions.filter(({ key }) => key.toLowerCase() !== 'saml:aud');
    return [{ who: `whoever the SAML provider ${saml} signs in (AWS holds no names)`, rest }];
  }
  return nameWebIdentity(issuerOf(id), conditions);
}

function nameAwsPrincipal(id: string, home: string): Omit<Named, 'rest'> {
  const named = parseAwsPrincipal(id);
  if (named.is === 'everyone') return { who: 'principals of any AWS account' };
  if (named.is === 'account')
    return { who: `whoever ${named.account === home ? 'this account' : `account ${named.account}`} allows in IAM` };
  if (named.is === 'session') {
    const { role, session } = named;
    return { who: `${shortPrincipal(role, home)}, in a session named ${session}`, role, session };
  }
  const deleted = DELETED.exec(id)?.[1];
  if (deleted) return { who: `a deleted ${deleted === 'AROA' ? 'role' : 'user'} (${id}), which can no longer sign in` };
  return { who: shortPrincipal(id, home), ...(parsePrincipalArn(id)?.kind === 'role' && { role: id }) };
}

function nameWebIdentity(issuer: string, all: PolicyCondition[]): Named[] {
  const isOn = (claim: string, { key }: PolicyCondition) => key.toLowerCase() === `${issuer}:${claim}`.toLowerCase();
  const isGitHub = issuer === GITHUB || issuer.startsWith(`${GITHUB}/`);
  const cluster = /^oidc\.eks\.([^.]+)\.[^/]+\/id\/(.+)$/.exec(issuer);
  // With these two the audience only says that the token is meant for AWS. With others it may name a tenant.
  const conditions = all.filter((one) => !((isGitHub || cluster) && isOn('aud', one)));

  function by(claim: string, name: (value: string) => string): Named[] | undefined {
    const naming = conditions.find((one) => isOn(claim, one) && !one.negated && one.operator.startsWith('String'));
    return naming?.values.map((value) => ({
      who:
        naming.operator !== 'StringLike' && value.includes('*')
          ? `only the literal ${claim} ${value} (* is no wildcard under ${naming.operator})`
          : name(value),
      rest: conditions.filter((one) => one !== naming),
    }));
  }
  const unnamed = (who: string) => [{ who, rest: conditions }];

  if (isGitHub) {
    return (
      by('sub', nameGitHubSubject) ??
      by('job_workflow_ref', (workflow) => `GitHub jobs that run the workflow ${workflow}`) ??
      unnamed(issuer === GITHUB ? 'GitHub repositories' : `the GitHub enterprise ${issuer.slice(GITHUB.length + 1)}`)
    );
  }
  if (!cluster) return unnamed(`whoever the OIDC provider ${issuer} signs in (AWS holds no names)`);
  const where = `the EKS cluster with OIDC ID ${cluster[2]} (${cluster[1]})`;
  const nameAccount = (subject: string) =>
    `service account ${subject.replace(/^system:serviceaccount:/, '').replace(':', '/')} of ${where}`;
  return by('sub', nameAccount) ?? unnamed(`any service account of ${where}`);
}

const CONTEXTS: [RegExp, string][] = [
  [/^\*?$/, 'any branch, tag or pull request'],
  [/^ref:refs\/heads\/([^:]+)$/, 'branch $1'],
  [/^ref:refs\/tags\/([^:]+)$/, 'tag $1'],
  [/^environment:([^:]+)$/, 'environment $1'],
  [/^pull_request$/, 'pull requests'],
];

/** `repo:OWNER/NAME:CONTEXT`, or `repo:OWNER@ID/NAME@ID:CONTEXT`. A customised subject is shown as it is. */
function nameGitHubSubject(subject: string): string {
  const parts = /^repo:([^/:@]+)(?:@([^/:]+))?\/([^/:@]+)(?:@([^/:]+))?(?::(.+))?$/.exec(subject);
  const [, owner = '', ownerId, name = '', id, context = ''] = parts ?? [];
  const known = CONTEXTS.find(([pattern]) => pattern.test(context));
  if (!parts || !known || (!context && !subject.endsWith('*'))) return `GitHub jobs with the subject ${subject}`;
  const repository = name === '*' ? `any GitHub repository of ${owner}` : `GitHub repository ${owner}/${name}`;
  const ids = ownerId || id ? ` (IDs ${ownerId ?? '*'}/${id ?? '*'})` : '';
  const isLoose = /[*?]/.test(owner) && !/^\d+$/.test(ownerId ?? '');
  return `${repository}${ids}${isLoose ? ' (anyone can register such an owner)' : ''}, ${context.replace(...known)}`;
}
