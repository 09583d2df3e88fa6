import { delimiter, join } from "node:path"
import { ancestors } from "../workspace/project.js"

/** What a test runner sets for its own workers. A runner that inherits these reports nothing, or misbehaves. */
const OUTER_RUNNER =
  /^(NODE_TEST_(CONTEXT|WORKER_ID)|VITEST(_(MODE|POOL_ID|WORKER_ID|VM_POOL))?|(JEST|MOCHA)_WORKER_ID|PYTEST_(CURRENT_TEST|VERSION|XDIST_(WORKER|WORKER_COUNT|TESTRUNUID)))$/

/** What git sets for a hook. With these, a test's `git init` in a scratch folder would act on the real repository. */
const OUTER_REPOSITORY =
  /^GIT_(DIR|(IMPLICIT_)?WORK_TREE|INDEX_FILE|COMMON_DIR|(INTERNAL_SUPER_)?PREFIX|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|QUARANTINE_PATH|NAMESPACE|CONFIG|CONFIG_PARAMETERS|GRAFT_FILE|SHALLOW_FILE|NO_REPLACE_OBJECTS|REPLACE_REF_BASE)$/

/** The user's environment as an npm script in `cwd` would get it. */
export function checkEnvironment(cwd: string, env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const own = Object.fromEntries(
    Object.entries(env).filter(([name]) => !OUTER_RUNNER.test(name) && !OUTER_REPOSITORY.test(name)),
  )
  const bins = ancestors(cwd).map((dir) => join(dir, "node_modules", ".bin"))
  const key = pathKey(own)
  return { ...own, [key]: [...bins, own[key] || "/usr/bin:/bin"].join(delimiter) }
}

/** Windows spells it `Path`. */
export function pathKey(env: NodeJS.ProcessEnv): string {
  return (process.platform === "win32" && Object.keys(env).find((name) => name.toUpperCase() === "PATH")) || "PATH"
}
