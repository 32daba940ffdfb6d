import { split } from 'shlex';
import { beforeEach, onTestFinished } from 'vitest';
import { connect } from '../../shared/aws/connection.js';
import { s3Store } from '../../shared/store/s3.js';
import { runCli, workspace } from '../support/cli.js';
import { useSandbox } from '../support/sandbox.js';

export const [ACCOUNT, MEMBER] = ['111122223333', '222222222222'];
export const GRANT = 'grant responder --cluster prod --for 1h --reason outage --yes';

const arn = (name: string, account = ACCOUNT) => `arn:aws:iam::${account}:role/${name}`;
const admin = (name: string, account: string) => ({
  principalArn: arn(name, account),
  accessPolicies: [{ policyArn: 'AmazonEKSClusterAdminPolicy', accessScope: { type: 'cluster' as const } }],
});

export function documentOf({ lends = true } = {}): string {
  const onRequest = lends ? [{ ...admin('responder', '${account}'), onRequest: '4h' }] : [];
  const clusters = [{ name: 'prod', accessEntries: [admin('ops', '${account}'), ...onRequest] }];
  return JSON.stringify({ version: 1, regions: ['eu-west-1'], clusters });
}

const seedOf = (account: string) => ({
  account,
  regions: ['eu-west-1', 'us-east-1'],
  principals: ['ops', 'responder', 'break-glass', 'stray'].map((name) => ({ arn: arn(name, account) })),
  clusters: [{ name: 'prod', authenticationMode: 'API' as const, entries: [admin('ops', account)] }],
});

/** Two accounts, each with a cluster on which admin is on request, and a working directory with their `access.yaml`. */
export function useLendingAccount() {
  const sandbox = useSandbox({ ...seedOf(ACCOUNT), accounts: [{ ...seedOf(MEMBER), assumableRoles: ['operator'] }] });
  let cwd: string;
  beforeEach(() => {
    cwd = workspace({ 'access.yaml': documentOf() });
  });
  const hasIn = (account: string, name: string) =>
    sandbox.accounts.get(account).cluster('prod').entries.has(arn(name, account));

  return {
    sandbox,
    cwd: () => cwd,
    run: (command: string, env?) => runCli(command.split(' '), { cwd, env }),
    /** Runs the last command that the text suggests, from an empty directory. */
    paste: (text: string, env?) => runCli(split([...text.matchAll(/^ {2}access-drift (.*)$/gm)].at(-1)[1]), { env }),
    has: (name: string) => hasIn(ACCOUNT, name),
    hasIn,
    add(...names: string[]) {
      for (const name of names) sandbox.account.putEntry('prod', { principalArn: arn(name) });
    },
    writes: () => sandbox.calls.filter(({ write, service }) => write && service === 'eks'),
    async storeIn(bucket: string) {
      const aws = await connect();
      onTestFinished(() => aws.close());
      return s3Store(aws, bucket);
    },
  };
}
