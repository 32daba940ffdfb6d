import { expect, it } from 'vitest';
import { demoAccount } from '../../sandbox/demo-account.js';
import { who } from '../../shared/index.js';
import { useSandbox } from '../support/sandbox.js';

useSandbox(demoAccount);

it('shows people behind a VPN group and a trusting role, and a trusted repository', async () => {
  const { access } = await who({ people: true });
  const rowOf = (name: string) => access.find(({ principal }) => principal.endsWith(name));
  expect(rowOf('role/on-call').people).toEqual(['api-lead@example.com', 'web-lead@example.com']);
  expect(rowOf('role/ci-deploy').trusts).toEqual(['GitHub repository example-corp/shop, branch main']);
  expect(access.find(({ ranges }) => ranges?.includes('10.10.0.0/16')).people).toContain('sre@example.com');
});
