import { useState } from 'preact/hooks';
import type { Assumer } from '../../../model/assumer.js';
import type { Person } from '../../../model/principal.js';
import { describeDeclared, type Removal } from '../../../model/removal.js';
import { type Path, stepsBehind, stepsOfPaths } from '../select/removals.js';
import { Command } from './findings.js';
import { Some, usePage } from './parts.js';

interface Props {
  /** Those that the card shows, all of one holder. */
  paths: Path[];
  /** Those behind it whom the search names. */
  named?: { people: Person[]; assumers: Assumer[] };
  /** Someone else is behind it. */
  isShared: boolean;
}

/** A card may have thousands of steps, so they are worked out when it is opened. */
export function Removals(props: Props) {
  const [isOpen, setOpen] = useState(false);
  return (
    <details class="removal" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>How to remove it</summary>
      {isOpen && <Choices {...props} />}
    </details>
  );
}

function Choices({ paths, named, isShared }: Props) {
  const { data } = usePage();
  const own = stepsOfPaths(data, paths);
  // On a page about some names, a path's steps are already those of the names.
  if (data.names) return <Steps {...own} />;
  const theirs = named && paths[0] && stepsBehind(data, paths[0], named.people, named.assumers);
  const hasTheirs = theirs && (theirs.steps.length > 0 || !theirs.isWhole);
  return (
    <>
      {hasTheirs && <h4>From only those whom you searched for</h4>}
      {hasTheirs && <Steps {...theirs} />}
      {isShared && <h4>From everyone behind it{!hasTheirs && '. To remove one of them, select their name'}</h4>}
      <Steps {...own} />
      <p class="quiet">
        Each step was checked for lock-out by itself. To check several together, give the names to the who command.
      </p>
    </>
  );
}

function Steps({ steps, isWhole }: { steps: Removal[]; isWhole: boolean }) {
  return (
    <>
      <Some
        items={steps}
        most={6}
        draw={(step) => (
          <div key={step.key}>
            <p>
              {step.summary}.{' '}
              <span class="caution">{[step.first, describeDeclared(step), step.note].filter(Boolean).join(' ')}</span>
            </p>
            {step.command && <Command text={step.command} />}
            {step.edit && <p class="edit">{step.command ? `In the editor: ${step.edit}` : step.edit}</p>}
          </div>
        )}
      />
      {!isWhole && <p class="caution">This page does not hold all of these steps. Give the name to the who command.</p>}
    </>
  );
}
