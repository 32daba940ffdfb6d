import type { Parameter, ParameterVersion } from '../account/account.js';
import { AwsError, type Context, operation, type Service } from '../service.js';
import { awsJson } from '../wire/json.js';
import { pager } from '../wire/paging.js';

const MAX_BYTES = { Standard: 4096, Advanced: 8192 };
const KEPT_VERSIONS = 100;
const MAX_LEVELS = 15;
const MAX_ARN_LENGTH = 1011;
const MAX_NAMES = 10;

interface PutInput {
  Name?: string;
  Value?: string;
  Type?: string;
  Tier?: string;
  Description?: string;
  Overwrite?: boolean;
  Tags?: unknown[];
}

const page = pager({ max: 10, sizeError: 'ValidationException', tokenError: 'InvalidNextToken' });
const invalid = (message: string) => new AwsError('ValidationException', message);
const notFound = (name: string) => new AwsError('ParameterNotFound', `Parameter ${name} not found.`);
const parametersOf = ({ account, region }: Context) => account.parametersIn(region);

function parameterArn(name: string, { account, region }: Context): string {
  return account.arn('ssm', region, `parameter/${name.replace(/^\//, '')}`);
}

/** A read names a parameter by its name or ARN, with an optional `:VERSION`. */
function parseReference(reference: string): { name: string; selector?: string } {
  const [name = '', selector] = reference.replace(/^arn:[^/]*:parameter(?=\/)/, '').split(':');
  return { name, selector };
}

function resourcesOf({ Name = '', Names = [Name] }: { Name?: string; Names?: string[] }, context: Context): string[] {
  return Names.map((reference) => parameterArn(parseReference(reference).name, context));
}

function checkName(name: string, context: Context): void {
  if (!/^\/?[\w.-]+(\/[\w.-]+)*$/.test(name))
    throw invalid('Parameter name: each sub-path can hold only letters, numbers and the symbols .-_');
  if (name.includes('/') && !name.startsWith('/')) throw invalid('Parameter name must be a fully qualified name.');
  if (/^\/?(aws|ssm)/i.test(name))
    throw invalid('Parameter name: can\'t be prefixed with "aws" or "ssm" (case-insensitive).');
  if (parameterArn(name, context).length > MAX_ARN_LENGTH)
    throw invalid(`A parameter's ARN has at most ${MAX_ARN_LENGTH} characters.`);
  if (name.split('/').length - 1 > MAX_LEVELS) {
    throw new AwsError(
      'HierarchyLevelLimitExceededException',
      `A hierarchy can have a maximum of ${MAX_LEVELS} levels.`,
    );
  }
}

function checkNames(names: string[]): void {
  if (names.length < 1 || names.length > MAX_NAMES) throw invalid(`Names must hold 1 to ${MAX_NAMES} members.`);
}

function chooseTier(asked: string | undefined, bytes: number, existing?: Parameter): Parameter['tier'] {
  if (existing?.tier === 'Advanced' && asked === 'Standard') {
    throw invalid("You can't downgrade a parameter from the advanced-parameter tier to the standard-parameter tier.");
  }
  const outgrown = asked === 'Intelligent-Tiering' && bytes > MAX_BYTES.Standard;
  const tier = asked === 'Advanced' || outgrown ? 'Advanced' : (existing?.tier ?? 'Standard');
  if (bytes > MAX_BYTES[tier])
    throw invalid(`${tier} tier parameters support a maximum parameter value of ${MAX_BYTES[tier]} characters.`);
  return tier;
}

function putParameter(
  { Name: name = '', Value: value, Type, Tier, Description, Overwrite, Tags }: PutInput,
  context: Context,
) {
  checkName(name, context);
  const existing = parametersOf(context).get(name);
  if (!value) throw invalid('The value must have a length of at least 1.');
  const tier = chooseTier(Tier, Buffer.byteLength(value), existing);
  if (/\{\{.*\}\}/s.test(value))
    throw invalid('Parameter value can\'t nest another parameter. Do not use "{{}}" in the value.');
  if (Overwrite && Tags?.length) throw invalid("Invalid request: tags and overwrite can't be used together.");
  if (existing && !Overwrite) {
    throw new AwsError(
      'ParameterAlreadyExists',
      'The parameter already exists. To overwrite this value, set the overwrite option in the request to true.',
    );
  }
  const type = Type ?? existing?.type;
  if (!type) throw invalid('A parameter type is required when you create a parameter.');

  const version = (existing?.version ?? 0) + 1;
  const earlierVersions = existing ? versionsOf(existing).slice(1 - KEPT_VERSIONS) : [];
  parametersOf(context).set(name, {
    name,
    value,
    version,
    type,
    tier,
    description: Description,
    modifiedAt: new Date(),
    earlierVersions,
  });
  return { Version: version, Tier: tier };
}

function versionsOf({ earlierVersions, ...latest }: Parameter): ParameterVersion[] {
  return [...earlierVersions, latest];
}

function describe({ name, value, version, type, modifiedAt }: ParameterVersion, context: Context) {
  return {
    Name: name,
    Value: value,
    Version: version,
    Type: type,
    LastModifiedDate: modifiedAt,
    ARN: parameterArn(name, context),
    DataType: 'text',
  };
}

function read(reference: string, context: Context) {
  const { name, selector } = parseReference(reference);
  const parameter = parametersOf(context).get(name);
  if (!parameter) return notFound(name);
  if (selector === undefined) return describe(parameter, context);
  const selected = versionsOf(parameter).find(({ version }) => String(version) === selector);
  if (!selected)
    return new AwsError('ParameterVersionNotFound', `Systems Manager could not find version ${selector} of ${name}.`);
  return { ...describe(selected, context), Selector: `:${selector}` };
}

export const ssm: Service = {
  protocol: awsJson('1.1'),
  errors: {
    denied: { code: 'AccessDeniedException', status: 400 },
    throttled: { code: 'ThrottlingException', status: 400 },
    internal: { code: 'InternalServerError', status: 500 },
  },
  operations: {
    PutParameter: operation<PutInput>({ write: true, resources: resourcesOf, run: putParameter }),

    GetParameter: operation<{ Name?: string }>({
      resources: resourcesOf,
      run({ Name = '' }, context) {
        const result = read(Name, context);
        if (result instanceof AwsError) throw result;
        return { Parameter: result };
      },
    }),

    GetParameters: operation<{ Names?: string[] }>({
      resources: resourcesOf,
      run({ Names = [] }, context) {
        checkNames(Names);
        // AWS answers in alphabetical order, not in the order asked.
        const references = [...new Set(Names)].sort();
        const results = references.map((reference) => read(reference, context));
        return {
          Parameters: results.filter((result) => !(result instanceof AwsError)),
          InvalidParameters: references.filter((_, index) => results[index] instanceof AwsError),
        };
      },
    }),

    GetParametersByPath: operation<{ Path?: string; Recursive?: boolean; MaxResults?: number; NextToken?: string }>({
      resources: ({ Path = '' }, context) => [parameterArn(Path, context)],
      run({ Path = '', Recursive, MaxResults, NextToken }, context) {
        if (!Path.startsWith('/')) throw invalid('The path must begin with a forward slash.');
        const prefix = Path.replace(/\/?$/, '/');
        const below = [...parametersOf(context).values()].filter(
          ({ name }) => name.startsWith(prefix) && (Recursive || !name.includes('/', prefix.length)),
        );
        const { items, nextToken } = page(below, ({ name }) => name, {
          size: MaxResults,
          token: NextToken,
          options: context.options,
        });
        return { Parameters: items.map((parameter) => describe(parameter, context)), NextToken: nextToken };
      },
    }),

    DeleteParameter: operation<{ Name?: string }>({
      write: true,
      resources: resourcesOf,
      run({ Name = '' }, context) {
        if (!parametersOf(context).delete(Name)) throw notFound(Name);
        return {};
      },
    }),

    DeleteParameters: operation<{ Names?: string[] }>({
      write: true,
      resources: resourcesOf,
      run({ Names = [] }, context) {
        checkNames(Names);
        const deleted = Names.filter((name) => parametersOf(context).delete(name));
        return { DeletedParameters: deleted, InvalidParameters: Names.filter((name) => !deleted.includes(name)) };
      },
    }),
  },
};
