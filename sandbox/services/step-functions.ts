import { AwsError, operation, type Service } from '../service.js';
import { awsJson } from '../wire/json.js';

const MAX_INPUT_BYTES = 262_144;

/** Executions are only noted, never run, and so count as closed: their names cannot be used again. */
export const stepFunctions: Service = {
  protocol: awsJson('1.0'),
  errors: {
    denied: { code: 'AccessDeniedException', status: 400 },
    throttled: { code: 'ThrottlingException', status: 400 },
    internal: { code: 'InternalFailure', status: 500 },
  },
  operations: {
    StartExecution: operation<{ stateMachineArn: string; name: string; input: string }>({
      write: true,
      resources: ({ stateMachineArn }) => [stateMachineArn],
      run({ stateMachineArn, name, input }, { account }) {
        if (!/^[\w-]{1,80}$/.test(name)) throw new AwsError('InvalidName', `Invalid Name: '${name}'`);
        if (Buffer.byteLength(input) > MAX_INPUT_BYTES)
          throw new AwsError('ValidationException', 'The input is too long.');
        if (account.executions.has(name))
          throw new AwsError('ExecutionAlreadyExists', `Execution Already Exists: '${name}'`);
        account.executions.set(name, JSON.parse(input));
        return {
          executionArn: `${stateMachineArn.replace(':stateMachine:', ':execution:')}:${name}`,
          startDate: new Date(),
        };
      },
    }),
  },
};
