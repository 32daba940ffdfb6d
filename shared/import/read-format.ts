import { MAX_YAML_BYTES, MEGABYTE, refusal, type SourceFile } from '../desired/source-file.js';
import { readYaml, type YamlDocument } from '../desired/yaml.js';
import { UserError } from '../model/errors.js';
import { readAwsAuth } from './aws-auth.js';
import { readEksctl } from './eksctl.js';
import { IMPORT_FORMATS, type ImportFormat } from './formats.js';
import type { Found } from './found.js';
import { readPulumi } from './pulumi.js';
import { readTerraform } from './terraform.js';

interface Format {
  /** Undefined if the file is of another format. */
  read(file: SourceFile): Found | undefined;
  maxBytes: number;
  expected: string;
  /** Only to suggest it when the file is not of the format that was named. */
  telltale: RegExp;
}

const MAX_STATE_BYTES = 256 * MEGABYTE;

export const FORMATS: Record<ImportFormat, Format> = {
  terraform: {
    read: (file) => readTerraform(parseJson(file)),
    maxBytes: MAX_STATE_BYTES,
    expected:
      "a Terraform state (version 4), the output of terraform show -json, or the EKS module's access_entries as JSON",
    telltale: /"(terraform_version|principal_arn)"/,
  },
  pulumi: {
    read: (file) => readPulumi(parseJson(file)),
    maxBytes: MAX_STATE_BYTES,
    expected: 'the output of pulumi stack export',
    telltale: /"urn:pulumi:/,
  },
  eksctl: {
    read: (file) => readEksctl(parseYaml(file)),
    maxBytes: MAX_YAML_BYTES,
    expected: 'an eksctl ClusterConfig',
    telltale: /eksctl\.io\/v/,
  },
  'aws-auth': {
    read: (file) => readAwsAuth(parseYaml(file)),
    maxBytes: MAX_YAML_BYTES,
    expected: 'the output of kubectl get configmap aws-auth -n kube-system -o yaml',
    telltale: /map(Roles|Users|Accounts)"?:/,
  },
};

export function readFormat(format: ImportFormat, file: SourceFile): Found {
  const found = FORMATS[format].read(file);
  if (found) return found;
  const likely = IMPORT_FORMATS.find((other) => other !== format && FORMATS[other].telltale.test(file.text));
  throw new UserError(`${file.name} is not ${FORMATS[format].expected}.${likely ? ` Try: import ${likely}` : ''}`);
}

function parseJson({ name, text }: SourceFile): unknown {
  if (!text.trimStart().startsWith('{')) return undefined;
  try {
    return JSON.parse(text);
  } catch (error) {
    // The parser's own message may quote the file, and a state holds secrets.
    const position = / in JSON at position (\d+)/.exec(String(error))?.[1];
    const where = position ? ` at line ${text.slice(0, Number(position)).split('\n').length}` : '';
    throw new UserError(`${name} is not valid JSON${where}. If it was cut short, export it again.`);
  }
}

function parseYaml(file: SourceFile): YamlDocument[] {
  const { documents, faults } = readYaml(file);
  if (faults.length > 0) throw refusal(file.name, faults);
  return documents;
}
