import type { TrailRecord } from '../account/trail.js';
import { AwsError, operation, type Service } from '../service.js';
import { awsJson } from '../wire/json.js';
import { pager } from '../wire/paging.js';

interface LookupInput {
  LookupAttributes?: { AttributeKey: string; AttributeValue: string }[];
  MaxResults?: number;
  NextToken?: string;
}

const KEPT_MS = 90 * 86_400_000;
const page = pager({ max: 50, sizeError: 'InvalidMaxResultsException', tokenError: 'InvalidNextTokenException' });

const newestFirst = ({ eventTime, eventID }: TrailRecord) => `${9e12 - Date.parse(eventTime)} ${eventID}`;

export const cloudTrail: Service = {
  protocol: awsJson('1.1'),
  errors: {
    denied: { code: 'AccessDeniedException', status: 400 },
    throttled: { code: 'ThrottlingException', status: 400 },
    internal: { code: 'InternalFailure', status: 500 },
  },
  operations: {
    LookupEvents: operation<LookupInput>({
      run({ LookupAttributes: [attribute, ...others] = [], MaxResults, NextToken }, { account, region, options }) {
        if (others.length > 0 || attribute?.AttributeKey !== 'EventName') {
          throw new AwsError('InvalidLookupAttributesException', 'The sandbox looks up by one EventName only.');
        }
        const matches = account.trail.filter(({ awsRegion, eventName, eventTime }) => {
          const age = Date.now() - Date.parse(eventTime);
          return (
            awsRegion === region &&
            eventName === attribute.AttributeValue &&
            age >= options.trailDelayMs &&
            age < KEPT_MS
          );
        });
        const { items, nextToken } = page(matches, newestFirst, { size: MaxResults, token: NextToken, options });
        const Events = items.map((record) => ({
          EventId: record.eventID,
          EventName: record.eventName,
          EventTime: new Date(record.eventTime),
          CloudTrailEvent: JSON.stringify(record),
        }));
        return { Events, NextToken: nextToken };
      },
    }),
  },
};
