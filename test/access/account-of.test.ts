import { expect, it } from 'vitest';
import { accountNamedBy, accountOf } from '../../shared/model/principal.js';

it.each([
  ['arn:aws-cn:iam::111122223333:role/a:b', '111122223333', '111122223333'],
  ['arn:aws:eks:eu-west-1:111122223333:cluster/prod', '111122223333', '111122223333'],
  ['111122223333', '', '111122223333'],
  ['User oidc:team:eu:ops:ana', '', ''],
])('reads the account of %s', (name, ofArn, inPolicy) => {
  expect([accountOf(name), accountNamedBy(name)]).toEqual([ofArn, inPolicy]);
});
