import { readFileSync } from 'node:fs';
import { DEFAULT_MEMORY, WHOLE_VCPU } from '../../infra/memory.js';
import { connect } from '../../shared/aws/connection.js';
import { publish } from '../../shared/desired/publish.js';
import { DEFAULT_PARAMETER, type FunctionVariable } from '../../shared/model/names.js';
import { ACCOUNT, type FleetSize, REGION } from '../fleet.js';
import { insideBlock } from '../inside.js';
import { assertionsOfInit, measureNode, type Row, seconds, writeDesired } from '../measure.js';
import { LATENCY_MS, type Setup, type TakeTraffic, withServer } from '../server.js';

type OneAccount = Setup & { size: FleetSize };

const SMALL = { size: { clusters: 10, entries: 50, roles: 100 }, iam: { roles: 300, users: 50, policies: 100 } };
const LARGE = { size: { clusters: 100, entries: 100, roles: 1000 }, iam: { roles: 3000, users: 500, policies: 1000 } };

const EKS_CALLS_A_SECOND = 50;
const RUNS_A_MONTH = 2880;
const DOLLARS_A_GB_SECOND = 0.0000133;
/** Step Functions, 1 metric, 6 alarm metrics and the Slack secret, as bench/README.md prices them. */
const FIXED_DOLLARS = (RUNS_A_MONTH * 7 * 25) / 1e6 + 0.3 + 6 * 0.1 + 0.4;

const VARIABLES: Partial<Record<FunctionVariable, string>> = {
  STATE_BUCKET: 'bench',
  DESIRED_STATE_PARAMETER: DEFAULT_PARAMETER,
  ALLOW_REMEDIATION: 'false',
  ALARM_METRICS_ONLY: 'true',
  TOPIC_ARN: `arn:aws:sns:${REGION}:${ACCOUNT}:alerts`,
};

interface Execution {
  execution: string;
  takeTraffic: TakeTraffic;
}

async function invoke(
  name: keyof typeof DEFAULT_MEMORY,
  step: string,
  state: object,
  { execution, takeTraffic }: Execution,
) {
  const memory = DEFAULT_MEMORY[name];
  // Lambda's runtime gives nearly all of a function's memory to the heap, which lets garbage grow to that size.
  const heap = [`--max-old-space-size=${Math.round(memory * 0.9)}`, `--max-semi-space-size=${Math.round(memory / 20)}`];
  const event = JSON.stringify({ step, execution, state });
  const run = await measureNode([...heap, '--enable-source-maps', 'bench/function-process.mjs', name, event]);
  const { reply, readingSeconds } = JSON.parse(/^result (.*)$/m.exec(run.stdout)?.[1] ?? '');
  const { calls, eksCalls } = await takeTraffic();

  // Only the work between the first EKS call and the last can overlap with the wait for the rate limit.
  const share = Math.min(1, memory / WHOLE_VCPU);
  const billedSeconds =
    Math.max(eksCalls / EKS_CALLS_A_SECOND, readingSeconds / share) +
    (run.processorSeconds - readingSeconds) / share +
    ((calls - eksCalls) * LATENCY_MS) / 1000;
  const dollars = RUNS_A_MONTH * billedSeconds * (memory / 1024) * DOLLARS_A_GB_SECOND;
  return { ...run, name, memory, reply, calls, billedSeconds, dollars };
}

/** The three invocations of a scheduled run that finds no drift. */
async function scheduledRun(run: Execution) {
  const list = await invoke('list', 'start', {}, run);
  if (list.reply.next !== 'compare') throw new Error('The list function did not finish in one invocation.');
  const compare = await invoke('compare', 'compare', list.reply, run);
  const notify = await invoke('remediate', 'notify', compare.reply, run);
  if (compare.reply.findings + notify.reply.alertsSent > 0) throw new Error('The fleet was not in sync.');
  return [list, compare, notify];
}

/** Only a month's first run writes the history's checkpoints, so the second is the one to bill. */
function twoRuns(setup: OneAccount) {
  return withServer(setup, async (takeTraffic) => {
    Object.assign(process.env, VARIABLES);
    const clusters = setup.inside && [insideBlock(setup.inside)];
    const assertions = setup.iam && (await assertionsOfInit());
    const text = readFileSync(writeDesired(setup.size, { clusters, assertions }), 'utf8');
    const aws = await connect();
    const files = [{ name: 'access.yaml', text }];
    await publish(aws, { parameter: DEFAULT_PARAMETER, files }).finally(() => aws.close());
    await takeTraffic();

    const first = await scheduledRun({ execution: 'first', takeTraffic });
    return { first, later: await scheduledRun({ execution: 'later', takeTraffic }) };
  });
}

const dollars = (value: number) => `$${value.toFixed(2)}`;

/** `allowance` is for S3, SQS, SNS and logs. */
async function fleet(label: string, setup: OneAccount, bill?: { allowance: number; under: number }): Promise<Row[]> {
  const { first, later } = await twoRuns(setup);
  const invocations = later.map((one, index) => ({
    ...one,
    megabytes: Math.max(one.megabytes, first[index]?.megabytes ?? 0),
  }));
  const rows = invocations.map(
    (one): Row => ({
      measure: `${label}: ${one.name}`,
      result: `${one.megabytes} MB, ${seconds(one.processorSeconds)} of processor, ${one.calls} calls`,
      beside: `${seconds(one.billedSeconds)} billed, ${dollars(one.dollars)} a month`,
      target: [`under ${one.memory} MB`, one.megabytes < one.memory],
    }),
  );
  if (!bill) return rows;
  const lambda = invocations.reduce((sum, one) => sum + one.dollars, 0);
  const total = lambda + FIXED_DOLLARS + bill.allowance;
  return [
    ...rows,
    {
      measure: `${label}: a month, no dashboard`,
      result: dollars(total),
      beside: `${dollars(lambda)} of it Lambda`,
      target: [`under ${dollars(bill.under)}`, total < bill.under],
    },
  ];
}

export async function functions(): Promise<Row[]> {
  return [
    ...(await fleet('500 entries', SMALL, { allowance: 1, under: 4 })),
    ...(await fleet('10,000 entries', LARGE, { allowance: 1.5, under: 13 })),
    ...(await fleet('80,000 bindings', {
      size: { clusters: 40, entries: 10 },
      inside: { bindings: 2000, mappings: 200 },
    })),
  ];
}
