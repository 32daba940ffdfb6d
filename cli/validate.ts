// `validate FILE...` without the rest of the program. See launch.ts.
import './without-jit.js';
import { DEFAULT_DESIRED } from '../shared/model/names.js';
import { fail, survivePipeClosing } from './output.js';
import { runValidate } from './run-validate.js';

const paths = process.argv.slice(3);
survivePipeClosing();
await runValidate(paths.length > 0 ? paths : [DEFAULT_DESIRED]).catch(fail);
