// One service, from its start to its end.
import { checkEnvironment } from "../checks/environment.js"
import { execute } from "../checks/execute.js"
import { wholeLines } from "../checks/lines.js"
import type { CheckOutcome, CheckRunContext } from "../checks/outcome.js"
import { formatDuration } from "../plan/duration.js"
import type { Service } from "../plan/settings/services.js"
import type { Child } from "../process/child.js"
import { BoundedText, bound } from "../process/output.js"
import { shell } from "../process/run.js"
import { SERVICE_PORTS, servicePorts } from "../workspace/sandbox/inlet.js"
import { portAnswers } from "./ports.js"
import { waitFor } from "./wait.js"

const READY_MS = 60_000
/** A server that reloads, because a check wrote a file, is away for less than this. */
const RELOAD_MS = 3000
const OUTPUT_CHARS = 6000
const RECENT_CHARS = 2000

export class Server {
  private readonly child: Child
  private readonly context: CheckRunContext
  private readonly began = performance.now()
  private readonly output = new BoundedText(OUTPUT_CHARS, 1e7)
  /** Absent while what it prints is dropped. */
  private recent?: BoundedText = new BoundedText(RECENT_CHARS, 1e6)
  private readonly flush: () => void
  /** One with a `ready when` may have no use for its port. */
  private listens = true

  constructor(
    readonly service: Service,
    private readonly port: number,
    ctx: CheckRunContext,
  ) {
    this.context = { ...ctx, env: { ...ctx.env, PORT: String(port) } }
    const env = checkEnvironment(ctx.cwd, this.context.env)
    this.child = ctx.spawn({ ...shell(service.command), cwd: ctx.cwd, env, input: "", serves: port })
    const readers = [this.child.stdout, this.child.stderr].map((stream) => {
      const reader = wholeLines((block) => {
        if (!this.recent) return
        const text = ctx.redact(block)
        for (const kept of [this.output, this.recent]) kept.add(text)
      })
      stream.setEncoding("utf8").on("data", (text: string) => reader.add(text))
      return reader
    })
    this.flush = () => {
      for (const reader of readers) reader.end()
    }
  }

  /** Waits until it is ready, and says why if it never is. */
  async startFailure(): Promise<CheckOutcome | undefined> {
    const { ready, withinMs } = this.service
    const ms = withinMs ?? Math.min(READY_MS, this.context.timeoutMs ?? READY_MS)
    let said = ""
    const passes = async (command: string, signal: AbortSignal): Promise<boolean> => {
      // A forwarded port takes every connection, which would make `nc -z` pass too early.
      const isUp = await this.answers()
      const ports = servicePorts(this.context.env[SERVICE_PORTS]).filter((port) => isUp || port !== this.port)
      const env = { ...this.context.env, [SERVICE_PORTS]: ports.join() }
      const { code, ending, output } = await execute(command, { ...this.context, env, signal })
      if (!signal.aborted) said = `\`${command}\` gave ${ending}.\n${bound(output.trim(), 1000)}`
      return code === 0
    }
    const isReady = await this.whileRunning(ms, (signal) => (ready ? passes(ready, signal) : this.answers()))
    if (!this.child.running()) return this.exited("before it was ready")
    if (ready) this.listens = await this.answers()
    if (isReady) return undefined
    const hint = ready ? said : "It must listen on the port that the variable PORT holds, at 127.0.0.1."
    return this.failed(`${ready ? "was not ready" : "did not answer"} within ${formatDuration(ms)}`, hint)
  }

  /** Says why, if it is no longer up. Behind a script or a file watcher, a server can die while its command runs on. */
  async laterFailure(): Promise<CheckOutcome | undefined> {
    const isUp = !this.listens || (await this.whileRunning(RELOAD_MS, () => this.answers()))
    if (!this.child.running()) return this.exited("while it was in use")
    return isUp ? undefined : this.failed("stopped answering while it was in use")
  }

  /** Starts a new record of its output. An unseen check's requests may be in its log, so none is kept of those. */
  record({ unseen }: { unseen: boolean }): void {
    this.recent = unseen ? undefined : new BoundedText(RECENT_CHARS, 1e6)
  }

  recorded(): string {
    return this.context.redact(this.recent?.toString() ?? "").trim()
  }

  async stop(): Promise<void> {
    await this.child.end()
    await this.child.exited
  }

  private answers(): Promise<boolean> {
    return this.child.answers?.() ?? portAnswers(this.port)
  }

  private whileRunning(ms: number, holds: (signal: AbortSignal) => Promise<boolean>): Promise<boolean> {
    const { signal } = this.context
    return waitFor(async (over) => !this.child.running() || holds(over), { ms, longestPauseMs: 200, signal })
  }

  private async exited(when: string): Promise<CheckOutcome> {
    const { code, signal } = await this.child.exited
    const hint = code === 0 ? "A service must stay in the foreground: what it leaves behind is ended with it." : ""
    return this.failed(`${code === null ? `was killed by ${signal}` : `exited with ${code}`} ${when}`, hint)
  }

  /** The summary holds no port, so that the same failure reads the same in every round. */
  private async failed(how: string, hint = ""): Promise<CheckOutcome> {
    this.flush()
    const printed = this.context.redact(this.output.toString()).trim()
    await this.stop()
    return {
      status: "failed",
      summary: `the service ${this.service.name} ${how}`,
      output: `${printed}\n\n${hint}`.trim(),
      ms: Math.round(performance.now() - this.began),
    }
  }
}
