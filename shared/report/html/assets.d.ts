// The build bundles such an import for the browser: see scripts/page.ts.
declare module '*?browser' {
  const assets: import('./document.js').Assets;
  export default assets;
}
