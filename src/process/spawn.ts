import type { ChildProcess, SpawnOptions } from "node:child_process"
import { randomUUID } from "node:crypto"
import { closeSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { PassThrough, type Readable, Writable } from "node:stream"
import { finished } from "node:stream/promises"
import crossSpawn from "cross-spawn"
import { messageOf } from "../errors.js"
import type { Child, ChildExit, Launch, Spawn } from "./child.js"
import { endFamily, type Family, MARKS, membersOf } from "./family.js"
import { openLifeline } from "./lifeline.js"
import { openStdio } from "./stdio.js"
import { startOf } from "./table.js"
import { forWindows, isCmd } from "./windows.js"

type Pipes = Pick<Child, "stdin" | "stdout" | "stderr">

/** How long output is still read when a process we could not find holds the pipes open. */
const DRAIN_MS = 250
const RECORD_NAME = /^[0-9a-f-]{36}$/

/** With `dir`, each live child has a record there for `endLeftovers`. */
export function createSpawn(dir?: string): Spawn {
  return (launch) => {
    const mark = randomUUID()
    const record = dir && join(dir, mark)
    if (record) {
      // Written before the child exists, so that no crash can leave a child without one.
      mkdirSync(dir, { recursive: true })
      writeFileSync(record, "")
    }
    const lifeline = launch.serves ? openLifeline(mark) : undefined
    const child = start(launch, mark, record)
    if (child.pid) lifeline?.started(child.pid)
    const exited = child.exited.finally(() => {
      lifeline?.release()
      if (record) forget(record)
    })
    return { ...child, exited }
  }
}

/** Ends what a dead owner of `dir` left running, and says how many processes that was. Hold the owner's lock. */
export async function endLeftovers(dir: string): Promise<number> {
  const marks = existsSync(dir) ? readdirSync(dir).filter((name) => RECORD_NAME.test(name)) : []
  const counts = await Promise.all(
    marks.map(async (mark) => {
      const [pid, start] = readFileSync(join(dir, mark), "utf8").split(" ")
      const count = await endFamily({ mark, pid: Number(pid) || undefined, start })
      forget(join(dir, mark))
      return count
    }),
  )
  return counts.reduce((sum, count) => sum + count, 0)
}

/** A child that could not be started. */
function failedChild(why: string | Promise<string>): Child {
  const [stdout, stderr] = [new PassThrough().end(), new PassThrough()]
  void Promise.resolve(why).then((text) => stderr.end(`${text}\n`))
  const exited = allRead(stdout, stderr).then(() => ({ code: 127, signal: null }))
  return {
    pid: undefined,
    stdin: discard(),
    stdout,
    stderr,
    exited,
    running: () => false,
    pids: async () => [],
    end: async () => {},
  }
}

function start(launch: Launch, mark: string, record: string | undefined): Child {
  const stdio = launch.input === undefined ? undefined : openStdio(launch.input)
  const atMs = performance.now()
  let started: ChildProcess
  try {
    const exact = process.platform === "win32" ? forWindows(launch) : launch
    const descriptors = stdio?.descriptors.map((descriptor, n) => (n === 0 && launch.serves ? "pipe" : descriptor))
    started = crossSpawn(exact.file, exact.args, { ...optionsFor(exact, mark), stdio: descriptors })
  } catch (error) {
    return failedChild(whyNotStarted(launch, error))
  } finally {
    for (const descriptor of stdio?.descriptors ?? []) closeSync(descriptor)
  }
  const { pid } = started
  if (pid === undefined) {
    return failedChild(new Promise((done) => started.on("error", (error) => done(whyNotStarted(launch, error)))))
  }
  const family: Family = { mark, pid, start: startOf(pid), since: { pid, atMs } }
  try {
    if (record) writeFileSync(record, `${pid} ${family.start ?? ""}`)
  } catch {
    // On a full disk the record's name, which is the mark, still finds the child.
  }
  const pipes = stdio ? { ...stdio, stdin: started.stdin ?? discard() } : (started as Pipes)
  pipes.stdin.on("error", () => {})
  if (launch.input !== undefined && !launch.serves) pipes.stdin.end(launch.input)
  return supervise(started, pipes, launch, family)
}

function optionsFor(launch: Launch, mark: string): SpawnOptions {
  const inherited = [process.env[MARKS], launch.env[MARKS]].flatMap((marks) => marks?.split(",") ?? [])
  return {
    cwd: launch.cwd,
    env: { ...launch.env, [MARKS]: [...new Set([...inherited, mark])].join(",") },
    detached: process.platform !== "win32",
    windowsHide: true,
    // cmd.exe has quoting rules of its own, which `shell` has already followed.
    windowsVerbatimArguments: isCmd(launch.file),
  }
}

function supervise(started: ChildProcess, pipes: Pipes, launch: Launch, family: Family): Child {
  const [stdout, stderr] = [new PassThrough(), new PassThrough()]
  const [drainOut, drainErr] = [relay(pipes.stdout, stdout), relay(pipes.stderr, stderr)]
  let lastWords = ""
  let ending: Promise<unknown> | undefined
  const gone = new Promise<ChildExit>((done) => {
    started.on("exit", (code, signal) => done({ code, signal }))
    // On Windows a missing program is reported only after the shell that looked for it has run.
    started.on("error", (error) => {
      lastWords = `${whyNotStarted(launch, error)}\n`
      done({ code: 127, signal: null })
    })
  })
  const swept = gone.then(async () => {
    // Windows reuses a pid at once, and can find descendants only through a live parent.
    if (process.platform !== "win32") await (ending ?? endFamily(family))
  })
  const exited = swept.then(async () => {
    pipes.stdin.destroy()
    await Promise.all([drainOut(), drainErr()])
    await allRead(stdout.end(), stderr.end(lastWords))
    return lastWords && ending ? { code: null, signal: "SIGKILL" as const } : gone
  })
  const running = (): boolean => started.exitCode === null && started.signalCode === null
  async function end(why?: string): Promise<void> {
    if (!ending && running()) {
      if (why) lastWords = `\n${why}\n`
      // The last step matters only where processes cannot be listed.
      ending = endFamily(family).then(() => started.kill("SIGKILL"))
    }
    await swept
  }
  const pids = async (): Promise<number[]> => (running() ? (await membersOf(family)).map((row) => row.pid) : [])
  return { pid: started.pid, stdin: pipes.stdin, stdout, stderr, exited, running, pids, end }
}

/** Copies `from` to `to`. The function returned takes in what is left, however slowly `to` is being read. */
function relay(from: Readable, to: PassThrough): () => Promise<void> {
  from.on("error", () => {}).pipe(to, { end: false })
  return async () => {
    if (from.readableEnded || from.destroyed) return
    from.unpipe(to)
    from.on("data", (chunk) => to.write(chunk)).resume()
    // After a stall timers fire before pipes are polled, hence the further turn.
    const timer = setTimeout(() => setImmediate(() => from.destroy()), DRAIN_MS)
    await allRead(from)
    clearTimeout(timer)
  }
}

function discard(): Writable {
  return new Writable({ write: (_chunk, _encoding, next) => next() }).on("error", () => {})
}

function allRead(...streams: Readable[]): Promise<unknown> {
  return Promise.allSettled(streams.map((stream) => finished(stream, { writable: false })))
}

function whyNotStarted({ file, cwd }: Launch, error: unknown): string {
  const reasons: Record<string, string> = {
    ENOENT: "no such program",
    EACCES: "permission denied",
    E2BIG: "its arguments and environment are too long",
  }
  const reason = reasons[(error as NodeJS.ErrnoException).code ?? ""] ?? messageOf(error)
  return `Could not start ${file}: ${existsSync(cwd) ? reason : `the folder ${cwd} does not exist`}.`
}

function forget(record: string): void {
  try {
    rmSync(record)
  } catch {
    // A record that stays matches no process.
  }
}
