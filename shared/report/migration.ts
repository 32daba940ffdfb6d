import { entriesFile } from '../adopt/migration/entries-file.js';
import { inAnyAccount } from '../model/account.js';
import { type Alike, groupAlike } from '../model/cause.js';
import { type AccessEffect, describeEffect } from '../model/effect.js';
import type { MigrationCheck, MigrationTarget } from '../model/migration.js';
import { shortPrincipal } from '../model/principal.js';
import { count } from '../model/text.js';
import { byCause } from '../model/unread.js';
import { describePlace, FEWEST_GROUPED, nameTargets } from './grouping.js';
import { type Lines, paragraphs, type TerminalOptions, type Tone, terminal } from './terminal.js';

const TONES: Record<MigrationTarget['status'], Tone> = { ready: 'good', 'not-ready': 'bad', unknown: 'caution' };

const UNKNOWN = 'could not tell';

function verdict({ status, authenticationMode, effects, unpublished }: MigrationTarget): string {
  if (status === 'unknown') return UNKNOWN;
  if (authenticationMode === 'API') return 'aws-auth is already off';
  if (status === 'ready') return 'ready, since nobody depends on aws-auth';
  if (effects.length === 0)
    return `not ready, since the stack's desired state lacks ${count(unpublished.length, 'entry', 'entries')}`;
  const principals = new Set(effects.map(({ principalArn }) => principalArn));
  return `not ready, since access would change for ${count(principals.size, 'principal')}`;
}

/** All that is said of a cluster, in words that suit any account. */
function likenessOf({ account, region, name, ...said }: MigrationTarget): string {
  return inAnyAccount(JSON.stringify(said), account);
}

/** It ends with the entries, unindented so that they can be saved, or with what `saved` says of their file. */
export function migrationText(check: MigrationCheck, options: TerminalOptions = {}, saved?: string): string {
  const { account, targets } = check;
  const { line, row } = terminal(options);
  const item = (column: number, text: string) => row(column, undefined, text);
  const section = (title: string, lines: Lines[]) => lines.length > 0 && [line('  ', ['strong', title]), lines];

  // Those about which there is nothing to say but the reason are told once for each cause.
  const isBlank = ({ status, effects, notes }: MigrationTarget) => status === 'unknown' && !effects[0] && !notes[0];
  const unread = byCause(
    targets.filter(isBlank).map((target) => ({ target })),
    ({ target }) => target.reason ?? '',
  ).map(({ targets: same, reason }) => [
    line(['heading', describePlace(same)], ': ', [TONES.unknown, UNKNOWN]),
    ...[...nameTargets(same), reason].map((text) => item(2, text)),
  ]);
  const block = (same: Alike<MigrationTarget>) => {
    const target: MigrationTarget = same.length > 1 ? JSON.parse(likenessOf(same[0])) : same[0];
    const own = same[0].account ?? account;
    const short = (arn: string) => shortPrincipal(arn.replace('${account}', own), own);
    const change = (effect: AccessEffect) =>
      item(4, describeEffect(effect, short) + (effect.condition ? `, if ${effect.condition}` : ''));
    const unpublished = target.unpublished.map((principal) => item(4, `The entry of ${short(principal)}`));
    const inexpressible = target.inexpressible.flatMap(({ effects, reasons }) => [
      ...effects.map(change),
      ...reasons.map((why) => item(6, `Why: ${why}`)),
    ]);
    const notes = target.notes.map((note) => item(4, note));
    return [
      line(['heading', describePlace(same)], ': ', [TONES[target.status], verdict(target)]),
      nameTargets(same).map((names) => item(2, names)),
      target.reason && item(2, target.reason),
      section('Without aws-auth', target.effects.map(change)),
      section('Not published, so a repair would take it away', unpublished),
      section('What no entry can express, so none is offered', inexpressible),
      section('Notes', notes),
    ];
  };
  const ready = targets.filter(({ status }) => status === 'ready').length;
  return paragraphs([
    ...groupAlike(
      targets.filter((target) => !isBlank(target)),
      likenessOf,
      account ? Infinity : FEWEST_GROUPED,
    ).map(block),
    ...unread,
    line(['strong', `Ready: ${ready} of ${targets.length}.`]),
    saved ?? entriesFile(check),
  ]);
}
