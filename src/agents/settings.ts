// Reading an agent program's own settings. The program itself reports a file that is broken.
import { readFileSync } from "node:fs"
import { homedir } from "node:os"
import { LoopError } from "../errors.js"
import { closest } from "../plan/suggest.js"
import { ancestors } from "../workspace/project.js"
import { realPath } from "../workspace/repository.js"
import { type Fields, fields, text } from "./fields.js"

export function homeOf(env: NodeJS.ProcessEnv): string {
  return (process.platform === "win32" ? env.USERPROFILE : env.HOME) || homedir()
}

export function readSettings(path: string, parse: (source: string) => unknown): Fields {
  try {
    return fields(parse(new TextDecoder().decode(readFileSync(path))))
  } catch {
    return {}
  }
}

/** For files that may hold comments. Empty if there is none. */
export function settingsText(path: string): string {
  return text(readSettings(path, (source) => ({ source })).source)
}

/** A folder and all those above it, where a project's settings may lie. */
export function upFrom(folder: string): string[] {
  return ancestors(realPath(folder))
}

/** `host` or `host:port`, as a list that is empty if `url` is none. */
export function hostOf(url: unknown): string[] {
  return typeof url === "string" && URL.canParse(url) ? [new URL(url).host] : []
}

export function requireServers(program: string, wanted: string[], configured: string[]): void {
  const missing = wanted.find((server) => !configured.includes(server))
  if (missing === undefined) return
  const near = closest(missing, configured)
  throw new LoopError(
    "server-missing",
    `${program} has no MCP server named "${missing}".`,
    `${near ? `Did you mean "${near}"? If not, add` : "Add"} it with \`${program} mcp add\`.`,
  )
}
