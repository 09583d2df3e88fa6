// The variables that a loop's `environment` lines give to its programs.
import { LoopError } from "../errors.js"
import { portVariable, type ServicesPlan, servicesOf } from "../plan/settings/services.js"
import { readEnvFile } from "./env-file.js"
import { writtenPath } from "./sandbox/credentials.js"

/** The variables, given the services' ports by name. Where no service runs, as during set-up, each port is 0. */
export type Variables = (ports?: Record<string, string>) => Record<string, string>

/** These decide what the sandbox masks, or are the engine's own. */
const RESERVED = /^(HOME|CLAUDE_CONFIG_DIR|CODEX_HOME|GEMINI_CLI_HOME|COPILOT_HOME|LOOP_(SLOT|ROUND)|UNTILMET_\w*)$/
const REFERENCE = /\\\$|\$([A-Z_][A-Z\d_]*)|\$\{(?:([A-Za-z_]\w*)(?::-([^{}]*))?\})?|\$\(/g

export function envFilesOf({ environmentFrom = [] }: ServicesPlan, root: string, env: NodeJS.ProcessEnv): string[] {
  return environmentFrom.map((file) => writtenPath(file, root, env))
}

/** For a set-up, or whatever else runs with no services. */
export function variablesOf(plan: ServicesPlan, root: string, env: NodeJS.ProcessEnv): Record<string, string> {
  return readVariables(plan, envFilesOf(plan, root, env), env)()
}

/** Reads the files, and then the loop's own lines. Throws a LoopError that repeats no value. */
export function readVariables(plan: ServicesPlan, files: string[], env: NodeJS.ProcessEnv): Variables {
  const entries = [
    ...files.flatMap((file) =>
      Object.entries(readEnvFile(file, { expands: true })).map(([name, value]) => ({ name, value, where: file })),
    ),
    ...(plan.environment ?? []).map((entry) => {
      const [name = "", value = ""] = entry.split(/=(.*)/s)
      return { name, value, where: "`environment`" }
    }),
  ]
  const noPorts = Object.fromEntries(servicesOf(plan).map((service) => [portVariable(service), "0"]))
  const variables: Variables = (ports = noPorts) => {
    const values = new Map<string, string>()
    for (const { name, value, where } of entries) {
      const refuse = (why: string, next: string): never => {
        throw new LoopError("bad-environment", `${where}: ${name} ${why}.`, next)
      }
      if (RESERVED.test(name)) refuse("cannot be set for a loop", "Set it in the command that needs it.")
      if (value.includes("\0")) refuse("holds a NUL character", "Remove that.")
      const expanded = value.replace(REFERENCE, (all, bare?: string, braced?: string, fallback?: string) => {
        if (all === "\\$") return "$"
        const used = bare ?? braced ?? ""
        const found = ports[used] ?? values.get(used) ?? env[used]
        // What follows a bare `$` may be a part of a password.
        const what = braced ? `${braced}, which is not set` : "a $ that is followed by no variable that is set"
        return (found || fallback) ?? found ?? refuse(`uses ${what}`, "Set that first, or put the value in ' quotes.")
      })
      values.set(name, expanded)
    }
    return Object.fromEntries(values)
  }
  variables()
  return variables
}
