// The names on which the CLI, the functions and the stack must agree.

export const DEFAULT_PARAMETER = '/access-drift/desired-state';

/** Fixed, so that `--deployed` needs no permission but to invoke it. */
export const DEFAULT_FUNCTION = 'access-drift-remediate';

/** An endpoint may log to any group, so the roles that read them go by this pattern unless they are given another. */
export const DEFAULT_VPN_LOG_GROUP = '*vpn*';

export const METRICS_NAMESPACE = 'AccessDrift';

/** The folders of the state store. Each function's role may write only to those that it needs. */
export const STORE_PREFIXES = {
  snapshots: 'snapshots/',
  reports: 'reports/',
  ledger: 'ledger/',
  history: 'history/',
  controls: 'controls/',
  lock: 'lock/',
  undo: 'undo/',
} as const;

/** The environment variables through which the stack configures its functions. */
export type FunctionVariable =
  | 'STATE_BUCKET'
  | 'DESIRED_STATE_PARAMETER'
  | 'ALLOW_REMEDIATION'
  | 'FIRST_REMEDIABLE_CLUSTER'
  | 'FIRST_REMEDIABLE_ENDPOINT'
  | 'MINIMUM_SEVERITY'
  | 'MAX_RATE'
  | 'READ_KUBERNETES'
  | 'READ_IAM'
  | 'READ_PEOPLE'
  | 'READ_LOGS'
  | 'TOPIC_ARN'
  | 'EMAIL_TOPIC_ARN'
  | 'ACCOUNT_NAME'
  | 'SECURITY_HUB'
  | 'ALARM_METRICS_ONLY'
  | 'STATE_MACHINE_ARN'
  | 'REMEDIATE_ROLE_ARN'
  | 'READER_ROLE_ARNS'
  | 'STACK_VERSION'
  | 'SLACK_WEBHOOK_SECRET';

/** How Step Functions reports a function that Lambda stopped, because its memory or its time ran out. */
export const EXHAUSTION_ERRORS = ['Runtime.OutOfMemory', 'Runtime.ExitError', 'Sandbox.Timedout', 'Lambda.Unknown'];

/** The functions of a run. Each has a prop for its memory, such as `listMemorySize`. */
export const RUN_FUNCTIONS = ['list', 'compare', 'remediate'] as const;
export type RunFunction = (typeof RUN_FUNCTIONS)[number];

/** Says which execution of the state machine is scanning the whole account. */
export const SCAN_TURN_KEY = `${STORE_PREFIXES.snapshots}turn.json`;

/** What the compare function publishes after a full scan, for the stack's alarms and dashboard. */
export type MetricName =
  | 'ScansCompleted'
  | 'ScanDuration'
  | 'TargetsRead'
  | 'TargetsUnread'
  | `${'Critical' | 'High' | 'Medium' | 'Low'}Findings`;

/** The Kubernetes group through which the tool reads a cluster, and the name of the two roles bound to it. */
export const KUBERNETES_READER = 'access-drift-reader';

/** Among the controls, so that the roles that only scan cannot record a grant. */
export const GRANTS_KEY = `${STORE_PREFIXES.controls}grants.json`;

/** The history's log of each day's reads. */
export const DAY_LOGS = `${STORE_PREFIXES.history}reads/`;

export const DEFAULT_DESIRED = 'access.yaml';
