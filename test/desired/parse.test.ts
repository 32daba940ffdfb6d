import { describe, expect, it } from 'vitest';
import { LISTED_POLICIES, UNLISTED_POLICIES } from '../../sandbox/account/access-policies.js';
import { parseDesiredState } from '../../shared/desired/parse.js';

const HEAD = 'version: 1\nregions: [eu-west-1]\n';
const ROLE = 'arn:aws:iam::111122223333:role/ops';

const parse = (...texts) => parseDesiredState(texts.map((text, index) => ({ name: `${'abc'[index]}.yaml`, text })));
/** The item's first line is line 6. */
const withEntry = (...lines) => `${HEAD}clusters:\n- name: prod\n  accessEntries:\n  - ${lines.join('\n    ')}\n`;
const withRule = (rule) => `${HEAD}vpnEndpoints:\n- id: "*"\n  authorizationRules:\n  - { ${rule} }\n`;
const entry = (...lines) => parse(withEntry(`principalArn: ${ROLE}`, ...lines)).clusters[0].accessEntries[0];
const rule = (text) => parse(withRule(text)).vpnEndpoints[0].authorizationRules[0];

function faults(...texts) {
  try {
    parse(...texts);
  } catch (error) {
    expect(error.name).toBe('UserError');
    return error.message.split('\n  ').slice(1);
  }
  return [];
}

describe('a valid document', () => {
  it('gets the defaults', () => {
    expect(parse(HEAD)).toEqual({
      regions: ['eu-west-1'],
      mode: 'notify',
      unmanaged: 'medium',
      limits: { maxRemovals: 10, graceMs: 900_000 },
      groupNames: new Map(),
      clusters: [],
      vpnEndpoints: [],
    });
    expect(entry()).toEqual({
      line: 6,
      principalArn: ROLE,
      type: 'STANDARD',
      kubernetesGroups: [],
      accessPolicies: [],
    });
  });

  it('keeps an empty list of entries apart from no list', () => {
    const { clusters } = parse(
      `${HEAD}clusters:\n- { name: a, accessEntries: [] }\n- { name: b, authenticationMode: API }`,
    );
    expect(clusters).toEqual([
      { origin: 'a.yaml:4', names: ['a'], allow: [], settings: {}, accessEntries: [], ignore: [] },
      { origin: 'a.yaml:5', names: ['b'], allow: [], settings: { authenticationMode: 'API' }, ignore: [] },
    ]);
  });

  it('means the same as a list, as a map and as JSON with tabs', () => {
    const expected = parse(withEntry(`principalArn: ${ROLE}`)).clusters[0].accessEntries;
    const clusters = [{ name: 'prod', accessEntries: { ops: { principalArn: ROLE } } }];
    const json = JSON.stringify({ $schema: 'x.json', version: 1, regions: 'all', clusters }, null, '\t');
    expect(parse(json)).toMatchObject({ regions: 'all', clusters: [{ accessEntries: [{ ...expected[0], line: 9 }] }] });
  });

  it("gives a block's managedBy to the items that state none", () => {
    const text = `${HEAD}clusters:\n- name: a\n  managedBy: terraform\n  accessEntries: [{ permissionSet: A }, { permissionSet: B, managedBy: cdk }]`;
    expect(parse(text).clusters[0].accessEntries.map((item) => item.managedBy)).toEqual(['terraform', 'cdk']);
  });

  it('lets written keys win over merged ones, and the first merged map over the second', () => {
    const text = `x-a: &a { username: a, reason: a }\nx-b: &b { reason: b, managedBy: b }\n${withEntry('username: own', '<<: [*a, *b]', 'permissionSet: Ops')}`;
    expect(parse(text).clusters[0].accessEntries).toMatchObject([{ username: 'own', reason: 'a', managedBy: 'b' }]);
  });

  it('takes one anchor thousands of times', () => {
    const items = Array.from({ length: 3000 }, (_, n) => `  - { permissionSet: p${n}, accessPolicies: *view }\n`);
    const view = 'x-view: &view [{ policyArn: AmazonEKSViewPolicy, accessScope: { type: cluster } }]\n';
    const [block] = parse(`${HEAD}${view}clusters:\n- name: a\n  accessEntries:\n${items.join('')}`).clusters;
    expect(block.accessEntries.filter(({ accessPolicies }) => accessPolicies.length === 1)).toHaveLength(3000);
  });

  it('keeps what looks like a number or a boolean as it was typed', () => {
    expect(parse(`${HEAD}account: 012345678901`).account).toBe('012345678901');
    expect(parse(`%YAML 1.1\n---\n${HEAD}account: 001234567012`).account).toBe('001234567012');
    expect(rule('targetNetworkCidr: 10.0.0.0/8, accessGroupId: 1e3').accessGroupId).toBe('1e3');
    expect(entry('tags: { a: 1.10, b: True, 007: no, "aws:x": y }').tags).toEqual({
      a: '1.10',
      b: 'True',
      '007': 'no',
    });
  });

  it('reads fixed words in any letter case', () => {
    expect(parse('version: 1\nregions: ALL\nmode: Enforce\nunmanaged: HIGH')).toMatchObject({
      regions: 'all',
      mode: 'enforce',
      unmanaged: 'high',
    });
    expect(
      entry('type: ec2', 'accessPolicies: [{ policyArn: amazoneksautonodepolicy, accessScope: { type: Cluster } }]'),
    ).toMatchObject({
      type: 'EC2',
      accessPolicies: [{ policyArn: 'AmazonEKSAutoNodePolicy', accessScope: { type: 'cluster' } }],
    });
  });

  it('takes no real policy for a misspelling of another', () => {
    const names = [...LISTED_POLICIES, ...UNLISTED_POLICIES];
    const policies = names.map((policyArn) => ({ policyArn, accessScope: { type: 'cluster' } }));
    expect(entry(`accessPolicies: ${JSON.stringify(policies)}`).accessPolicies).toEqual(policies);
  });

  it('takes entry types and policies that EKS may add', () => {
    const policy =
      'accessPolicies: [{ policyArn: AmazonEKSQuantumPolicy, accessScope: { type: cluster, namespaces: [] } }]';
    expect(entry('type: QUANTUM_LINUX', policy)).toMatchObject({
      type: 'QUANTUM_LINUX',
      accessPolicies: [{ policyArn: 'AmazonEKSQuantumPolicy', accessScope: { type: 'cluster' } }],
    });
  });

  it.each([
    'arn:aws:iam::111122223333:root',
    'arn:aws-us-gov:iam::111122223333:user/team/a.b@c',
    'arn:aws:iam::${account}:role/${cluster}-${region}-*',
    'arn:aws:iam::*:role/audit',
    '*:role/preview-*',
  ])('takes the principal %s', (arn) => {
    expect(parse(withEntry(`principalArn: "${arn}"`)).clusters[0].accessEntries[0].principalArn).toBe(arn);
  });

  it.each([
    ['2027-01-31', '2027-01-31T00:00:00.000Z'],
    ['2027/1/31', '2027-01-31T00:00:00.000Z'],
    ['31 Jan 2027', '2027-01-31T00:00:00.000Z'],
    ['January 31, 2027', '2027-01-31T00:00:00.000Z'],
    ['2027-01-31t18:00:00.5z', '2027-01-31T18:00:00.500Z'],
    ['2027-01-31 18:00 UTC', '2027-01-31T18:00:00.000Z'],
    ['2027-01-31T18:00:00+0530', '2027-01-31T12:30:00.000Z'],
    ['2027-01-31 18:00:00 -08', '2027-02-01T02:00:00.000Z'],
  ])('reads the time %s', (written, time) => {
    expect(entry(`expires: ${written}`).expires).toBe(time);
  });

  it.each([
    ['0', 0],
    ['0s', 0],
    ['1h 30m', 5_400_000],
    ['2 Days', 172_800_000],
  ])('reads the grace %s', (grace, graceMs) => {
    expect(parse(`${HEAD}limits: { grace: ${grace}, maxRemovals: 0 }`).limits).toEqual({ graceMs, maxRemovals: 0 });
  });

  it('writes an IPv6 range in canonical form, and all groups as no group', () => {
    expect(rule('targetNetworkCidr: "2001:0DB8:0:0::/64", authorizeAllGroups: True')).toEqual({
      line: 6,
      targetNetworkCidr: '2001:db8::/64',
    });
  });

  it('labels a group of any name', () => {
    expect([...parse(`${HEAD}groupNames: { constructor: a }`).groupNames]).toEqual([['constructor', 'a']]);
  });
});

describe('a faulty document', () => {
  const sso = 'arn:aws:iam::111122223333:role/AWSReservedSSO_Ops_1111222233334444';
  const scoped = (scope) => `accessPolicies: [{ policyArn: AmazonEKSViewPolicy, accessScope: ${scope} }]`;
  const named = (name) => `accessPolicies: [{ policyArn: "${name}", accessScope: { type: cluster } }]`;

  it.each([
    ['accessPolices: []', 'Unknown key "accessPolices". Write accessPolicies.'],
    ['kubernetes_groups: []', 'Write kubernetesGroups.'],
    ['policies: []', 'Write accessPolicies.'],
    ['colour: red', 'The keys here are principalArn, permissionSet, type'],
    ['accessPolicies:', 'accessPolicies has no value. Write a list, such as [] for none.'],
    ['expires:', 'expires has no value'],
    [`principalArn: ${ROLE}`, 'Duplicate key "principalArn"'],
    ['tags: { __proto__: x }', '__proto__ cannot be a key'],
    ['kubernetesGroups: dev', 'Write ["dev"].'],
    ['kubernetesGroups: dev, qa', 'Write ["dev", "qa"].'],
    ['kubernetesGroups: [system:masters]', 'policyArn: AmazonEKSClusterAdminPolicy'],
    ['kubernetesGroups: [system:nodes]', 'type: EC2_LINUX'],
    ['kubernetesGroups: [eks:x]', 'starts with eks:, which EKS reserves'],
    ['username: {{SessionName}}', 'Put the value in quotes'],
    ['username: {{SessionName}}-x', 'quotes'],
    ['username: "x-{{SessionName}}"', 'needs a colon'],
    ['username: ${cluster}', 'Variables work only in principalArn'],
    ['type: EC2_LINX', 'Write EC2_LINUX.'],
    ['expires: 01/02/2027', 'may have the day or the month first'],
    ['expires: 2027-01-31 18:00', 'Write 2027-01-31T18:00:00Z for UTC'],
    ['expires: 2027-02-30', 'is not in the calendar'],
    ['expires: 31 Feb 2027', 'is not a date'],
    ['accessPolicies: [{ policyArn: AmazonEKSViewPolicy }]', 'accessScope is missing'],
    [scoped('{ type: namespace }'), 'at least one of its namespaces'],
    [scoped('{ type: cluster, namespaces: [web] }'), 'Write type: namespace'],
    [scoped('{ type: namespace, namespaces: [Web] }'), 'Write web.'],
    [named('ClusterAdmin'), 'Write AmazonEKSClusterAdminPolicy'],
    [named('AmazonEKSVeiwPolicy'), 'Write AmazonEKSViewPolicy'],
    [named('arn:aws:iam::aws:policy/ReadOnlyAccess'), 'IAM policies do not apply'],
  ])('is refused for %s', (line, message) => {
    const found = faults(withEntry(`principalArn: ${ROLE}`, line));
    expect(found).toEqual([expect.stringContaining(message)]);
    expect(found[0]).toMatch(/^a\.yaml:7: /);
  });

  it.each([
    [withEntry(`principalArn: ${sso}`), 'Write permissionSet: Ops, or the whole ARN'],
    [withEntry('principalArn: arn:aws:sts::111122223333:assumed-role/ops/me'), `Write ${ROLE},`],
    [withEntry('principalArn: arn:aws:iam::${acount}:role/x'), 'Write ${account}.'],
    [withEntry('principalArn: arn:aws:iam::111122223333:group/x'), 'IAM group'],
    [withEntry('principalArn: arn:aws:iam::1111:role/x-*'), 'is not the ARN'],
    [withEntry(`principalARN: ${ROLE}`), 'Write principalArn.'],
    [withEntry('username: x'), 'exactly one of principalArn and permissionSet'],
    [withEntry('permissionSet: Ops', `principalArn: ${ROLE}`), 'exactly one of'],
    [withEntry('permissionSet: Ops', 'type: EC2_LINUX'), 'needs the principalArn of a role'],
    [withEntry(`principalArn: ${ROLE}`, 'type: EC2_LINUX', 'username: x'), 'EKS sets this'],
    [withEntry(`principalArn: ${ROLE}`, 'type: EC2_LINUX', named('AmazonEKSViewPolicy')), 'takes no policies'],
    [withRule('targetNetworkCidr: 10.4.7.0/16, accessGroupId: eng'), 'it means 10.4.0.0/16'],
    [withRule('targetNetworkCidr: 192.0.2.9/0, accessGroupId: eng'), '0.0.0.0/0, the whole internet'],
    [withRule('targetNetworkCidr: "2001:db8::1/32", accessGroupId: eng'), 'it means 2001:db8::/32'],
    [withRule('targetNetworkCidr: 10.0.0.1, accessGroupId: eng'), 'write 10.0.0.1/32'],
    [withRule('targetNetworkCidr: 010.0.0.0/8, accessGroupId: eng'), 'is not a CIDR'],
    [withRule('targetNetworkCidr: 10.0.0.0/33, accessGroupId: eng'), 'is not a CIDR'],
    [withRule('targetNetworkCidr: 10.0.0.0/8'), 'exactly one of'],
    [withRule('targetNetworkCidr: 10.0.0.0/8, authorizeAllGroups: false'), 'exactly one of'],
    [withRule('targetNetworkCidr: 10.0.0.0/8, accessGroupId: a, authorizeAllGroups: true'), 'exactly one of'],
    [withRule('targetNetworkCidr: 10.0.0.0/8, accessGroupId: "*"'), 'write authorizeAllGroups: true'],
    [withRule('targetNetworkCidr: 10.0.0.0/8, accessGroupId: B\uFFFDro'), 'Save the file as UTF-8'],
    [`${HEAD}vpnEndpoints: [{ id: "*", ignore: [{ reason: x }] }]`, 'An ignore needs'],
    [`${HEAD}clusters:\n- name: a\n  accessEntries:`, 'a.yaml:5: accessEntries has no value'],
    [`${HEAD}clusters:\n- name: *-prod`, 'put it in quotes: "*-prod"'],
    [`${HEAD}clusters:\n- name: [a*, !ab]`, 'put it in quotes: "!ab"'],
    [`${HEAD}clusters:\n- name: []`, 'The list is empty'],
    [`${HEAD}clusters:\n- name: prod-?`, 'Only * and a leading ! are special'],
    [`${HEAD}clusters:\n- { name: a, allow: [lock-out] }`, '"lock-out" is not one of'],
    [`${HEAD}clusters:\n- { name: a, region: us-east-1 }`, '"us-east-1" is never read'],
    [`${HEAD}account: 12345678901`, 'write "012345678901"'],
    [`${HEAD}limits: { grace: 15 }`, 'Give it a unit'],
    [`${HEAD}<<<<<<< HEAD\nmode: notify\n=======\n`, 'merge conflict'],
    [`${HEAD}x-a: &a [*a]`, 'No anchor &a ends before this alias'],
    [`${HEAD}"\\e[2J": 1`, 'Unknown key "\\u001b[2J"'],
    [`${HEAD}mode:\u00A0notify\nunmanaged: low`, 'no-break space'],
    ['version: 2\nregions: all', 'reads only version: 1'],
    ['version: 1', 'regions is missing'],
    ['regions: all', 'version is missing'],
    ['# nothing\n', 'This file is empty'],
    ['v\0e\0r\0', 'Save it as UTF-8'],
  ])('is refused in case %#', (text, message) => {
    expect(faults(text)).toEqual([expect.stringContaining(message)]);
  });

  it.each(['\n', '\r\n', '\r'])('lists the faults of all files at once, with lines that end in %j', (end) => {
    const first = withEntry('type: EC2_LINX', 'expires: soon', 'colour: red').replaceAll('\n', end);
    const places = faults(first, 'mode: x\nmode: y').map((fault) => fault.split(': ')[0]);
    expect(places).toEqual([6, 6, 7, 8].map((line) => `a.yaml:${line}`).concat('b.yaml:1', 'b.yaml:2'));
  });

  it('reports a fault inside an anchor once, where it is written', () => {
    const text = `${HEAD}x-e: &e\n  permissionSet: Ops\n  expires: soon\nclusters:\n- { name: a, accessEntries: [*e, { <<: *e }] }`;
    expect(faults(text)).toEqual([expect.stringMatching(/^a\.yaml:5: expires/)]);
  });

  it.each([
    ['aliases', (previous) => `[${Array(9).fill(previous).join(', ')}]`],
    ['merge keys', (previous) => `{ <<: [${Array(9).fill(previous).join(', ')}] }`],
  ])('is refused for a bomb of %s', (_, repeat) => {
    const levels = Array.from({ length: 30 }, (_, n) => `x-${n + 1}: &a${n + 1} ${repeat(`*a${n}`)}`);
    expect(faults(`${HEAD}x-0: &a0 { a: b }\n${levels.join('\n')}`)).toEqual([
      expect.stringContaining('more than 1,000,000 values'),
    ]);
  });

  it.each([60, 20_000])('is refused for %i levels of nesting', (depth) => {
    expect(faults(`${HEAD}x-a: ${'['.repeat(depth)}${']'.repeat(depth)}`)).toEqual([expect.stringContaining('nested')]);
  });

  it('shows the first hundred faults and counts the rest', () => {
    const keys = Array.from({ length: 130 }, (_, n) => `key${n}: x\n`).join('');
    expect(faults(HEAD + keys).slice(100)).toEqual(['and 30 more.']);
  });
});

describe('several files', () => {
  it('add up, and share their top-level keys', () => {
    const state = parse(
      'version: 1\nregions: [us-east-1, eu-west-1]\nlimits: { grace: 1h }\ngroupNames: { a: x }\nclusters: [{ name: a }]',
      'regions: [eu-west-1, us-east-1]\nmode: enforce\nlimits: { maxRemovals: 3, grace: 60m }\ngroupNames: { b: y }\nclusters: [{ name: b }]',
    );
    expect(state).toMatchObject({
      mode: 'enforce',
      limits: { maxRemovals: 3, graceMs: 3_600_000 },
      clusters: [{ origin: 'a.yaml:5' }, { origin: 'b.yaml:5' }],
    });
    expect([...state.groupNames.keys()]).toEqual(['a', 'b']);
  });

  it('add up as documents of one file too', () => {
    const { clusters } = parse(`---\n${HEAD}clusters: [{ name: a }]\n---\nclusters: [{ name: b }]\n---\n`);
    expect(clusters.map(({ origin }) => origin)).toEqual(['a.yaml:4', 'a.yaml:6']);
  });

  it.each(['mode: enforce', 'regions: all', 'limits: { grace: 2h }', 'groupNames: { a: y }'])(
    'may not disagree about %s',
    (line) => {
      const first = `${HEAD}mode: notify\nlimits: { grace: 1h }\ngroupNames: { a: x }`;
      expect(faults(first, line)).toEqual([expect.stringMatching(/^b\.yaml:1: \S+ differs from a\.yaml:\d/)]);
    },
  );
});
