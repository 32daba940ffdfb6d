import { Duration, Stack, Token } from 'aws-cdk-lib';
import { type ISecurityGroup, type IVpc, Peer, Port, SecurityGroup } from 'aws-cdk-lib/aws-ec2';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import type { Construct } from 'constructs';
import manifest from '../package.json' with { type: 'json' };
import {
  DEFAULT_FUNCTION,
  DEFAULT_PARAMETER,
  type FunctionVariable,
  SCAN_TURN_KEY,
  STORE_PREFIXES,
} from '../shared/model/names.js';
import { acknowledge } from './acknowledge.js';
import type { Alerts } from './alerts.js';
import { BundledFunction } from './bundled-function.js';
import { DEFAULT_MEMORY, WHOLE_VCPU } from './memory.js';
import {
  allow,
  importFindings,
  readAccess,
  readDesiredState,
  readLogs,
  readPrincipals,
  remediableTargets,
  useStore,
  writeAccess,
} from './permissions.js';
import type { AccessDriftProps } from './props.js';

const { snapshots, reports, ledger, history, controls, lock, undo } = STORE_PREFIXES;

/** A source that is not turned off here is left to the desired state. */
const onlyIfOff = (prop: AccessDriftProps['people']) => (prop === false ? 'false' : undefined);

export type RunFunctions = ReturnType<typeof runFunctions>;

/** The functions of a run, each with what it may do. */
export function runFunctions(scope: Construct, props: AccessDriftProps, bucket: IBucket, alerts: Alerts) {
  const stack = Stack.of(scope);
  const { desiredStateParameter: parameter = DEFAULT_PARAMETER, logRetention, vpc, vpcSubnets, securityGroups } = props;
  const common = {
    logRetention,
    variables: {
      STATE_BUCKET: bucket.bucketName,
      DESIRED_STATE_PARAMETER: parameter,
      ALLOW_REMEDIATION: String(props.allowRemediation ?? false),
      MINIMUM_SEVERITY: props.minimumSeverity,
      MAX_RATE: props.maxRate?.toString(),
    },
  };
  // The functions that read clusters share one group, so that a cluster needs only one rule.
  const network = vpc && { vpc, vpcSubnets, securityGroups: [...(securityGroups ?? [httpsOnly(scope, vpc)])] };
  const reader = {
    ...common,
    network,
    variables: {
      ...common.variables,
      READ_KUBERNETES: onlyIfOff(props.kubernetes),
      READ_IAM: onlyIfOff(props.iam),
      READ_PEOPLE: onlyIfOff(props.people),
    },
  };

  const { listMemorySize = DEFAULT_MEMORY.list } = props;
  const list = new BundledFunction(scope, 'List', {
    ...reader,
    bundle: 'list',
    memorySize: listMemorySize,
    description: 'access-drift: reads access entries and authorization rules',
    timeout: Duration.minutes(10),
    permissions: [
      ...readDesiredState(stack, parameter),
      ...readAccess(stack, props),
      ...useStore(bucket, { writes: [snapshots] }),
    ],
  });

  // It costs nothing until it is called, and has at least the memory of release 0.1.0, so a fleet that fitted still does.
  const overflow = list.copy(scope, 'Overflow', {
    description: 'access-drift: reads what the list function has too little memory for',
    memorySize: Token.isUnresolved(listMemorySize) ? WHOLE_VCPU : Math.max(WHOLE_VCPU, listMemorySize),
  });

  const compare = new BundledFunction(scope, 'Compare', {
    ...common,
    bundle: 'compare',
    memorySize: props.compareMemorySize ?? DEFAULT_MEMORY.compare,
    description: 'access-drift: compares what was read with the desired state',
    timeout: Duration.minutes(5),
    variables: {
      ...common.variables,
      ALARM_METRICS_ONLY: props.dashboard ? undefined : 'true',
      READ_LOGS: onlyIfOff(props.logs),
    },
    permissions: [
      ...readDesiredState(stack, parameter),
      ...allow(['cloudtrail:LookupEvents'], ['*']),
      ...readLogs(stack, props),
      ...useStore(bucket, { reads: [controls], writes: [snapshots, ledger, history] }),
    ],
  });

  const remediable = props.allowRemediation ? remediableTargets(props) : undefined;
  const remediate = new BundledFunction(scope, 'Remediate', {
    ...reader,
    bundle: 'remediate',
    memorySize: props.remediateMemorySize ?? DEFAULT_MEMORY.remediate,
    functionName: props.remediateFunctionName ?? DEFAULT_FUNCTION,
    description: 'access-drift: plans, repairs and sends alerts',
    timeout: Duration.minutes(15),
    variables: {
      ...reader.variables,
      TOPIC_ARN: alerts.topic.topicArn,
      EMAIL_TOPIC_ARN: alerts.emailTopic?.topicArn,
      ACCOUNT_NAME: props.accountName,
      SECURITY_HUB: props.securityHub ? 'true' : undefined,
      // The CLI needs to know only whether each is `*`, and a whole list may not fit in Lambda's variables.
      FIRST_REMEDIABLE_CLUSTER: remediable?.clusters[0],
      FIRST_REMEDIABLE_ENDPOINT: remediable?.endpoints[0],
    },
    permissions: [
      ...readDesiredState(stack, parameter),
      ...readAccess(stack, props),
      ...readPrincipals(stack),
      ...allow(['iam:ListAccountAliases'], ['*']),
      ...writeAccess(stack, props),
      ...importFindings(stack, props),
      ...useStore(bucket, {
        reads: [snapshots],
        writes: [SCAN_TURN_KEY, reports, ledger, history, controls, lock, undo],
      }),
    ],
  });
  const readerRoles: FunctionVariable = 'READER_ROLE_ARNS';
  remediate.function.addEnvironment(readerRoles, `${list.role.roleArn},${remediate.role.roleArn}`);
  remediate.function.addEnvironment('STACK_VERSION' satisfies FunctionVariable, manifest.version);
  alerts.grantPublish(remediate.role);
  // Lambda would run a failed asynchronous request twice more, long after its sender had moved on.
  remediate.function.configureAsyncInvoke({ retryAttempts: 0 });

  for (const { role } of [list, compare, remediate]) {
    acknowledge(
      role,
      'IAM5',
      'Finding what nobody declared means reading every target. Keys are limited by prefix, and writes by the remediable props.',
    );
  }
  return { list, overflow, compare, remediate, network };
}

function httpsOnly(scope: Construct, vpc: IVpc): ISecurityGroup {
  const group = new SecurityGroup(scope, 'ReaderSecurityGroup', {
    vpc,
    description: 'access-drift: the functions that read clusters',
    allowAllOutbound: false,
  });
  group.addEgressRule(Peer.anyIpv4(), Port.HTTPS, 'Cluster endpoints and AWS APIs');
  return group;
}
