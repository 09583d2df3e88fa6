import { BoundedText, bound } from "../process/output.js"
import { shell } from "../process/run.js"
import type { Adapter, TurnRequest, TurnResult } from "./agent.js"
import { cloudsIn } from "./clouds.js"
import { parseFields } from "./fields.js"
import { readLines, SEARCHED_CHARS } from "./lines.js"
import { requireCommand } from "./locate.js"
import { emitSpend, refuseServers, workerResult } from "./report.js"
import { crashOf } from "./trouble.js"

const MAX_NOTE_CHARS = 20_000
const MAX_LAST_LINE_CHARS = 1_000_000
const MAX_LIVE_CHARS = 1_000_000

/** Any program as an agent: the prompt goes in on standard input, and the note or vote comes out. */
export function commandAdapter(command: string): Adapter {
  return {
    name: command,
    model: false,
    verify(needs) {
      requireCommand(command, needs)
      refuseServers("a command agent", needs)
    },
    turn: (request) => turn(command, request),
  }
}

async function turn(command: string, request: TurnRequest): Promise<TurnResult> {
  const { role, round, model, images, signal } = request
  if (signal.aborted) return { outcome: "stopped", text: "" }
  const env = {
    LOOP_ROLE: role,
    LOOP_ROUND: String(round),
    LOOP_MODEL: model,
    LOOP_EFFORT: request.effort,
    LOOP_IMAGES: images.length > 0 ? images.join("\n") : undefined,
  }
  const child = request.start({ ...shell(command), env, uses: cloudsIn(request.env) })
  const stop = (): void => void child.end()
  signal.addEventListener("abort", stop)

  const output = new CommandOutput()
  const stderr = new BoundedText(2000, SEARCHED_CHARS)
  const show = liveText(request)
  for (const stream of [child.stdout, child.stderr]) {
    const kept = stream === child.stdout ? output : stderr
    const take = (lines: string): void => {
      kept.add(lines)
      show(lines)
    }
    readLines(stream, take, MAX_LAST_LINE_CHARS)
  }
  child.stdin.end(request.prompt)
  const exit = await child.exited
  signal.removeEventListener("abort", stop)

  // Read first: the spend that the last line reports may itself abort the signal.
  const stopped = signal.aborted
  const lone = parseFields(output.last) ? undefined : loneObject(output.whole())
  const last = parseFields(lone ?? output.last) ?? {}
  emitSpend(last, request.emit)
  if (stopped) return { outcome: "stopped", text: output.whole() }
  if (exit.code !== 0) {
    return {
      outcome: "trouble",
      ...crashOf(`The agent "${command}"`, exit, stderr.toString().trim() || output.whole()),
    }
  }
  if (role === "verify") return { outcome: "finished", text: lone ?? output.last.trim() }
  const isReport = ["note", "blocked", "usd"].some((key) => key in last)
  return isReport ? workerResult(last, lone ? "" : output.beforeLast()) : { outcome: "finished", text: output.whole() }
}

/** Output that is one JSON object and nothing else, over several lines or in a fence. After prose it may be a quotation. */
function loneObject(output: string): string | undefined {
  const text = /^```(?:json)?[ \t]*\r?\n([\s\S]*)\n```$/i.exec(output)?.[1] ?? output
  return parseFields(text) && text
}

/** Standard output, with its last line that is not blank kept apart. */
class CommandOutput {
  last = ""
  private readonly earlier = new BoundedText(MAX_NOTE_CHARS, SEARCHED_CHARS)
  /** The line ends that have followed `last`. */
  private gap = ""

  add(lines: string): void {
    const end = lines.trimEnd().length
    if (end > 0) {
      const start = lines.lastIndexOf("\n", end - 1) + 1
      this.earlier.add(this.last + this.gap)
      this.earlier.add(lines.slice(0, start))
      this.last = lines.slice(start, end)
      this.gap = ""
    }
    this.gap = (this.gap + lines.slice(end, end + 100).replace(/[^\n]/g, "")).slice(0, 3) || "\n"
  }

  beforeLast(): string {
    return tidy(`${this.earlier}`)
  }

  whole(): string {
    return tidy(`${this.earlier}${bound(this.last, MAX_NOTE_CHARS)}`)
  }
}

/** Plain line ends, and no more than two blank lines in a row. */
function tidy(text: string): string {
  return text
    .replace(/\r\n/g, "\n")
    .replace(/^[^\S\n]+$/gm, "")
    .replace(/\n{4,}/g, "\n\n\n")
    .trim()
}

/** Makes one text event of each run of a worker's lines that arrives, up to a limit. */
function liveText({ role, emit }: TurnRequest): (lines: string) => void {
  let room = role === "execute" ? MAX_LIVE_CHARS : 0
  return (lines) => {
    if (room <= 0) return
    const shown = lines.slice(0, room).replace(/\r\n/g, "\n").replace(/\n$/, "")
    room -= lines.length
    const text = room > 0 ? shown : `${shown}\n[Output past ${MAX_LIVE_CHARS} characters is not shown.]`
    if (text.trim()) emit({ type: "text", text })
  }
}
