import { spawn, spawnSync } from "node:child_process"
import { LoopError } from "../errors.js"
import { shortageOf } from "../state/shortage.js"

export interface GitOptions {
  cwd: string
  env?: NodeJS.ProcessEnv
  input?: string | Buffer
  /** Leaves out the user's and the system's configuration and attributes. */
  isolated?: boolean
  /** Git is stopped once it has printed more than this. */
  maxBytes?: number
  /** Exit codes besides 0 that are answers. */
  answers?: number[]
  /** Takes the output as it comes, and none is kept. For `runGit` only. */
  onOutput?(chunk: Buffer): void
}

const ISOLATED = { GIT_CONFIG_NOSYSTEM: "1", GIT_CONFIG_GLOBAL: "/dev/null", GIT_ATTR_NOSYSTEM: "1" }

/** Left alone, git maps a whole file or pack into memory. With these it streams a large one. */
export const BOUNDED_MEMORY = ["core.bigFileThreshold=32m", "core.packedGitWindowSize=16m", "core.packedGitLimit=64m"]

/** Runs git and returns what it printed. */
export function runGit(args: string[], options: GitOptions): Promise<Buffer> {
  const child = spawn("git", ...invocation(args, options))
  // With no descriptors left it has no pipes either.
  if (!child.stdout) return new Promise((_, reject) => child.on("error", (error) => reject(missing(error))))
  const chunks: Buffer[] = []
  let room = options.maxBytes ?? Number.POSITIVE_INFINITY
  let complaint = ""
  child.stdout.on("data", (chunk: Buffer) => {
    if (options.onOutput) return options.onOutput(chunk)
    chunks.push(chunk)
    room -= chunk.length
    if (room < 0) child.kill()
  })
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    complaint = (complaint + text).slice(-2000)
  })
  child.stdin.on("error", () => {}).end(options.input)
  return new Promise((resolve, reject) => {
    child.on("error", (error) => reject(missing(error)))
    child.on("close", (code) => {
      if (code === 0 || room < 0 || options.answers?.includes(code ?? -1)) resolve(Buffer.concat(chunks))
      else reject(failed(args, options, complaint))
    })
  })
}

/** For a short answer that is needed before a lock is taken. */
export function runGitSync(args: string[], options: GitOptions): Buffer {
  const [all, site] = invocation(args, options)
  const { error, status, stdout, stderr } = spawnSync("git", all, { ...site, input: options.input })
  if (error) throw missing(error)
  if (status === 0 || options.answers?.includes(status ?? -1)) return stdout
  throw failed(args, options, stderr.toString())
}

/** A hook's `GIT_DIR` and the like would point git at another repository. */
function invocation(
  args: string[],
  options: GitOptions,
): [string[], { cwd: string; env: NodeJS.ProcessEnv; windowsHide: true }] {
  const inherited = Object.entries(process.env).filter(([name]) => !/^GIT_(?!CONFIG_(GLOBAL|NOSYSTEM)$)/.test(name))
  const env = { ...Object.fromEntries(inherited), ...(options.isolated && ISOLATED), ...options.env }
  const settings = ["core.fsmonitor=false", "core.hooksPath=/dev/null", "core.quotePath=false", "core.longpaths=true"]
  settings.push(...BOUNDED_MEMORY)
  if (options.isolated) settings.push("core.attributesFile=/dev/null")
  return [[...settings.flatMap((setting) => ["-c", setting]), ...args], { cwd: options.cwd, env, windowsHide: true }]
}

function missing(error: Error): LoopError {
  return (
    shortageOf(error) ?? new LoopError("git-missing", `git could not be started: ${error.message}.`, "Put git on PATH.")
  )
}

function failed(args: string[], { cwd }: GitOptions, complaint: string): LoopError {
  return (
    shortageOf(`git ${args[0]}: ${complaint.trim()}`, cwd) ??
    new LoopError(
      "git-failed",
      `\`git ${args[0]}\` failed in ${cwd}: ${complaint.trim()}`,
      "Mend that, then run again.",
    )
  )
}

/** The fields of output that git wrote under `-z`. */
export function fieldsOf(output: Buffer): Buffer[] {
  const fields: Buffer[] = []
  for (let at = 0, end = output.indexOf(0); end >= 0; at = end + 1, end = output.indexOf(0, at)) {
    fields.push(output.subarray(at, end))
  }
  return fields
}
