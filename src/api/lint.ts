// Finding a loop's mistakes without running an agent.
import { LoopError } from "../errors.js"
import { DEFINE_SOMETHING } from "../language/compile.js"
import { LanguageError } from "../language/diagnostics.js"
import { readSource } from "../language/files.js"
import { type ParsedPlan, parseLoopFile } from "../language/load.js"
import { isConfigFile } from "../plan/file-names.js"
import { type Located, shownPath } from "./find.js"
import { specOf } from "./spec.js"

export { render } from "../language/explain.js"
export type { LintFinding } from "../language/lint/finding.js"
export { lint } from "../language/lint/lint.js"
export { type CheckTrial, trialFindings, tryChecks } from "../language/lint/trial.js"
export { forFirstItems, previewLists } from "../language/lists/preview.js"
export { LanguageError }

/** A loop's plan, without opening any file that a .loop file names. A config is executed. */
export async function parse(loop: Located): Promise<ParsedPlan> {
  if (!loop.file || isConfigFile(loop.file)) return (await specOf(loop)).plan
  const path = shownPath(loop.file)
  if (!readSource(path).trim()) throw new LoopError("nothing-to-run", `${path} is empty.`, DEFINE_SOMETHING)
  return parseLoopFile(path)
}

/** Why a loop could not be read, as findings. Rethrows any other error. */
export function findingsOf(error: unknown): object[] {
  if (error instanceof LanguageError)
    return error.diagnostics.map((one) => ({ rule: "language", level: "error", ...one }))
  if (error instanceof LoopError)
    return [{ rule: error.code, level: "error", problem: error.problem, suggestion: error.next }]
  throw error
}
