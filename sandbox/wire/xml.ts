import type { Reply } from '../service.js';

/** An array repeats its element, so a wrapped list is written `{ Roles: { member: roles } }`. */
function element(name: string, value: unknown): string {
  if (value === undefined) return '';
  if (Array.isArray(value)) return value.map((item) => element(name, item)).join('');
  return `<${name}>${content(value)}</${name}>`;
}

function content(value: unknown): string {
  if (value instanceof Date) return value.toISOString();
  if (typeof value !== 'object' || value === null) {
    return String(value).replace(/[&<>"\r\n]/g, (character) => `&#x${character.charCodeAt(0).toString(16)};`);
  }
  return Object.entries(value)
    .map(([name, child]) => element(name, child))
    .join('');
}

export function xmlReply(status: number, root: string, value: object): Reply {
  return {
    status,
    headers: { 'content-type': 'text/xml' },
    body: `<?xml version="1.0" encoding="UTF-8"?>${element(root, value)}`,
  };
}
