import * as z from 'zod';
import { documentSchema } from './schema.js';

/** For editors. It knows the keys and kinds; only the validator checks what is inside ARNs, CIDRs and dates. */
export function jsonSchema(): object {
  const { $schema, ...generated } = z.toJSONSchema(documentSchema, { io: 'input', target: 'draft-7' });
  return { $schema, title: 'access-drift desired state', ...generated, patternProperties: { '^x-': {} } };
}
