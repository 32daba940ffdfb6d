/** A fault that the user can put right. Its message says what, where and what to do next, and needs no stack trace. */
export class UserError extends Error {
  override name = 'UserError';
}

export function errorCode(error: unknown): string {
  return error instanceof Error ? error.name : '';
}

/** One line for a report. AWS's error codes are kept, since they are what people search for. */
export function describeError(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  if (error instanceof UserError || error.name === 'Error') return error.message;
  // Node reports a refused connection to a name with several addresses as an AggregateError with no message.
  if (error instanceof AggregateError) return error.errors.map(describeError).join('; ');
  return `${error.name}: ${error.message}`;
}
