import { homedir } from "node:os"
import { join } from "node:path"
import { makefileOf, nearest, textOf } from "../../workspace/project.js"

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
