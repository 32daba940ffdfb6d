// What EKS itself would refuse in an access entry, caught before any call.
import * as z from 'zod';
import { CLUSTER_ADMIN_POLICY, STANDARD } from '../model/entry.js';
import { nearestWord, sameWord } from './spelling.js';
import { type Objection, objection, textAs } from './values.js';

export const TYPES_WITHOUT_POLICIES = ['EC2_LINUX', 'EC2_WINDOWS', 'FARGATE_LINUX', 'HYBRID_LINUX'];
const TYPES = [STANDARD, ...TYPES_WITHOUT_POLICIES, 'EC2', 'HYPERPOD_LINUX'];

/** The ones that people type. Any other name is taken as written, since the catalogue grows. */
const POLICIES = ['ClusterAdmin', 'Admin', 'AdminView', 'Edit', 'View', 'SecretReader', 'SecretAdmin', 'AutoNode'].map(
  (name) => `AmazonEKS${name}Policy`,
);

export const VARIABLES = ['account', 'region', 'cluster'];
const RESERVED = /^(system|eks|aws|amazon|iam):/;
const PRINCIPAL = /^arn:aws[a-z-]*:iam::\d{12}:(root|(role|user)\/([!-~]+\/)?[\w+=,.@-]+)$/;
const PATTERN = /^(\*|arn:(aws[a-z-]*:iam::(\d{12}:((role|user)\/[!-)+-~]*)?|\d{0,11})|aws[a-z-]*|)\*)[!-~]*$/;
const MAX_ARN_LENGTH = 2048;

export function objectToPrincipal(arn: string): Objection | undefined {
  if (arn.length > MAX_ARN_LENGTH) return objection(`is longer than ${MAX_ARN_LENGTH} characters.`);
  const filled = arn.replaceAll('${account}', '0'.repeat(12)).replace(/\$\{(region|cluster)\}/g, 'x');
  const variable = /\$\{([^}]*)\}?/.exec(filled);
  if (variable) {
    const nearest = nearestWord(variable[1] ?? '', VARIABLES);
    const advice = nearest ? `Write \${${nearest}}` : 'There are only ${account}, ${region} and ${cluster}';
    return objection(`holds the unknown variable ${variable[0]}. ${advice}.`);
  }
  const permissionSet = /:(?:assumed-)?role\/AWSReservedSSO_([^/]+)_/.exec(arn)?.[1];
  if (permissionSet) {
    return objection(
      `lacks the path of an IAM Identity Center role. Write permissionSet: ${permissionSet}, or the whole ARN with /aws-reserved/sso.amazonaws.com/.`,
    );
  }
  const session = /^arn:([^:]+):sts::([^:]+):assumed-role\/([^/]+)/.exec(arn);
  if (session) {
    const role = `arn:${session[1]}:iam::${session[2]}:role/${session[3]}`;
    return objection(`is a session, not a role. Write ${role}, with the role's path if it has one.`);
  }
  if (PRINCIPAL.test(filled) || PATTERN.test(filled)) return undefined;
  if (/:group\//.test(arn)) return objection('is an IAM group, which EKS does not take. Name a role or a user.');
  const resource = /(?:^|:)((?:role|user)\/[!-~]+)$/.exec(arn)?.[1] ?? `role/${/^[\w-]+$/.test(arn) ? arn : 'NAME'}`;
  return objection(`is not the ARN of a role or a user, such as "arn:aws:iam::\${account}:${resource}".`);
}

export const principalArn = textAs((arn) => objectToPrincipal(arn) ?? arn).describe(
  'The ARN of a role or a user, with its path. It may hold ${account}, ${region} and ${cluster}. With * it is a pattern.',
);

export const permissionSet = textAs((name) => {
  const inRoleName = /AWSReservedSSO_(.+)_[0-9a-f]+$/.exec(name.slice(0, MAX_ARN_LENGTH))?.[1];
  if (inRoleName) return objection(`is a role. Write its permission set's name, ${inRoleName}.`);
  return /^[\w+=,.@-]{1,32}$/.test(name) ? name : objection("is not a permission set's name, such as Developers.");
});

export const entryType = textAs((written) => {
  const known = sameWord(written, TYPES);
  if (known) return known;
  const nearest = nearestWord(written, TYPES);
  if (nearest) return objection(`is not an entry type. Write ${nearest}.`);
  // EKS adds types.
  return /^[A-Z][A-Z\d_]*$/.test(written) ? written : objection(`is not one of ${TYPES.join(', ')}.`);
}).meta({ examples: TYPES });

export const policy = textAs((written) => {
  if (/^arn:aws[a-z-]*:eks::aws:cluster-access-policy\/[\w-]+$/.test(written)) return written;
  const known = sameWord(written, POLICIES);
  if (known) return known;
  const name = written.slice(written.lastIndexOf('/') + 1);
  const nearest = nearestWord(name, POLICIES) ?? sameWord(`AmazonEKS${name.replace(/policy$/i, '')}Policy`, POLICIES);
  if (nearest) return objection(`is not an EKS access policy. Write ${nearest}, or the whole ARN of a new policy.`);
  if (/^[A-Z][\w-]+$/.test(written)) return written;
  return objection('is not an EKS access policy, such as AmazonEKSViewPolicy. IAM policies do not apply here.');
}).meta({ examples: POLICIES });

function objectToName(name: string): Objection | undefined {
  if (name === '') return objection('is empty.');
  if (name.includes('${')) return objection('holds a variable. Variables work only in principalArn.');
  const prefix = RESERVED.exec(name)?.[0];
  return prefix ? objection(`starts with ${prefix}, which EKS reserves.`) : undefined;
}

const asNode = objection("belongs to nodes. Remove it and state the entry's type, such as type: EC2_LINUX.");

export const kubernetesGroup = textAs((group, written) => {
  if (group === 'system:masters') {
    return objection(
      `is reserved. Grant accessPolicies: [{ policyArn: ${CLUSTER_ADMIN_POLICY}, accessScope: { type: cluster } }].`,
    );
  }
  if (/^system:(nodes|bootstrappers|node-proxier)$/.test(group)) return asNode;
  return objectToName(group) ?? written;
});

export const username = textAs((name, written) => {
  if (name.startsWith('system:node:')) return asNode;
  if (/^[^:]*\{\{SessionName(Raw)?\}\}/.test(name)) {
    return objection('needs a colon before its placeholder, as in "admin:{{SessionName}}".');
  }
  return objectToName(name) ?? written;
});

export const namespace = textAs((name) => {
  if (/^[a-z\d*-]{1,63}$/.test(name)) return name;
  if (/^[a-z\d*-]{1,63}$/i.test(name)) return objection(`is not in lower case. Write ${name.toLowerCase()}.`);
  return objection('is not a namespace, which has up to 63 lower-case letters, digits, - and *.');
});

export const clusterName = textAs((name) => {
  if (/^!?[\w*-]+$/.test(name)) return name;
  const inArn = /^arn:.*:cluster\/([\w-]+)$/.exec(name)?.[1];
  if (inArn) return objection(`is an ARN. Write the name, ${inArn}.`);
  return objection(
    "is not a cluster's name or a glob. Only * and a leading ! are special; several names go in a list.",
  );
});

export const tags = z
  .record(z.string(), z.string().max(256, "A tag's value has at most 256 characters."))
  .transform((all) => Object.fromEntries(Object.entries(all).filter(([key]) => !/^aws:/i.test(key))))
  .refine((own) => Object.keys(own).length <= 50, 'An entry has at most 50 tags.')
  .refine((own) => Object.keys(own).every((key) => /^.{1,128}$/su.test(key)), "A tag's key has 1 to 128 characters.");
