// On random accounts, every command that says who has access names the same holders, people, assumers and grades.
import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import { beforeAll, describe, expect, it } from 'vitest';
import { binding, role, rule } from '../../sandbox/kubernetes/manifests.js';
import { describeAssumer } from '../../shared/model/assumer.js';
import { permissionSetOf } from '../../shared/model/principal.js';
import { csvOfView } from '../../shared/report/html/select/csv.js';
import { at, cli, useWorld } from './harness.js';

const WORLDS = Number(process.env.WORLDS ?? 6);
const QUESTIONS = 5;

const iam = (name) => `arn:aws:iam::111122223333:${name}`;
const sso = (name) => iam(`role/aws-reserved/sso.amazonaws.com/AWSReservedSSO_${name}_0123456789abcdef`);
const trusting = (AWS) => ({ Statement: { Effect: 'Allow', Action: 'sts:AssumeRole', Principal: { AWS } } });

const allowing = (Action, Resource = '*') => ({ Statement: { Effect: 'Allow', Action, Resource } });

const PLAIN = ['role/ci', 'role/on-call', 'role/jump', 'user/intern'].map(iam);
const PRINCIPALS = [sso('Developers'), sso('Platform'), ...PLAIN];
/** These have no entry, and get in only by assuming a role or by letting themselves in. */
const CALLERS = ['user/bot', 'role/runner'].map(iam);
const PRINCIPAL_NAMES = ['on-call', 'intern', 'Platform', 'bot', 'runner'];
const ORDINARY_ROLES = [...PLAIN, ...CALLERS].filter((arn) => arn.includes(':role/'));
const SESSION = 'arn:aws:sts::111122223333:assumed-role/AWSReservedSSO_Developers_0123456789abcdef/cleo';
const GROUPS = ['developers', 'operators', 'auditors'];
const NAMESPACES = ['web', 'delivery', 'kube-system'];
const SUBJECTS = [
  ...GROUPS.map((name) => `Group ${name}`),
  ...['Group system:authenticated', 'Group okta:ops', 'User dev:ana', 'User dev:cleo', 'User robot'],
  ...['ServiceAccount delivery/deployer', 'ServiceAccount web/app'],
];
const ROLES = [
  role('secret-reader', rule('get', '', 'secrets')),
  role('secret-maker', rule('create', '', 'secrets')),
  role('impersonator', rule('impersonate', '', 'users', 'robot')),
];

const one = (values) => fc.constantFrom(...values);
const some = (values, maxLength = 2) => fc.subarray(values, { maxLength });
const maybe = (values) => fc.option(one(values), { nil: undefined, freq: 2 });

const policy = fc.record({
  policyArn: one(['ClusterAdmin', 'Edit', 'View', 'AdminView'].map((name) => `AmazonEKS${name}Policy`)),
  accessScope: some([...NAMESPACES, 'de*']).map((namespaces) =>
    namespaces.length > 0 ? { type: 'namespace', namespaces } : { type: 'cluster' },
  ),
});
const entry = fc.record({
  principalArn: one(PRINCIPALS),
  username: maybe(['dev:{{SessionName}}']),
  kubernetesGroups: some(GROUPS),
  accessPolicies: fc.uniqueArray(policy, { selector: ({ policyArn }) => policyArn, maxLength: 2 }),
});
const mapping = fc.record({
  rolearn: one(PLAIN.slice(0, 3)),
  username: one(['robot', 'dev:{{SessionName}}']),
  groups: some([...GROUPS, 'system:masters']),
});
const bound = fc.tuple(
  maybe(NAMESPACES),
  one(['cluster-admin', 'edit', 'view', ...ROLES.map(({ metadata }) => metadata.name)]),
  one(SUBJECTS),
);
const cluster = fc.record({
  authenticationMode: one(['API', 'API_AND_CONFIG_MAP']),
  entries: fc.uniqueArray(entry, { selector: ({ principalArn }) => principalArn, minLength: 2, maxLength: 5 }),
  identityProviders: some(
    [{ name: 'okta', issuerUrl: 'https://id.example.com', groupsClaim: 'groups', groupsPrefix: 'okta:' }],
    1,
  ),
  kubernetes: fc.record({
    awsAuth: fc.record({
      mapRoles: fc.array(mapping, { maxLength: 2 }).map(JSON.stringify),
      mapAccounts: some(['111122223333', '444455556666']).map(JSON.stringify),
    }),
    objects: fc
      .array(bound, { minLength: 3, maxLength: 8 })
      .map((all) => [
        ...ROLES,
        ...all.map(([namespace, name, subject], n) =>
          binding(`${namespace ? `${namespace}/` : ''}grant-${n}`, `ClusterRole ${name}`, subject),
        ),
      ]),
  }),
});
const trustPolicy = fc
  .tuple(
    one([iam('root'), iam('root'), ...PRINCIPALS, ...CALLERS, 'arn:aws:iam::444455556666:root', SESSION]),
    maybe([{ Bool: { 'aws:MultiFactorAuthPresent': 'true' } }]),
  )
  .map(([AWS, Condition]) => ({ Statement: { ...trusting(AWS).Statement, Condition } }));
const identityPolicies = some([
  ...[allowing('*'), allowing('eks:*'), allowing('sts:AssumeRole')],
  ...ORDINARY_ROLES.map((arn) => allowing('sts:AssumeRole', arn)),
  { Statement: { Effect: 'Deny', Action: 'sts:AssumeRole', Resource: iam('role/on-call') } },
]).map((documents) => Object.fromEntries(documents.map((document, n) => [`own-${n}`, document])));
const principal = (arn) =>
  fc.record({
    arn: fc.constant(arn),
    policies: identityPolicies,
    ...(ORDINARY_ROLES.includes(arn) && { trustPolicy }),
  });
const question = fc.record({
  who: maybe(['ana', 'cleo', 'Engineering', ...PRINCIPAL_NAMES, 'group developers', 'delivery/deployer']),
  grade: maybe(['cluster-admin', 'write']),
  namespace: fc.option(one(NAMESPACES), { nil: undefined, freq: 2 }),
});
const world = fc.record({
  clusters: fc.tuple(cluster, cluster, cluster).map((all) => all.map((own, n) => ({ name: `cluster-${n}`, ...own }))),
  principals: fc.tuple(...[...PRINCIPALS, ...CALLERS].map(principal)),
  questions: fc.array(question, { minLength: QUESTIONS, maxLength: QUESTIONS }),
});

const directory = {
  groups: [{ name: 'Engineering', members: ['ana', 'cleo', 'dan'] }],
  permissionSets: [
    { name: 'Developers', groups: ['Engineering'] },
    { name: 'Platform', users: ['ana', 'ben'] },
  ],
};

const SETS_OF = { ana: ['Developers', 'Platform'], ben: ['Platform'], cleo: ['Developers'], dan: ['Developers'] };

/** The history leaves out the service accounts that cannot become admin, since they come and go with each deployment. A dormant binding is no access that the person had. */
const isRecorded = ({ principal, grade, escalation, dormant }) =>
  !dormant && (!principal.startsWith('serviceaccount ') || grade === 'cluster-admin' || Boolean(escalation));

function holdersIn(rows, isKept = () => true) {
  const lines = rows
    .map((row) => ({ ...row, principal: row.principal ?? row.subject }))
    .filter((row) => row.grade && row.grade !== 'none' && isKept(row))
    .map(({ target, principal, person, grade, namespaces, escalation, condition, assumed_by }) =>
      [target, principal, person, grade, namespaces, escalation, condition, assumed_by]
        .map((part) => part ?? '')
        .join(' | '),
    );
  return [...new Set(lines)].sort();
}

const selfGrantsIn = (rows) =>
  rows
    .filter(({ row }) => row === 'self-grant')
    .map(({ target, principal, person, via, condition, note }) =>
      [target, principal, person, via, condition, note].join(' | '),
    )
    .sort();

const csv = (text) => parse(text, { columns: true, bom: true });
const seen = { answers: 0, people: 0, waysUp: 0, conditions: 0, assumers: 0, chains: 0, selfGrants: 0 };

describe.each(fc.sample(world, { seed: 21, numRuns: WORLDS }))('account %#', ({ clusters, principals, questions }) => {
  useWorld({ regions: ['eu-west-1'], principals, clusters, directory }, {});

  let page: never;
  beforeAll(async () => {
    at('11-30T13:00');
    expect((await cli('init')).code).toBe(0);
    expect(await cli('scan --state state')).toMatchObject({ code: 0 });
    page = JSON.parse(/id="data"[^>]*>(.*?)<\/script>/s.exec((await cli('who --format html')).stdout)[1]);
  });

  it.each([{}, ...questions])('gives one answer to %j', async ({ who, grade, namespace }) => {
    const filters = [grade && `--grade ${grade}`, namespace && `--namespace ${namespace}`].filter(Boolean).join(' ');
    const ask = async (format) => (await cli(`who ${who ? `'${who}'` : ''} ${filters} --format ${format}`)).stdout;
    const rows = JSON.parse(await ask('json')).access.flatMap(({ people, namespaces, ...row }) => {
      const cells = { ...row, namespaces: namespaces?.join(' ') };
      const lineOf = (person, assumers) => ({
        ...{ ...cells, person },
        assumed_by: assumers.map((assumer) => describeAssumer(assumer, row.account)).join('; '),
      });
      const { assumedBy = [] } = row;
      const setsOf = (person) =>
        assumedBy.filter(({ principal }) => SETS_OF[person].includes(permissionSetOf(principal)));
      const lines = (people ?? []).flatMap((person) =>
        (setsOf(person)[0] ? setsOf(person).map((set) => [set]) : [[]]).map((own) => lineOf(person, own)),
      );
      const isAllPeople = lines[0] && assumedBy.every((one) => people.some((person) => setsOf(person).includes(one)));
      return isAllPeople ? lines : [...lines, lineOf('', assumedBy)];
    });
    const listed = csv(await ask('csv'));
    const past = await cli(
      `history --state state --at 2026-11-30T13:00Z ${who ? `--principal '${who}'` : ''} ${filters} --format csv`,
    );
    const shown = csvOfView(page, { tab: 'access', who: who && `"${who}"`, grade, namespace, components: 'shown' });

    expect(holdersIn(listed)).toEqual(holdersIn(rows));
    expect(selfGrantsIn(csv(shown))).toEqual(selfGrantsIn(listed));
    // The history has no filter for a namespace.
    if (!namespace) expect(holdersIn(csv(past.stdout))).toEqual(holdersIn(rows, isRecorded));
    // The page holds no list of IAM's roles, so for a role or a user it shows the whole account that is mapped.
    const isComparable = ({ via }) => !PRINCIPAL_NAMES.includes(who) || !/^aws-auth(,| > )account /.test(via);
    expect(holdersIn(csv(shown), isComparable)).toEqual(holdersIn(rows, isComparable));
    seen.assumers += Number(rows.some(({ assumedBy }) => assumedBy?.length));
    seen.chains += Number(rows.some(({ assumedBy }) => assumedBy?.some(({ through }) => through.length > 0)));
    seen.selfGrants += Number(selfGrantsIn(listed).length > 0);
    seen.answers += Number(rows.length > 0);
    seen.people += Number(rows.some(({ person }) => person));
    seen.waysUp += Number(rows.some(({ escalation }) => escalation));
    seen.conditions += Number(rows.some(({ condition }) => condition));
  });
});

it('met people, ways up, conditions, chains and self-grants in many of those answers', () => {
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(WORLDS);
});
