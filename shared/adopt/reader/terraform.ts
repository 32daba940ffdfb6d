// A Terraform root module that lets the readers into every cluster.
import { groupBy } from '../../model/collections.js';
import { shortHash } from '../../model/hash.js';
import { KUBERNETES_READER } from '../../model/names.js';
import { accountOf } from '../../model/principal.js';
import { printable } from '../../model/text.js';
import { mappingOf, readerManifests } from '../../sources/kubernetes/reader.js';
import type { ClusterNeed, Needs } from './needs.js';

const HEADER = `# Lets the readers below read aws-auth and RBAC. Apply it as a cluster admin who may write access entries.
# It lists only the clusters that refused them, so do not overwrite it with a later run's output.

terraform {
  required_version = ">= 1.10"
  required_providers {
    aws        = { source = "hashicorp/aws", version = ">= 6.0" }
    kubernetes = { source = "hashicorp/kubernetes", version = ">= 2.30" }
  }
}

variable "admin_role" {
  description = "The role to assume in each account. Without it, your current credentials are used."
  type        = string
  default     = null
}

variable "profiles" {
  description = "By account ID, a profile to use in place of that role. null stands for your current credentials."
  type        = map(string)
  default     = {}
}`;

const BY_SCRIPT = 'wherever that is managed, or use --format script.';

/** What Terraform would have to take over from whatever manages it, and would delete on `destroy`. */
export function leftByTerraform(clusters: ClusterNeed[]): Needs['obstacles'] {
  return clusters.flatMap(({ mode, readers, hasRoles, ...target }) => {
    if (mode === 'CONFIG_MAP')
      return {
        target,
        reason: `It takes no entries. Map the reader to the group ${KUBERNETES_READER} in aws-auth, ${BY_SCRIPT}`,
      };
    return readers.some(({ entry }) => entry && !entry.kubernetesGroups.includes(KUBERNETES_READER))
      ? { target, reason: `The reader has an entry already. Add the group ${KUBERNETES_READER} to it ${BY_SCRIPT}` }
      : [];
  });
}

export function readerTerraform(clusters: ClusterNeed[], partition: string): string {
  const accounts = [...groupBy(clusters, ({ account }) => account)].flatMap(([account, own]) => [
    awsProvider(own[0], `arn:${partition}:iam::${account}:role/`),
    ...own.flatMap(blocksOf),
  ]);
  return [HEADER, ...accounts].join('\n\n');
}

/** An HCL string, in which `${` and `%{` would start a template. */
function text(value: string): string {
  return `"${printable(value.replace(/[\\"]/g, '\\$&')).replace(/([$%])\{/g, '$1$1{')}"`;
}

const list = (values: string[]) => `[${values.map(text).join(', ')}]`;

/** Names may differ only in characters that an identifier cannot hold. */
function identifier(...names: string[]): string {
  return `${names
    .at(-1)
    ?.replace(/^.*\//, '')
    .replace(/[^\w-]|^(?![A-Za-z])/g, '_')}_${shortHash(names, 8)}`;
}

function awsProvider({ account, region }: ClusterNeed, rolePrefix: string): string {
  return `provider "aws" {
  alias               = "account_${account}"
  region              = ${text(region)}
  allowed_account_ids = ["${account}"]
  profile             = lookup(var.profiles, "${account}", null)
  dynamic "assume_role" {
    for_each = var.admin_role == null || contains(keys(var.profiles), "${account}") ? [] : [var.admin_role]
    content {
      role_arn = "${rolePrefix}\${assume_role.value}"
    }
  }
}`;
}

function blocksOf({ account, region, name, mode, readers, hasRoles }: ClusterNeed): string[] {
  const id = identifier(account, region, name);
  const inAws = `  provider = aws.account_${account}\n  region   = ${text(region)}`;
  const inCluster = `  provider = kubernetes.${id}`;
  const signIn = `data "aws_eks_cluster" "${id}" {
${inAws}
  name     = ${text(name)}
}

ephemeral "aws_eks_cluster_auth" "${id}" {
${inAws}
  name     = ${text(name)}
}

provider "kubernetes" {
  alias                  = "${id}"
  host                   = data.aws_eks_cluster.${id}.endpoint
  cluster_ca_certificate = base64decode(data.aws_eks_cluster.${id}.certificate_authority[0].data)
  token                  = ephemeral.aws_eks_cluster_auth.${id}.token
}`;
  const awsAuth = `data "kubernetes_config_map_v1" "${id}" {
${inCluster}
  metadata {
    name      = "aws-auth"
    namespace = "kube-system"
  }
}`;
  const entry = (arn: string) => `resource "aws_eks_access_entry" "${identifier(id, arn)}" {
${inAws}

  cluster_name      = ${text(name)}
  principal_arn     = ${text(arn)}
  kubernetes_groups = ["${KUBERNETES_READER}"]${mode === 'API' ? '' : unlessMapped(id, arn)}
}`;
  const lacking = mode === 'CONFIG_MAP' ? [] : readers.filter((reader) => !reader.entry);
  return [
    signIn,
    ...(hasRoles ? [] : readerManifests().map((manifest) => objectOf(manifest, id, inCluster))),
    ...(mode !== 'API' && lacking.length > 0 ? [awsAuth] : []),
    ...lacking.map(({ arn }) => entry(arn)),
  ];
}

/** An entry hides its principal's mapping, and so takes away whatever that gave. */
function unlessMapped(id: string, arn: string): string {
  const named = `${mappingOf(arn).arn.replace(/[.+]/g, '[$&]')}[^-\\w+=.@]`;
  const pattern = `(?i)${named}|"mapAccounts":"([^"\\\\]|\\\\.)*${accountOf(arn)}`;
  return `
  lifecycle {
    precondition {
      condition     = !can(regex(${text(pattern)}, jsonencode(data.kubernetes_config_map_v1.${id}.data)))
      error_message = ${text(`aws-auth maps ${arn}, and an entry would hide that. Add the group ${KUBERNETES_READER} there, and delete this resource.`)}
    }
  }`;
}

function objectOf(manifest: ReturnType<typeof readerManifests>[number], id: string, inCluster: string): string {
  const snakeCase = (name: string) => name.replace(/\B[A-Z]/g, '_$&').toLowerCase();
  function block(name: string, fields: object): string[] {
    const width = Math.max(...Object.keys(fields).map((key) => snakeCase(key).length));
    const lines = Object.entries(fields).map(
      ([key, value]) => `    ${snakeCase(key).padEnd(width)} = ${Array.isArray(value) ? list(value) : text(value)}`,
    );
    return [`  ${name} {`, ...lines, '  }'];
  }
  const { kind, metadata, rules = [], roleRef, subjects = [] } = manifest;
  return [
    `resource "kubernetes_${snakeCase(kind)}_v1" "${id}" {`,
    inCluster,
    ...block('metadata', metadata),
    ...rules.flatMap((rule) => block('rule', rule)),
    ...(roleRef ? block('role_ref', roleRef) : []),
    ...subjects.flatMap((subject) => block('subject', subject)),
    '}',
  ].join('\n');
}
