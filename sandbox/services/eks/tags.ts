import type { Tags } from '../../account/seed.js';
import { AwsError, type Context, operation } from '../../service.js';
import { isReservedTag, tagProblem } from './refusals.js';

interface OfResource {
  resourceArn: string;
}

// The tagging calls have error codes of their own.
const badRequest = (message: string) => new AwsError('BadRequestException', message);

function tagsOf({ resourceArn }: OfResource, { account, region }: Context): Tags {
  const cluster = account.findCluster(resourceArn.split('/')[1] ?? '', region);
  const resource = cluster && [cluster, ...cluster.entries.values()].find(({ arn }) => arn === resourceArn);
  if (!resource) throw new AwsError('NotFoundException', `No resource found for ARN: ${resourceArn}.`, 404);
  return resource.tags;
}

const resources = ({ resourceArn }: OfResource) => [resourceArn];

export const tagOperations = {
  ListTagsForResource: operation<OfResource>({
    resources,
    run: (input, context) => ({ tags: tagsOf(input, context) }),
  }),

  TagResource: operation<OfResource & { tags?: Tags }>({
    write: true,
    resources,
    run({ tags = {}, ...input }, context) {
      const existing = tagsOf(input, context);
      const problem = Object.keys(tags).length === 0 ? 'At least one tag is required.' : tagProblem(tags, existing);
      if (problem) throw badRequest(problem);
      Object.assign(existing, tags);
      return {};
    },
  }),

  UntagResource: operation<OfResource & { tagKeys?: string[] }>({
    write: true,
    resources,
    run({ tagKeys = [], ...input }, context) {
      const existing = tagsOf(input, context);
      if (tagKeys.length === 0) throw badRequest('At least one tag key is required.');
      if (tagKeys.some(isReservedTag)) throw badRequest('Tags that start with aws: cannot be removed.');
      for (const key of tagKeys) delete existing[key];
      return {};
    },
  }),
};
