import { Logger } from '@aws-lambda-powertools/logger';
import { Metrics } from '@aws-lambda-powertools/metrics';
import { METRICS_NAMESPACE } from '../../shared/model/names.js';

// Both take their service name from POWERTOOLS_SERVICE_NAME, which the stack sets.
export const logger = new Logger();
export const metrics = new Metrics({ namespace: METRICS_NAMESPACE });
