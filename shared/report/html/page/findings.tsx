import { useRef, useState } from 'preact/hooks';
import { count, listOf } from '../../../model/text.js';
import type { Cause } from '../data.js';
import { commandsOf, countFindings, repairsOf, selectFindings } from '../select/findings.js';
import { searchFor } from '../select/search.js';
import { FILTERS } from '../select/view.js';
import { Heading, Link, placeName, Some, TargetLink, usePage, usePaging } from './parts.js';

export function Findings() {
  const { data, view } = usePage();
  const selection = selectFindings(data, view);
  const { causes, hidden, unmanaged } = selection;
  const { onPage, pager } = usePaging(causes.length);
  const amount = countFindings(causes);
  const detail = causes.length < amount && `, from ${count(causes.length, 'cause')}`;
  return (
    <section id="findings">
      <Heading title="Findings" amount={amount} noun="finding" places={selection} detail={detail} />
      {unmanaged.length > 0 && (
        <p class="note caution">
          Access was not compared on{' '}
          {listOf(
            unmanaged.map((target) => placeName(target, data)),
            3,
          )}
          : no block of the desired state says who may get in.
        </p>
      )}
      {amount === 0 && hidden > 0 && <NoMatch hidden={hidden} />}
      {onPage(causes).map((cause) => (
        <CauseCard key={`${cause.findings[0]?.target} ${cause.findings[0]?.id}`} cause={cause} />
      ))}
      {pager}
    </section>
  );
}

function NoMatch({ hidden }: { hidden: number }) {
  const { view } = usePage();
  const { tab, account, target } = view;
  const filters = (['search', 'severity', 'owner'] as const).flatMap((name) =>
    view[name] ? `${FILTERS[name]}: ${view[name]}` : [],
  );
  return (
    <p class="notice">
      No finding matches. {filters.join('; ')}.{' '}
      <Link to={{ tab, account, target }}>Show the {count(hidden, 'finding')} that this hides</Link>
    </p>
  );
}

function CauseCard({ cause }: { cause: Cause }) {
  const { data, view } = usePage();
  const { severity, kind, label, summary, effects, owner, advice, edit, findings } = cause;
  const [first] = findings;
  const commands = commandsOf(cause, data);
  const lifted = new Set(repairsOf(findings, data).flatMap((repair) => repair.lifted));
  const isOnVpn = data.targets[first?.target ?? -1]?.type === 'vpn-endpoint';
  const question = isOnVpn
    ? { address: first?.subject.split(' ')[0] }
    : { who: searchFor((findings.length > 1 ? label : first?.subject) ?? '') };
  return (
    <article class={`card cause ${severity}`}>
      <div class="title">
        <span class="pill severity">{severity}</span>
        <h3>{label ? <Link to={{ tab: 'access', ...question }}>{label}</Link> : kind}</h3>
        {owner && (
          <Link to={{ ...view, page: undefined, owner }} class="owner">
            Owner: {owner}
          </Link>
        )}
        <span class="quiet identity">{label && kind}</span>
      </div>
      <div class="what">
        <p>{summary}</p>
        {effects.map(({ change, text }) => (
          <p key={text} class={change}>
            {text}
          </p>
        ))}
        {advice && <p class="quiet">{advice}</p>}
      </div>
      <div class="where">
        <Some
          items={findings}
          most={4}
          draw={({ id, target, remarks }) => (
            <p>
              <TargetLink target={data.targets[target]} /> <code class="quiet">{id}</code>
              {remarks.length > 0 && <small>{remarks.join('. ')}</small>}
            </p>
          )}
        />
      </div>
      {lifted.size > 0 && (
        <p class="edit caution">A plain repair would be held, so this one allows {listOf([...lifted])}.</p>
      )}
      {commands.length > 0 && <Command text={commands.join('\n')} />}
      {edit && <p class="edit">In the editor: {edit}</p>}
    </article>
  );
}

export function Command({ text }: { text: string }) {
  const [done, setDone] = useState<string>();
  const code = useRef<HTMLElement>(null);
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      setDone('Copied');
    } catch {
      // A page that is served without HTTPS has no clipboard.
      if (code.current) getSelection()?.selectAllChildren(code.current);
      setDone('Selected');
    }
  }
  return (
    <div class="command">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and the keyboard must be able to. */}
      <pre tabIndex={0}>
        <code ref={code}>{text}</code>
      </pre>
      <button type="button" aria-live="polite" onClick={copy} onBlur={() => setDone(undefined)}>
        {done ?? 'Copy'}
      </button>
    </div>
  );
}
