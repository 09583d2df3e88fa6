// `npm test`: installs what the suite needs, then runs it. Arguments go to Vitest.
import { spawnSync } from "node:child_process"
import { installDependencies } from "./dependencies.mjs"
import { installToolchains } from "./toolchains.mjs"

/** The longest test files of each folder. They run under `npm run test:slow`, or when a filter names them. */
const LONGEST = {
  agents: ["contract", "endings", "panel", "programs"],
  audit: ["command", "measures"],
  check: ["check", "hook"],
  checks: ["diagnostics"],
  cli: ["state"],
  compose: ["backlog", "corpus", "flow", "pipeline"],
  ecosystems: ["compiled-builds", "maven-builds"],
  engine: ["crash", "properties", "soak"],
  examples: ["loops"],
  git: ["commit", "delivered", "remote", "secrets", "team"],
  integrity: ["own-path", "shortcuts"],
  language: ["behaviour"],
  mcp: ["tools"],
  proofs: ["written-first"],
  sandbox: ["confined", "suites"],
  schedule: ["daemon", "tick"],
  services: ["serve"],
  stored: ["stored"],
  web: ["audit", "decide", "example", "history", "page"],
  workspace: ["large", "moves", "saved"],
}
const SLOW = Object.entries(LONGEST).flatMap(([dir, names]) => names.map((name) => `test/${dir}/${name}.test.ts`))

for (const dir of [".", "test/programs", "test/runners"]) installDependencies(dir)
installToolchains()
const given = process.argv.slice(2).flatMap((arg) => (arg === "--slow" ? SLOW : arg))
const isFiltered = given.some((arg) => !arg.startsWith("-"))
const excluded = isFiltered ? [] : SLOW.map((file) => `--exclude=${file}`)
const args = ["node_modules/vitest/vitest.mjs", "run", ...excluded, ...given]
process.exit(spawnSync(process.execPath, args, { stdio: "inherit" }).status ?? 1)
