// How each runner is asked for its tests' names. All of it goes by the environment, so it reaches a runner behind
// `npm test` or `make check`, and the command itself stays verbatim.
import { existsSync } from "node:fs"
import { homedir } from "node:os"
import { join } from "node:path"
import { ancestors, makefileOf, nearest, textOf } from "../project.js"

const PROBED = /vitest|jest|mocha|react-scripts|"workspaces"|--prefix|\bcd /

/** Variables that make pytest and `go test` list the tests that pass. */
export function listingVariables(command: string, cwd: string, env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  // A command that pipes or captures the output, as `pytest | grep PASSED` does, would be misled by added lines.
  if (/(?<!\|)\|(?!\|)|>(?!&)|\$\(|`/.test(command)) return {}
  return { PYTEST_ADDOPTS: `${env.PYTEST_ADDOPTS ?? ""} -rpfEsxX`.trim(), ...goFlag("-test.v", command, cwd, env) }
}

/** GOFLAGS with a flag added that only `go test` knows. */
export function goFlag(flag: string, command: string, cwd: string, env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const usesGo = /\bgo test\b/.test(command) || nearest(cwd, "go.mod", "go.work")
  // Makefiles put $(GOFLAGS) on the command line of `go build`, or give it a default with ?=.
  if (!usesGo || /GOFLAGS/.test(command) || (/\bmake\b/.test(command) && /GOFLAGS/.test(makefileOf(cwd)))) return {}
  return { GOFLAGS: `${env.GOFLAGS || savedGoFlags(env)} ${flag}`.trim() }
}

/** What `go env -w` stored, which the variable would otherwise displace. */
function savedGoFlags(env: NodeJS.ProcessEnv): string {
  const home = env.HOME ?? homedir()
  const byPlatform: Record<string, string | undefined> = {
    win32: env.APPDATA,
    darwin: join(home, "Library", "Application Support"),
  }
  const config = byPlatform[process.platform] ?? (env.XDG_CONFIG_HOME || join(home, ".config"))
  return /^GOFLAGS=(.*)$/m.exec(textOf(env.GOENV || join(config, "go", "env")))?.[1] ?? ""
}

/** Whether Vitest, Jest or Mocha could be behind the command. Other projects' Node programs are left alone. */
export function wantsProbe(command: string, cwd: string): boolean {
  const markers = ["pnpm-workspace.yaml", ...["vitest", "jest", "mocha"].map((name) => join("node_modules", name))]
  return (
    PROBED.test(command + textOf(join(cwd, "package.json")) + makefileOf(cwd)) ||
    ancestors(cwd).some((dir) => markers.some((marker) => existsSync(join(dir, marker))))
  )
}
