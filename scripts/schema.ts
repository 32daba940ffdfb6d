import { writeFileSync } from 'node:fs';
import { jsonSchema } from '../shared/desired/schema.js';

writeFileSync('schema/access-drift.schema.json', `${JSON.stringify(jsonSchema(), null, 2)}\n`);
