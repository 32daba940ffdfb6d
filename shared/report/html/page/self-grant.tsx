// Who holds the AWS rights to let themselves in.

import { nameAssumer } from '../../../model/assumer.js';
import { groupBy } from '../../../model/collections.js';
import { count } from '../../../model/text.js';
import type { SelfGrants } from '../select/access.js';
import { describeAmount } from '../select/targets.js';
import type { SelfGrantWay } from '../select/unpack.js';
import { NameLink, Some, TargetLink, usePage } from './parts.js';
import { People, Step } from './path.js';
import { Removals } from './removal.js';

export function SelfGrantSection({ selfGrants }: { selfGrants: SelfGrants }) {
  const { ways, unread } = selfGrants;
  const byPrincipal = [...groupBy(ways, ({ principal }) => principal).values()];
  const isAdministrator = (own: SelfGrantWay[]) => own.every((way) => way.administrator);
  const administrators = byPrincipal.filter(isAdministrator).map(([first]) => first);
  return (
    <section id="self-grant">
      <div class="heading">
        <h2>Can let themselves in</h2>
        <p class={unread ? 'caution' : 'quiet'}>{describeAmount(byPrincipal.length, 'principal', selfGrants)}</p>
      </div>
      {unread && <p class="note caution">{unread}</p>}
      <Some
        items={byPrincipal.filter((own) => !isAdministrator(own))}
        most={10}
        draw={(own) => (
          <article class="card">
            <div class="title">
              <h3>
                <Principal way={own[0]} />
              </h3>
              <span class="quiet identity">{own[0].principal}</span>
            </div>
            <Some items={own} most={4} draw={(way) => <Way way={way} />} />
            <Removals paths={own} isShared={isShared(own[0])} />
          </article>
        )}
      />
      {administrators.length > 0 && <Administrators ways={administrators} />}
    </section>
  );
}

function Principal({ way }: { way: SelfGrantWay }) {
  return <NameLink name={way.principal}>{nameAssumer({ ...way, through: [] }, way.account)}</NameLink>;
}

const isShared = ({ people = [] }: SelfGrantWay) => people.length > 0;

function Way({ way }: { way: SelfGrantWay }) {
  const { targets } = usePage().data;
  return (
    <div class="way">
      <ol class="path">
        <People people={way.people ?? []} />
        {way.via.map((step, place) => (
          <Step key={place} kind={/^[\w-]+:\w+$/.test(step) ? 'call' : 'through'}>
            {step}
          </Step>
        ))}
      </ol>
      <div class="places">
        <Some items={way.places} most={6} draw={(index) => <TargetLink target={targets[index]} />} />
      </div>
      <div class="remarks">
        {way.condition && <span class="caution">Only if {way.condition}.</span>}
        <Statements way={way} />
      </div>
    </div>
  );
}

function Statements({ way: { statements } }: { way: SelfGrantWay }) {
  const named = statements.map(({ policy, statement }) => `statement ${statement} of ${policy}`);
  return named.length > 0 ? <span class="quiet">Allowed by {named.join(', and ')}.</span> : null;
}

/** They can reach everything, so their targets and calls are not spelt out. */
function Administrators({ ways }: { ways: SelfGrantWay[] }) {
  const { hasAccounts } = usePage();
  return (
    <article class="card">
      <div class="title">
        <h3>Account administrators</h3>
        <span class="quiet">{count(ways.length, 'principal')} that can do anything in the account</span>
      </div>
      <Some
        items={ways}
        most={6}
        draw={(way) => (
          <div class="way">
            <ol class="path">
              <People people={way.people ?? []} />
              <Step kind={hasAccounts ? way.account : 'administrator'}>
                <Principal way={way} />
              </Step>
            </ol>
            <div class="remarks">
              {way.condition && <span class="caution">Only if {way.condition}.</span>}
              <Statements way={way} />
            </div>
            <Removals paths={[way]} isShared={isShared(way)} />
          </div>
        )}
      />
    </article>
  );
}
