import { Command } from 'commander';
import manifest from '../package.json' with { type: 'json' };
import { addControls, addTestAlert } from './commands/controls.js';
import { addDiff } from './commands/diff.js';
import { addGrant, addRevoke } from './commands/grants.js';
import { addHistory } from './commands/history.js';
import { addImport } from './commands/import.js';
import { addInit } from './commands/init.js';
import { addMigrationCheck } from './commands/migration-check.js';
import { addPublish, addValidate } from './commands/publish.js';
import { addReaderAccess } from './commands/reader-access.js';
import { addPlan, addRemediate, addUndo } from './commands/repairs.js';
import { addDemo, addSandbox } from './commands/sandbox.js';
import { addScan } from './commands/scan.js';
import { addTemplate } from './commands/template.js';
import { addWho } from './commands/who.js';
import { fail, survivePipeClosing } from './output.js';

// Command files only declare their options. Each loads its engine code with `import()`, so that `--help` starts at once.
const program = new Command('access-drift')
  .description(`${manifest.description}.`)
  .version(manifest.version)
  .showHelpAfterError('Add --help to see what the command takes.')
  .addHelpText(
    'after',
    '\nExit codes: 0 clean, 1 could not run or write, 2 drift remains, 3 a target was not checked.',
  );

program.commandsGroup('Try it:');
addDemo(program);
addSandbox(program);

program.commandsGroup('See who has access:');
addWho(program);

program.commandsGroup('Declare access:');
addInit(program);
addImport(program);
addMigrationCheck(program);
addValidate(program);
addDiff(program);
addPublish(program);

program.commandsGroup('Find and repair drift:');
addScan(program);
addPlan(program);
addRemediate(program);
addUndo(program);

program.commandsGroup('Lend access:');
addGrant(program);
addRevoke(program);

program.commandsGroup('Operate:');
addControls(program);
addHistory(program);
addTestAlert(program);
addReaderAccess(program);
addTemplate(program);

// The SDK's notice about Node's release schedule would come before every result.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
// Past a limit on file size, a write should fail as on a full disk. The lock library would end the process instead.
process.on('SIGXFSZ', () => {});
survivePipeClosing();
await program.parseAsync().catch(fail);
