import { delimiter, dirname } from 'node:path';
import { it } from 'vitest';
import { followGuide, rehearsalsOf } from '../manual/guide.js';
import { workspace } from '../support/cli.js';
import { KUBERNETES_PACKAGES } from './kube-apiserver.js';
import { findProgram } from './programs.js';

it('docs/leaver.md works as shown, with the real AWS CLI and kubectl', { timeout: 900_000 }, async (test) => {
  const programs = [await findProgram('aws', ['awscli>=2.13']), await findProgram('kubectl', KUBERNETES_PACKAGES)];
  const HOME = workspace();
  const PATH = [...programs.map(dirname), process.env.PATH].join(delimiter);
  const [rehearsal] = rehearsalsOf('docs/leaver.md');
  await followGuide(rehearsal, test, {
    env: { PATH, HOME, KUBECONFIG: `${HOME}/kubeconfig`, AWS_PAGER: '', no_proxy: '127.0.0.1' },
  });
});
