import type { PhrasingContent } from 'mdast';
import { gfmStrikethroughToMarkdown } from 'mdast-util-gfm-strikethrough';
import { toMarkdown } from 'mdast-util-to-markdown';
import { printable } from '../model/text.js';

const LONGEST_TEXT = 1000;

/** Words that GitHub would turn into a mention, a reference, a link, an emoji or a formula, however they are escaped. */
const LIVE_WORD = /[@#$]|:\S|www\.|gh-\d/i;

export function code(text: string): PhrasingContent {
  return { type: 'inlineCode', value: clip(text) };
}

export function strong(text: string): PhrasingContent {
  return { type: 'strong', children: prose(text) };
}

/** One line of Markdown. Plain strings are taken as text from anyone, and stay text. */
export function inline(...parts: (string | PhrasingContent)[]): string {
  const children = parts.flatMap((part) => (typeof part === 'string' ? prose(part) : [part]));
  return toMarkdown({ type: 'paragraph', children }, { extensions: [gfmStrikethroughToMarkdown()] }).trimEnd();
}

export function shellBlock(command: string): string {
  return toMarkdown({ type: 'code', lang: 'sh', value: printable(command) }).trimEnd();
}

function prose(text: string): PhrasingContent[] {
  const nodes: PhrasingContent[] = [];
  for (const word of clip(text).split(/( +)/)) {
    const last = nodes.at(-1);
    if (LIVE_WORD.test(word) && !/^\d\d:\d\d$/.test(word)) nodes.push(code(word));
    else if (last?.type === 'text') last.value += word;
    else if (word) nodes.push({ type: 'text', value: word });
  }
  return nodes;
}

function clip(text: string): string {
  const shown = printable(text);
  return shown.length > LONGEST_TEXT ? `${shown.slice(0, LONGEST_TEXT)}…` : shown;
}
