import { relative, sep } from "node:path"
import type { TestResult } from "../outcome.js"

/** The tests to run: those whose name holds `name`, in the file at `path` or else in the whole project. */
export interface TestRequest {
  name: string
  path: string | undefined
  cwd: string
  env: NodeJS.ProcessEnv
}

/** A command that runs at least the tests asked for. Its report decides which of them count. */
export interface TestInvocation {
  command: string
  cwd: string
  /** Added to the check's environment. */
  env?: NodeJS.ProcessEnv
  /** The name as this runner spells it, where that differs. */
  name?: string
  /** For a runner that runs more than the file, and whose report gives no files. */
  inFile?(test: TestResult): boolean
  /** The user's own command, whose report may be unreadable here. */
  isUsersCommand?: boolean
}

/** A regular expression, in JavaScript's or Go's syntax, for exactly this text. */
export function literal(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")
}

/** Starts with a dot, so that it is never taken for a flag. */
export function localPath(cwd: string, path: string): string {
  return `./${relative(cwd, path).replaceAll(sep, "/")}`
}
