import type { Aws } from './connection.js';

/** The connection, with a stack's region as its home. */
export function atHome(aws: Aws, homeRegion: string): Aws {
  return { ...aws, homeRegion, client: (Client, region, more) => aws.client(Client, region ?? homeRegion, more) };
}
