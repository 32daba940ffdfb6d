import { defineConfig } from 'vitest/config';

// The tests that need other programs: moto, Kubernetes, cfn-lint, Chromium, git and npm.
export default defineConfig({
  test: {
    include: ['test/integration/**/*.test.ts'],
    setupFiles: ['test/support/setup.ts'],
    maxWorkers: 2,
    testTimeout: 600_000,
    hookTimeout: 600_000,
  },
});
