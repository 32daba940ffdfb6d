import { Stack, Token } from 'aws-cdk-lib';
import { EventBus, Rule } from 'aws-cdk-lib/aws-events';
import { EventBus as EventBusTarget } from 'aws-cdk-lib/aws-events-targets';
import { type IManagedPolicy, PermissionsBoundary } from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import { accessEvents } from './access-events.js';

export interface AccessDriftForwarderProps {
  /** The region of the stack that holds `AccessDrift`. */
  readonly homeRegion: string;

  /**
   * The boundary of the role that forwards.
   * @default the stack's own, if it has one
   */
  readonly permissionsBoundary?: IManagedPolicy;
}

/** Sends this region's changes of access to the home region, since CloudTrail events stay where the call was made. */
export class AccessDriftForwarder extends Construct {
  constructor(scope: Construct, id: string, { homeRegion, permissionsBoundary }: AccessDriftForwarderProps) {
    super(scope, id);
    const stack = Stack.of(this);
    if (!Token.isUnresolved(homeRegion) && homeRegion === stack.region) {
      throw new Error(`${homeRegion} is the home region, which needs no forwarder. Deploy it in the other regions.`);
    }
    if (permissionsBoundary) PermissionsBoundary.of(this).apply(permissionsBoundary);

    const homeBus = stack.formatArn({ service: 'events', region: homeRegion, resource: 'event-bus/default' });
    new Rule(this, 'Rule', {
      description: `access-drift: forwards changes of access to ${homeRegion}`,
      eventPattern: accessEvents(stack.account),
      targets: [new EventBusTarget(EventBus.fromEventBusArn(this, 'HomeBus', homeBus))],
    });
  }
}
