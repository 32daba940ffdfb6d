import { MAX_IN_FLIGHT } from '../../shared/aws/pacer.js';
import { makeFleet } from '../fleet.js';
import { measureNode, measureScan, median, percent, type Row, ratio, seconds } from '../measure.js';
import { LATENCY_MS, withServer } from '../server.js';
import { adoptFleet, hasTerraform, INSTALL_TERRAFORM, terraformPlan } from '../terraform.js';

const size = { clusters: 10, entries: 50, endpoints: 1, rules: 100 };
const SCANS = 3;

export function peer(): Promise<Row[]> {
  return withServer({ size }, async (takeTraffic) => {
    const scans = [];
    for (let run = 0; run < SCANS; run++) scans.push(await measureScan(size));
    const time = median(scans.map((scan) => scan.seconds));
    const calls = (await takeTraffic({ latencyMs: 0 })).calls / SCANS;
    const ours = [
      { measure: 'scan: 500 entries, 100 rules', result: `${seconds(time)}, ${calls} calls` },
      {
        measure: 'scan: peak memory',
        result: `${median(scans.map((scan) => scan.megabytes))} MB`,
        beside: `bare node ${(await measureNode(['-e', ''])).megabytes} MB`,
      },
    ];
    if (!hasTerraform) return [...ours, { measure: 'terraform plan', result: 'skipped', beside: INSTALL_TERRAFORM }];

    await adoptFleet(makeFleet(size));
    await takeTraffic({ latencyMs: LATENCY_MS });
    const usual = await terraformPlan();
    const theirs = (await takeTraffic()).calls;
    const wide = await terraformPlan(`-parallelism=${MAX_IN_FLIGHT}`);
    return [
      ...ours,
      {
        measure: 'terraform plan: time',
        result: seconds(usual.seconds),
        beside: `${ratio(usual.seconds, time)} the scan`,
        target: ['10x or more', usual.seconds >= 10 * time],
      },
      {
        measure: 'terraform plan: calls',
        result: String(theirs),
        beside: `the scan makes ${percent(theirs - calls, theirs)} fewer`,
        target: ['30% or more', calls <= 0.7 * theirs],
      },
      {
        measure: `terraform plan -parallelism=${MAX_IN_FLIGHT}`,
        result: seconds(wide.seconds),
        beside: `${ratio(wide.seconds, time)} the scan`,
      },
    ];
  });
}
