import { targetKey } from '../../../model/target.js';
import { count, listOf } from '../../../model/text.js';
import { gapLabel, isGap, type PageTarget } from '../data.js';
import { selectTargets } from '../select/targets.js';
import { Some, TargetLink, usePage } from './parts.js';

/** The worst first. */
export const STATUSES: Record<PageTarget['status'], string> = {
  unknown: 'Unknown',
  'not-covered': 'Not covered',
  pending: 'Pending',
  drifted: 'Drifted',
  absent: 'Declared, and not found',
  unmanaged: 'Unmanaged',
  'in-sync': 'In sync',
  read: 'Read',
  empty: 'No cluster or VPN endpoint',
};

export function Coverage() {
  const { data, view } = usePage();
  const { selected, unsought } = selectTargets(data, view);
  return (
    <section id="coverage">
      <div class="heading">
        <h2>Coverage</h2>
        <p class="quiet">
          {count(data.regions.length, 'region')}: {data.regions.join(', ')}.
          {data.narrowed && ` ${data.narrowed} Nothing else was read.`}
        </p>
      </div>
      {unsought && <p class="notice">{unsought}</p>}
      {Object.entries(STATUSES).map(([status, label]) => {
        // An assertion is among the targets for the sake of its findings.
        const own = [...selected.values()].filter(
          (target) => target.status === status && (target.type !== 'assertion' || isGap(target)),
        );
        return (
          own.length > 0 && (
            <article key={status} class="card status">
              <h3>
                <span class={`pill ${status}`}>{label}</span>{' '}
                {count(own.length, status === 'empty' ? 'account' : 'target')}
              </h3>
              <div class="places">
                <Some items={own} most={60} draw={(target) => <Covered key={targetKey(target)} target={target} />} />
              </div>
            </article>
          )
        );
      })}
    </section>
  );
}

function Covered({ target }: { target: PageTarget }) {
  if (!isGap(target)) return <TargetLink target={target} />;
  return (
    <p class="gap">
      <TargetLink target={target} /> {gapLabel(target)}. {target.reason}
    </p>
  );
}

export function Limits({ isOpen }: { isOpen: boolean }) {
  const { data, view, hasAccounts } = usePage();
  const limits = data.cannotSee
    .filter(({ accounts }) => !view.account || accounts.includes(view.account))
    .map(({ text, accounts }) => (hasAccounts ? `${text} (${listOf(accounts, 3)})` : text));
  const lists = [
    [count(data.warnings.length, 'warning'), data.warnings],
    ['What this cannot see', limits],
  ] as const;
  return (
    <>
      {lists.map(
        ([title, lines]) =>
          lines.length > 0 && (
            <details key={title} class="limits" open={isOpen}>
              <summary>{title}</summary>
              <Some items={lines} most={30} draw={(line) => <p>{line}</p>} />
            </details>
          ),
      )}
    </>
  );
}
