// `npm test`: installs what the suite needs, then runs it. Arguments go to Vitest.
import { spawnSync } from "node:child_process"
import { installDependencies } from "./dependencies.mjs"
import { installToolchains } from "./toolchains.mjs"

/** Campaigns that take about a minute each. They run under `npm run test:slow`, or when a filter names them. */
const SLOW = [
  "engine/soak",
  "compose/corpus",
  "web/audit",
  "schedule/daemon",
  "ecosystems/compiled-builds",
  "ecosystems/maven-builds",
].map((name) => `test/${name}.test.ts`)

for (const dir of [".", "test/programs", "test/runners"]) installDependencies(dir)
installToolchains()
const given = process.argv.slice(2).flatMap((arg) => (arg === "--slow" ? SLOW : arg))
const isFiltered = given.some((arg) => !arg.startsWith("-"))
const excluded = isFiltered ? [] : SLOW.map((file) => `--exclude=${file}`)
const args = ["node_modules/vitest/vitest.mjs", "run", ...excluded, ...given]
process.exit(spawnSync(process.execPath, args, { stdio: "inherit" }).status ?? 1)
