import type { Element } from 'hast';
import { type Child, h } from 'hastscript';
import type { Comparison } from '../../model/comparison.js';
import type { Report } from '../../model/report.js';
import { SEVERITIES } from '../../model/severity.js';
import { describeTarget, type Scope, type Target, type TargetStatus, targetOf } from '../../model/target.js';
import { count, printable } from '../../model/text.js';
import { gapsOf, warningsOf, withStatus } from '../outline.js';
import { describeGaps, describeRun, describeWarning, verdictOf } from '../wording.js';
import { GRADE_LABELS } from './access-matrix.js';
import type { Grid } from './grid.js';

const SECTIONS = { coverage: 'Coverage', findings: 'Findings', access: 'Cluster access', reach: 'VPN reach' };

const STATUS_LABELS: Record<TargetStatus, string> = {
  unknown: 'Could not be read',
  'not-covered': 'Not covered',
  drifted: 'Drifted',
  pending: 'Pending',
  unmanaged: 'Unmanaged',
  'in-sync': 'In sync',
};

/** The verdict and the coverage are complete without the script, which fills in the long lists. */
export function pageBody(report: Report, comparison: Comparison, reach: Grid[]): Element[] {
  return [
    h('header', [
      h('p.product', 'access-drift'),
      h('h1', verdictOf(report)),
      h('p.quiet', printable(describeRun(report))),
    ]),
    h(
      'nav',
      { ariaLabel: 'Sections' },
      Object.entries(SECTIONS).map(([id, title]) => h('a', { href: `#${id}` }, title)),
    ),
    h('main', [
      section('coverage', describeScope(comparison.regions, comparison.scope), coverage(report)),
      h('noscript', h('p.alarm', 'The findings and the access tables need JavaScript.')),
      section('findings', 'Where live access differs from the desired state, worst first.', findings(report)),
      section(
        'access',
        'The strongest access that each principal has. It counts aws-auth and RBAC where they were read, and cannot show who can assume a role.',
        access(),
      ),
      section(
        'reach',
        'The most specific rule decides who reaches an address. Routes and security groups are not read.',
        vpn(reach),
      ),
    ]),
  ];
}

function section(id: keyof typeof SECTIONS, lead: string, children: Child[]): Element {
  const heading = h('h2', { id: `${id}-title` }, SECTIONS[id]);
  return h('section', { id, ariaLabelledBy: `${id}-title` }, heading, h('p.quiet', printable(lead)), ...children);
}

function describeScope(regions: string[], { clusters, endpoints }: Scope): string {
  const narrowed = [...(clusters ?? []), ...(endpoints ?? [])].join(', ');
  return `${count(regions.length, 'region')}: ${regions.join(', ')}.${narrowed && ` Narrowed to ${narrowed}; nothing else was read.`}`;
}

function coverage(report: Report): Child[] {
  const gaps = gapsOf(report.targets);
  const warnings = warningsOf(report);
  const isComplete =
    report.targets.length > 0 && report.targets.every(({ status }) => status === 'in-sync' || status === 'drifted');
  const gapItem = (gap: Target) =>
    h('li', h('b', printable(describeTarget(gap))), printable(`: ${gap.reason ?? gap.status}`));
  return [
    gaps.length > 0 ? h('div.alarm', h('h3', describeGaps(report.targets)), h('ul', gaps.map(gapItem))) : null,
    isComplete ? h('p', 'Every cluster and VPN endpoint in scope was checked.') : null,
    h(
      'div.tiles',
      Object.keys(STATUS_LABELS).map((status) => tile(status as TargetStatus, report.targets)),
    ),
    warnings.length > 0
      ? h('details.warnings', { open: warnings.length <= 5 }, [
          h('summary', count(warnings.length, 'warning')),
          h(
            'ul',
            warnings.map((warning) => h('li', printable(describeWarning(warning)))),
          ),
        ])
      : null,
  ];
}

function tile(status: TargetStatus, targets: Target[]): Element | null {
  const own = withStatus(targets, status);
  if (own.length === 0) return null;
  const items = own.map(({ name, region }) => h('li', printable(name), ' ', h('span.quiet', region)));
  return h('div.tile', { className: [status] }, [
    h('h3', h('span.figure', String(own.length)), ' ', STATUS_LABELS[status]),
    h('ul', { ariaLabel: STATUS_LABELS[status] }, items),
  ]);
}

function findings(report: Report): Child[] {
  const targets = new Set(report.findings.map((finding) => printable(describeTarget(targetOf(finding)))));
  const severities = SEVERITIES.flatMap((severity) => {
    const amount = report.findings.filter((finding) => finding.severity === severity).length;
    return amount > 0 ? [checkbox({ name: 'severity', value: severity, checked: true }, `${amount} ${severity}`)] : [];
  });
  return [
    h('form.filters', { hidden: report.findings.length === 0 }, [
      search('Search findings'),
      select('Target', 'target', [
        ['', 'All targets'],
        ...[...targets].map((target): [string, string] => [target, target]),
      ]),
      ...severities,
    ]),
    pager('findings'),
    h('ol.findings'),
  ];
}

function access(): Child[] {
  const filters = [
    search('Search principals'),
    search('Search clusters', 'columns'),
    checkbox({ name: 'drift' }, 'Only drift'),
    checkbox({ name: 'aws' }, "Show AWS's own entries"),
  ];
  const grades = Object.entries(GRADE_LABELS).map(([grade, label]) =>
    h(
      'li',
      h('span.mark', { className: [grade] }, label),
      grade === 'ungraded' ? ' unread RBAC or unknown policy' : '',
    ),
  );
  return grid('principals', filters, [
    ...grades,
    h('li', h('b', 'ns'), ' some namespaces'),
    h('li', h('b', 'if'), ' on a condition'),
    h('li', h('b', '↑'), ' can become cluster admin'),
  ]);
}

function vpn(grids: Grid[]): Child[] {
  if (grids.length === 0) return [h('p', 'No VPN endpoint was read.')];
  const endpoints = grids.map(({ title }, index): [string, string] => [String(index), printable(title)]);
  const filters = [
    select('Endpoint', 'grid', endpoints),
    search('Search ranges'),
    search('Search groups', 'columns'),
    checkbox({ name: 'drift' }, 'Only drift'),
  ];
  return grid('ranges', filters, [h('li', h('span.mark.none', 'Cut off'), ' by a narrower rule')]);
}

function grid(noun: string, filters: Element[], legend: Element[]): Child[] {
  return [
    h('form.filters', filters),
    pager(noun),
    h('div.scroller', h('table', { role: 'grid', ariaLabel: noun })),
    h('div.details', { ariaLive: 'polite' }),
    h('ul.legend', { ariaLabel: 'Legend' }, [
      ...legend,
      h('li', h('span.mark.none.drift', 'Drift')),
      h('li', h('span.mark.unread', '?'), ' not checked'),
    ]),
  ];
}

function search(label: string, name = 'search'): Element {
  return h('input', { type: 'search', name, placeholder: label, ariaLabel: label });
}

function select(label: string, name: string, choices: [value: string, text: string][]): Element {
  return h(
    'select',
    { name, ariaLabel: label },
    choices.map(([value, text]) => h('option', { value }, text)),
  );
}

function checkbox(properties: { name: string; value?: string; checked?: boolean }, label: string): Element {
  return h('label', h('input', { type: 'checkbox', ...properties }), label);
}

function pager(noun: string): Element {
  return h('div.pager', { dataNoun: noun }, [
    h('span.quiet', { role: 'status' }),
    h('button', { type: 'button', value: -1 }, 'Previous'),
    h('button', { type: 'button', value: 1 }, 'Next'),
  ]);
}
