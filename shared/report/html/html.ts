import { createHash } from 'node:crypto';
import { toHtml } from 'hast-util-to-html';
import { h } from 'hastscript';
import type { Comparison } from '../../model/comparison.js';
import type { PinnedState } from '../../model/desired.js';
import { summarizeEffects } from '../../model/effect-summary.js';
import type { Finding } from '../../model/finding.js';
import { ownerAdvice } from '../../model/finding.js';
import type { Inventory } from '../../model/inventory.js';
import type { Report } from '../../model/report.js';
import { describeTarget, targetOf } from '../../model/target.js';
import { printable } from '../../model/text.js';
import { describeActor, namePrincipal, nameSubject } from '../wording.js';
import { accessMatrix } from './access-matrix.js';
import { pageBody } from './body.js';
import script from './page.browser.js' with { type: 'text' };
import style from './page.css' with { type: 'text' };
import { vpnReach } from './vpn-reach.js';

interface Scan {
  pinned: PinnedState;
  inventory: Inventory;
  comparison: Comparison;
}

/** One self-contained page. Its policy lets it run its own script and style, and load nothing. */
export function htmlReport({ pinned, inventory, comparison }: Scan, report: Report): string {
  const data = {
    findings: report.findings.map((finding) => findingRow(finding, report.account)),
    access: [accessMatrix(inventory, comparison)],
    reach: vpnReach(inventory, comparison, pinned.state.groupNames),
  };
  const policy = `default-src 'none'; script-src ${hashSource(script)}; style-src ${hashSource(style)}; base-uri 'none'; form-action 'none'`;
  const page = h('html', { lang: 'en' }, [
    h('head', [
      h('meta', { charset: 'utf-8' }),
      h('meta', { httpEquiv: 'Content-Security-Policy', content: policy }),
      h('meta', { name: 'viewport', content: 'width=device-width, initial-scale=1' }),
      h('title', `Access report for ${report.account}`),
      h('style', style),
    ]),
    h('body', [
      ...pageBody(report, comparison, data.reach),
      h('script#data', { type: 'application/json' }, embeddable(data)),
      h('script', { type: 'module' }, script),
    ]),
  ]);
  return toHtml([{ type: 'doctype' }, page]);
}

function findingRow(finding: Finding, account: string) {
  const { id, kind, severity, subject, summary, effects, actor, managedBy, fix } = finding;
  return {
    id,
    kind,
    severity,
    target: describeTarget(targetOf(finding)),
    label: subject === finding.target ? undefined : nameSubject(finding, account),
    subject,
    summary,
    effects: summarizeEffects(effects, (arn) => namePrincipal(arn, account)),
    remarks: [actor && describeActor(actor), managedBy && ownerAdvice(finding)].filter(Boolean),
    fix,
  };
}

/** Nothing is escaped inside a script element, so the JSON itself must hold no `<`. */
function embeddable(data: object): string {
  const json = JSON.stringify(data, (_, value) => (typeof value === 'string' ? printable(value) : value));
  return json.replaceAll('<', '\\u003c');
}

function hashSource(text: string): string {
  // Browsers hash the text after turning CRLF into LF, and a checkout on Windows may have CRLF.
  return `'sha256-${createHash('sha256').update(text.replaceAll('\r\n', '\n')).digest('base64')}'`;
}
