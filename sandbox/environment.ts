import { devNull } from 'node:os';

/** Of every access key. Only a cluster checks a signature. */
export const SECRET_ACCESS_KEY = 'sandbox';

/** The variables that point the AWS SDKs, the AWS CLI and Terraform at a sandbox, and at nothing else. */
export function sandboxVariables(url: string, region = 'eu-west-1'): Record<string, string> {
  return {
    AWS_ENDPOINT_URL: url,
    AWS_REGION: region,
    // Version 1 of the AWS CLI reads only this one.
    AWS_DEFAULT_REGION: region,
    AWS_ACCESS_KEY_ID: 'sandbox',
    AWS_SECRET_ACCESS_KEY: SECRET_ACCESS_KEY,
    AWS_CONFIG_FILE: devNull,
    AWS_SHARED_CREDENTIALS_FILE: devNull,
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
  };
}

/** Drops every AWS variable first: a profile or a per-service endpoint would outrank ours and reach a real account. */
export function isolateEnvironment(environment: NodeJS.ProcessEnv, url: string, region?: string): void {
  for (const name of Object.keys(environment)) {
    if (/^AWS_/i.test(name)) delete environment[name];
  }
  Object.assign(environment, sandboxVariables(url, region));
}
