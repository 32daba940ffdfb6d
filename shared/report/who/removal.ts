// How to end each path, in the text and the CSV.

import { stepsOf } from '../../access/removal/joined.js';
import { describeNamesakes } from '../../access/who/names.js';
import type { Proof } from '../../access/who/proof.js';
import { inAnyAccount } from '../../model/account.js';
import { groupAlike } from '../../model/cause.js';
import { uniqueBy } from '../../model/collections.js';
import { describeDeclared, type Removal } from '../../model/removal.js';
import { shellCommand } from '../../model/shell.js';
import { count } from '../../model/text.js';
import type { Answer } from '../../model/who.js';
import type { Columns, Line } from '../csv.js';
import type { Lines, Terminal } from '../terminal.js';
import type { Namer } from './places.js';

const MOST_STEPS = 20;

const OPEN_SESSIONS =
  'A session that is already open can outlast these steps: by up to 12 hours for a role, and 24 on a VPN. docs/leaver.md says how to cut it short.';

function inWords(step: Removal): string {
  const { summary, first, edit, note } = step;
  return [`${summary}.`, first, edit, note, describeDeclared(step)].filter(Boolean).join(' ');
}

/** In one line, with its commands. */
export function describeRemoval(removal: Removal): string {
  return stepsOf(removal)
    .map((step) => `${inWords(step)}${step.command ? ` Run: ${step.command}` : ''}`)
    .join(' And: ');
}

const commandsOf = (removal: Removal) => stepsOf(removal).flatMap(({ command }) => command ?? []);

export const REMOVE: Columns<Line> = {
  remove: ({ remove }) => remove && stepsOf(remove).map(inWords).join(' '),
  remove_command: ({ remove }) => remove && commandsOf(remove).join(' && '),
};

/** Each step once, however many paths it ends. One that is the same in several accounts lists the command for each. */
export function removalBlock(term: Terminal, answer: Answer, namer: Namer): Lines {
  const { question, routes, vpn, selfGrant = [] } = answer;
  if (!question.principals || question.principals.includes('*')) return [];
  const lists = uniqueBy([...routes, ...vpn, ...selfGrant], ({ removals }) => removals);
  const all = lists.flatMap(({ account, removals = [] }) =>
    removals.flatMap(stepsOf).map((step) => ({ step, account })),
  );
  const distinct = uniqueBy(all, ({ step }) => step.key);
  const likenessOf = ({ step, account }: (typeof all)[number]) => {
    const { summary, command = '', first, edit, note, declaredAt } = step;
    return [inAnyAccount(`${summary} ${command}`, account), first, edit, note, declaredAt];
  };
  const steps = groupAlike(distinct, likenessOf, answer.account ? Infinity : 2);
  const hidden = steps.splice(MOST_STEPS).length;
  const under = (tone: 'plain' | 'caution', text?: string) => text && term.row(6, undefined, [tone, text]);
  return (
    steps.length > 0 && [
      term.line(['heading', 'To remove it'], ['faint', ` (${count(steps.length + hidden, 'step')})`]),
      steps.map((same, index) => {
        const [{ step, account }] = same;
        const summary =
          same.length > 1
            ? `${inAnyAccount(step.summary, account)}, in ${namer.accounts(same.map((one) => one.account))}`
            : step.summary;
        return [
          term.row(6, ['faint', `${index + 1}.`], ['strong', summary]),
          under('caution', step.first),
          under('caution', describeDeclared(step)),
          under('caution', step.note),
          same.map(({ step: { command } }) => command && term.line('      ', ['command', command])),
          under('plain', step.edit && `${step.command ? 'In the editor: ' : ''}${step.edit}`),
        ];
      }),
      hidden > 0 && term.row(2, undefined, ['faint', `and ${hidden} more, which --format csv lists`]),
      term.row(2, undefined, ['faint', OPEN_SESSIONS]),
    ]
  );
}

/** The verdict of `--expect-none`. */
export function describeProof(proof: Proof, answer: Answer, isDeleted: boolean, otherAccounts: string[]): string {
  if (proof.verdict === 'none') return `${VERDICTS.none} ${extentOf(answer, otherAccounts)}`;
  if (proof.verdict === 'incomplete') return [VERDICTS.incomplete, ...(answer.unproven ?? [])].join(' ');
  if (proof.verdict === 'namesake') return [VERDICTS.namesake, ...describeNamesakes(answer.names)].join(' ');
  if (proof.verdict !== 'unknown-name') return VERDICTS[proof.verdict];
  const { names, near } = proof;
  const exclusions = shellCommand(near.map((name) => `!${name}`));
  return [
    `NOT PROVEN: nothing is named ${names.join(' or ')}, and a mistyped name would look the same.`,
    near[0] && `Did you mean ${near.join(' or ')}? If that is someone else, add ${exclusions} to the names.`,
    !isDeleted && 'If it is spelt right and has been deleted everywhere, add --deleted.',
  ]
    .filter(Boolean)
    .join(' ');
}

/** A proof is about what was asked, which is easily less than all that the person had. */
function extentOf({ account, accounts = [], question }: Answer, otherAccounts: string[]): string {
  const { regions: region, clusters: cluster, endpoints: endpoint, namespace, grade, address } = question;
  const filters = Object.entries({ region, cluster, endpoint, namespace, grade, address }).flatMap(([flag, value]) =>
    value ? `--${flag} ${shellCommand([value].flat())}` : [],
  );
  const where = account ? `account ${account} only` : `the ${count(accounts.length, 'account')} that were read`;
  const taken = otherAccounts[0] ? ` It takes your word that they have no role in ${otherAccounts.join(' or ')}.` : '';
  return `This covers ${where}${filters[0] ? `, narrowed by ${filters.join(' ')}` : ''}.${taken}`;
}

const VERDICTS = {
  left: 'ACCESS IS LEFT. Take the steps that remove it, and ask again.',
  incomplete: 'NOT PROVEN: what was not read could give access.',
  namesake: 'NOT PROVEN: the question leaves something out.',
  none: 'NO ACCESS IS LEFT, apart from open sessions and what this cannot see.',
};
