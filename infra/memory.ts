/** In MB. Lambda gives a function processor time in proportion to its memory, and a whole vCPU at this size. */
export const WHOLE_VCPU = 1769;

/**
 * Reading mostly waits on a rate limit, and is billed for its memory meanwhile. The other two mostly compute, so with
 * less they would take longer and cost the same. `npm run bench -- functions` measures all three.
 */
export const DEFAULT_MEMORY = { list: 512, compare: WHOLE_VCPU, remediate: WHOLE_VCPU };

/** With less, a function is too slow to open its connections in time. The most is Lambda's. */
export const MEMORY_RANGE = { least: 256, most: 10_240 };
