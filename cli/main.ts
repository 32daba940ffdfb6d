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
import { program, run } from './program.js';

// A command's file loads its engine code with `import()`, so that `--help` starts at once.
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

await run();
