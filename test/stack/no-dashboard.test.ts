import { describe, expect, it } from 'vitest';
import { BUILDS } from '../support/plain-template.js';
import { useSandbox } from '../support/sandbox.js';
import { useStack } from '../support/stack.js';
import { desiredState, SEED } from './account.js';

const sandbox = useSandbox(SEED);

describe.each(BUILDS)('with no props, %s', (_, build) => {
  const stack = useStack(sandbox, {}, build);

  it('has no dashboard, and publishes exactly the metrics that its alarms read', async () => {
    await stack.publish(desiredState());
    await stack.run();

    const published = stack.logs
      .flatMap((line) => line._aws?.CloudWatchMetrics ?? [])
      .flatMap(({ Metrics }) => Metrics.map(({ Name }) => Name));
    const watched = stack.template
      .all('CloudWatch::Alarm')
      .flatMap((alarm) => alarm.Metrics?.map(({ MetricStat }) => MetricStat?.Metric) ?? [alarm])
      .filter((metric) => metric?.Namespace === 'AccessDrift');
    expect(published).toEqual(['ScansCompleted']);
    expect(watched.map(({ MetricName }) => MetricName)).toEqual(published);
    expect(stack.template.all('CloudWatch::Dashboard')).toEqual([]);
    expect(stack.template.outputs).not.toHaveProperty('Dashboard');
  });
});
