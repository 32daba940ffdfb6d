import type { Aws } from '../aws/connection.js';
import { checkOption } from '../desired/issues.js';
import { regionsSchema } from '../desired/schema.js';
import { readInventory } from '../inventory/read-inventory.js';
import type { ReadOptions } from '../inventory/reading.js';
import type { Inventory } from '../model/inventory.js';
import type { WhoQuestion } from './answer.js';
import { checkQuestion, scopeOfQuestion } from './question.js';

/** Reads as much as the question needs. Regions that it names are read without asking which are enabled. */
export function readFor(
  aws: Aws,
  question: WhoQuestion,
  { kubernetes, ...options }: ReadOptions & { kubernetes?: boolean },
): Promise<Inventory> {
  const { regions: named, ...scope } = scopeOfQuestion(checkQuestion(question));
  const regions = named ? checkOption(regionsSchema, named, '--region') : 'all';
  return readInventory(aws, { ...options, regions, scope: { ...scope, kubernetes } });
}
