import { LoopError } from "../../api/basics.js"
import { locate } from "../../api/find.js"
import { specOf } from "../../api/spec.js"
import { printable } from "../../api/text.js"
import type { LoopSpec } from "../../api/types.js"
import { formatDuration } from "../../api/words.js"
import { LanguageError } from "../../language/diagnostics.js"
import { counted } from "../../language/explain/wording.js"
import type { Finding } from "../../language/lint/finding.js"
import { lint } from "../../language/lint/lint.js"
import { type Trial, trialFindings, tryChecks } from "../../language/lint/trial.js"
import type { OneLoopOptions } from "../options.js"
import { onInterrupt } from "../signals.js"

interface Options extends OneLoopOptions {
  try?: boolean
}

export async function run(file: string | undefined, options: Options): Promise<number> {
  let spec: LoopSpec
  try {
    spec = await specOf(locate(file, options))
  } catch (error) {
    if (!options.json || !(error instanceof LoopError)) throw error
    const findings =
      error instanceof LanguageError
        ? error.diagnostics.map((diagnostic) => ({ rule: "language", level: "error", ...diagnostic }))
        : [{ rule: error.code, level: "error", problem: error.problem, suggestion: error.next }]
    console.log(JSON.stringify({ ok: false, findings, trials: [] }, null, 2))
    return 1
  }
  const findings = lint(spec, process.env)
  const { trials, code } = options.try ? await runTrials(spec, options) : { trials: [] }
  if (code) return code
  findings.push(...trials.flatMap(trialFindings))
  const errors = findings.filter(({ level }) => level === "error").length
  if (options.json) console.log(JSON.stringify({ ok: errors === 0, findings, trials }, null, 2))
  else {
    for (const finding of findings) console.log(printable(formatFinding(finding)))
    const total = `${counted(errors, "error")}, ${counted(findings.length - errors, "warning")}.`
    console.log(findings.length > 0 ? total : "No mistakes found.")
  }
  return errors > 0 ? 1 : 0
}

/** Checks run in process groups of their own, which a signal to this process would not reach. */
async function runTrials(spec: LoopSpec, options: Options): Promise<{ trials: Trial[]; code?: number }> {
  const stop = new AbortController()
  const interruption = onInterrupt(() => stop.abort())
  try {
    const trials: Trial[] = []
    for await (const trial of tryChecks(spec, process.env, stop.signal)) {
      trials.push(trial)
      if (!options.json) console.log(printable(formatTrial(trial)))
    }
    return { trials, code: interruption.code }
  } finally {
    interruption.release()
  }
}

function formatTrial({ where, check, status, summary, runs, ms }: Trial): string {
  const outcome = status === "unknown" ? "could not tell" : status
  return `${outcome}: ${where ? `${where}: ` : ""}${check} (${summary}; ${counted(runs, "run")}, ${formatDuration(ms)} each)`
}

function formatFinding({ level, where, problem, suggestion, rule }: Finding): string {
  return `${level}: ${where ? `${where}: ` : ""}${problem} [${rule}]${suggestion ? `\n  ${suggestion}` : ""}`
}
