import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { App } from 'aws-cdk-lib';
import { addStacks } from '../../infra/stacks.js';
import { remember } from '../../shared/model/collections.js';

export const ACCOUNT = '111122223333';
export const REGION = 'eu-west-1';
const FROM_FUNCTION_CODE = { Condition: { Null: { 'lambda:SourceFunctionArn': 'false' } } };

/** The ready app, as `cdk synth -c ...` runs it. */
export function synthesize(context = {}, region = REGION) {
  const app = new App({ context, stackTraces: false });
  const stacks = addStacks(app, region);
  const assembly = app.synth();
  return {
    directory: assembly.directory,
    stacks: stacks.map(({ artifactId }) => assembly.getStackArtifact(artifactId)),
  };
}

/** A template as CloudFormation would create it: every resource named, and every reference resolved. */
export function resolveTemplate(template, { account = ACCOUNT, region = REGION, partition = 'aws' } = {}) {
  const pseudo = { 'AWS::AccountId': account, 'AWS::Region': region, 'AWS::Partition': partition };
  const regional = (service, resource) => `arn:${partition}:${service}:${region}:${account}:${resource}`;
  const ARNS = {
    'AWS::S3::Bucket': (name) => `arn:${partition}:s3:::${name}`,
    'AWS::IAM::Role': (name) => `arn:${partition}:iam::${account}:role/${name}`,
    'AWS::SNS::Topic': (name) => regional('sns', name),
    'AWS::SQS::Queue': (name) => regional('sqs', name),
    'AWS::Lambda::Function': (name) => regional('lambda', `function:${name}`),
    'AWS::Logs::LogGroup': (name) => regional('logs', `log-group:${name}:*`),
    'AWS::StepFunctions::StateMachine': (name) => regional('states', `stateMachine:${name}`),
    'AWS::Events::Rule': (name) => regional('events', `rule/${name}`),
    'AWS::CloudWatch::Alarm': (name) => regional('cloudwatch', `alarm:${name}`),
  };
  const typeOf = (id) => template.Resources[id].Type;
  const nameOf = (id) =>
    (typeOf(id) === 'AWS::Lambda::Function' && template.Resources[id].Properties.FunctionName) || id.toLowerCase();
  const arnOf = (id) => ARNS[typeOf(id)]?.(nameOf(id));

  const INTRINSICS = {
    Ref: (id) => pseudo[id] ?? (/Topic$|StateMachine$/.test(typeOf(id)) ? arnOf(id) : nameOf(id)),
    'Fn::GetAtt': ([id, attribute]) => (attribute === 'Arn' ? arnOf(id) : nameOf(id)),
    'Fn::Join': ([separator, parts]) => parts.join(separator),
    'Fn::Sub': (text) => text.replace(/\$\{(.+?)\}/g, (_, name) => INTRINSICS.Ref(name)),
  };
  const resolve = (json) =>
    JSON.parse(JSON.stringify(json), (_, value) => {
      const [key] = value?.constructor === Object ? Object.keys(value) : [];
      return key in INTRINSICS ? INTRINSICS[key](value[key]) : value;
    });

  const resources = Object.entries(template.Resources).map(([id, { Type, Properties, DeletionPolicy }]) => ({
    ...resolve(Properties ?? {}),
    id,
    type: Type,
    name: nameOf(id),
    arn: arnOf(id),
    deletionPolicy: DeletionPolicy,
  }));
  const all = (type) => resources.filter((resource) => resource.type === `AWS::${type}`);

  function one(type, idPart = '') {
    const matches = all(type).filter(({ id }) => id.toLowerCase().includes(idPart.toLowerCase()));
    if (matches.length !== 1) throw new Error(`The template has ${matches.length} of ${type} ${idPart}`);
    return matches[0];
  }

  function statementsOf(roleArn) {
    const role = all('IAM::Role').find(({ arn }) => arn === roleArn);
    const policies = all('IAM::Policy').filter(({ Roles }) => Roles.includes(role.name));
    return policies.flatMap(({ PolicyDocument }) => PolicyDocument.Statement);
  }

  /** Whether the role of the function, such as `list`, may do this. */
  function allows(functionName, action, resource) {
    return roleAllows(one('Lambda::Function', functionName).Role, action, resource);
  }

  function roleAllows(roleArn, action, resource) {
    const matching = statementsOf(roleArn).filter((statement) => {
      const { Effect, Action, Resource, ...rest } = statement;
      if (!matchesAny(Action, action)) return false;
      const applies = Object.keys(rest).length === 0 || isDeepStrictEqual(rest, FROM_FUNCTION_CODE);
      if (!applies) throw new Error('Only plain statements are judged');
      return matchesAny(Resource, resource);
    });
    return matching.length > 0 && matching.every(({ Effect }) => Effect === 'Allow');
  }

  return { resources, outputs: resolve(template.Outputs ?? {}), all, one, statementsOf, allows, roleAllows };
}

export function bundleOf(directory, { Code, Handler }) {
  const [file, exported] = Handler.split('.');
  return { path: join(directory, `asset.${Code.S3Key.replace('.zip', '')}`, `${file}.mjs`), exported };
}

const expressions = new Map<string, RegExp>();

function matchesAny(patterns, text) {
  return [patterns].flat().some((pattern) => remember(expressions, pattern, () => expressionOf(pattern)).test(text));
}

function expressionOf(pattern: string): RegExp {
  const source = pattern
    .replace(/[.+^${}()|[\]\\]/g, '\\$&')
    .replaceAll('?', '.')
    .replaceAll('*', '.*');
  return new RegExp(`^${source}$`);
}
