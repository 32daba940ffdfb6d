import { groupBy } from '../../../model/collections.js';
import { isAtLeast, type Severity } from '../../../model/severity.js';
import type { Cause, PageData, PageFinding, PageTarget } from '../data.js';
import { matcherOf } from './finding-search.js';
import { type Places, selectTargets } from './targets.js';
import type { View } from './view.js';

export interface FindingSelection extends Places {
  causes: Cause[];
  /** How many findings on the selected targets the other filters leave out. */
  hidden: number;
  /** No block says who may get into these, so they can have no drift. */
  unmanaged: PageTarget[];
}

export const countFindings = (causes: Cause[]) => causes.reduce((sum, { findings }) => sum + findings.length, 0);

export function selectFindings(data: PageData, view: View): FindingSelection {
  const places = selectTargets(data, view);
  const matches = matcherOf(view.search ?? '', data);
  const onTargets = keeping(
    data.causes ?? [],
    () =>
      ({ target, spans = [] }) =>
        [target, ...spans].some((index) => places.selected.has(index)),
  );
  const causes = keeping(
    onTargets.filter(
      ({ severity, owner }) =>
        (!view.severity || isAtLeast(severity, view.severity as Severity)) && (!view.owner || owner === view.owner),
    ),
    matches,
  );
  const hidden = countFindings(onTargets) - countFindings(causes);
  const unmanaged = [...places.selected.values()].filter(({ status }) => status === 'unmanaged');
  const isUncompared = unmanaged.length > 0 && unmanaged.length === places.selected.size;
  const none = isUncompared ? 'Not compared' : hidden > 0 ? 'No match' : undefined;
  return { ...places, none, causes, hidden, unmanaged };
}

function keeping(causes: Cause[], testOf: (cause: Cause) => (finding: PageFinding) => boolean): Cause[] {
  return causes.flatMap((cause) => {
    const findings = cause.findings.filter(testOf(cause));
    return findings.length > 0 ? { ...cause, findings } : [];
  });
}

/** `remediate` takes one account at a time. Each command lifts only the guards that would hold its own findings. */
export function repairsOf(findings: PageFinding[], { targets, remediate, maxRemovals }: PageData) {
  const alike = groupBy(
    findings.filter(({ repairable }) => repairable),
    ({ target, allow }) => `${targets[target]?.account} ${allow}`,
  );
  return [...alike.values()].flatMap((own) => {
    const [{ target, allow = [] }] = own as [PageFinding];
    const account = targets[target]?.account ?? '';
    const isMass = own.filter(({ isRemoval }) => isRemoval).length > (maxRemovals[account] ?? Infinity);
    const lifted = isMass ? [...allow, 'mass-removal'] : allow;
    const flags = [...lifted.map((guard) => `--allow ${guard}`), ...own.map(({ id }) => `--finding ${id}`)];
    return remediate[account] ? { command: [remediate[account], ...flags].join(' '), lifted } : [];
  });
}

export function commandsOf({ findings }: Pick<Cause, 'findings'>, data: PageData): string[] {
  return [...new Set([...repairsOf(findings, data), ...findings].flatMap(({ command }) => command ?? []))];
}
