import { stringify } from 'yaml';
import type { Aws } from '../shared/aws/connection.js';
import { explainAwsError } from '../shared/aws/failures.js';
import { UserError } from '../shared/model/errors.js';
import { type ReaderAccess, readerAccess } from '../shared/sources/kubernetes/reader.js';
import type { AwsOptions, DeployedOptions } from './options.js';
import { note, print, printJson } from './output.js';

export interface ReaderAccessOptions extends AwsOptions, DeployedOptions {
  principal?: string[];
  cluster?: string;
  region?: string[];
  desired?: string[];
  kubernetes?: boolean;
  format?: string;
}

/** Only the manifests go to standard output, so that it can be piped to kubectl. Load it with `import()`. */
export async function runReaderAccess(options: ReaderAccessOptions): Promise<void> {
  const { principal, cluster, region: [region, another] = [] } = options;
  if (another)
    throw new UserError('The formats yaml and json are for one cluster. Give one --region, or --format script.');
  const readers = principal ? await namedReaders(principal, options) : await stackRoles(options);
  const access = readerAccess(readers, { cluster, region });
  if (options.format === 'json') return printJson(access);
  print(access.manifests.map(yaml).join('---\n'));
  note(instructions(access));
}

async function namedReaders(names: string[], options: ReaderAccessOptions): Promise<string[]> {
  if (!names.includes('me')) return names;
  const [{ inOneAccount }, { readCaller }] = await Promise.all([
    import('./with-aws.js'),
    import('../shared/sources/iam/principals.js'),
  ]);
  const caller = await inOneAccount(options, readCaller);
  return names.map((name) => (name === 'me' ? caller : name));
}

async function stackRoles(options: ReaderAccessOptions): Promise<string[]> {
  const { inOneAccount } = await import('./with-aws.js');
  return inOneAccount(options, (aws) => askReaderRoles(aws, options.function));
}

export async function askReaderRoles(aws: Aws, functionName: string): Promise<string[]> {
  const { invoke } = await import('./invoke.js');
  const reply = await invoke(aws, functionName, { action: 'reader-roles' }).catch((error) => {
    const reason = error instanceof UserError ? error.message : explainAwsError(error);
    if (!reason) throw error;
    throw new UserError(`${reason}\nTo let in a reader other than the stack, name it with --principal ARN.`);
  });
  return (reply as { roleArns: string[] }).roleArns;
}

function instructions({ commands, awsAuth, desiredState: { awsAuth: mappings, ...declared } }: ReaderAccess): string {
  return [
    '\n1. As a cluster admin, apply the two roles on standard output: pipe this command to "kubectl apply -f -".',
    '2. Give the reader an access entry. An entry hides any aws-auth mapping that its principal has.',
    indent(commands.join('\n')),
    '   On a CONFIG_MAP cluster, run "kubectl edit configmap aws-auth -n kube-system" instead, and add:',
    indent(yaml(awsAuth)),
    '3. Declare this access, in the block that manages the cluster. Leave out accessEntries if no block has that list:',
    indent(yaml(declared)),
    '   If you added mappings, declare them in place of the entries:',
    indent(yaml({ awsAuth: mappings })),
  ].join('\n\n');
}

export function yaml(value: object): string {
  return stringify(value, { aliasDuplicateObjects: false, lineWidth: 0 });
}

export function indent(text: string): string {
  return text.trimEnd().replace(/^/gm, '     ');
}
