import { randomBytes } from 'node:crypto';
import type { Aws } from '../aws/connection.js';
import type { DesiredSource } from '../model/desired.js';
import { UserError } from '../model/errors.js';
import type { FunctionVariable } from '../model/names.js';
import type { Progress } from '../model/report.js';
import type { Severity } from '../model/severity.js';
import type { Suggest } from '../model/suggestion.js';
import type { Sources } from '../model/target.js';
import type { Trail } from '../sources/trail/trail.js';
import type { Store } from '../store/store.js';

/** All that differs between a run on a laptop and one in the stack. */
export interface RunContext {
  aws: Aws;
  desired: DesiredSource;
  /** Where `desired` is. `isAssumed`: nobody named it, and it is only the working directory's file. */
  desiredAt?: { location: string; isAssumed: boolean };
  /** Without one, a run remembers nothing and cannot repair. */
  store?: Store;
  /** For a run without a store: one to read the grants from. */
  grantStore?: Store;
  /** The desired state whose `onRequest` those grants rest on, where it is not this run's own. */
  lender?: DesiredSource;
  /** Its credentials are the stack's, and not those of whoever asked. */
  actsForOthers?: boolean;
  runId: string;
  /** A command to print, pinned to this run's account, store and region. */
  suggest: Suggest;
  /** Where to learn who made a change. Left out: nobody is named. */
  trail?: Trail;
  /** For every read of the run, unless its own scope says otherwise. */
  sources?: Sources;
  /** In epoch milliseconds. */
  deadline?: number;
  /** Ends a read at once, and a repair after the write in flight. */
  signal?: AbortSignal;
  onProgress?(progress: Progress): void;
  /** Called before a repair's first write. `unlock` is for a process that must exit before the repair has ended. */
  onWriting?(run: { runId: string; unlock(): Promise<void> }): void;
  /** The lowest severity that alerts. */
  minimumSeverity?: Severity;
  /** Whether unattended runs may write, which alerts need to know in order to say what happens next. */
  canEnforce?: boolean;
  /** Multiplies every pause between a repair's calls. Below 1 it exceeds AWS's limits, and suits only a simulation. */
  pace?: number;
}

/** Sorts by time, and is short enough to type. */
export function newRunId(now: Date): string {
  const time = now.toISOString().slice(0, 19).replaceAll(/[-:]/g, '').replace('T', '-');
  return `${time}-${randomBytes(3).toString('hex')}`;
}

export function storeOf({ store }: RunContext): Store {
  if (!store)
    throw new UserError('This needs stored state. Use --deployed, or name a directory or a bucket with --state.');
  return store;
}

/** The stack can only turn a source off. Otherwise the desired state decides. */
export function sourcesOfStack(variables: Partial<Record<FunctionVariable, string>>): Sources {
  const offIf = (name: FunctionVariable) => (variables[name] === 'false' ? false : undefined);
  return {
    kubernetes: offIf('READ_KUBERNETES'),
    iam: offIf('READ_IAM'),
    people: offIf('READ_PEOPLE'),
    logs: offIf('READ_LOGS'),
  };
}
