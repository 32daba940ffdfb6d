import type { ClusterDiff, EndpointDiff } from '../model/comparison.js';
import type { Action, Plan } from '../model/plan.js';
import { refOf } from '../model/target.js';

/** What a person should know before approving a target's actions. */
export function notesFor({ live }: ClusterDiff | EndpointDiff, actions: readonly Action[]): Plan['notes'] {
  const has = (operation: Action['operation']) => actions.some((action) => action.operation === operation);
  const messages: string[] = [];

  if (live.type === 'vpn-endpoint') {
    messages.push("Any change to an authorization rule may reset the endpoint's client connections.");
  } else if (live.settings.authenticationMode === 'API_AND_CONFIG_MAP') {
    const unseen = 'This cluster also honours aws-auth, which is unseen here, and an entry outranks a mapping';
    if (has('CreateAccessEntry'))
      messages.push(`${unseen}: a new entry can hide a mapping that gives its principal more.`);
    if (has('DeleteAccessEntry'))
      messages.push(`${unseen}: a deleted entry can uncover a mapping that gives its principal more.`);
  }
  return messages.map((message) => ({ message, target: refOf(live) }));
}
