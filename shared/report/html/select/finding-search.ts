// The search box of the findings. A finding must match every word, and none that starts with `!`.
import * as z from 'zod/mini';
import { overlaps } from '../../../access/vpn-cells.js';
import { matchesGlob } from '../../../model/glob.js';
import { SEVERITIES } from '../../../model/severity.js';
import type { Cause, PageData, PageFinding } from '../data.js';

const ADDRESS = z.union([z.ipv4(), z.ipv6(), z.cidrv4(), z.cidrv6()]);
export const isAddress = (word: string) => /[.:]/.test(word) && ADDRESS.safeParse(word).success;

/** What a cause says is searched once for all its findings. */
export function matcherOf(search: string, { targets }: PageData): (cause: Cause) => (finding: PageFinding) => boolean {
  const terms = (search.toLowerCase().match(/\S+/g) ?? []).map((word) => {
    const isExcluded = /^!./.test(word);
    return { isExcluded, isIn: testOf(isExcluded ? word.slice(1) : word) };
  });
  if (terms.length === 0) return () => () => true;
  return ({ severity, kind, label, summary, owner, advice, effects }) => {
    const shared = textOf(severity, kind, label, summary, owner, advice, ...effects.map(({ text }) => text));
    const inShared = terms.map(({ isIn }) => isIn(shared));
    return ({ target, spans = [], id, subject, remarks }) => {
      const places = [target, ...spans].flatMap((index) => targets[index] ?? []);
      const where = places.flatMap(({ name, label, region, account }) => [name, label, region, account]);
      const own = textOf(...where, id, subject, ...remarks);
      return terms.every(({ isExcluded, isIn }, index) => (inShared[index] || isIn(own)) !== isExcluded);
    };
  };
}

const textOf = (...parts: (string | undefined)[]) => parts.join(' ').toLowerCase();

/** Without the punctuation around them. */
const wordsIn = (text: string) => text.split(/[.:]?(?:[\s,;()]+|$)/);

function testOf(term: string): (text: string) => boolean {
  if (isAddress(term))
    return (text) =>
      wordsIn(text).some((word) => /^[\da-f.:/]+$/.test(word) && isAddress(word) && overlaps(word, term));
  // `team-*` finds `role/team-a` too.
  if (term.includes('*'))
    return (text) =>
      text.includes(term.split('*')[0] ?? '') && wordsIn(text).some((word) => matchesGlob(word, [term, `*/${term}`]));
  // `low` is in `allow`.
  if (SEVERITIES.some((severity) => severity === term)) return (text) => wordsIn(text).includes(term);
  return (text) => text.includes(term);
}
