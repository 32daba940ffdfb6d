#!/usr/bin/env node
// The built command starts here. The program is split into many small files that its commands share. `validate` runs
// at every commit, so when it is given nothing but paths it has one file of its own.
const [command, ...rest] = process.argv.slice(2);
const isPlainValidate = command === 'validate' && !rest.some((argument) => argument.startsWith('-'));
await import(new URL(isPlainValidate ? 'validate.js' : 'program.js', import.meta.url).href);
