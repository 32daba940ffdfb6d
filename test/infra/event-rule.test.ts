import { expect, it } from 'vitest';
import { ACCOUNT, resolveTemplate, synthesize } from '../support/template.js';

const template = resolveTemplate(synthesize().stacks[0].template);
const rule = template.one('Events::Rule', 'EventsRule');
const remediateRole = template.one('IAM::Role', 'remediate').arn;

/** EventBridge's matching, for the operators in use: every field must match, by any of its alternatives. */
function matches(pattern, value) {
  if (!Array.isArray(pattern)) return Object.entries(pattern).every(([key, inner]) => matches(inner, value?.[key]));
  return pattern.some((alternative) => {
    if (typeof alternative === 'string') return alternative === value;
    if ('exists' in alternative) return alternative.exists === (value !== undefined);
    return value !== undefined && !alternative['anything-but'].includes(value);
  });
}

const sessionOf = (arn) => ({ userIdentity: { type: 'AssumedRole', sessionContext: { sessionIssuer: { arn } } } });

it.each([
  ['a role', true, sessionOf(`arn:aws:iam::${ACCOUNT}:role/ops`)],
  ['root', true, { userIdentity: { type: 'Root', sessionContext: { sessionIssuer: {} } } }],
  ['a user', true, { userIdentity: { type: 'IAMUser' } }],
  ['a service', true, { userIdentity: { type: 'AWSService', invokedBy: 'eks.amazonaws.com' } }],
  ['the remediate role', false, sessionOf(remediateRole)],
  ['a caller who was denied', false, { userIdentity: { type: 'IAMUser' }, errorCode: 'AccessDenied' }],
])('a call by %s is passed on: %s', (_, passed, detail) => {
  const envelope = { account: ACCOUNT, source: 'aws.eks', 'detail-type': 'AWS API Call via CloudTrail' };
  expect(matches(rule.EventPattern, { ...envelope, detail: { eventName: 'CreateAccessEntry', ...detail } })).toBe(
    passed,
  );
});

it('feeds the events function in batches, through a queue with dead letters', () => {
  const queue = template.one('SQS::Queue', 'EventsQueue');
  const machine = template.one('StepFunctions::StateMachine');
  expect(rule.Targets).toMatchObject([{ Arn: queue.arn }]);
  expect(queue.RedrivePolicy.deadLetterTargetArn).toBe(template.one('SQS::Queue', 'EventsDeadLetters').arn);
  expect(template.one('Lambda::EventSourceMapping')).toMatchObject({
    EventSourceArn: queue.arn,
    MaximumBatchingWindowInSeconds: 20,
  });
  expect(template.one('Lambda::Function', 'events').Environment.Variables).toMatchObject({
    STATE_MACHINE_ARN: machine.arn,
    REMEDIATE_ROLE_ARN: remediateRole,
  });
  expect(template.allows('events', 'states:StartExecution', machine.arn)).toBe(true);
});
