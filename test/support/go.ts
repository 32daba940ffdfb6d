/** Terraform, its provider, Kubernetes, esbuild and tsc live for seconds, and would spend many of them collecting garbage. */
export const GO_VARIABLES = { GOGC: '400' };
