import type { FleetSize } from '../fleet.js';
import { measureScan, type Row, ratio, seconds } from '../measure.js';
import { withServer } from '../server.js';

const CALLS_PER_CLUSTER = 5;
/** The caller's identity, a region's two listings, and IAM's two. */
const CALLS_PER_RUN = 5;

function scan(size: FleetSize) {
  return withServer({ size }, async (takeTraffic) => ({ ...(await measureScan(size)), ...(await takeTraffic()) }));
}

export async function scale(): Promise<Row[]> {
  const size = { clusters: 100, entries: 100 };
  const small = await scan({ ...size, clusters: 10 });
  const large = await scan(size);
  const allowed = size.clusters * (2 * size.entries + CALLS_PER_CLUSTER) + CALLS_PER_RUN;
  return [
    {
      measure: '10,000 entries: time',
      result: seconds(large.seconds),
      beside: `${ratio(large.seconds, small.seconds)} a tenth of them (${seconds(small.seconds)})`,
      target: ['11x or less', large.seconds <= 11 * small.seconds],
    },
    {
      measure: '10,000 entries: peak memory',
      result: `${large.megabytes} MB`,
      beside: `a tenth of them ${small.megabytes} MB`,
      target: ['under 400 MB', large.megabytes < 400],
    },
    {
      measure: '10,000 entries: calls',
      result: String(large.calls),
      beside: `2 an entry, ${CALLS_PER_CLUSTER} a cluster, ${CALLS_PER_RUN} more`,
      target: [`${allowed} or fewer`, large.calls <= allowed],
    },
  ];
}
