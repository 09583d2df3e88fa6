import { connect } from "node:net"
import { setTimeout as sleep } from "node:timers/promises"
import { LoopError } from "../errors.js"
import { formatDuration } from "../plan/duration.js"
import { BoundedText, printable } from "../process/output.js"
import { after, runProcess, shell } from "../process/run.js"
import { createSpawn } from "../process/spawn.js"
import { type AuditSettings, refusal } from "./settings.js"

/** Runs `work` while the app is up. Its signal aborts if the app ends early; the app is stopped however `work` ends. */
export async function whileServing<T>(
  command: string,
  { pages, cwd, env, timeoutMs }: AuditSettings,
  signal: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const origins = await freeOrigins(pages.map((page) => page.url))
  const output = new BoundedText(3000)
  const failure = (what: string, next: string) => {
    const said = printable(output.toString()).trim()
    return new LoopError("audit-serve", `\`${command}\` ${what}.${said ? ` It printed:\n${said}` : ""}`, next)
  }
  const [stop, exited] = [new AbortController(), new AbortController()]
  const alive = AbortSignal.any([signal, exited.signal])
  signal.throwIfAborted()
  // BROWSER=none keeps development servers from opening a window.
  const launch = { ...shell(command), cwd, env: { ...env, BROWSER: "none" } }
  const ended = runProcess(createSpawn(), launch, { signal: stop.signal, onOutput: (text) => output.add(text) })
  void ended.then((exit) => {
    const how = exit.signal ?? `exit code ${exit.code}`
    exited.abort(failure(`ended (${how}) before the audit was done`, "--serve needs a command that keeps running."))
  })
  let late = false
  const cancelTimer = after(timeoutMs, () => {
    late = true
  })
  try {
    for (const origin of origins) {
      while (!(await isReady(origin))) {
        alive.throwIfAborted()
        if (late) {
          const what = `did not answer at ${origin.origin} within ${formatDuration(timeoutMs)}`
          throw failure(what, "Check that the address has the app's port, or raise --timeout.")
        }
        await sleep(100)
      }
    }
    return await work(alive)
  } finally {
    cancelTimer()
    stop.abort()
    await ended
  }
}

/** Something that already answers could be an old build, and the audit would measure that instead. */
async function freeOrigins(urls: URL[]): Promise<URL[]> {
  const names = new Set(urls.filter((url) => url.protocol !== "file:").map((url) => url.origin))
  if (names.size === 0) throw refusal("--serve has no address to wait for.", "Give the app's address, not a file.")
  const origins = [...names].map((name) => new URL(name))
  for (const origin of origins) {
    if (!(await isListening(origin))) continue
    throw new LoopError(
      "audit-port-busy",
      `${origin.origin} was already answering before the app was started.`,
      "Stop what is running there, use another port, or leave out --serve to audit it as it is.",
    )
  }
  return origins
}

/** A proxy in front of the app listens first, and answers 502 or 503 until the app is there. */
async function isReady(origin: URL): Promise<boolean> {
  if (origin.protocol === "https:") return isListening(origin)
  try {
    const { status } = await fetch(origin, { method: "HEAD", redirect: "manual", signal: AbortSignal.timeout(2000) })
    return status !== 502 && status !== 503
  } catch (error) {
    // An app that is slow to build its first page is up; the browser waits for it.
    return (error as Error).name === "TimeoutError" && isListening(origin)
  }
}

function isListening(origin: URL): Promise<boolean> {
  const port = Number(origin.port || (origin.protocol === "https:" ? 443 : 80))
  const socket = connect({ host: origin.hostname.replace(/^\[|\]$/g, ""), port, timeout: 2000 })
  return new Promise<boolean>((done) => {
    socket.on("connect", () => done(true))
    for (const event of ["error", "timeout"]) socket.on(event, () => done(false))
  }).finally(() => socket.destroy())
}
