import { Duration } from 'aws-cdk-lib';
import { Schedule } from 'aws-cdk-lib/aws-events';

export const DEFAULT_SCHEDULE = Schedule.rate(Duration.minutes(15));

/** The longest that a CloudWatch alarm can look back. */
const MOST_HOURS = 7 * 24;
const HOURS_IN = { minute: 1 / 60, hour: 1, day: 24 };

/** After how many hours without a completed scan the alarm goes off. */
export function overdueHours({ expressionString }: Schedule, scanOverdueAfter?: Duration): number {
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
