import { insideBlock, READER_BLOCK } from '../inside.js';
import { measureScan, median, type Row, ratio, seconds } from '../measure.js';
import { withServer } from '../server.js';

const SIZE = { clusters: 40, entries: 10 };
const MAPPINGS = 200;

type Usage = Record<'seconds' | 'processorSeconds' | 'megabytes', number>;

/** What comparing aws-auth and RBAC adds to a scan of the same clusters. Each figure is the median of the pairs. */
function added(bindings: number, pairs: number) {
  const inside = { bindings, mappings: MAPPINGS };
  return withServer({ size: SIZE, inside }, async (takeTraffic) => {
    const runs: Record<'base' | 'full', Usage>[] = [];
    let calls = 0;
    while (runs.length < pairs) {
      const base = await measureScan(SIZE, [{ ...READER_BLOCK, kubernetes: false }]);
      if ((await takeTraffic()).kubernetesCalls > 0) throw new Error('The scan to compare with read inside a cluster.');
      runs.push({ base, full: await measureScan(SIZE, [insideBlock(inside)]) });
      calls = (await takeTraffic()).kubernetesCalls;
    }
    const usage = (of: (run: (typeof runs)[number], key: keyof Usage) => number): Usage => ({
      seconds: median(runs.map((run) => of(run, 'seconds'))),
      processorSeconds: median(runs.map((run) => of(run, 'processorSeconds'))),
      megabytes: median(runs.map((run) => of(run, 'megabytes'))),
    });
    return {
      base: usage(({ base }, key) => base[key]),
      ...usage(({ base, full }, key) => full[key] - base[key]),
      calls,
    };
  });
}

export async function kubernetes(): Promise<Row[]> {
  const usual = await added(2000, 5);
  const large = await added(20_000, 1);
  return [
    {
      measure: '2,000 bindings: time added',
      result: seconds(usual.seconds),
      beside: `to ${seconds(usual.base.seconds)}, in ${usual.calls} calls`,
      target: ['under 5 s', usual.seconds < 5],
    },
    {
      measure: '2,000 bindings: processor time added',
      result: seconds(usual.processorSeconds),
      beside: `to ${seconds(usual.base.processorSeconds)}`,
    },
    {
      measure: '2,000 bindings: peak memory added',
      result: `${usual.megabytes} MB`,
      beside: `to ${usual.base.megabytes} MB`,
      target: ['under 150 MB', usual.megabytes < 150],
    },
    {
      measure: '20,000 bindings: time added',
      result: ratio(large.seconds, usual.seconds),
      beside: `${seconds(large.seconds)}, in ${large.calls} calls`,
      target: ['11x or less', large.seconds <= 11 * usual.seconds],
    },
    {
      measure: '20,000 bindings: processor time added',
      result: ratio(large.processorSeconds, usual.processorSeconds),
      beside: seconds(large.processorSeconds),
    },
    {
      measure: '20,000 bindings: peak memory added',
      result: ratio(large.megabytes, usual.megabytes),
      beside: `${large.megabytes} MB`,
      target: ['11x or less', large.megabytes <= 11 * usual.megabytes],
    },
  ];
}
