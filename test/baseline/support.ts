import { baselineOfAccounts } from '../../shared/baseline/baseline.js';
import { surveyAccount } from '../../shared/baseline/survey-account.js';

export const baselineOf = (inventory, regions, except?) =>
  baselineOfAccounts([{ id: inventory.account, value: surveyAccount(inventory, except) }], regions, { except });
