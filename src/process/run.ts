import type { ChildExit, Launch, Spawn } from "./child.js"

export interface ProcessOptions {
  /** Standard input, which is closed after it. */
  input?: string | Buffer
  signal?: AbortSignal
  timeoutMs?: number | null
  /** Gets whole characters. If it throws, the program is ended and `runProcess` rejects with that error. */
  onOutput?(text: string, stream: "stdout" | "stderr"): void
}

export type ProcessResult = ChildExit & { timedOut: boolean; aborted: boolean }

/** Runs a program to its end. Nothing it started is left when this settles. */
export async function runProcess(spawn: Spawn, launch: Launch, options: ProcessOptions = {}): Promise<ProcessResult> {
  const { input, signal, timeoutMs, onOutput } = options
  if (signal?.aborted) return { code: null, signal: "SIGTERM", timedOut: false, aborted: true }
  const isScript = launch.file === shell("").file
  const child = spawn(isScript ? { ...launch, input: input ?? "" } : launch)
  let stopped: "timedOut" | "aborted" | { error: unknown } | undefined
  const stop = (why: typeof stopped): void => {
    stopped ??= why
    void child.end()
  }
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].setEncoding("utf8").on("data", (text: string) => {
      try {
        onOutput?.(text, stream)
      } catch (error) {
        stop({ error })
      }
    })
  }
  if (!isScript) child.stdin.end(input)
  const abort = (): void => stop("aborted")
  signal?.addEventListener("abort", abort)
  const cancelTimer = after(timeoutMs ?? Infinity, () => child.running() && stop("timedOut"))
  const exit = await child.exited
  cancelTimer()
  signal?.removeEventListener("abort", abort)
  if (typeof stopped === "object") throw stopped.error
  return { ...exit, timedOut: stopped === "timedOut", aborted: stopped === "aborted" }
}

/** How npm would run `command` as a script. */
export function shell(command: string): { file: string; args: string[] } {
  if (process.platform !== "win32") return { file: "/bin/sh", args: ["-c", command] }
  return { file: process.env.ComSpec ?? "cmd.exe", args: ["/d", "/s", "/c", `"${command}"`] }
}

/** Makes `word` one literal argument in a command given to `shell`. */
export function shellQuote(word: string): string {
  if (/^[\w@+:,./-]+$/.test(word)) return word
  if (process.platform !== "win32") return `'${word.replaceAll("'", "'\\''")}'`
  // Quoted for the program's own parser; cmd.exe expands % even between quotes, so that is escaped outside them.
  const quoted = (part: string): string => `"${part.replace(/(\\+)(?="|$)/g, "$1$1").replaceAll('"', '""')}"`
  return word.split("%").map(quoted).join("^%")
}

/**
 * The timer of every time limit. It counts only the time for which this process was awake, so that a closed laptop or
 * a Ctrl-Z does not make a healthy check time out. No clock tells that on every system, so the time is added up in
 * short steps, of which one that ends far too late counts as no more than two. Returns its cancellation.
 */
export function after(ms: number, act: () => void): () => void {
  const stepMs = Math.min(Math.max(ms / 50, 10), 1000)
  let timer: NodeJS.Timeout | undefined
  const wait = (left: number): void => {
    const [began, usage] = [performance.now(), process.cpuUsage()]
    timer = setTimeout(
      () => {
        // A step also ends late when this process was busy, and that time does count.
        const { user, system } = process.cpuUsage(usage)
        const awake = Math.min(performance.now() - began, 2 * stepMs + (user + system) / 1000)
        if (awake >= left) act()
        else wait(left - awake)
      },
      Math.min(left, stepMs),
    )
  }
  if (Number.isFinite(ms)) wait(ms)
  return () => clearTimeout(timer)
}
