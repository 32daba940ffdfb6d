import { AwsError, type Context, operation, type Protocol, type Service } from '../service.js';
import { restJson } from '../wire/json.js';

interface InvokeInput {
  FunctionName: string;
  Payload: string;
}

interface InvokeOutput {
  FunctionError?: string;
  Payload: string;
}

const routed = restJson({
  Invoke: 'POST /2015-03-31/functions/{FunctionName}/invocations',
  GetFunctionConfiguration: 'GET /2015-03-31/functions/{FunctionName}/configuration',
});

/** An invocation's bodies are the function's own event and reply. A function that throws still answers 200, with a header. */
const protocol: Protocol = {
  ...routed,
  decode(request) {
    const { operation, input } = routed.decode(request);
    return { operation, input: { FunctionName: input.FunctionName, Payload: request.body.toString() } };
  },
  encode(output, ...rest) {
    if (!('Payload' in output)) return routed.encode(output, ...rest);
    const { FunctionError, Payload } = output as InvokeOutput;
    return { status: 200, headers: { ...(FunctionError && { 'x-amz-function-error': FunctionError }) }, body: Payload };
  },
};

function functionArn({ FunctionName }: InvokeInput, { account, region }: Context): string {
  return FunctionName.startsWith('arn:') ? FunctionName : account.arn('lambda', region, `function:${FunctionName}`);
}

function requireFunction(input: InvokeInput, context: Context) {
  const arn = functionArn(input, context);
  const name = arn.split(':')[6];
  const key = `${context.region}/${name}`;
  const handler = context.account.functions.get(key);
  if (!handler) throw new AwsError('ResourceNotFoundException', `Function not found: ${arn}`, 404);
  return { arn, name, handler, variables: context.account.functionVariables.get(key) };
}

function getConfiguration(input: InvokeInput, context: Context) {
  const { arn, name, variables } = requireFunction(input, context);
  return { FunctionName: name, FunctionArn: arn, ...(variables && { Environment: { Variables: variables } }) };
}

async function invoke(input: InvokeInput, context: Context): Promise<InvokeOutput> {
  const { handler } = requireFunction(input, context);
  try {
    return { Payload: JSON.stringify((await handler(JSON.parse(input.Payload || '{}'))) ?? null) };
  } catch (error) {
    const { name: errorType, message: errorMessage } = error as Error;
    return { FunctionError: 'Unhandled', Payload: JSON.stringify({ errorType, errorMessage }) };
  }
}

export const lambda: Service = {
  protocol,
  errors: {
    denied: { code: 'AccessDeniedException', status: 403 },
    throttled: { code: 'TooManyRequestsException', status: 429 },
    internal: { code: 'ServiceException', status: 500 },
  },
  operations: {
    Invoke: operation<InvokeInput>({
      iamAction: 'lambda:InvokeFunction',
      resources: (input, context) => [functionArn(input, context)],
      run: invoke,
    }),
    GetFunctionConfiguration: operation<InvokeInput>({
      iamAction: 'lambda:GetFunctionConfiguration',
      resources: (input, context) => [functionArn(input, context)],
      run: getConfiguration,
    }),
  },
};
