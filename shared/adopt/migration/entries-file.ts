import { type Declaration, writeDraft } from '../../desired/draft.js';
import { groupAlike } from '../../model/cause.js';
import type { MigrationCheck, MigrationTarget } from '../../model/migration.js';

const HEADING = [
  'These entries take over from aws-auth. Each replaces its mapping as soon as it exists.',
  'Add this file to your desired state, or use it alone: a partial block leaves other entries as they are.',
];

/** A file of the desired state. Undefined if there is no entry to declare. */
export function entriesFile({ account, targets }: MigrationCheck): string | undefined {
  const needing = targets.filter(({ accessEntries }) => accessEntries.length > 0);
  if (needing.length === 0) return undefined;
  const general = ({ account, accessEntries }: MigrationTarget) =>
    JSON.stringify(accessEntries, (key, value) =>
      key === 'principalArn' ? value.replace(`::${account}:`, '::${account}:') : value,
    );
  const blocks = groupAlike(needing, (target) => [target.name, target.region, general(target)]).map((same) => {
    const [first] = same;
    const entries: Declaration[] = same.length > 1 ? JSON.parse(general(first)) : first.accessEntries;
    return {
      type: 'cluster' as const,
      names: [first.name],
      // Another account that shares the desired state may have a cluster of this name.
      accounts: same.map((target) => target.account ?? account),
      regions: [first.region],
      partial: true,
      items: entries.map((declaration) => ({ declaration })),
    };
  });
  const review = needing.flatMap(({ account, name, inexpressible }) =>
    inexpressible.map(({ principal }) => ({
      subject: principal,
      on: account ? `${account}/${name}` : name,
      message: 'Left out, since no entry gives what aws-auth does. It still depends on aws-auth.',
    })),
  );
  return writeDraft({ heading: HEADING, review, settings: {}, blocks });
}
