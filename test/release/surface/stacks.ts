import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { synthesize } from '../../support/template.js';

const EVERY_OPTION = {
  schedule: '2h',
  scanOverdueAfter: '7h',
  desiredStateParameter: '/platform/access',
  maxRate: '20',
  emails: 'security@example.com',
  slackWebhookSecret: 'access-drift/slack',
  topicKey: 'arn:aws:kms:eu-west-1:111122223333:key/0f8c4d1e-3b57-4a29-9c60-7e1d2a5b8f34',
  reportingAccounts: '777788889999',
  accountName: 'payments',
  minimumSeverity: 'high',
  allowRemediation: 'true',
  remediableClusters: 'prod-*',
  remediableEndpoints: 'cvpn-endpoint-0123456789abcdef0',
  nodeRoleArns: 'arn:aws:iam::111122223333:role/nodes',
  remediateFunctionName: 'payments-remediate',
  historyRetention: '730d',
  logRetention: '30d',
  permissionsBoundary: 'developer-boundary',
  forwardRegions: 'us-east-1',
};

const CONTEXTS = {
  default: {},
  writing: { allowRemediation: 'true' },
  'every option': EVERY_OPTION,
  // A topic of one's own excludes `reportingAccounts`.
  'own topic': { stackName: 'Drift', topic: 'arn:aws:sns:eu-west-1:444455556666:security-alerts' },
  'options since 0.2.0': {
    kubernetes: 'true',
    people: 'arn:aws:iam::444455556666:role/directory',
    vpc: 'vpc-0123456789abcdef0',
    vpcSubnets: 'subnet-0123456789abcdef0',
    slackWebhookSecret: 'access-drift/slack',
    slackWebhookKey: EVERY_OPTION.topicKey,
    securityHub: 'true',
    dashboard: 'false',
    listMemorySize: '1024',
    compareMemorySize: '1024',
    remediateMemorySize: '1024',
  },
  dashboard: { dashboard: 'true' },
  'sources off': { kubernetes: 'false', iam: 'false', people: 'false' },
};

export function synthesizeAll() {
  return Object.fromEntries(Object.entries(CONTEXTS).map(([name, context]) => [name, synthesize(context)]));
}

/** CloudFormation replaces a resource whose logical ID changes, and `findChild` and aspects go by construct IDs. */
export function stackIds({ directory, stacks }): string[] {
  const { tree } = JSON.parse(readFileSync(join(directory, 'tree.json'), 'utf8'));
  const resourcePaths = ({ path, attributes, children = {} }) => [
    ...(attributes?.['aws:cdk:cloudformation:type'] ? [`construct ${path}`] : []),
    ...Object.values(children).flatMap(resourcePaths),
  ];
  return [
    ...resourcePaths(tree),
    ...stacks.flatMap(({ stackName, template: { Resources, Outputs = {} } }) => [
      ...Object.entries(Resources).map(([id, { Type }]) => `${stackName} ${Type} ${id}`),
      ...Object.values(Resources).flatMap(({ Type, Properties }) =>
        Type === 'AWS::Lambda::Function' && Properties.FunctionName ? `function ${Properties.FunctionName}` : [],
      ),
      ...Object.keys(Outputs).map((name) => `${stackName} output ${name}`),
    ]),
  ];
}

/** Every action that the stack's roles are allowed, and every managed policy that they carry. */
export function permissions({ stacks: [{ template }] }): string[] {
  return Object.values(template.Resources)
    .filter(({ Type }) => Type.startsWith('AWS::IAM::'))
    .flatMap(({ Properties }) => [
      ...(Properties.ManagedPolicyArns ?? []).map((arn) => JSON.stringify(arn)),
      ...[Properties, ...(Properties.Policies ?? [])]
        .flatMap(({ PolicyDocument }) => PolicyDocument?.Statement ?? [])
        .filter(({ Effect }) => Effect === 'Allow')
        .flatMap(({ Action, NotAction }) => Action ?? `all but ${NotAction}`),
    ]);
}
