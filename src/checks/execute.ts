import { formatDuration } from "../plan/duration.js"
import { BoundedText, countLines } from "../process/output.js"
import { runProcess, shell } from "../process/run.js"
import { checkEnvironment } from "./environment.js"
import { wholeLines } from "./lines.js"
import { LongOutput } from "./long-output.js"
import type { Observed } from "./observed.js"
import type { CheckRunContext } from "./outcome.js"
import { watchReports } from "./reports.js"

export const MAX_OUTPUT_CHARS = 20_000

/** One run of a check's command. */
export interface Execution extends Observed {
  output: string
  /** The last line with anything on it: of standard output, or of standard error if that has none. */
  lastLine: string
}

/** @param tests Whether to learn which tests it runs, and its diagnostics. `diagnostics` is for those alone. */
export async function execute(
  command: string,
  context: CheckRunContext,
  { tests = false, diagnostics = false } = {},
): Promise<Execution> {
  const env = checkEnvironment(context.cwd, context.env)
  const watch = tests || diagnostics ? await watchReports(command, { ...context, env }, tests) : undefined
  const output = new BoundedText(MAX_OUTPUT_CHARS)
  const whole = new LongOutput()
  let [chars, lines] = [0, 0]
  const last = { stdout: "", stderr: "" }
  const reader = (stream: keyof typeof last) =>
    wholeLines((block) => {
      last[stream] = lastLineOf(block) || last[stream]
      // Redacted before it is cut, so that a cut cannot leave half a secret.
      const text = context.redact(watch ? watch.read(block) : block)
      for (const kept of [output, whole]) kept.add(text)
      chars += text.length
      lines += countLines(text)
    })
  const streams = { stdout: reader("stdout"), stderr: reader("stderr") }
  const launch = { ...shell(command), cwd: context.cwd, env: watch?.env ?? env }
  const exit = await runProcess(context.spawn, launch, {
    signal: context.signal,
    timeoutMs: context.timeoutMs,
    onOutput: (text, stream) => streams[stream].add(text),
  }).catch(async (error) => {
    await watch?.finish(null)
    throw error
  })
  streams.stdout.end()
  streams.stderr.end()
  const code = exit.timedOut || exit.aborted ? null : exit.code
  const reported = await watch?.finish(code)
  const natural = exit.code === null ? `killed by ${exit.signal}` : `exit ${exit.code}`
  // Once more, for a secret of several lines that came in two blocks.
  const bounded = context.redact(output.toString())
  if (chars > MAX_OUTPUT_CHARS)
    context.onLongOutput?.({ text: context.redact(whole.toString()), lines, cut: whole.cutChars > 0, bounded })
  return {
    code,
    ending: exit.timedOut ? `timed out after ${formatDuration(context.timeoutMs ?? 0)}` : natural,
    output: bounded,
    lastLine: context.redact(last.stdout || last.stderr),
    ...reported,
  }
}

function lastLineOf(block: string): string {
  const text = block.trimEnd()
  return text.slice(text.lastIndexOf("\n") + 1).trim()
}
