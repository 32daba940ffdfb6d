import { Duration, RemovalPolicy } from 'aws-cdk-lib';
import { BlockPublicAccess, Bucket, BucketEncryption } from 'aws-cdk-lib/aws-s3';
import type { Construct } from 'constructs';
import { STORE_PREFIXES } from '../shared/model/names.js';
import { acknowledge } from './acknowledge.js';

/** An answer starts from the checkpoint of its month, which can be a month older than the day asked about. */
const CHECKPOINT_MARGIN_DAYS = 35;

export function stateBucket(scope: Construct, historyRetention = Duration.days(400)): Bucket {
  const historyDays = Math.ceil(historyRetention.toDays({ integral: false }));
  const bucket = new Bucket(scope, 'State', {
    versioned: true,
    encryption: BucketEncryption.S3_MANAGED,
    blockPublicAccess: BlockPublicAccess.BLOCK_ALL,
    enforceSSL: true,
    // Outlives the stack, unless the very deployment that created it is rolled back.
    removalPolicy: RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE,
    lifecycleRules: [
      { prefix: STORE_PREFIXES.snapshots, expiration: Duration.days(7), noncurrentVersionExpiration: Duration.days(1) },
      { prefix: STORE_PREFIXES.reports, expiration: Duration.days(30) },
      { prefix: STORE_PREFIXES.history, expiration: Duration.days(historyDays + CHECKPOINT_MARGIN_DAYS) },
      { prefix: STORE_PREFIXES.undo, expiration: Duration.days(historyDays) },
      { noncurrentVersionExpiration: Duration.days(30), expiredObjectDeleteMarker: true },
    ],
  });
  acknowledge(
    bucket,
    'S1',
    'Access logs would take a second bucket. This one is versioned, and can be named in a trail.',
  );
  return bucket;
}
