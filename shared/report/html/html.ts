import { htmlDocument } from './document.js';
import assets from './page/main.tsx?browser';
import { type PageSource, pageData } from './page-data.js';

export function htmlReport(source: PageSource): string {
  return htmlDocument(pageData(source), assets);
}
