import type { Report, Status } from '../model/report.js';
import { control } from './break-glass.js';
import { type RunContext, storeOf } from './context.js';
import { proposeRepair, reportOfProposal } from './proposal.js';
import { repair } from './repair.js';
import type { Request } from './requests.js';
import { checkStoreAccount } from './store-account.js';
import { proposeUndo } from './undo.js';

/** Does what a person asked for, from the CLI or through the remediate function. */
export async function perform(given: RunContext, request: Request): Promise<Report | Status> {
  const context = 'kubernetes' in request && request.kubernetes ? { ...given, kubernetes: true } : given;
  if (request.action !== 'status') await checkStoreAccount(context);
  switch (request.action) {
    case 'plan':
      return {
        ...reportOfProposal(await proposeRepair(context, request)),
        ...(request.unattended && { unattended: true }),
      };
    case 'remediate':
      return repair(context, request, () => proposeRepair(context, request));
    case 'plan-undo':
      return reportOfProposal(await proposeUndo(context, request));
    case 'undo':
      return repair(context, request, () => proposeUndo(context, request));
    default:
      return control(storeOf(context), request);
  }
}
