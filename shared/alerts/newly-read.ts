import type { NewlyReadAlert, SomeTargets } from '../model/alert.js';
import { shortPrincipal } from '../model/principal.js';
import { suggest } from '../model/suggestion.js';
import { count } from '../model/text.js';
import type { Origin } from './origin.js';
import { letReaderIn, type Step } from './suggested-steps.js';

const MOST_NAMED = 3;

/** The words of the one alert that follows an upgrade. Its commands are those of CHANGELOG.md. */
export function aboutNewlyRead({ message, worst, findings, unreadable }: NewlyReadAlert, origin: Origin) {
  const named = worst.map(({ severity, subject, summary, ...where }, index) => {
    const who = where.targets[0]?.name === subject ? '' : `${shortPrincipal(subject, origin.account)} on `;
    return [`${index + 1}. ${severity}`, `${who}${describeSome(where)}: ${summary}`];
  });
  const more = findings - worst.reduce((sum, { targetCount }) => sum + targetCount, 0);
  const unread = unreadable.map(({ reason, ...where }, index) => [
    unreadable.length > 1 ? `Not read (${index + 1})` : 'Not read',
    `${describeSome(where)}: ${reason}`,
  ]);
  const declare: Step[] = [
    {
      label: 'Write what your desired state lacks. Here access.yaml stands for the files that you publish',
      code: suggest(['init', '--except', 'access.yaml', '--out', 'rest.yaml'], origin),
    },
    {
      label: 'Delete from rest.yaml what should not exist, and publish both',
      code: suggest(['publish', 'access.yaml', 'rest.yaml'], origin),
    },
  ];
  return {
    headline: message,
    facts: {
      ...Object.fromEntries(named),
      More: more > 0 && `${count(more, 'finding')}, none worse than these`,
      ...Object.fromEntries(unread),
      'To do without': unread.length > 0 && 'Write kubernetes: false on the block of a cluster that is to stay unread',
    },
    steps: [
      { label: 'See all of it', code: suggest(['status'], origin) },
      ...letReaderIn(unreadable, origin),
      ...declare,
    ],
  };
}

function describeSome({ targets, targetCount }: SomeTargets): string {
  const names = targets.slice(0, MOST_NAMED).map(({ name, region }) => `${name} (${region})`);
  return names.join(', ') + (targetCount > names.length ? ` and ${targetCount - names.length} more` : '');
}
