import { locate } from "../../api/find.js"
import type { LintFinding } from "../../api/lint.js"
import {
  type CheckTrial,
  findingsOf,
  forFirstItems,
  lint,
  previewLists,
  render,
  trialFindings,
  tryChecks,
} from "../../api/lint.js"
import { specOf } from "../../api/spec.js"
import { createRedactor, printable } from "../../api/text.js"
import type { LoopSpec } from "../../api/types.js"
import { formatDuration, plural } from "../../api/words.js"
import type { OneLoopOptions } from "../options.js"
import { interruptible } from "../signals.js"
import { printJson } from "../view/text.js"

interface LintFlags extends OneLoopOptions {
  try?: boolean
}

export async function run(file: string | undefined, options: LintFlags): Promise<number> {
  let spec: LoopSpec
  try {
    spec = await specOf(locate(file, options))
  } catch (error) {
    if (!options.json) throw error
    printJson({ ok: false, findings: findingsOf(error), trials: [] })
    return 1
  }
  const findings = lint(spec, process.env)
  const { lists, passages } = createRedactor(process.env).json(previewLists(spec.root, spec.plan))
  // A list that cannot be run is among the findings.
  const shown = render(passages.filter((passage) => typeof passage !== "string"))
  if (!options.json && shown.length > 0) console.log(printable(shown.join("\n")))
  const toTry = { ...spec, plan: forFirstItems(spec.root, spec.plan) }
  const trials: CheckTrial[] = []
  // Checks run in process groups of their own, which a signal to this process would not reach.
  const { code } = await interruptible(async (signal) => {
    for await (const trial of options.try ? tryChecks(toTry, process.env, signal) : []) {
      trials.push(trial)
      if (!options.json) console.log(printable(formatTrial(trial)))
    }
  })
  if (code) return code
  findings.push(...trials.flatMap(trialFindings))
  const errors = findings.filter(({ level }) => level === "error").length
  if (options.json) printJson({ ok: errors === 0, findings, trials, ...(lists.length > 0 && { lists }) })
  else {
    for (const finding of findings) console.log(printable(formatFinding(finding)))
    const total = `${plural(errors, "error")}, ${plural(findings.length - errors, "warning")}.`
    console.log(findings.length > 0 ? total : "No mistakes found.")
  }
  return errors > 0 ? 1 : 0
}

function formatTrial({ where, check, status, summary, runs, ms }: CheckTrial): string {
  const outcome = status === "unknown" ? "could not tell" : status
  return `${outcome}: ${where ? `${where}: ` : ""}${check} (${summary}; ${plural(runs, "run")}, ${formatDuration(ms)} each)`
}

function formatFinding({ level, where, problem, suggestion, rule }: LintFinding): string {
  return `${level}: ${where ? `${where}: ` : ""}${problem} [${rule}]${suggestion ? `\n  ${suggestion}` : ""}`
}
