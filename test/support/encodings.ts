const crlf = (text: string) => text.replaceAll('\n', '\r\n');

/** The ways in which editors and shells save one text. */
export const SAVED_AS = {
  'UTF-8': (text: string) => Buffer.from(text),
  'UTF-8 with a byte-order mark': (text: string) => Buffer.from(`\uFEFF${text}`),
  CRLF: (text: string) => Buffer.from(crlf(text)),
  'UTF-16 from PowerShell': (text: string) => Buffer.from(`\uFEFF${crlf(text)}`, 'utf16le'),
  'big-endian UTF-16': (text: string) => Buffer.from(`\uFEFF${text}`, 'utf16le').swap16(),
};
