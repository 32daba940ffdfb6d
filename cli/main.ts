#!/usr/bin/env node
import { Command } from 'commander';
import manifest from '../package.json' with { type: 'json' };
import { addImport } from './commands/import.js';
import { addInit } from './commands/init.js';
import { addValidate } from './commands/validate.js';
import { fail, survivePipeClosing } from './output.js';

// Command files only declare their options. Each loads its engine code with `import()`, so that `--help` starts at once.
const program = new Command('access-drift')
  .description(`${manifest.description}.`)
  .version(manifest.version)
  .showHelpAfterError('Add --help to see what the command takes.');

program.commandsGroup('Declare access:');
addInit(program);
addImport(program);
addValidate(program);

// The SDK's notice about Node's release schedule would come before every result.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
survivePipeClosing();
await program.parseAsync().catch(fail);
