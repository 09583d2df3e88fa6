import { locate, shownPath } from "../../api/find.js"
import { LanguageError, parse } from "../../api/lint.js"
import { createRedactor, printable } from "../../api/text.js"
import type { OneLoopOptions } from "../options.js"
import { printJson } from "../view/text.js"

export async function run(file: string | undefined, options: OneLoopOptions): Promise<number> {
  const located = locate(file, options)
  const path = located.file && shownPath(located.file)
  try {
    const plan = await parse(located)
    for (const warning of plan.warnings) console.error(printable(`warning: ${warning}`))
    if (plan.uses?.length === 0) console.error(printable(`warning: ${path} defines nothing to run.`))
    printJson(createRedactor(process.env).json(plan))
    return 0
  } catch (error) {
    if (!options.json || !(error instanceof LanguageError)) throw error
    printJson({ diagnostics: error.diagnostics })
    return 1
  }
}
