import type { Aws } from '../shared/aws/connection.js';
import { readSourceFiles } from '../shared/desired/files.js';
import { type Publication, publisherOf } from '../shared/desired/publish.js';
import type { Account, AccountResults } from '../shared/model/account.js';
import { UserError } from '../shared/model/errors.js';
import { count, listOf, printable } from '../shared/model/text.js';
import { inEachAccount, selectionOf } from './accounts.js';
import type { PublishOptions } from './options.js';
import { note, print } from './output.js';
import { withAws } from './with-aws.js';

interface Published extends Publication {
  sentence: string;
}

export async function runPublish(paths: string[], options: PublishOptions): Promise<void> {
  const { parameter, source } = options;
  const selection = selectionOf(options);
  const publish = publisherOf({ parameter, source, files: await readSourceFiles(paths) });

  async function publishIn(aws: Aws): Promise<Published> {
    const publication = await publish(aws);
    const where = `version ${publication.version} of ${parameter} in ${aws.homeRegion}`;
    const sentence = publication.unchanged ? `Nothing to publish: this is ${where} already.` : `Published as ${where}.`;
    return { ...publication, sentence };
  }

  if (selection) return showAccounts(await inEachAccount(options, selection, publishIn));
  const { sentence, warning } = await withAws(options, publishIn);
  print(printable(sentence));
  if (warning) note(`warning: ${warning}`);
}

function showAccounts({ results, skipped }: AccountResults<Published>): void {
  const line = ({ id, name }: Account, text: string) => printable(`${id}${name ? ` (${name})` : ''}: ${text}`);
  for (const result of results) {
    print(line(result, 'value' in result ? result.value.sentence : `Failed. ${result.failure.reason}`));
    if ('value' in result && result.value.warning) note(`warning: ${line(result, result.value.warning)}`);
  }
  for (const account of skipped) print(line(account, `Skipped, since it is ${account.state}.`));

  const failed = results.filter((result) => 'failure' in result).map(({ id }) => id);
  print(`\nThis version is current in ${results.length - failed.length} of ${count(results.length, 'account')}.`);
  if (failed.length === 0) return;
  // A write whose reply was lost may have taken effect, so a failed account's version is not known.
  throw new UserError(
    `Publishing failed in ${listOf(failed)}. Correct the cause and run the same command again: it writes only where this version is not yet current.`,
  );
}
