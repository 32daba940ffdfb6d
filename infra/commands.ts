import { Stack, Token } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import { DEFAULT_FUNCTION } from '../shared/model/names.js';
import { type Suggest, suggest } from '../shared/model/suggestion.js';
import type { AccessDriftProps } from './props.js';

type Names = Pick<AccessDriftProps, 'remediateFunctionName' | 'desiredStateParameter'>;

/** For the commands in outputs and alarms. */
export function suggestIn(
  scope: Construct,
  { remediateFunctionName = DEFAULT_FUNCTION, desiredStateParameter }: Names,
): Suggest {
  const { account, region } = Stack.of(scope);
  return (words) => {
    // A token would be quoted for its braces, though no value that it stands for needs quotes.
    const tokens: string[] = [];
    const plain = (value?: string) => (value && Token.isUnresolved(value) ? `%${tokens.push(value) - 1}%` : value);
    const pins = {
      account: plain(account),
      homeRegion: plain(region),
      functionName: plain(remediateFunctionName),
      parameter: plain(desiredStateParameter),
    };
    return suggest(words, pins).replace(/%(\d)%/g, (_, index) => tokens[index] ?? '');
  };
}
