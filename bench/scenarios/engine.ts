import { measureNode, type Row, ratio, seconds } from '../measure.js';

async function run(clusters: number, endpoints: number) {
  const size = JSON.stringify({ clusters, entries: 1000, endpoints, rules: 200 });
  const { stdout, megabytes } = await measureNode([...process.execArgv, 'bench/engine-process.ts', size]);
  const result: { seconds: number; findings: number; actions: number } = JSON.parse(stdout);
  return { ...result, megabytes };
}

export async function engine(): Promise<Row[]> {
  const small = await run(10, 2);
  const large = await run(100, 20);
  return [
    {
      measure: 'compare and plan: time',
      result: seconds(large.seconds),
      beside: `${large.findings} findings, ${large.actions} actions`,
      target: ['under 5 s', large.seconds < 5],
    },
    {
      measure: 'compare and plan: growth',
      result: ratio(large.seconds, small.seconds),
      beside: `a tenth of the fleet ${seconds(small.seconds)}`,
      target: ['11x or less', large.seconds <= 11 * small.seconds],
    },
    {
      measure: 'compare and plan: peak memory',
      result: `${large.megabytes} MB`,
      beside: `a tenth of the fleet ${small.megabytes} MB`,
      target: ['under 1 GB', large.megabytes < 1000],
    },
  ];
}
