// npm builds a package that comes from a git URL only through `prepare`, which it also runs for each install in a
// checkout. Those are spared the build, and `npm pack` has had it from `prepack`.
import { execSync } from 'node:child_process';

const { npm_config_local_prefix: project, npm_config_global: isGlobal } = process.env;
if (isGlobal || project !== process.cwd()) execSync('npm run --silent prepack', { stdio: 'inherit' });
