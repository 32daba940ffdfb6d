export { AccessDrift } from './access-drift.js';
export { AccessDriftForwarder, type AccessDriftForwarderProps } from './forwarder.js';
export type { AccessDriftProps } from './props.js';
