import type { ComponentChildren } from 'preact';
import { isBySession, onAnyOf } from '../../../access/behind.js';
import { userNames } from '../../../model/people.js';
import { namePrincipal, parsePrincipalArn, permissionSetOf } from '../../../model/principal.js';
import { ALL_GROUPS } from '../../../model/rule.js';
import { conditionOf } from '../../../model/steps.js';
import { count, listOf } from '../../../model/text.js';
import { linesOfUse } from '../../who/usage.js';
import { behindOf, type PageHolder, type PageTarget } from '../data.js';
import {
  type Answer,
  cautionsOf,
  HIDDEN_COMPONENTS,
  type Access as Selection,
  selectAccess,
} from '../select/access.js';
import { type ClusterPath, pathsOf, usesOn, type VpnWay } from '../select/unpack.js';
import { markOf } from '../select/view.js';
import { Behind } from './behind.js';
import { Heading, Link, NameLink, placeName, Some, TargetLink, usePage, usePaging } from './parts.js';
import { GRADE_LABELS, Mark, Step, Steps } from './path.js';
import { Removals } from './removal.js';
import { SelfGrantSection } from './self-grant.js';

export function Access() {
  const { data, view } = usePage();
  const selection = selectAccess(data, view);
  const { clusters, vpn, selfGrants } = selection;
  const ofClusters = usePaging(clusters?.answers.length ?? 0, { section: 'clusters', label: 'Pages of clusters' });
  const ofVpn = usePaging(vpn?.answers.length ?? 0, { slot: 1, section: 'vpn', label: 'Pages of the VPN' });
  return (
    <>
      <QuestionNotes selection={selection} />
      {clusters && (
        <section id="clusters">
          <Heading title="Clusters" amount={clusters.answers.length} noun="principal" places={clusters} />
          <ClusterNotes selection={selection} />
          {ofClusters.onPage(clusters.answers).map((answer) => (
            <Holder key={keyOf(answer.holder)} answer={answer} paths={pathsOf(data, answer.ways)} />
          ))}
          {ofClusters.pager}
        </section>
      )}
      {vpn && (
        <section id="vpn">
          <Heading title="VPN" amount={vpn.answers.length} noun="group" places={vpn} />
          {ofVpn.onPage(vpn.answers).map((answer) => (
            <Holder key={keyOf(answer.holder)} answer={answer} paths={answer.ways} />
          ))}
          {ofVpn.pager}
        </section>
      )}
      {selfGrants && <SelfGrantSection selfGrants={selfGrants} />}
    </>
  );
}

const keyOf = ({ account, principal, label }: PageHolder) => `${account} ${principal} ${label}`;

export function QuestionNotes({ selection }: { selection: Selection }) {
  const { fault, terms } = selection;
  const { data, view } = usePage();
  if (fault) {
    return (
      <p class="notice" role="alert">
        {fault}
      </p>
    );
  }
  return (
    <>
      {terms
        .filter(({ others }) => others.length > 0)
        .map(({ text, others }) => (
          <p key={text} class="note parts">
            “{text}” is a part of <Some items={others} most={6} draw={(name) => <NameLink name={name} />} />
          </p>
        ))}
      {cautionsOf(selection, data, view).map((caution) => (
        <p key={caution} class="note caution">
          {caution}
        </p>
      ))}
    </>
  );
}

/** What may give the access that was asked about, and is not in the list. */
export function ClusterNotes({ selection: { clusters, hiddenComponents } }: { selection: Selection }) {
  const { data } = usePage();
  const targets = [...(clusters?.selected.values() ?? [])];
  const lacking = (section: 'aws-auth' | 'RBAC') => {
    const own = targets.filter(({ notRead }) => notRead?.includes(section));
    return (
      own.length > 0 &&
      `${section} on ${own.length > 3 ? count(own.length, 'cluster') : listOf(own.map((target) => placeName(target, data)))}`
    );
  };
  const unread = [lacking('aws-auth'), lacking('RBAC')].filter(Boolean).join('; ');
  return (
    <>
      {unread && <p class="note caution">Turned off, and may give more access: {unread}.</p>}
      {hiddenComponents > 0 && <p class="note">{HIDDEN_COMPONENTS}</p>}
    </>
  );
}

export function HolderLink({ holder: { principal, label, isVpnGroup } }: { holder: PageHolder }) {
  if (isVpnGroup && principal === ALL_GROUPS) return <>{label}</>;
  return <NameLink name={principal}>{shortLabel(label)}</NameLink>;
}

/** Another account's principal is labelled with its ARN, which for a permission set's role fills a line. */
function shortLabel(label: string): string {
  const account = parsePrincipalArn(label)?.account;
  return account ? `${namePrincipal(label, account)} of ${account}` : label;
}

function kindOf({ principal, isVpnGroup }: PageHolder): string {
  if (isVpnGroup) return 'VPN group';
  if (permissionSetOf(principal)) return 'permission set';
  if (!principal.startsWith('arn:')) return 'Kubernetes subject';
  return `IAM ${parsePrincipalArn(principal)?.kind ?? 'account'}`;
}

function Holder({ answer, paths }: { answer: Answer; paths: (ClusterPath | VpnWay)[] }) {
  const { data, view, hasAccounts } = usePage();
  const { holder, ways } = answer;
  const behind = behindOf(data, holder);
  const shown = new Set([...new Set(ways.map(({ assumedBy = [] }) => assumedBy))].flat());
  const assumers =
    (!holder.assumedByUnknown || view.who || data.names ? behind.assumedBy : [])?.filter((one) => shown.has(one)) ?? [];
  // The administrators' people would be on nearly every role. They are named once, unless the question has names.
  const folded = new Set(
    view.who || data.names
      ? []
      : assumers.flatMap((one) => (one.administrator && permissionSetOf(one.principal)) || []),
  );
  const people = onAnyOf(ways, behind.people ?? []).filter(({ through }) => !through || !folded.has(through));
  const { account, principal, label, trustOpen, reason, assumedByUnknown } = holder;
  const detail =
    principal === ALL_GROUPS
      ? 'Anyone who can connect, whatever their groups'
      : principal !== shortLabel(label) && principal;
  const isIndirect = ways.some((way) => way.isIndirect);
  // As in who's text, a role that someone's name led to does not tell who else may take it.
  const trusts = (!isIndirect && (assumedByUnknown || !behind.assumedBy ? holder.trusts : holder.otherTrusts)) || [];
  return (
    <article class="card holder">
      <div class="title">
        <h3>
          <HolderLink holder={holder} />
        </h3>
        {trustOpen && <b class="mark undeclared">Open to anyone</b>}
        <span class="quiet identity">
          {[hasAccounts && !principal.includes(account) && account, detail].filter(Boolean).join(' · ')}
        </span>
      </div>
      {reason && <p class="note caution">Its people cannot be named. {reason}</p>}
      {behind.people?.length === 0 && <p class="note">Identity Center lists no user.</p>}
      {assumedByUnknown && <p class="note caution">Who can assume it is not known. {assumedByUnknown}</p>}
      <Behind account={account} trusts={trusts} people={people} assumers={assumers}>
        <Step kind={kindOf(holder)}>{shortLabel(label)}</Step>
      </Behind>
      <Some
        items={paths}
        most={8}
        draw={(path) => ('steps' in path ? <IntoCluster path={path} /> : <ThroughVpn path={path} />)}
      />
      <Removals paths={paths} isShared={Boolean(behind.people?.length || behind.assumedBy?.length)} />
    </article>
  );
}

interface WayProps {
  path: ClusterPath | VpnWay;
  children: ComponentChildren;
  caveat: ComponentChildren;
}

function Way({ path, children, caveat }: WayProps) {
  const { condition } = 'steps' in path ? conditionOf(path) : path;
  const { data } = usePage();
  const { targets } = data;
  const isForSome = path.idle !== undefined || ('steps' in path && isBySession(path));
  const uses = usesOn(data, path);
  const nameTargets = (some: typeof uses) =>
    listOf(some.map(({ target }) => placeName(targets[target] as PageTarget, data)));
  return (
    <div class={`way ${markOf(path) ?? ''}`}>
      <ol class="path">{children}</ol>
      <div class="places">
        <Some items={path.targets} most={6} draw={(index) => <TargetLink target={targets[index]} />} />
      </div>
      <div class="remarks">
        <Mark cover={path.cover} />
        {caveat}
        {condition && <span class="caution">Only if {condition}.</span>}
        {isForSome && path.people && (
          <span class="quiet">Of its people: {listOf(userNames(path.people)) || 'nobody'}.</span>
        )}
        {'dormant' in path && path.dormant && (
          <span class="caution">It is bound to their name, and would work if they could sign in again.</span>
        )}
        {linesOfUse(uses, nameTargets).map(([tone, text]) => (
          <span key={text} class={tone === 'caution' ? 'caution' : 'quiet'}>
            {`${text.charAt(0).toUpperCase()}${text.slice(1)}.`}
          </span>
        ))}
      </div>
    </div>
  );
}

function IntoCluster({ path }: { path: ClusterPath }) {
  const { grade, steps, namespaces, escalation } = path;
  const wayUp = grade === 'cluster-admin' ? 'One step away' : 'Can become cluster admin';
  const caveat = escalation && <span class="caution">{`${wayUp}: it ${escalation}.`}</span>;
  const scope = namespaces ? `in ${namespaces.join(', ')}` : 'whole cluster';
  return (
    <Way path={path} caveat={caveat}>
      <Steps steps={steps} />
      <Step kind={grade === 'ungraded' ? 'may be anything' : scope} tone={`grade ${grade}`}>
        {GRADE_LABELS[grade]}
      </Step>
    </Way>
  );
}

function ThroughVpn({ path }: { path: VpnWay }) {
  const { prefix, holes, reached: ranges } = path;
  const excepted = !ranges && holes.length > 0 && (
    <span class="quiet holes">
      Except where a longer prefix decides: <Some items={holes} most={8} draw={(hole) => <Range range={hole} />} />
    </span>
  );
  return (
    <Way path={path} caveat={excepted}>
      <Step kind={ranges ? 'rule with the longest prefix' : 'authorization rule'}>{prefix}</Step>
      <Step kind={excepted ? 'reaches part of' : 'reaches'} tone="reach">
        <Some items={ranges ?? [prefix]} most={6} draw={(range) => <Range range={range} />} />
      </Step>
    </Way>
  );
}

function Range({ range }: { range: string }) {
  return (
    <>
      <Link to={{ tab: 'access', address: range }}>{range}</Link>{' '}
    </>
  );
}
