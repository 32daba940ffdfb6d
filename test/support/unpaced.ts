// The published rates of CloudTrail and Identity Center would add seconds of waiting to a command.
// These are spies, which end with the test file, since a mock would cost it the shared copy of the engine.
import * as throttling from 'p-throttle';
import { vi } from 'vitest';
import * as pacing from '../../shared/aws/pacer.js';

class Unlimited extends pacing.Pacer {
  constructor(_rate?: number) {
    super();
  }
}

vi.spyOn(throttling, 'default').mockReturnValue((call) => call);
vi.spyOn(pacing, 'Pacer', 'get').mockReturnValue(Unlimited);
