import { Duration, Stack } from 'aws-cdk-lib';
import {
  Alarm,
  type AlarmProps,
  AlarmStatusWidget,
  ComparisonOperator,
  Dashboard,
  GraphWidget,
  MathExpression,
  Metric,
  TreatMissingData,
} from 'aws-cdk-lib/aws-cloudwatch';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import type { Schedule } from 'aws-cdk-lib/aws-events';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import type { IStateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import { Construct } from 'constructs';
import { METRICS_NAMESPACE, type MetricName } from '../shared/model/names.js';

const HOURLY = { period: Duration.hours(1) };

interface MonitoringProps {
  dashboard: boolean;
  stateMachine: IStateMachine;
  overflow: IFunction;
  overdueHours: number;
  eventDeadLetters: IQueue;
  slackDeadLetters?: IQueue;
  topics: ITopic[];
  statusCommand: string;
}

/** Alarms for when silence would not mean "no drift", and a dashboard. */
export class Monitoring extends Construct {
  readonly dashboard?: Dashboard;

  constructor(scope: Construct, id: string, props: MonitoringProps) {
    super(scope, id);
    const { stateMachine, overdueHours, eventDeadLetters, slackDeadLetters, topics, statusCommand } = props;
    const alarms = [
      this.scanOverdue(overdueHours, statusCommand),
      this.runsFailing(stateMachine, statusCommand),
      this.listTooSmall(props.overflow),
      this.deadLetters('EventsUnchecked', eventDeadLetters, 'Some changes were not checked as they happened.'),
    ];
    if (slackDeadLetters) {
      alarms.push(this.deadLetters('SlackUndelivered', slackDeadLetters, 'Some alerts did not reach Slack.'));
    }
    for (const alarm of alarms) alarm.addAlarmAction(...topics.map((topic) => new SnsAction(topic)));
    if (props.dashboard) this.dashboard = this.dashboardOf(alarms);
  }

  private dashboardOf(alarms: Alarm[]): Dashboard {
    const graph = (title: string, names: MetricName[]) =>
      new GraphWidget({ title, width: 8, left: names.map((name) => this.metric(name, 'Maximum')) });
    return new Dashboard(this, 'Dashboard', {
      defaultInterval: Duration.days(7),
      widgets: [
        [new AlarmStatusWidget({ title: 'Is it watching?', alarms, width: 24 })],
        [
          graph('Findings by severity', ['CriticalFindings', 'HighFindings', 'MediumFindings', 'LowFindings']),
          graph('Coverage', ['TargetsRead', 'TargetsUnread']),
          graph('Scan time', ['ScanDuration']),
        ],
      ],
    });
  }

  private metric(metricName: MetricName, statistic: string): Metric {
    const dimensionsMap = { service: Stack.of(this).stackName };
    return new Metric({ namespace: METRICS_NAMESPACE, metricName, dimensionsMap, statistic, ...HOURLY });
  }

  private scanOverdue(hours: number, next: string): Alarm {
    // CloudWatch looks back past missing periods for a real value, which would delay the alarm by hours.
    const usingMetrics = { scans: this.metric('ScansCompleted', 'Sum') };
    return new Alarm(this, 'ScanOverdue', {
      alarmDescription: `access-drift has completed no scan for ${hours} h, so drift may be going unseen. A new stack says this until its first scan. Next: ${next}`,
      metric: new MathExpression({ expression: 'FILL(scans, 0)', usingMetrics, label: 'Scans', ...HOURLY }),
      comparisonOperator: ComparisonOperator.LESS_THAN_THRESHOLD,
      threshold: 1,
      evaluationPeriods: hours,
      treatMissingData: TreatMissingData.BREACHING,
    });
  }

  private runsFailing(stateMachine: IStateMachine, next: string): Alarm {
    const usingMetrics = { failed: stateMachine.metricFailed(), timedOut: stateMachine.metricTimedOut() };
    return this.whenAny('RunsFailing', {
      alarmDescription: `An access-drift run failed in the last hour. If its Notify step ran out of memory, no alert could say so: raise remediateMemorySize. Next: ${next}`,
      metric: new MathExpression({ expression: 'SUM([failed, timedOut])', usingMetrics, label: 'Runs', ...HOURLY }),
    });
  }

  private listTooSmall(overflow: IFunction): Alarm {
    return this.whenAny('ListTooSmall', {
      alarmDescription:
        'access-drift: the list function ran out of memory or time, and its copy took over. That makes scans slower and dearer. Next: deploy with a higher listMemorySize.',
      // A day, so that a fleet at the edge does not raise it again and again.
      metric: overflow.metricInvocations({ period: Duration.days(1) }),
    });
  }

  private deadLetters(id: string, queue: IQueue, meaning: string): Alarm {
    return this.whenAny(id, {
      alarmDescription: `access-drift: ${meaning} Read the function's log for the cause, then redrive the queue ${queue.queueName}.`,
      metric: queue.metricApproximateNumberOfMessagesVisible(),
    });
  }

  private whenAny(id: string, props: Pick<AlarmProps, 'alarmDescription' | 'metric'>): Alarm {
    const treatMissingData = TreatMissingData.NOT_BREACHING;
    return new Alarm(this, id, { ...props, threshold: 1, evaluationPeriods: 1, treatMissingData });
  }
}

/** The longest that a CloudWatch alarm can look back. */
const MOST_HOURS = 7 * 24;
const HOURS_IN = { minute: 1 / 60, hour: 1, day: 24 };

/** After how many hours without a completed scan the alarm goes off. */
export function overdueHours({ expressionString }: Schedule, scanOverdueAfter?: Duration): number {
  if (scanOverdueAfter?.isUnresolved()) return scanOverdueAfter.toHours();
  const [, amount, unit] = /^rate\((\d+) (minute|hour|day)s?\)$/.exec(expressionString) ?? [];
  const rate = unit ? Number(amount) * HOURS_IN[unit as keyof typeof HOURS_IN] : 0;
  if (!rate && !scanOverdueAfter) {
    throw new Error(
      `With the schedule ${expressionString}, give scanOverdueAfter: a little more than its longest gap.`,
    );
  }
  const hours = Math.ceil(scanOverdueAfter?.toHours({ integral: false }) ?? Math.min(3 * rate, MOST_HOURS));
  if (hours <= rate || hours > MOST_HOURS) {
    throw new Error(
      `A scan would be overdue after ${hours} h. That must be more than the gap between scans, ${expressionString}, and at most 7 days. Change schedule or scanOverdueAfter.`,
    );
  }
  return hours;
}
