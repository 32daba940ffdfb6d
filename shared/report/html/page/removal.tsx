import { useState } from 'preact/hooks';
import { uniqueBy } from '../../../model/collections.js';
import { describeDeclared, type Removal } from '../../../model/removal.js';
import { type Path, removalsFor, stepsAmong, stepsOfPaths } from '../select/removals.js';
import { Command } from './findings.js';
import { Some, usePage } from './parts.js';

interface Props {
  /** Those that the card shows, all of one holder. */
  paths: Path[];
  /** Someone else is behind it. */
  isShared: boolean;
}

const EVERY_RULE =
  "A step takes all of the group's rules on its endpoint, even those that the filters hide. For one address alone, ask who --address.";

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

/** Most of a card's paths share one list. */
const behindOf = (path: Path) => path.people ?? ('steps' in path && path.assumedBy);

function Choices({ paths, isShared }: Props) {
  const { data, view } = usePage();
  const own = stepsOfPaths(data, paths, view.who);
  const theirs = stepsAmong(uniqueBy(paths, behindOf).flatMap(removalsFor(data, view.who).theirs));
  const hasTheirs = theirs.steps.length > 0 || !theirs.isWhole;
  // On a page about some names, a path's steps are already those of the names, and were checked together.
  if (data.names && !hasTheirs) return <Steps {...own} />;
  const everyone = data.names ? `From ${data.names.join(', ')}` : 'From everyone behind it';
  const mayTakeMore = paths.some((path) => 'ranges' in path) && (view.address || view.mark);
  return (
    <>
      {hasTheirs && <h4>From only those whom you searched for</h4>}
      {hasTheirs && <Steps {...theirs} />}
      {isShared && (
        <h4>
          {everyone}
          {!hasTheirs && '. To remove one of them, select their name'}
        </h4>
      )}
      {mayTakeMore && <p class="caution">{EVERY_RULE}</p>}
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
