// The only place that starts git.

import { spawn, spawnSync } from "node:child_process"
import { setTimeout as sleep } from "node:timers/promises"
import { LoopError } from "../errors.js"
import { formatDuration } from "../plan/duration.js"
import type { Spawn } from "../process/child.js"
import { bound } from "../process/output.js"
import { runProcess } from "../process/run.js"
import { during } from "../process/steps.js"
import { shortageOf } from "../state/shortage.js"
import { bytesOf, nameOfLatin1 } from "./names.js"

export interface GitOptions {
  cwd: string
  /** The user's environment, by default this process's, and what is set on top of it. */
  inherited?: NodeJS.ProcessEnv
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

export interface GitContext {
  top: string
  env: NodeJS.ProcessEnv
  spawn: Spawn
  signal?: AbortSignal
  /** Is told what a long wait is for. */
  warn?(message: string): void
}

interface AsUserOptions extends Pick<GitOptions, "env" | "input"> {
  /** What may keep it from ending, as in "the remote". The user is told once `noticeMs` have passed. */
  waitsFor?: string
  noticeMs?: number
  timeoutMs?: number
}

export interface ProgramResult {
  code: number | null
  /** The time limit, if that ended it. */
  timedOutAfter?: number
  stdout: string
  /** The end of both streams. */
  said: string
}

/** An editor or a shell's prompt takes one of these for a moment, and git gives up at once. Its words vary by language. */
const LOCKED = /\b(?:index|HEAD|config|packed-refs|refs\/\S+)\.lock\b/
const LOCK_PATIENCE_MS = 30_000
const LOCK_NOTICE_MS = 2000

const ISOLATED = { GIT_CONFIG_NOSYSTEM: "1", GIT_CONFIG_GLOBAL: "/dev/null", GIT_ATTR_NOSYSTEM: "1" }
/** Set when we are started from a hook or an alias, and about that command's repository and paths. */
const REDIRECTING =
  /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|PREFIX|NAMESPACE|CONFIG|\w*OBJECT_DIRECTOR\w+|QUARANTINE_PATH|\w+_PATHSPECS)$/
/** Left alone, git maps a whole file or pack into memory. With these it streams a large one. */
const BOUNDED_MEMORY = ["core.bigFileThreshold=32m", "core.packedGitWindowSize=16m", "core.packedGitLimit=64m"]
const PLAIN = ["core.fsmonitor=false", "core.hooksPath=/dev/null", "core.quotePath=false", "core.longpaths=true"]

/** Runs git, with no hook, and returns what it printed. */
export function runGit(args: string[], options: GitOptions): Promise<Buffer> {
  return during(`waiting for ${nameOf("git", args)}`, () => outputOf(args, options))
}

function outputOf(args: string[], options: GitOptions): Promise<Buffer> {
  const child = spawn("git", ...invocation(args, options, PLAIN))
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
  const [all, ctx] = invocation(args, options, PLAIN)
  const { error, status, stdout, stderr } = spawnSync("git", all, { ...ctx, input: options.input })
  if (error) throw missing(error)
  if (status === 0 || options.answers?.includes(status ?? -1)) return stdout
  throw failed(args, options, stderr.toString())
}

/** Asks git something local. Empty if the answer is no. */
export async function askGit({ top, env }: Pick<GitContext, "top" | "env">, ...args: string[]): Promise<string> {
  return `${await runGit(args, { cwd: top, inherited: env, answers: [1, 128] })}`.trim()
}

/** Runs git or gh under its user's settings, logins and hooks. `next` is what to tell the user to do if it fails. */
export async function runAsUser(
  ctx: GitContext,
  words: string[],
  options: AsUserOptions & { next: string },
): Promise<string> {
  const [file = "", ...args] = words
  for (let waited = 0, pause = 50; ; waited += pause, pause = Math.min(2 * pause, LOCK_NOTICE_MS)) {
    const result = await tryAsUser(ctx, words, options)
    if (result.code === 0) return result.stdout.trim()
    const lock = file === "git" && !result.timedOutAfter && LOCKED.exec(result.said)?.[0]
    if (!lock || waited >= LOCK_PATIENCE_MS || ctx.signal?.aborted) {
      throw new ProgramFailure(`${file}-failed`, nameOf(file, args), result, options.next)
    }
    if (waited < LOCK_NOTICE_MS && waited + pause >= LOCK_NOTICE_MS)
      ctx.warn?.(`Waiting for another program to give up git's ${lock}.`)
    await sleep(pause)
  }
}

/** The same, once, and with a failure as an answer. */
export async function tryAsUser(
  { top, env: inherited, spawn: start, signal, warn }: GitContext,
  [file = "", ...args]: string[],
  { env, input, waitsFor, noticeMs = 15_000, timeoutMs = 30 * 60_000 }: AsUserOptions,
): Promise<ProgramResult> {
  // Whatever outlives the program is ended, which must not befall a repack half-way.
  const [all, ctx] = invocation(args, { cwd: top, inherited, env }, ["gc.auto=0", "maintenance.auto=false"])
  let [stdout, said] = ["", ""]
  const launch = { file, args: file === "git" ? all : args, cwd: top, env: ctx.env }
  const notice =
    waitsFor && setTimeout(() => warn?.(`Waiting up to ${formatDuration(timeoutMs)} for ${waitsFor}.`), noticeMs)
  const { code, timedOut } = await during(`waiting for ${waitsFor ?? nameOf(file, args)}`, () =>
    runProcess(start, launch, {
      ...{ input, signal, timeoutMs },
      onOutput(text, stream) {
        if (stream === "stdout" && stdout.length < 1 << 20) stdout += text
        said = (said + text).slice(-64_000)
      },
    }),
  ).finally(() => clearTimeout(notice))
  return { code, stdout, said: said.trim(), ...(timedOut && { timedOutAfter: timeoutMs }) }
}

function nameOf(file: string, args: string[]): string {
  const words = args.filter((word, n) => !word.startsWith("-") && args[n - 1] !== "-c")
  return [file, ...words.slice(0, file === "gh" ? 2 : 1)].join(" ")
}

export class ProgramFailure extends LoopError {
  constructor(
    code: string,
    command: string,
    readonly result: ProgramResult,
    next: string,
  ) {
    super(code, `\`${command}\` ${complaintOf(result)}`, next)
  }
}

/** The rest of a sentence that begins with the program's name. */
export function complaintOf({ code, timedOutAfter, said }: ProgramResult): string {
  const what = timedOutAfter ? `was stopped after ${formatDuration(timedOutAfter)}` : "failed"
  return said
    ? `${what}:\n${bound(said, 4000)}\n`
    : `${what}${code ? ` with exit code ${code}` : ""}, and printed nothing.`
}

function invocation(
  args: string[],
  { cwd, inherited = process.env, env, isolated }: GitOptions,
  settings: string[],
): [string[], { cwd: string; env: NodeJS.ProcessEnv; windowsHide: true }] {
  const kept = Object.entries(inherited).filter(([name]) => !(isolated ? /^GIT_/ : REDIRECTING).test(name))
  // Nobody is there to answer a prompt.
  const own = { GIT_TERMINAL_PROMPT: "0", GH_PROMPT_DISABLED: "1", ...(isolated && ISOLATED), ...env }
  const all = [...settings, ...BOUNDED_MEMORY, ...(isolated ? ["core.attributesFile=/dev/null"] : [])]
  const flags = all.flatMap((setting) => ["-c", setting])
  return [[...flags, ...args], { cwd, env: { ...Object.fromEntries(kept), ...own }, windowsHide: true }]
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

/** Input for git under `-z`. */
export function pathList(paths: string[]): Buffer {
  return Buffer.concat(paths.map((path) => bytesOf(`${path}\0`)))
}

/** The fields of output that git wrote under `-z`. */
export function fieldsOf(output: Buffer): string[] {
  return output.toString("latin1").split("\0").slice(0, -1).map(nameOfLatin1)
}
