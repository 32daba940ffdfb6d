import * as z from 'zod';
import { AwsError, type Context, operation, type Service } from '../service.js';
import { restJson } from '../wire/json.js';

const MAX_FINDINGS = 100;
const MAX_CALL_BYTES = 6_000_000;
const MAX_FINDING_BYTES = 240_000;

const text = (max: number) => z.string().max(max).regex(/\S/);
const time = z.iso.datetime({ offset: true });
const severity = z.looseObject({ Label: z.enum(['INFORMATIONAL', 'LOW', 'MEDIUM', 'HIGH', 'CRITICAL']) });
const graded = { Severity: severity.optional(), Types: z.array(text(512)).min(1).max(50).optional() };

const FINDING = z
  .looseObject({
    SchemaVersion: z.literal('2018-10-08'),
    Id: text(512),
    ProductArn: text(2_048),
    GeneratorId: text(512),
    AwsAccountId: z.string().regex(/^\d{12}$/),
    CreatedAt: time,
    UpdatedAt: time,
    FirstObservedAt: time.optional(),
    LastObservedAt: time.optional(),
    Title: text(256),
    Description: text(1_024),
    Resources: z
      .array(z.looseObject({ Type: text(256), Id: text(512), Region: text(16).optional() }))
      .min(1)
      .max(32),
    ...graded,
    FindingProviderFields: z.looseObject(graded).optional(),
    ProductFields: z
      .record(text(128), text(2_048))
      .refine((fields) => Object.keys(fields).length <= 50, 'must have at most 50 pairs')
      .optional(),
    Remediation: z.looseObject({ Recommendation: z.looseObject({ Text: text(512).optional() }) }).optional(),
    SourceUrl: z.url().optional(),
    RecordState: z.enum(['ACTIVE', 'ARCHIVED']).default('ACTIVE'),
  })
  .refine((one) => one.Severity ?? one.FindingProviderFields?.Severity, 'must have Severity')
  .refine((one) => one.Types ?? one.FindingProviderFields?.Types, 'must have Types')
  .refine((one) => Buffer.byteLength(JSON.stringify(one)) <= MAX_FINDING_BYTES, 'must be at most 240 KB');

export type HubFinding = z.infer<typeof FINDING>;

interface ImportInput {
  Findings?: Partial<HubFinding>[];
}

/** Returns why it was refused, if it was. */
function importOne(given: Partial<HubFinding>, { account, region }: Context) {
  const { enabledIn, findings, refuses } = account.securityHub;
  if (!enabledIn.has(region))
    return { ErrorCode: 'InvalidAccess', ErrorMessage: `Account ${account.id} is not subscribed to AWS Security Hub` };
  const { data, error } = FINDING.safeParse(given);
  const fault = error ? z.prettifyError(error) : refuses(data);
  if (!data || fault)
    return { ErrorCode: 'InvalidInput', ErrorMessage: `Finding does not adhere to Amazon Finding Format. ${fault}` };

  const key = `${region}/${data.Id}`;
  const stored = findings.get(key);
  // An update that is not later counts as a success, and changes nothing.
  if (stored && Date.parse(data.UpdatedAt) <= Date.parse(stored.UpdatedAt)) return undefined;
  findings.set(key, { ...data, Region: region, ...(stored && { Workflow: stored.Workflow, Note: stored.Note }) });
  return undefined;
}

function batchImport({ Findings: findings = [] }: ImportInput, context: Context) {
  const { account, region } = context;
  if (findings.length < 1 || findings.length > MAX_FINDINGS)
    throw new AwsError('InvalidInputException', `Findings must have 1 to ${MAX_FINDINGS} items.`);
  if (Buffer.byteLength(JSON.stringify(findings)) > MAX_CALL_BYTES)
    throw new AwsError('InvalidInputException', 'The request is larger than 6 MB.');
  const product = account.arn('securityhub', region, `product/${account.id}/default`);
  if (findings.some(({ AwsAccountId, ProductArn }) => AwsAccountId !== account.id || ProductArn !== product))
    throw new AwsError('AccessDeniedException', 'Not authorized to import for that account or product.', 403);

  const FailedFindings = findings.flatMap((finding) => {
    const refusal = importOne(finding, context);
    return refusal ? { Id: finding.Id, ...refusal } : [];
  });
  return { SuccessCount: findings.length - FailedFindings.length, FailedCount: FailedFindings.length, FailedFindings };
}

export const securityHub: Service = {
  protocol: restJson({ BatchImportFindings: 'POST /findings/import' }),
  errors: {
    denied: { code: 'AccessDeniedException', status: 403 },
    throttled: { code: 'TooManyRequestsException', status: 429 },
    internal: { code: 'InternalException', status: 500 },
  },
  operations: {
    BatchImportFindings: operation<ImportInput>({
      write: true,
      resources: ({ Findings = [] }) => [...new Set(Findings.map(({ ProductArn = '*' }) => ProductArn))],
      run: batchImport,
    }),
  },
};
