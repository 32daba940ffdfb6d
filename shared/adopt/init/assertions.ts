// The two assertions of a baseline. They notice what changes no entry: someone joins a group, or a role gains rights in IAM.
import { answersTo, NO_EXCUSES } from '../../compare/assertion-answers.js';
import { nameToAllow } from '../../compare/assertion-names.js';
import type { Declaration, ReviewNote } from '../../desired/draft.js';
import { groupBy, sortedSet } from '../../model/collections.js';
import { failsScan, isUnread } from '../../model/coverage.js';
import type { Assertion } from '../../model/desired.js';
import { type Inventory, wasRead } from '../../model/inventory.js';
import type { Except } from './except.js';

const TEMPLATES: Assertion[] = [
  { origin: '', name: 'Cluster admins', question: { grade: 'cluster-admin' }, onlyPeople: [] },
  { origin: '', name: 'Account administrators', question: {}, selfGrant: true, only: [] },
];

export const isOwnAssertion = ({ name }: Assertion) => TEMPLATES.some((template) => template.name === name);

interface AssertionSurvey {
  declarations: Declaration[];
  notes: ReviewNote[];
}

/** Only those that a scan of this account could check, and that the other files lack. */
export function surveyAssertions(inventory: Inventory, except?: Except): AssertionSurvey {
  const survey: AssertionSurvey = { declarations: [], notes: [] };
  const views = viewsOf(inventory);
  for (const template of TEMPLATES.filter((one) => !except?.assertions?.some((other) => standsFor(other, one)))) {
    const answers = views.map((view) => answersTo(template, view, { excuses: { ...NO_EXCUSES, isOpen: () => true } }));
    const gaps = answers.flatMap(({ gaps }) => gaps);
    const { name, question, selfGrant, only } = template;
    // Any other failure makes the baseline incomplete, which is told with its cure.
    const untold = gaps.filter((gap) => !failsScan(gap, inventory.scope)).find(isUnread);
    if (untold) {
      const message = `Left out. ${untold.failure.reason} Once that can be read, init --except adds it.`;
      survey.notes.push({ subject: `The assertion "${name}"`, message });
    }
    if (gaps.length > 0 || answers.some(({ targets }) => targets.length === 0)) continue;
    const subjects = answers
      .flatMap(({ breaches }) => breaches)
      // A role that anyone can assume is never declared: it is `trust-open`.
      .flatMap(({ subject, isReported }) => (isReported && subject.endsWith('*:root') ? [] : subject));
    // A leading ! would exclude.
    const names = sortedSet(subjects).map((subject) => nameToAllow(subject, inventory.account).replace(/^!/, '*'));
    survey.declarations.push({ name, ...question, selfGrant, [only ? 'only' : 'onlyPeople']: sortedSet(names) });
  }
  return survey;
}

function standsFor({ name, question, selfGrant, onlyPeople }: Assertion, template: Assertion): boolean {
  if (name === template.name) return true;
  return template.selfGrant ? Boolean(selfGrant) : !selfGrant && !!onlyPeople && question.grade === 'cluster-admin';
}

/**
 * What any later scan may see. A stack may be refused the organization's control policies, which only take access away,
 * and it reads no other account.
 */
function viewsOf(inventory: Inventory): Inventory[] {
  const { policies, trustedAccounts } = inventory;
  const organization = wasRead(policies) ? policies.organization : undefined;
  const alone = {
    ...inventory,
    trustedAccounts: undefined,
    ...(organization && { policies: { ...policies, organization: undefined } as Inventory['policies'] }),
  };
  return organization || trustedAccounts ? [inventory, alone] : [inventory];
}

/** Accounts with the same answers share one. `all` are the accounts that the desired state is for. */
export function foldAssertions(surveys: { id: string; assertions: Declaration[] }[], all: string[]): Declaration[] {
  const each = surveys.flatMap(({ id, assertions }) => assertions.map((one) => ({ id, one })));
  return TEMPLATES.flatMap(({ name }) => {
    const own = each.filter(({ one }) => one.name === name);
    return [...groupBy(own, ({ one }) => JSON.stringify(one)).values()].map((same) => ({
      name,
      ...(same.length < all.length && { accounts: sortedSet(same.map(({ id }) => id)) }),
      ...same[0].one,
    }));
  });
}
