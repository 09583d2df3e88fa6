import { execFileSync, spawn } from "node:child_process"
import { existsSync, mkdirSync, mkdtempSync, readFileSync, statSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join, resolve } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"

export const CLI = resolve("dist/loop.cjs")

/** A scratch project folder holding `files`, committed to a new git repository unless `git` is false. */
export function project(files: Record<string, string | Buffer> = {}, { git = true, name = "project" } = {}) {
  const dir = join(mkdtempSync(join(tmpdir(), "p-")), name)
  mkdirSync(dir)
  const self = {
    dir,
    path: (file: string) => join(dir, file),
    read: (file: string) => readFileSync(join(dir, file), "utf8"),
    has: (file: string) => existsSync(join(dir, file)),
    write(file: string, content: string | Buffer, mode?: number) {
      mkdirSync(dirname(join(dir, file)), { recursive: true })
      writeFileSync(join(dir, file), content, { mode })
    },
    git: (...args: string[]) => execFileSync("git", args, { cwd: dir, encoding: "utf8", stdio: "pipe" }).trimEnd(),
    /** Starts the CLI here. */
    start: (args: string[], env = {}) => startCli(args, { cwd: dir, env }),
    /** Runs the CLI here, to its end. */
    loop: (args: string[], env = {}) => startCli(args, { cwd: dir, env }).ended,
  }
  for (const [file, content] of Object.entries(files)) self.write(file, content)
  if (git) {
    self.git("init", "-q", "-b", "main")
    self.git("add", "-A")
    self.git("commit", "-q", "--allow-empty", "-m", "Start")
  }
  return self
}

export function startCli(args: string[], { cwd, env = {} }: { cwd: string; env?: NodeJS.ProcessEnv }) {
  const child = spawn(process.execPath, [CLI, ...args], { cwd, env: { ...process.env, ...env } })
  const seen = { stdout: "", stderr: "", output: "" }
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      seen[stream] += text
      seen.output += text
    })
  }
  const ended = new Promise<typeof seen & { code: number | null; signal: string | null }>((done) =>
    child.on("close", (code, signal) => done({ ...seen, code, signal })),
  )
  return { child, seen, ended }
}

/** Waits for a condition. The test's own time-out is the limit. */
export async function until<T>(probe: () => T | Promise<T>): Promise<NonNullable<T>> {
  for (const end = Date.now() + 170_000; Date.now() < end; await sleep(25)) {
    const value = await probe()
    if (value) return value
  }
  throw new Error(`Never held: ${probe}`)
}

/** Waits until a file written now would be stamped later than `time`. Files take their times from a coarser clock. */
export async function untilFileClockPasses(time: number) {
  const probe = join(mkdtempSync(join(tmpdir(), "clock-")), "probe")
  await until(() => {
    writeFileSync(probe, "x")
    return statSync(probe).ctimeMs > time
  })
}
