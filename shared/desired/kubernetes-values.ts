// What could match nobody in aws-auth or RBAC. Unlike EKS, Kubernetes would accept most of it without a word.
import { objectToPrincipal, VARIABLES } from './eks-values.js';
import { nearestWord } from './spelling.js';
import { type Objection, objection, readAccount, textAs } from './values.js';

const MAX_NAME_LENGTH = 2048;

/** The authenticator rebuilds a role's ARN from its session, which has no path. */
export const mappedArn = textAs((arn) => {
  const session = /^arn:([^:]+):sts::([^:]+):assumed-role\/([^/]+)/.exec(arn);
  if (session)
    return objection(`is a session, not a role. Write arn:${session[1]}:iam::${session[2]}:role/${session[3]}.`);
  const role = arn.indexOf(':role/');
  const pathless = role < 0 ? arn : arn.slice(0, role + ':role'.length) + arn.slice(arn.lastIndexOf('/'));
  // An Identity Center role needs its path everywhere but here.
  const fault = objectToPrincipal(pathless.replace('/AWSReservedSSO_', '/'));
  if (fault || pathless === arn) return fault ?? arn;
  const permissionSet = /\/AWSReservedSSO_([^/]+)_[^/_]+$/.exec(pathless)?.[1];
  const advice = permissionSet ? `permissionSet: ${permissionSet}` : pathless;
  return objection(`has a path, so in aws-auth it would match nobody. Write ${advice}.`);
}).describe(
  'The ARN of a user, or of a role without its path. It may hold ${account}, ${region} and ${cluster}. With * it is a pattern.',
);

export const mappedAccount = textAs((written) => (written === '${account}' ? written : readAccount(written)));

/** Kubernetes allows any text in a name, so only a likely slip for one of our variables is refused. */
function objectToName(name: string): Objection | undefined {
  if (name === '') return objection('is empty. Give a name, or remove it.');
  if (name.length > MAX_NAME_LENGTH) return objection(`is longer than ${MAX_NAME_LENGTH} characters.`);
  for (const [written, variable = ''] of name.matchAll(/\$\{(\w+)\}/g)) {
    const nearest = VARIABLES.includes(variable) ? undefined : nearestWord(variable, VARIABLES);
    if (nearest) return objection(`holds the unknown variable ${written}. Write \${${nearest}}.`);
  }
  return undefined;
}

export const mappedName = textAs((_, written) => objectToName(written) ?? written);

export const subjectName = textAs((_, written) => {
  const excludes = written.startsWith('!') && written.includes('*');
  if (excludes) return objection('starts with !, which excludes nothing here. Name those who should have the role.');
  return objectToName(written) ?? written;
});

export const serviceAccount = textAs((name) => {
  const filled = name.replace(/\$\{(account|region|cluster)\}/g, 'x');
  if (/^[a-z\d*-]{1,63}\/[a-z\d*.-]{1,253}$/.test(filled)) return name;
  const parts = /^(?:system:serviceaccount:)?([\w*-]+)[:/]([\w*.-]+)$/.exec(name);
  const advice = parts ? `${parts[1]}/${parts[2]}`.toLowerCase().replaceAll('_', '-') : 'NAMESPACE/NAME';
  return objectToName(name) ?? objection(`is not a service account's namespace and name. Write ${advice}.`);
});

export const roleName = textAs((_, written) => {
  if (/^AmazonEKS\w+Policy$|:cluster-access-policy\//.test(written)) {
    return objection('is an EKS access policy, which RBAC cannot bind. Put it under accessEntries.');
  }
  if (/[/%]/.test(written)) return objection("is not a Kubernetes role's name, which holds no / or %.");
  return objectToName(written) ?? written;
});

export const issuerUrl = textAs((url) => {
  if (/^https:\/\/[^\s/?#]+(\/[^\s?#]*)?$/.test(url)) return url;
  return objection("is not an OIDC provider's issuer URL, such as https://login.example.com.");
});
