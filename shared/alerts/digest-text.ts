import { suggest } from '../model/suggestion.js';
import { count, printable } from '../model/text.js';
import { isResolved } from './causes.js';
import type { Digest } from './digest.js';
import type { Notice } from './notice.js';

type Cut = Pick<Digest, 'total' | 'fullDigest' | 'account' | 'homeRegion' | 'functionName'>;

/** A digest as plain text, for email and terminals. */
export function digestText(digest: Digest): string {
  const paragraphs = [digest.title, ...digest.notices.map(noticeText), leftOut(digest, digest.notices.length)];
  return `${paragraphs.filter(Boolean).join('\n\n')}\n`;
}

/** Says how much a message leaves out and where to find it, if it shows fewer notices than there were. */
export function leftOut(digest: Cut, shown: number): string | undefined {
  const { total, fullDigest } = digest;
  if (shown >= total.notices) return undefined;
  const stored = fullDigest ? ` The whole digest is in ${printable(fullDigest)}.` : '';
  return `Left out: ${count(total.notices - shown, 'more item')}, none more urgent than these.${stored} For all that is open, run: ${suggest(['status'], digest)}`;
}

export function badge(notice: Pick<Notice, 'event' | 'severity' | 'label'>): string {
  const { event, severity, label } = notice;
  if (event === 'test') return label;
  return isResolved(notice) ? `${label} (was ${severity})` : `${severity.toUpperCase()} - ${label}`;
}

function noticeText(notice: Notice): string {
  const { headline, facts, link, steps } = notice;
  const details = [
    ...facts.map(({ label, text }) => `${label}: ${text}`),
    ...(link ? [`Console: ${link}`] : []),
    ...steps.flatMap(({ label, code }) => [`${label}:`, ...code.split('\n').map((line) => `  ${line}`)]),
  ];
  return [`[${badge(notice)}] ${headline}`, ...details.map((line) => `  ${line}`)].join('\n');
}
