import { expect, it } from 'vitest';
import { compare } from '../../shared/compare/compare.js';
import { parseDesiredState } from '../../shared/desired/parse.js';
import { useSandbox } from '../support/sandbox.js';
import { REGION, read, role } from './support.js';

const nodegroups = [
  { name: 'linux', nodeRole: role('linux'), amiType: 'AL2023_x86_64_STANDARD' },
  { name: 'windows', nodeRole: role('windows'), amiType: 'WINDOWS_CORE_2022_x86_64' },
];
useSandbox(
  { clusters: [{ name: 'prod', authenticationMode: 'API_AND_CONFIG_MAP', nodegroups, kubernetes: {} }] },
  { admitAllCallers: true },
);

it('suggests the group that kube-proxy needs on Windows, for Windows nodes alone', async () => {
  const text = JSON.stringify({ version: 1, regions: [REGION], clusters: [{ name: 'prod', awsAuth: [] }] });
  const inventory = await read({ scope: { kubernetes: true } });
  const { findings } = compare(parseDesiredState([{ name: 'access.yaml', text }]), inventory, new Date());
  const unmapped = findings.filter(({ kind }) => kind === 'node-mapping-missing');
  expect(unmapped.map(({ subject, fix }) => [subject, JSON.stringify(fix).includes('eks:kube-proxy-windows')])).toEqual(
    [
      [role('linux'), false],
      [role('windows'), true],
    ],
  );
});
