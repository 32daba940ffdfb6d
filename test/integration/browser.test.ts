import { writeFileSync } from 'node:fs';
import axe from 'axe-core';
import { mergeCidr } from 'cidr-tools';
import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { times } from '../../bench/fleet.js';
import { demoAccount, demoDesiredState, driftDemoAccount } from '../../sandbox/demo-account.js';
import { whoHasAccess } from '../../shared/access/who/who.js';
import { pageData } from '../../shared/report/html/page-data.js';
import { admin, DATA, desiredText, HUB, ORGANIZATION, SHOP } from '../organization/support.js';
import { declaring, entry, scanned } from '../report/page.js';
import * as build from '../support/builders.js';
import { useSandbox } from '../support/sandbox.js';
import { bind, mapping, opened } from '../who/support.js';
import {
  amounts,
  documentOf,
  exported,
  field,
  fitsWidth,
  fromCli,
  holders,
  keyOf,
  printed,
  show,
  tab,
  texts,
  useBrowsers,
} from './browser.js';

const { ACCOUNT, DENIED, ENDPOINT, liveCluster, liveEndpoint, liveEntry, liveRule, policy, REGION, role } = build;
const sandbox = useSandbox(demoAccount, { recordCalls: false, admitAllCallers: true });
const { open, read } = useBrowsers();

const RULES = [
  liveRule('10.0.0.0/8', 'sre'),
  liveRule('10.30.0.0/24', 'dba'),
  liveRule('10.40.0.0/16'),
  liveRule('10.40.5.0/24', 'sre'),
];
const NOTHING = { clusters: [{ name: '*', accessEntries: [] }], vpnEndpoints: [{ id: '*', authorizationRules: [] }] };
const company = (more = {}, blocks = {}) =>
  scanned(
    {
      clusters: [
        liveCluster({
          entries: [entry('ops', policy('ClusterAdmin')), entry('dev', policy('Edit', 'web')), entry('eye')],
        }),
        liveCluster({ name: 'prod-eu', entries: [entry('eu'), entry('eye')] }),
        liveCluster({ name: 'locked', failure: DENIED }),
      ],
      endpoints: [liveEndpoint({ rules: RULES })],
      ...more,
    },
    declaring({ ...NOTHING, ...blocks }),
  );

describe('the VPN', () => {
  it('says who reaches an address or a range, by the longest prefix', async () => {
    await read(company(), async (page) => {
      await tab(page, 'Access');
      await field(page, 'Address or range').fill('10.30.0.5');
      expect(await holders(page, 'vpn')).toEqual(['dba']);
      await field(page, 'Address or range').fill('10.30.0.0/23');
      expect(await holders(page, 'vpn')).toEqual(['dba', 'sre']);
      expect(await texts(page, '.reach a')).toEqual(['10.30.0.0/24', '10.30.1.0/24']);
      await field(page, 'Address or range').fill('10.30');
      expect(await texts(page, '[role=alert]')).toEqual([expect.stringContaining('10.30 is not an address')]);
      expect(await amounts(page)).toEqual([]);
    });
  });

  it('counts what the rules for all groups give a group', async () => {
    await read(company(), async (page) => {
      await tab(page, 'Access');
      await field(page, 'Person, role or group').fill('dba');
      expect(await holders(page, 'vpn')).toEqual(['All groups', 'dba']);
      expect(await page.locator('#vpn').innerText()).toMatch(
        /10\.40\.0\.0\/16.*Except.*10\.40\.5\.0\/24.*10\.30\.0\.0\/24/s,
      );
      await field(page, 'Person, role or group').fill('a group that no rule names');
      expect(await holders(page, 'vpn')).toEqual(['All groups']);
    });
  });
});

describe('what was not read', () => {
  it('is never zero, in any tab or in the CSV', async () => {
    await read(company(), async (page) => {
      await field(page, 'Cluster or VPN').selectOption(keyOf('locked'));
      for (const name of ['Findings', 'Access', 'Matrix']) {
        await tab(page, name);
        expect(await amounts(page), name).toEqual(['Not read']);
        expect(await page.locator('main').innerText()).toContain(DENIED.reason);
      }
      expect((await exported(page))[0]).toMatchObject({ row: 'gap', target: 'locked' });
      await field(page, 'Cluster or VPN').selectOption('');
      expect(await texts(page, 'tbody td:nth-child(2)')).toEqual(times(4, () => 'Not read'));
      await show(page, { tab: 'findings', target: keyOf('gone') });
      await expect.poll(() => amounts(page)).toEqual(['Not read']);
    });
  });

  it('leaves no rule of an unknown endpoint looking declared', async () => {
    const described = (description) => ({
      id: '*',
      authorizationRules: [{ ...build.rule('10.0.0.0/8', 'sre'), description }],
    });
    await read(company({}, { vpnEndpoints: [described('one'), described('other')] }), async (page) => {
      await tab(page, 'Access');
      await field(page, 'Cluster or VPN').selectOption(keyOf(ENDPOINT, 'vpn-endpoint'));
      expect(await texts(page, '.way .mark')).toEqual(['Undeclared', 'Undeclared', 'Undeclared', 'Not compared']);
      expect(await page.locator('#vpn').innerText()).toMatch(/At least 3 groups.*Not checked.*Make them agree/s);
    });
  });

  it('includes a region that could not be listed', async () => {
    const unlisted = [{ region: 'us-east-1', type: 'cluster', failure: DENIED }];
    await read(company({ regions: [REGION, 'us-east-1'], unlisted }), async (page) => {
      expect(await texts(page, '.gaps summary')).toEqual(['Not read: locked, region us-east-1']);
      await tab(page, 'Access');
      expect(await texts(page, '.gaps summary')).toEqual([
        'Not read: locked, region us-east-1',
        'Not read: region us-east-1',
      ]);
      await tab(page, 'Matrix');
      expect((await texts(page, 'thead b')).at(-1)).toBe('region us-east-1');
      expect(await texts(page, 'tbody td:last-child')).toEqual(times(4, () => 'Not read'));
    });
  });

  it('is in the banner when it was turned off', async () => {
    await read(await fromCli('scan --no-kubernetes --no-people'), async (page) => {
      expect(await page.locator('.summary').innerText()).toMatch(
        /4 targets, read in part.*Left out: aws-auth.*people/s,
      );
      expect(await amounts(page)).toEqual(['Incomplete: no findings in the part that was read']);
    });
  });

  it('is told without a script too', async () => {
    const page = await open(company(), { javaScriptEnabled: false });
    expect(await page.locator('body').innerText()).toMatch(/9 findings.*Not read: cluster locked.*not authorized/s);
  });

  it.each([
    [1280, 720],
    [360, 640],
  ])('leaves the verdict, the coverage and the worst finding on a first screen of %i by %i', async (width, height) => {
    const unread = times(60, (index) =>
      liveCluster({
        name: `a-long-name-${index}`,
        failure: { reason: `${index} ${'denied '.repeat(200)}`, transient: false },
      }),
    );
    const clusters = [...unread, liveCluster({ entries: [entry('ops', policy('ClusterAdmin'))] })];
    await read(
      company({ clusters }),
      async (page) => {
        for (const part of ['h1', '.summary', '.gaps', '.cause.critical .what p']) {
          const box = await page.locator(part).first().boundingBox();
          expect(box.y + box.height, part).toBeLessThan(height);
        }
        expect(await texts(page, '.summary b')).toEqual(['60 of 62 targets could not be checked']);
        for (const name of ['Access', 'Matrix', 'Coverage', 'Findings']) {
          await tab(page, name);
          expect(await fitsWidth(page), name).toBe(true);
        }
      },
      { viewport: { width, height } },
    );
  });
});

it('prints all that is selected, under the account, time, coverage and filters', async () => {
  const entries = [...times(60, (index) => entry(`team-${index}`, policy('Edit', 'web'))), entry('reader')];
  const clusters = times(40, (index) => liveCluster({ name: `cluster-${index}`, entries }));
  await read(company({ clusters: [...clusters, liveCluster({ name: 'locked', failure: DENIED })] }), async (page) => {
    await tab(page, 'Matrix');
    await field(page, 'Grade').selectOption('write');
    const sheets = await printed(page);
    const [firstPage, text] = [sheets[0], sheets.join('')];
    for (const words of [
      `Account ${ACCOUNT}, read 2026-06-01 12:00 UTC`,
      '1 of 42 targets could not',
      'Grade: write or more',
      DENIED.reason,
    ]) {
      expect(firstPage).toContain(words);
    }
    const lastRow = text.slice(text.indexOf('role/team-59'), text.indexOf('Coverage'));
    expect(lastRow).toContain('cluster-39');
    expect(text.match(/cluster-39/g).length).toBeGreaterThanOrEqual(60);
    expect(text).toContain('Who is behind the providers');
    expect(text).not.toContain('role/reader');
    expect(await texts(page, '.pager span')).toEqual(['Page 1 of 3', 'Page 1 of 3']);
    await page.getByLabel('Pages of principals').getByRole('link', { name: 'Next' }).click();
    expect((await texts(page, 'tbody th a'))[0]).toBe('role/team-20');
    expect((await exported(page)).filter(({ row }) => row === 'access')).toHaveLength(2400);
  });
});

it('picks an exact cluster and a grade, and keeps the view in the address', async () => {
  await read(company(), async (page) => {
    const state = async () => [await field(page, 'Grade').inputValue(), ...(await holders(page, 'clusters'))];
    await tab(page, 'Access');
    await field(page, 'Cluster or VPN').selectOption(keyOf('prod'));
    expect(await state()).toEqual(['', 'role/ops', 'role/dev', 'role/eye']);
    await field(page, 'Grade').selectOption('write');
    await field(page, 'Namespace').pressSequentially('api');
    expect(await state()).toEqual(['write', 'role/ops']);
    await page.goBack();
    expect(await field(page, 'Namespace').inputValue()).toBe('');
    expect(await state()).toEqual(['write', 'role/ops', 'role/dev']);
    await page.reload();
    expect(await state()).toEqual(['write', 'role/ops', 'role/dev']);
    await page.goBack();
    await expect.poll(state).toEqual(['', 'role/ops', 'role/dev', 'role/eye']);
  });
});

it('works by keyboard alone', async () => {
  await read(
    company(),
    async (page) => {
      async function tabTo(name: string) {
        const focused = () => page.evaluate(() => document.activeElement.id || document.activeElement.textContent);
        for (let stops = 0; stops < 30 && (await focused()) !== name; stops++) await page.keyboard.press('Tab');
        expect(await focused()).toBe(name);
        expect(await page.evaluate(() => getComputedStyle(document.activeElement).outlineStyle)).toBe('solid');
      }
      await tabTo('search');
      await page.keyboard.type('eye');
      expect(await amounts(page)).toEqual(['At least 2 findings, from 1 cause']);
      await tabTo('Not read: locked');
      await page.keyboard.press('Enter');
      expect(await page.getByText(DENIED.reason).isVisible()).toBe(true);
      await tabTo('Copy');
      await page.keyboard.press('Enter');
      await page.getByText('Copied').waitFor();
      expect(await page.evaluate(() => navigator.clipboard.readText())).toMatch(
        /^access-drift remediate( --finding \w{12}){2}$/,
      );
      for (let stops = 0; stops < 4; stops++) await page.keyboard.press('Shift+Tab');
      await page.keyboard.press('Enter');
      expect(await holders(page, 'clusters')).toEqual(['role/eye']);
      await tabTo('prod-eu eu-west-1');
      await page.keyboard.press('Enter');
      expect(await holders(page, 'clusters')).toEqual(['role/eu', 'role/eye']);
    },
    { permissions: ['clipboard-read', 'clipboard-write'] },
  );
});

it('gives the answers that who gives, for random accounts', async () => {
  const [SSO, NAMES, GROUPS] = [build.ssoRole('Admins', 'a'), ['ops', 'ops-eu', 'ci'], ['sre', 'dba']];
  const policies = fc.subarray([
    policy('View'),
    policy('Edit', 'web-*'),
    policy('Admin', 'api'),
    policy('ClusterAdmin'),
  ]);
  const entries = fc.uniqueArray(fc.tuple(fc.constantFrom(SSO, ...NAMES.map(role)), policies, fc.subarray(GROUPS)), {
    selector: ([arn]) => arn,
  });
  const bindings = fc.subarray([bind('sre', 'cluster-admin'), bind('dba', 'edit', 'api'), bind('guests', 'view')]);
  const mappings = fc.subarray([mapping(role('ci'), 'dba'), mapping(role('old'), 'system:masters')]);
  const cluster = fc.tuple(entries, mappings, bindings, fc.boolean());
  const prefixes = ['10.0.0.0/8', '10.1.0.0/16', '10.1.2.0/24', '10.1.3.0/24'];
  const rules = fc.subarray(
    prefixes.flatMap((prefix) => [...GROUPS, undefined].map((group) => liveRule(prefix, group))),
  );
  const people = {
    roles: [{ arn: SSO, users: [{ name: 'cy' }], groupIds: ['sre'] }],
    groups: [{ id: 'sre', name: 'Platform', members: [{ name: 'ana' }, { name: 'ben' }] }],
  };
  const questions = [
    {},
    ...['ops', 'OPS*', 'Admins', 'ana', 'Platform', 'group dba', role('ci')].map((who) => ({ who })),
    ...['web-1', 'api'].map((namespace) => ({ namespace })),
    ...['write', 'cluster-admin'].map((grade) => ({ grade })),
    { who: 'ci', namespace: 'api', grade: 'write' },
    ...['10.1.2.3', '10.1.9.9', '10.200.0.1', '192.168.0.1'].map((address) => ({ address })),
  ];
  const page = await open(company());
  let compared = 0;

  for (const [made, live] of fc.sample(fc.tuple(fc.array(cluster, { minLength: 1, maxLength: 3 }), rules), 8)) {
    const clusters = made.map(([held, mapped, bound, isOpened], index) => {
      const entries = held.map(([arn, accessPolicies, kubernetesGroups]) =>
        liveEntry(arn, { accessPolicies, kubernetesGroups }),
      );
      return isOpened
        ? opened(mapped, bound, { name: `c${index}`, entries })
        : liveCluster({ name: `c${index}`, entries });
    });
    const inventory = build.inventoryOf({
      clusters,
      endpoints: [liveEndpoint({ rules: live })],
      people,
      scope: { people: true },
    });
    writeFileSync(new URL(page.url().split('#')[0]), await documentOf(pageData({ accounts: [{ inventory }] })));
    await page.reload();

    for (const { who, ...rest } of questions) {
      const asked = { ...rest, principals: who && [who] };
      const { access } = whoHasAccess(inventory, asked);
      // Without quotes, `ops` would also find `ops-eu`.
      const typed = who?.includes('*') ? who : `"${who}"`;
      // The button's own output, less the download.
      const csv = await page.evaluate(
        (query) => {
          history.pushState(null, '', `#${query}`);
          dispatchEvent(new Event('popstate'));
          const { promise, resolve } = Promise.withResolvers();
          URL.createObjectURL = (blob) => resolve(blob.text()) ?? '';
          HTMLAnchorElement.prototype.click = () => {};
          [...document.querySelectorAll('button')].find(({ textContent }) => textContent === 'Export CSV').click();
          return promise;
        },
        String(new URLSearchParams({ tab: 'access', components: 'shown', ...rest, ...(who && { who: typed }) })),
      );
      const rows = parse(csv, { columns: true }).filter(({ row }) => row === 'access');
      const expected = access
        .filter((row) => 'grade' in row)
        .flatMap(({ target, principal, grade, namespaces = [], via, people: names = [''] }) =>
          names.map((name) => [target, principal, name, grade, namespaces.join(' '), via.join(' > ')].join()),
        );
      const shown = rows
        .filter(({ grade }) => grade)
        .map((row) => [row.target, row.principal, row.person, row.grade, row.namespaces, row.via].join());
      expect(shown.sort(), JSON.stringify(asked)).toEqual(expected.sort());

      const onVpn = rows.filter(({ ranges }) => ranges);
      const reach = access.filter((row) => 'ranges' in row);
      if (rest.address) {
        expect(new Set(onVpn.map(({ principal }) => principal))).toEqual(
          new Set(reach.map(({ principal }) => principal)),
        );
      } else {
        for (const { principal, ranges } of reach) {
          const own = onVpn.filter((row) => row.principal === principal || row.principal === '*');
          expect(mergeCidr(own.flatMap((row) => row.ranges.split(' ')))).toEqual(ranges);
        }
      }
      compared += expected.length + reach.length;
    }
  }
  expect(compared).toBeGreaterThan(200);
});

describe('from the command line', () => {
  let demo: Promise<string>;
  function demoPage() {
    driftDemoAccount(sandbox.account);
    sandbox.fail({ operation: 'ListAccessEntries', region: 'us-east-1', error: 'denied' });
    const desired = demoDesiredState
      .replace('authenticationMode: API\n', '$&    owner: platform\n')
      .replace('role/ci-integration-tests\n', '$&        expires: 2099-01-01\n');
    demo ??= fromCli('scan', desired);
    return demo;
  }

  it('leads from a finding and its owner to a person, and draws their path', async () => {
    await read(await demoPage(), async (page) => {
      await field(page, 'Owner').selectOption('platform');
      expect(await holders(page, 'findings')).toEqual(['user/intern', 'role/ci-deploy']);
      await tab(page, 'Access');
      await page.locator('#clusters').getByRole('link', { name: 'sre@example.com', exact: true }).click();
      expect(await texts(page, '#clusters .holder:first-of-type .step > div > span')).toEqual([
        ...['sre@example.com', 'Platform', 'PlatformAdmins (SSO)'],
        ...['access entry', 'AmazonEKSClusterAdminPolicy', 'Cluster admin'],
      ]);
    });
  });

  it('draws the chain by which a user reaches a role, and the statement that lets a role in', async () => {
    await read(await fromCli('who'), async (page) => {
      await show(page, { tab: 'access', who: 'build-bot' });
      await expect.poll(() => holders(page, 'clusters')).toEqual(['role/old-jenkins']);
      expect(await texts(page, '#clusters .behind >> nth=0 >> span')).toEqual([
        'user/build-bot',
        'role/build-runner',
        'role/old-jenkins',
      ]);
      await show(page, { tab: 'access', who: 'infra-pipeline' });
      await expect
        .poll(() => texts(page, '#self-grant .remarks'))
        .toContainEqual(expect.stringMatching(/Allowed by statement .*ci-eks/));
    });
  });

  it.each([
    ['light', 'firefox'],
    ['light', 'chromium'],
    ['dark', 'chromium'],
  ] as const)('has no serious fault for axe in %s, in %s', async (colorScheme, browser) => {
    const page = await open(await demoPage(), { colorScheme }, browser);
    const [red] = (await page.evaluate(() => getComputedStyle(document.body).backgroundColor)).match(/\d+/);
    expect(red > 128 ? 'light' : 'dark').toBe(colorScheme);
    await page.evaluate(axe.source);
    for (const name of ['Findings', 'Access', 'Matrix', 'Coverage']) {
      await tab(page, name);
      const { violations, passes } = await page.evaluate(() => globalThis.axe.run());
      const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
      expect(
        serious.flatMap(({ id, nodes }) =>
          nodes.map(({ html, failureSummary }) => `${name} ${id} ${html} ${failureSummary}`),
        ),
      ).toEqual([]);
      expect(passes.map(({ id }) => id)).toContain('color-contrast');
    }
  });

  it('refuses requests, even from a script that got into the page', async () => {
    await read(await demoPage(), async (page) => {
      // Firefox reports the refusal as an error of the page too.
      page.removeAllListeners('pageerror');
      const refusal = await page.evaluate(
        (url) =>
          new Promise((resolve) => {
            document.addEventListener('securitypolicyviolation', (event) => resolve(event.effectiveDirective));
            fetch(url, { mode: 'no-cors' }).then(resolve, () => {});
          }),
        sandbox.url,
      );
      expect(refusal).toBe('connect-src');
    });
  });

  function inOrganization(command: string) {
    const [shop, data, empty] = ORGANIZATION.accounts;
    sandbox.reset({ ...ORGANIZATION, accounts: [shop, { ...data, assumableRoles: [] }, empty] });
    for (const id of [HUB, SHOP]) sandbox.accounts.get(id).putEntry('prod', admin(id, 'intruder'));
    return fromCli(`${command} --account all --role audit`, desiredText());
  }

  it('tells one cause in several accounts once, with a command for each', async () => {
    await read(await inOrganization('scan'), async (page) => {
      expect(await amounts(page)).toEqual(['At least 2 findings, from 1 cause']);
      expect((await page.locator('.command code').textContent()).split('\n')).toEqual(
        // The caller's own account has no such role, so its command must not name one.
        [HUB, `${SHOP} --role audit`].map((account) =>
          expect.stringMatching(`^access-drift remediate .*--account ${account} --home-region \\S+ --finding \\w+$`),
        ),
      );
      await field(page, 'Account').selectOption(DATA);
      expect(await page.locator('main').innerText()).toMatch(/Not read.*Could not assume/s);
    });
  });

  it('opens on the question that who was asked, with no desired state', async () => {
    await read(await inOrganization('who intruder --grade write'), async (page) => {
      expect(await texts(page, 'header nav a')).toEqual(['Access', 'Matrix', 'Coverage']);
      expect(await amounts(page)).toEqual(['At least 2 principals']);
      await page.getByRole('link', { name: 'Clear' }).click();
      expect(await amounts(page)).toEqual(['At least 2 principals', 'Not read']);
      expect(await page.locator('main').innerText()).toContain('This page holds only the access of intruder.');
    });
  });
});

it.each([
  '</script><img src=x onerror=alert(1)>',
  '<!--<script>',
  `="'><img src=x>&amp;`,
  '__proto__',
  'W'.repeat(255),
])('keeps hostile name %# as text, even without its content security policy', async (name) => {
  const data = company({
    clusters: [
      liveCluster({ name, entries: [liveEntry(role('ops'), { kubernetesGroups: [name] })] }),
      liveCluster({ failure: { reason: name, transient: false } }),
    ],
    endpoints: [liveEndpoint({ tags: { Name: name }, rules: [liveRule('10.0.0.0/8', name)] })],
  });
  const page = await open(data, { bypassCSP: true });
  for (const view of ['Findings', 'Matrix', 'Coverage', 'Access']) {
    await tab(page, view);
    expect(await page.locator('main').innerText(), view).toContain(name);
    expect(await page.locator('img, script').count()).toBe(2);
    expect(await fitsWidth(page), view).toBe(true);
  }
  const targets = (await exported(page)).map(({ target }) => target);
  expect(targets).toContain(name.replace(/^=/, "'="));
});
