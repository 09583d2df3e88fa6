import { defineConfig } from "vitest/config"
import { skipReporter } from "./test/support/skips.js"

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    exclude: ["**/node_modules/**", "test/fleet/**"],
    globalSetup: ["test/support/build.ts"],
    setupFiles: ["test/support/isolate.ts"],
    reporters: ["default", skipReporter],
    // The bundle is loaded by Node itself, as a user's program loads it.
    server: { deps: { external: [/\/dist\//] } },
    maxWorkers: process.env.CI ? 3 : 2,
    testTimeout: 180_000,
    hookTimeout: 180_000,
  },
})
