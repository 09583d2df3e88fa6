import type { Reporter, TestModule } from "vitest/node"

/** LoopFlow's samples are not in the repository, so their tests cannot run in CI. */
const MAY_SKIP = /loop-corpus is absent/

/** Names each skipped test. In CI a skip fails the run, since nobody would notice that a test had stopped running. */
export const skipReporter: Reporter = {
  onTestRunEnd(modules: readonly TestModule[]) {
    // A filter by name leaves the other tests marked as skipped.
    if (modules[0]?.project.config.testNamePattern) return
    const skipped = modules.flatMap(({ relativeModuleId, children }) =>
      Array.from(children.allTests("skipped"), ({ fullName }) => `${relativeModuleId} > ${fullName}`),
    )
    for (const name of skipped) console.log(`Skipped: ${name}`)
    if (!process.env.CI || skipped.every((name) => MAY_SKIP.test(name))) return
    console.error("CI runs every test, and some were skipped. .ci/run lists the packages that they need.")
    process.exitCode = 1
  },
}
