import type { FunctionVariable } from '../../shared/model/names.js';

export function optionalVariable(name: FunctionVariable): string | undefined {
  return process.env[name] || undefined;
}

export function variable(name: FunctionVariable): string {
  const value = optionalVariable(name);
  if (value === undefined) throw new Error(`The function has no ${name} variable. Deploy the stack again.`);
  return value;
}
