#!/usr/bin/env node
// The built command starts here. The program is split into many small files that its commands share, and loading them
// takes time. So the two commands that run at every commit are also built by themselves.
const [command, ...rest] = process.argv.slice(2);
const isPlainValidate = command === 'validate' && !rest.some((argument) => argument.startsWith('-'));
const entry = command === 'scan' ? 'scan/scan.js' : isPlainValidate ? 'validate.js' : 'program.js';
await import(new URL(entry, import.meta.url).href);
