// What may import what. docs/architecture.md gives the reasons.

/** The folders of shared/, lowest first. Each imports only those before it. */
const STAGES = [
  ...['model', 'access', 'compare', 'plan', 'diff'],
  ...['aws', 'store', 'desired', 'sources', 'apply'],
  ...['ledger', 'history', 'adopt', 'review', 'report', 'alerts', 'run'],
];
const PURE = STAGES.slice(0, STAGES.indexOf('aws'));
const PURE_PACKAGES = ['cidr-tools', 'fastest-levenshtein', 'matcher', 'parse-duration', 'pretty-ms', 'shlex', 'zod'];

const anyOf = (names) => `(${names.join('|')})`;

/** Files that match `from` import nothing of ours but what `allowed` lists. */
function only(name, from, allowed) {
  const to = {
    path: '^(shared|cli|functions|infra|sandbox|scripts|bench|conformance|test)/',
    pathNot: `^${anyOf(allowed)}`,
  };
  return { name, severity: 'error', from, to };
}

module.exports = {
  forbidden: [
    { name: 'no-cycle', severity: 'error', from: { pathNot: '^sandbox/' }, to: { circular: true } },
    { name: 'unresolved', severity: 'error', from: {}, to: { couldNotResolve: true, path: '^\\.' } },
    ...STAGES.map((stage, index) =>
      only(`stage-${stage}`, { path: `^shared/${stage}/` }, [`shared/${anyOf(STAGES.slice(0, index + 1))}/`]),
    ),
    only('unlisted-stage', { path: '^shared/', pathNot: `^shared/(${anyOf(STAGES)}/|index)` }, ['$']),
    {
      name: 'pure-stage',
      severity: 'error',
      from: { path: `^shared/${anyOf(PURE)}/` },
      to: { pathNot: `^(shared/|crypto$|(node_modules/)?${anyOf(PURE_PACKAGES)}(/|$))` },
    },
    only('library', { path: '^shared/index' }, ['shared/']),
    only('functions', { path: '^functions/' }, ['functions/', 'shared/']),
    only('infra', { path: '^infra/' }, ['infra/', 'shared/model/']),
    only('sandbox', { path: '^sandbox/' }, ['sandbox/']),
    only('conformance', { path: '^conformance/' }, ['conformance/']),
    only('cli', { path: '^cli/', pathNot: '^cli/(demo-story|serve-sandbox|sandbox-stack)' }, ['cli/', 'shared/']),
    only('cli-sandbox', { path: '^cli/' }, ['cli/', 'shared/', 'sandbox/', 'functions/']),
  ],
  options: {
    // dependency-cruiser cannot use TypeScript 7, which has no JavaScript API.
    parser: 'swc',
    // It does not let swc read JSX. The page's own tsconfig.json keeps Node out of those files.
    exclude: '\\.tsx$',
    doNotFollow: { path: 'node_modules' },
  },
};
