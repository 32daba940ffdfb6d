import { parse } from 'csv-parse/sync';
import { describe, expect, it } from 'vitest';
import { allowing } from '../../sandbox/demo-account.js';
import { addRemovals, holdEverywhere } from '../../shared/access/removal/of-answer.js';
import { inRows } from '../../shared/access/who/rows.js';
import { answerFrom } from '../../shared/access/who/who.js';
import { declaredIn } from '../../shared/compare/declared-at.js';
import { parseDesiredState, readAccess, whoHasAccess } from '../../shared/index.js';
import { DEFAULT_FUNCTION, DEFAULT_PARAMETER } from '../../shared/model/names.js';
import { pageData } from '../../shared/report/html/page-data.js';
import { selectAccess } from '../../shared/report/html/select/access.js';
import { stepsOfPaths } from '../../shared/report/html/select/removals.js';
import { pathsOf } from '../../shared/report/html/select/unpack.js';
import { whoCsv } from '../../shared/report/who/csv.js';
import { whoText } from '../../shared/report/who/text.js';
import { runCli, workspace } from '../support/cli.js';
import { binding, useSandbox } from '../support/sandbox.js';
import { arn, entry, mayAssume, SEED, sso, trusting, VPN } from './account.js';

const sandbox = useSandbox(SEED);
const read = (options = {}) => readAccess({ regions: ['eu-west-1'], ...options });

function stepsIn(inventory, ...principals: string[]) {
  const { access, selfGrant = [] } = whoHasAccess(inventory, principals[0] ? { principals } : {});
  const steps = [...access, ...selfGrant].flatMap(({ remove }) => [remove, ...(remove.also ?? [])]);
  return [...new Map(steps.map((step) => [step.key, step])).values()];
}

function answered(inventory, principals?: string[], declared?) {
  const answer = answerFrom(inventory, { principals });
  addRemovals(answer, inventory, declared);
  return answer;
}

function given(cluster: object, more = {}, options = {}) {
  sandbox.reset({ regions: ['eu-west-1'], clusters: [{ name: 'prod', ...cluster }], ...more });
  return read(options);
}

const heldFor = (reason: string) => ({
  key: expect.any(String),
  summary: expect.any(String),
  first: expect.stringContaining(reason),
});
const WHOLE_GROUP = 'That ends all that the group gives them, in every account.';
const RUNS = { command: expect.any(String) };
const admin = (principal: string) => entry(principal, ['ClusterAdmin']);

describe('the step', () => {
  it('is the one that takes least from others', async () => {
    const inventory = await read();
    const expected = {
      ana: ['Take ana out of the group Platform'],
      eve: ['Take the permission set Developers in account 111122223333 from eve', 'Take eve out of the group Dev'],
      dee: ['Take dee out of the group Dev'],
      Interns: ['Take the permission set Developers in account 111122223333 from the group Interns'],
      'user/grouped': ['Take user/grouped out of the IAM group jumpers in account 111122223333'],
      'user/trusted': ['Stop role/named in account 111122223333 from trusting user/trusted'],
      'user/builder': ['Stop role/pipeline in account 111122223333 from trusting user/builder'],
      'role/pipeline': ['Detach the policy eks from role/pipeline in account 111122223333'],
      'user/solo': ['Delete the access entry of user/solo on prod'],
      'gone@example.com': ['Take user dev:gone-example.com out of ClusterRoleBinding gone on prod'],
      dba: [`Revoke 10.2.0.0/16, 10.3.0.0/16 from dba on ${VPN}`],
    };
    const found = Object.keys(expected).map((name) => [name, stepsIn(inventory, name).map(({ summary }) => summary)]);
    expect(Object.fromEntries(found)).toEqual(expected);
    expect(stepsIn(inventory, 'cy')[0].note).toContain('SCIM');
    expect(stepsIn(inventory, 'ana')[0].note).toBe(WHOLE_GROUP);
    expect(stepsIn(inventory).filter(({ command, edit, first }) => !command && !edit && !first)).toEqual([]);
  });

  it('leaves a binding alone whose user name others share', async () => {
    const named = (name: string) => entry(arn(name), [], { username: 'ops' });
    const kubernetes = { objects: [binding('ops', 'ClusterRole view', 'User ops')] };
    const inventory = await given({ entries: [named('user/a'), named('user/b')], kubernetes });
    expect(stepsIn(inventory, 'user/a')).toMatchObject([{ summary: 'Delete the access entry of user/a on prod' }]);
  });

  it('edits an inline policy that allows more, even of other services', async () => {
    const Statement = [mayAssume('role/ops'), allowing({ Action: 's3:*', Resource: '*' })].flatMap(
      (one) => one.Statement,
    );
    const principals = [{ arn: arn('user/a'), policies: { work: { Statement } } }];
    const [step] = stepsIn(await given({ entries: [entry(arn('role/ops'), ['View'])] }, { principals }), 'user/a');
    expect(step.edit).toBe(`Change statement 1 so that it no longer allows sts:AssumeRole on ${arn('role/ops')}.`);
  });

  it('is said once in the text, only for a name, and for each person in the CSV', async () => {
    const inventory = await read();
    expect(whoText(answered(inventory, ['ana'])).match(/delete-group-membership/g)).toHaveLength(1);
    expect(whoText(answered(inventory))).not.toContain('To remove it');
    const lines = parse([...whoCsv(answered(inventory))].join(''), { columns: true });
    expect(lines.filter(({ row, remove }) => row !== 'note' && !remove)).toEqual([]);
    expect(new Set(lines.filter(({ person }) => person === 'ben').map(({ remove }) => remove))).toEqual(
      new Set([`Take ben out of the group Platform. ${WHOLE_GROUP}`]),
    );
  });

  it("is the holder's on the page, and the person's on a page about them", async () => {
    const inventory = await read();
    function onPage(answer?) {
      const data = pageData({ accounts: [{ inventory }], answer });
      const { answers } = selectAccess(data, { tab: 'access' }).clusters;
      const { ways } = answers.find(({ holder }) => holder.principal === sso('Developers'));
      return stepsOfPaths(data, pathsOf(data, ways)).steps.map(({ summary }) => summary);
    }
    expect(onPage()).toContain('Take AmazonEKSViewPolicy from the access entry of Developers (SSO) on prod');
    expect(onPage(answerFrom(inventory, { principals: ['cy'] }))).toEqual(['Take cy out of the group Dev']);
  });

  it('is found for a binding to the session of someone who has gone', async () => {
    const { access } = whoHasAccess(await read(), { principals: ['gone@example.com'] });
    expect(access).toMatchObject([{ principal: sso('Developers'), dormant: true }]);
    expect(access[0].people).toBeUndefined();
  });

  it('says which block declares it', async () => {
    const inventory = await read();
    const state = parseDesiredState([
      {
        name: 'access.yaml',
        text: `version: 1
regions: [eu-west-1]
clusters:
  - name: prod
    accessEntries:
      - { principalArn: "${arn('user/both')}", accessPolicies: [{ policyArn: AmazonEKSViewPolicy, accessScope: { type: cluster } }] }
vpnEndpoints:
  - { id: ${VPN}, authorizationRules: [{ targetNetworkCidr: 10.2.0.0/16, accessGroupId: dba }] }
`,
      },
    ]);
    const { access } = inRows(answered(inventory, ['user/both', 'dba'], declaredIn(inventory, state)));
    expect(access.map(({ via, remove }) => [via.at(-1), remove.declaredAt])).toEqual([
      ['AmazonEKSAdminViewPolicy', undefined],
      ['AmazonEKSViewPolicy', ['access.yaml:6']],
      ['authorization rules', ['access.yaml:8']],
    ]);
  });
});

describe('a command is withheld', () => {
  it('from the last admin, and from two who are asked about together', async () => {
    const inventory = await given({ entries: [admin(arn('user/a')), admin(arn('user/b'))] });
    expect(stepsIn(inventory, 'user/a')).toMatchObject([RUNS]);
    expect(stepsIn(inventory, 'user/a', 'user/b')).toEqual(
      Array(2).fill(heldFor('last working cluster admin of prod')),
    );
    const abroad = admin('arn:aws:iam::999988887777:role/unconfirmed');
    expect(stepsIn(await given({ entries: [admin(arn('user/a')), abroad] }), 'user/a')).toEqual([
      heldFor('last working'),
    ]);
  });

  it('from the last enabled person behind the admins, in every account', async () => {
    const directory = (users: object[]) => ({
      directory: { ...SEED.directory, users, groups: [{ name: 'Platform', members: ['ana', 'ben'] }] },
    });
    const entries = [admin(sso('Admins'))];
    const both = await given({ entries }, directory([]));
    expect(stepsIn(both, 'ana')).toMatchObject([RUNS]);
    expect(stepsIn(both, 'Platform')).toEqual([heldFor('last working')]);
    const alone = await given({ entries }, directory([{ name: 'ben', disabled: true }]));
    const held = [{ ...heldFor('last working'), note: WHOLE_GROUP }];
    expect(stepsIn(alone, 'ana')).toEqual(held);
    expect(stepsIn(alone, 'ben')).toMatchObject([RUNS]);

    const [here, there] = [answered(both, ['ana']), answered(alone, ['ana'])];
    holdEverywhere({ ...here, routes: [...here.routes, ...there.routes] });
    expect(here.routes[0].removals).toEqual(held);
  });

  it("from the only one who can assume the admins' role, and from the account's last administrator", async () => {
    const principals = [arn('user/a'), { arn: arn('role/boss'), trustPolicy: trusting(arn('user/a')) }];
    expect(stepsIn(await given({ entries: [admin(arn('role/boss'))] }, { principals }), 'user/a')).toEqual([
      heldFor('last working'),
    ]);
    const owner = { principals: [{ arn: arn('user/owner'), attached: ['AdministratorAccess'] }] };
    expect(stepsIn(await given({ entries: [admin(arn('user/a'))] }, owner), 'user/owner')).toMatchObject([
      heldFor('last administrator'),
    ]);
  });

  it('where an entry hides a mapping, or may', async () => {
    const cluster = {
      authenticationMode: 'API_AND_CONFIG_MAP',
      entries: [entry(arn('user/a'), ['View'])],
      kubernetes: {
        awsAuth: { mapUsers: `- { userarn: "${arn('user/a')}", username: a, groups: [system:masters] }` },
        objects: [binding('all', 'ClusterRole view', 'Group system:authenticated')],
      },
    };
    const [policy, whole] = stepsIn(await given(cluster), 'user/a');
    expect(policy.command).toContain('disassociate-access-policy');
    expect(whole).toEqual(heldFor('hides a mapping'));
    const [unread] = stepsIn(await given(cluster, {}, { kubernetes: false }), 'user/a');
    expect(unread.command).toContain('disassociate-access-policy');
  });

  it("from the nodes' and AWS's own sign-in, though not from what was added to it", async () => {
    const linked = arn('role/aws-service-role/eks.amazonaws.com/AWSServiceRoleForAmazonEKS');
    const groups = '[system:bootstrappers, system:nodes, readers]';
    const inventory = await given({
      authenticationMode: 'API_AND_CONFIG_MAP',
      entries: [entry(arn('role/nodes'), [], { type: 'EC2_LINUX' }), entry(linked, [], { username: 'eks:managed' })],
      kubernetes: {
        awsAuth: { mapRoles: `- { rolearn: "${arn('role/old-nodes')}", groups: ${groups} }` },
        objects: [binding('read', 'ClusterRole view', 'Group readers', 'Group system:authenticated')],
      },
    });
    expect(stepsIn(inventory, 'nodes')).toEqual([heldFor('drop out of the cluster')]);
    expect(stepsIn(inventory, linked)).toEqual([heldFor('AWS signs in')]);
    const mapped = stepsIn(inventory, 'old-nodes');
    expect(mapped).toContainEqual(heldFor('drop out of the cluster'));
    expect(mapped.flatMap(({ edit }) => edit ?? [])).toEqual([expect.stringContaining('remove readers from')]);
  });

  it('from what a name only shares with everyone', async () => {
    const rules = [
      { targetNetworkCidr: '10.1.0.0/16', authorizeAllGroups: true },
      { targetNetworkCidr: '10.2.0.0/16', accessGroupId: 'dba' },
    ];
    const objects = [binding('all', 'ClusterRole view', 'Group system:serviceaccounts')];
    const inventory = await given({ kubernetes: { objects } }, { vpnEndpoints: [{ id: VPN, rules }] });
    const { access } = whoHasAccess(inventory, { principals: ['dba'], endpoints: [VPN] });
    expect(Object.fromEntries(access.map(({ principal, remove }) => [principal, remove]))).toEqual({
      '*': heldFor('not theirs alone'),
      dba: expect.objectContaining(RUNS),
    });
    expect(stepsIn(inventory, 'web/app')).toEqual([heldFor('not theirs alone')]);
    expect(stepsIn(inventory, 'group system:serviceaccounts')).toMatchObject([RUNS]);
  });

  it('where a policy also denies', async () => {
    const Statement = [
      ...mayAssume('role/ops').Statement,
      ...allowing({ Effect: 'Deny', Action: 's3:*', Resource: '*' }).Statement,
    ];
    const more = {
      managedPolicies: { mixed: { Statement } },
      principals: [{ arn: arn('user/a'), attached: ['mixed'] }],
    };
    expect(stepsIn(await given({ entries: [entry(arn('role/ops'), ['View'])] }, more), 'user/a')).toMatchObject([
      heldFor('Deny'),
    ]);
  });

  it('where a wider VPN rule would decide, or none would be left', async () => {
    const rule = (targetNetworkCidr: string, accessGroupId: string) => ({ targetNetworkCidr, accessGroupId });
    const vpn = (...rules: object[]) => given({}, { vpnEndpoints: [{ id: VPN, rules }] });
    const inventory = await vpn(rule('10.0.0.0/8', 'staff'), rule('10.3.0.0/24', 'dba'), rule('10.3.0.0/24', 'sre'));
    expect(stepsIn(inventory, 'dba')).toMatchObject([RUNS]);
    expect(stepsIn(inventory, 'dba', 'sre')).toEqual(Array(2).fill(heldFor('staff reach 10.3.0.0/24')));
    expect(stepsIn(await vpn(rule('10.3.0.0/24', 'dba')), 'dba')).toEqual([heldFor('no rule left')]);
  });
});

describe('who NAME --expect-none', () => {
  it.each([
    ['user/attached', 2, 'ACCESS IS LEFT'],
    ['user/builder', 2, 'ACCESS IS LEFT'],
    ['dee', 2, 'ACCESS IS LEFT'],
    ['gone@example.com --deleted', 2, 'ACCESS IS LEFT'],
    ['idle', 0, 'This covers account 111122223333 only, narrowed by --region eu-west-1.'],
    ['cy --grade admin', 0, 'narrowed by --region eu-west-1 --grade admin.'],
    ['ana !Platform', 1, 'only with --deleted'],
    ['ana !Platform --deleted', 2, 'ACCESS IS LEFT'],
    ['ana@example.com --deleted', 3, 'Did you mean ana?'],
    ['idle --no-iam', 3, 'what was not read'],
    ['zachary', 3, 'add --deleted'],
    ['zachary --deleted', 0, 'NO ACCESS IS LEFT'],
    ['zachary --deleted --no-people', 3, 'what was not read'],
    ['ivi --deleted', 3, "Did you mean ivy? If that is someone else, add '!ivy'"],
    ['ivi !ivy --deleted', 0, 'NO ACCESS IS LEFT'],
    ['ana --unused 90d', 1, 'cannot be used with'],
    ['--cluster prod', 1, 'needs a name'],
  ])('%s exits with %i', async (words, code, verdict) => {
    sandbox.account.directory.putUser('idle');
    const result = await runCli(['who', ...words.split(' '), '--expect-none', '--region', 'eu-west-1']);
    expect(result).toMatchObject({ code, [code === 1 ? 'stderr' : 'stdout']: expect.stringContaining(verdict) });
  });

  const prove = (words: string) => runCli(['who', ...words.split(' '), '--expect-none', '--region', 'eu-west-1']);
  const OTHER = '999988887777';
  const abroad = (name: string) => `arn:aws:iam::${OTHER}:${name}`;
  const trusted = (who: string, more = {}) => ({ arn: arn('role/guest'), trustPolicy: trusting(who), ...more });

  it.each([
    ['a role trusts an unread account', 'idle', trusted(abroad('root')), 3, `add '!${OTHER}'`],
    ["that account is a third party's", `idle !${OTHER}`, trusted(abroad('root')), 0, `no role in ${OTHER}`],
    ['that role has less than is asked', 'idle --grade admin', trusted(abroad('root')), 0, 'NO ACCESS'],
    ['that role can let itself in', 'idle --grade admin', trusted(abroad('root'), { attached: ['eks'] }), 3, OTHER],
    ["it trusts only that account's user", 'idle', trusted(abroad('user/bob')), 0, 'NO ACCESS'],
    ['it trusts anyone', 'idle', trusted('*'), 3, 'trusts anyone'],
    ["an unread account's role has an entry", 'idle', { arn: abroad('role/guest') }, 3, OTHER],
  ])('judges a chain from outside where %s', async (_, words, guest, code, verdict) => {
    const principals = [...SEED.principals, ...(guest.arn.includes(OTHER) ? [] : [guest])];
    sandbox.reset({ ...SEED, principals });
    sandbox.account.putEntry('prod', entry(guest.arn, ['View']));
    sandbox.account.directory.putUser('idle');
    const result = await prove(words);
    expect([result.code, result.stdout.trim().split('\n').at(-1)]).toEqual([code, expect.stringContaining(verdict)]);
  });

  it.each([
    ['idle', 3, ['idle can still sign in']],
    ['off', 0, []],
    ['zachary --deleted', 0, []],
    ['idle --cluster prod', 0, []],
  ])('beside a VPN rule for all groups, %s exits with %i', async (words, code, unproven) => {
    const directory = { ...SEED.directory, users: ['idle', { name: 'off', disabled: true }] };
    const vpnEndpoints = [{ id: VPN, rules: [{ targetNetworkCidr: '10.0.0.0/16' }] }];
    sandbox.reset({ ...SEED, directory, vpnEndpoints });
    const result = await prove(`${words} --format json`);
    const answer = JSON.parse(result.stdout);
    expect([result.code, answer.complete, answer.unproven ?? []]).toEqual([
      code,
      code === 0,
      unproven.map((text) => expect.stringContaining(text)),
    ]);
  });

  it.each([
    ['is refused', 0, 'ListUsers', 'may still be able to sign in'],
    ['is longer than a question reads', 5000, 'nothing', 'zed can still sign in'],
  ])('does not take a person for deleted when the list of users %s', async (_, others, operation, verdict) => {
    const users = [...Array.from({ length: others }, (_, index) => `user-${index}`), 'zed'];
    const vpnEndpoints = [{ id: VPN, rules: [{ targetNetworkCidr: '10.0.0.0/16' }] }];
    const principals = [...SEED.principals, { arn: arn('user/zed') }];
    sandbox.reset({ ...SEED, principals, directory: { ...SEED.directory, users }, vpnEndpoints });
    sandbox.fail({ service: 'identitystore', operation, error: 'denied' });
    const result = await prove('zed --deleted');
    expect([result.code, result.stdout]).toEqual([3, expect.stringContaining(verdict)]);
  });

  it('knows that a person can still sign in, though the store refuses to list its users', async () => {
    const vpnEndpoints = [{ id: VPN, rules: [{ targetNetworkCidr: '10.0.0.0/16' }] }];
    const entries = [entry(sso('Developers'), [], { username: 'dev:{{SessionName}}' })];
    const kubernetes = { objects: [binding('eve', 'ClusterRole view', 'User dev:eve')] };
    sandbox.reset({ ...SEED, clusters: [{ name: 'prod', entries, kubernetes }], vpnEndpoints });
    sandbox.fail({ service: 'identitystore', operation: 'ListUsers', error: 'denied' });
    const result = await prove('cy');
    expect([result.code, result.stdout]).toEqual([3, expect.stringContaining('cy can still sign in')]);
  });

  it('proves nothing about a person while a whole account has access', async () => {
    const kubernetes = {
      awsAuth: { mapAccounts: '- "111122223333"' },
      objects: [binding('all', 'ClusterRole edit', 'Group system:authenticated')],
    };
    const cluster = { authenticationMode: 'API_AND_CONFIG_MAP', kubernetes };
    const inventory = await given(cluster, { directory: SEED.directory, principals: [arn('user/a')] });
    const { complete, cannotSee } = whoHasAccess(inventory, { principals: ['cy'] });
    expect([complete, cannotSee]).toEqual([false, expect.arrayContaining([expect.stringContaining('mapAccounts')])]);
    expect(whoHasAccess(inventory, { principals: ['a'] })).toMatchObject({
      complete: true,
      access: [{ grade: 'write' }],
    });
  });

  it("says that the stack's desired state declares it, where there is no file", async () => {
    const text = `version: 1
regions: [eu-west-1]
vpnEndpoints:
  - { id: ${VPN}, authorizationRules: [{ targetNetworkCidr: 10.2.0.0/16, accessGroupId: dba }] }
`;
    const variables = { STATE_BUCKET: 'state', DESIRED_STATE_PARAMETER: DEFAULT_PARAMETER };
    sandbox.account.functions.set(`eu-west-1/${DEFAULT_FUNCTION}`, async () => ({}));
    sandbox.account.functionVariables.set(`eu-west-1/${DEFAULT_FUNCTION}`, variables);
    const published = await runCli(['publish', 'access.yaml'], { cwd: workspace({ 'access.yaml': text }) });
    expect(published).toMatchObject({ code: 0 });
    const { stdout } = await runCli(['who', 'dba', '--region', 'eu-west-1'], { cwd: workspace({}) });
    expect(stdout).toMatch(/Declared at \S+:4\./);
  });

  it('answers beside a default file that is broken', async () => {
    const result = await runCli(['who', 'ana', '--region', 'eu-west-1'], { cwd: workspace({ 'access.yaml': 'a: [' }) });
    expect(result).toMatchObject({ code: 0, stderr: expect.stringContaining('could not be read') });
  });
});
