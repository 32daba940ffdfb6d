// Import this before any schema is built. Compiling the schemas takes longer than it saves on one desired state.
import { config } from 'zod';

config({ jitless: true });
