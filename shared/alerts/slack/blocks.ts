import type { KnownBlock } from '@slack/types';

// Text from AWS or from users goes in `plain_text`, where Slack finds no links, mentions, formatting or emoji.

const MAX_HEADER = 150;
const MAX_SECTION = 3_000;

export interface SlackMessage {
  /** What notifications show. */
  text: string;
  blocks: KnownBlock[];
  mrkdwn: false;
  unfurl_links: false;
}

export function message(title: string, blocks: KnownBlock[]): SlackMessage {
  const text = escaped(title, MAX_HEADER);
  const header: KnownBlock = { type: 'header', text: { type: 'plain_text', text, emoji: false } };
  return { text, blocks: [header, ...blocks], mrkdwn: false, unfurl_links: false };
}

export function plain(text: string): KnownBlock {
  return { type: 'section', text: { type: 'plain_text', text: escaped(text, MAX_SECTION) || '(empty)', emoji: false } };
}

/** A bold line of our own words, with a link to the console. */
export function heading(text: string, link?: string): KnownBlock {
  return markup(`*${escapeMarkup(text)}*${link ? `  <${escapeMarkup(link)}|Open in the console>` : ''}`);
}

/** No block at all if the code would not arrive exactly as it is. */
export function codeBlock(label: string, code: string): KnownBlock[] {
  const text = escapeMarkup(`${label}:\n\`\`\`${code}\`\`\``);
  return text.length <= MAX_SECTION && !code.includes('`') ? [markup(text)] : [];
}

function markup(text: string): KnownBlock {
  return { type: 'section', text: { type: 'mrkdwn', text, verbatim: true } };
}

/** Slack's three escapes. It shows any other HTML entity as it is written. */
function escapeMarkup(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}

/** Slack measures text after escaping. A cut never splits an escape or a character. */
function escaped(text: string, max: number): string {
  const whole = escapeMarkup(text);
  return whole.length <= max ? whole : `${whole.slice(0, max - 3).replace(/(&\w*|\p{Surrogate})$/u, '')}...`;
}
