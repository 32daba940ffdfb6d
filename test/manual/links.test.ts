import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import GithubSlugger from 'github-slugger';
import { marked, type Token } from 'marked';
import { expect, it } from 'vitest';

const manual = readdirSync('docs').flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : []));

function tokensOf(page: string): Token[] {
  const tokens: Token[] = [];
  marked.walkTokens(marked.lexer(readFileSync(page, 'utf8')), (token) => void tokens.push(token));
  return tokens;
}

function anchorsOf(page: string): string[] {
  const slugger = new GithubSlugger();
  return tokensOf(page).flatMap((token) => (token.type === 'heading' ? slugger.slug(token.text) : []));
}

function linksOf(page: string) {
  return tokensOf(page)
    .flatMap((token): string[] => (token.type === 'link' || token.type === 'image' ? [token.href] : []))
    .filter((href) => !URL.canParse(href))
    .map((href) => {
      const [path, anchor] = href.split('#');
      return { href, file: path ? join(dirname(page), path) : page, anchor };
    });
}

it.each(['README.md', 'CHANGELOG.md', 'CONTRIBUTING.md', 'bench/README.md', 'conformance/README.md', ...manual])(
  '%s links only to what exists',
  (page) => {
    const broken = linksOf(page).filter(
      ({ file, anchor }) => !existsSync(file) || (anchor && !anchorsOf(file).includes(anchor)),
    );
    expect(broken.map(({ href }) => href)).toEqual([]);
  },
);

it('links to every page from the README', () => {
  const linked = linksOf('README.md').map(({ file }) => file);
  expect(manual.filter((page) => !linked.includes(page))).toEqual([]);
});
