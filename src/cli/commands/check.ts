import { LoopError } from "../../api/basics.js"
import { printable } from "../../api/text.js"
import { type Ending, endingOf, reasonOf } from "../../api/words.js"
import { startRun } from "../../compose/start.js"
import { baselineAt } from "../../gate/baseline.js"
import { readSummary } from "../../state/status.js"
import { type Choice, type Chosen, chooseLive, topOf, withBarAt } from "../check/choose.js"
import { readCount, refuseFlag } from "../overrides.js"
import { terminalAsker } from "../view/ask.js"
import { ENDING_WORDS, endingColour } from "../view/lines.js"
import { showRun } from "../view/show.js"
import { indented, paint, printLines } from "../view/text.js"

interface Options extends Omit<Choice, "file"> {
  since?: string
  hook?: string
  maxBlocks?: string
  json?: boolean
}

export async function run(file: string | undefined, options: Options): Promise<number> {
  const { since, hook, maxBlocks, json } = options
  const choice = { ...options, file }
  if (since !== undefined && !since.trim()) refuseFlag("--since", since, "Name a branch, tag or commit.")
  if (hook !== undefined) {
    if (hook !== "claude") refuseFlag("--hook", hook, "The only hook is `claude`.")
    const blocks = readCount("--max-blocks", maxBlocks ?? "5")
    return (await import("../check/claude-hook.js")).answerHook(choice, { since, maxBlocks: blocks })
  }
  if (maxBlocks !== undefined)
    throw new LoopError("bad-flag", "--max-blocks needs --hook.", "Add --hook claude, or remove it.")
  if (since === undefined) return show(await chooseLive(choice), json)
  return withBarAt(await baselineAt(await topOf(choice), since), choice, (chosen) => show(chosen, json))
}

async function show({ spec, located, options }: Chosen, json: boolean | undefined): Promise<number> {
  const tell = (lines: string[]): void => (json ? console.error(printable(lines.join("\n"))) : printLines(lines))
  const asker = json ? undefined : terminalAsker()
  const started = startRun(spec, { ...options, ask: asker?.ask })
  const label = options.checkOnly?.since?.label
  if (label) tell([paint.dim(`The baseline and the bar are those of ${label}.`)])
  const code = await showRun(started, { located, plan: spec.plan, json, asker, bare: true })
  const exit = await started.done()
  const ending = endingOf(exit)
  const word = ENDING_WORDS[ending].replace(/^./, (letter) => letter.toUpperCase())
  tell([
    "",
    paint.bold(endingColour(ending)(`${word}.`)),
    ...indented(reasonOf(exit)),
    ...nextSteps(ending, located.target, readSummary(located.dir).question !== undefined),
  ])
  return code
}

function nextSteps(ending: Ending, target: string, asked: boolean): string[] {
  const loop = (command: string): string => `\`${printable(`loop ${command} ${target}`.trim())}\``
  if (ending === "met") return [`See what was verified with ${loop("receipt")}.`]
  if (ending === "budget") return ["Allow the judges more with --usd."]
  return ending === "waiting" && asked
    ? [`Answer with ${loop("approve")} or ${loop('reject --reason "…"')}, then check again.`]
    : []
}
