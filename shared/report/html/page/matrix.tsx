import { groupBy } from '../../../model/collections.js';
import { GRADES } from '../../../model/effect.js';
import { parsePrincipalArn } from '../../../model/principal.js';
import { count } from '../../../model/text.js';
import { gapLabel, isGap, type PageHolder, type PageTarget } from '../data.js';
import { selectAccess } from '../select/access.js';
import { searchFor } from '../select/search.js';
import { type ClusterPath, pathsOf } from '../select/unpack.js';
import { MARKS, markOf } from '../select/view.js';
import { ClusterNotes, HolderLink, QuestionNotes } from './access.js';
import { Heading, Link, TargetLink, usePage, usePaging } from './parts.js';
import { GRADE_LABELS } from './path.js';

const COLUMNS_IN_SIGHT = 4;

/** A principal has one row, in however many accounts it has access. */
const keyOf = ({ principal, label }: PageHolder) => (parsePrincipalArn(principal) ? principal : label);

const strongestFirst = (a: ClusterPath, b: ClusterPath) => GRADES.indexOf(a.grade) - GRADES.indexOf(b.grade);

/** Each principal's strongest access on each cluster. */
export function Matrix() {
  const { data, view, hasAccounts } = usePage();
  const selection = selectAccess(data, view);
  const { clusters } = selection;
  const principals = [...groupBy(clusters?.answers ?? [], ({ holder }) => keyOf(holder)).values()];
  const ofRows = usePaging(principals.length, { label: 'Pages of principals' });
  const shown = ofRows.onPage(principals);
  const rows = shown.map((answers) => {
    const paths = pathsOf(
      data,
      answers.flatMap(({ ways }) => ways),
    ).sort(strongestFirst);
    const cells = paths.flatMap((path) => path.targets.map((index) => ({ index, path })));
    return { holder: answers[0].holder, held: groupBy(cells, ({ index }) => index) };
  });

  const accounts = new Set(shown.flat().map(({ holder }) => holder.account));
  const all = [...(clusters?.selected ?? [])].filter(
    ([, { type, account }]) => type !== 'directory' && accounts.has(account),
  );
  const ofColumns = usePaging(all.length, { slot: 1, label: 'Pages of clusters' });
  // Where they do not all fit, those that these principals can get into come first.
  const isEmpty = (index: number) => Number(!rows.some(({ held }) => held.has(index)));
  const columns = new Map(ofColumns.onPage(ofColumns.pager ? all.sort(([a], [b]) => isEmpty(a) - isEmpty(b)) : all));
  const isWide = all.length > COLUMNS_IN_SIGHT;
  if (!clusters) return <QuestionNotes selection={selection} />;
  return (
    <section id="matrix">
      <QuestionNotes selection={selection} />
      <Heading title="Strongest access" amount={principals.length} noun="principal" places={clusters} />
      <ClusterNotes selection={selection} />
      {ofColumns.pager && (
        <div class="columns">
          <span class="quiet">
            {columns.size} of {all.length} clusters
          </span>
          {ofColumns.pager}
        </div>
      )}
      {rows.length > 0 && (
        <div class="card scroller">
          <table>
            <thead>
              <tr>
                <th scope="col">Principal</th>
                {isWide && <th scope="col">Anywhere</th>}
                {[...columns].map(([index, target]) => (
                  <th key={index} scope="col">
                    <TargetLink target={target} />
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {rows.map(({ holder, held }) => (
                <tr key={keyOf(holder)}>
                  <th scope="row">
                    <HolderLink holder={holder} />{' '}
                    {hasAccounts && !holder.label.startsWith('arn:') && (
                      <small>{parsePrincipalArn(holder.principal)?.account}</small>
                    )}
                  </th>
                  {isWide && (
                    <td>
                      <Anywhere holder={holder} paths={[...held.values()].map(([{ path }]) => path)} />
                    </td>
                  )}
                  {[...columns].map(([index, target]) => (
                    <td key={index}>
                      <Cell target={target} paths={held.get(index)?.map(({ path }) => path) ?? []} />
                    </td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      )}
      {ofRows.pager}
    </section>
  );
}

/** So that no row looks empty because its cells are off the screen. `paths` has the strongest on each cluster. */
function Anywhere({ holder, paths }: { holder: PageHolder; paths: ClusterPath[] }) {
  const { view } = usePage();
  const grade = paths.toSorted(strongestFirst)[0]?.grade ?? 'ungraded';
  return (
    <>
      <span class={`pill grade ${grade}`}>{GRADE_LABELS[grade]}</span>
      <small>
        <Link to={{ ...view, tab: 'access', who: searchFor(holder.principal), page: undefined }}>
          on {count(paths.filter((path) => path.grade === grade).length, 'cluster')}
        </Link>
      </small>
    </>
  );
}

function Cell({ target, paths }: { target: PageTarget; paths: ClusterPath[] }) {
  const [first] = paths;
  const unseen = target.notRead?.includes('aws-auth') && 'aws-auth not read';
  const gap = isGap(target) ? gapLabel(target) : unseen;
  if (!first) return gap ? <span class="pill unknown">{gap}</span> : <span class="quiet">–</span>;
  const strongest = paths.filter(({ grade }) => grade === first.grade);
  const remarks = [
    strongest.every(({ namespaces }) => namespaces) && 'some namespaces',
    strongest.every(({ conditions }) => conditions) && 'on a condition',
    first.grade !== 'cluster-admin' && paths.some(({ escalation }) => escalation) && 'can become admin',
    isGap(target) && !target.onlyUncompared && 'not read in full',
  ];
  const marks = new Set(paths.flatMap((path) => markOf(path) ?? []));
  return (
    <>
      <span class={`pill grade ${first.grade}`}>{GRADE_LABELS[first.grade]}</span>
      <small>{remarks.filter(Boolean).join(', ')}</small>
      {[...marks].map((mark) => (
        <b key={mark} class={`mark ${mark}`}>
          {MARKS[mark]}
        </b>
      ))}
    </>
  );
}
