import { text } from "node:stream/consumers"
import { LoopError, refuseFlag } from "../../api/basics.js"
import {
  allowing,
  answerHook,
  type BarChoice,
  type CheckFindings,
  type ChosenCheck,
  findingsOf,
  type HookInput,
  readAllowed,
  withCheck,
} from "../../api/check.js"
import { type OverrideFlags, overridden, readCount, readOverrides } from "../../api/overrides.js"
import { startRun } from "../../api/run.js"
import { readSummary } from "../../api/status.js"
import { parseObject, printable, shellQuote } from "../../api/text.js"
import type { Question } from "../../api/types.js"
import { type Ending, endingOf, howToAnswer, nextStep, reasonOf } from "../../api/words.js"
import { interruptible } from "../signals.js"
import { terminalAsker } from "../view/ask.js"
import { endingHeading, showRun } from "../view/show.js"
import { indented, oneLine, paint, teller, typedFlags } from "../view/text.js"

interface CheckFlags extends Omit<BarChoice, "file" | "adjust">, OverrideFlags {
  since?: string
  allow?: string[]
  hook?: string
  maxBlocks?: string
  json?: boolean
}

const HOOK_EVENTS = ["SessionStart", "UserPromptSubmit", "Stop"]

export async function run(file: string | undefined, options: CheckFlags): Promise<number> {
  const { since, hook, maxBlocks, json } = options
  const overrides = readOverrides(options)
  const choice: BarChoice = { ...options, file, adjust: (spec) => overridden(spec, overrides) }
  if (since !== undefined && !since.trim()) refuseFlag("--since", since, "Name a branch, tag or commit.")
  const allow = readAllowed(options.allow)
  if (hook !== undefined) {
    if (allow.length > 0)
      throw new LoopError("bad-flag", "--allow cannot go with --hook.", "Answer a hook's question with `loop approve`.")
    if (hook !== "claude") refuseFlag("--hook", hook, "The only hook is `claude`.")
    return replyToHook(choice, since, readCount("--max-blocks", maxBlocks ?? "5"))
  }
  if (maxBlocks !== undefined)
    throw new LoopError("bad-flag", "--max-blocks needs --hook.", "Add --hook claude, or remove it.")
  const { loop, goal, check, doneWhen, agent, model, usd } = options
  const goalFlag = typeof goal === "object" ? { "goal-from": goal.file } : { goal }
  const flags = typedFlags({ loop, since, ...goalFlag, check, "done-when": doneWhen, agent, model, usd })
  const command = ["loop check", ...(file === undefined ? [] : [shellQuote(file)]), ...flags].join(" ")
  return withCheck(choice, since, (chosen) => show(chosen, { json, allow, command }))
}

/** `command` is this one as it would be typed again, less its `--allow`. */
async function show(
  { spec, located, options }: ChosenCheck,
  { json, allow, command }: { json?: boolean; allow: string[]; command: string },
): Promise<number> {
  const tell = teller(json)
  const asker = json ? undefined : terminalAsker()
  const started = startRun(spec, { ...allowing(options, allow), ask: asker?.ask })
  const label = options.checkOnly?.since?.label
  if (label) tell([paint.dim(`The baseline and the bar are those of ${label}.`)])
  const code = await showRun(started, { located, plan: spec.plan, json, asker, bare: true })
  const exit = await started.done()
  const ending = endingOf(exit)
  const summary = readSummary(located.dir)
  tell([
    "",
    endingHeading(ending),
    ...indented(reasonOf(exit)),
    ...nextSteps(ending, located.target, summary.question),
    ...allowLines(findingsOf(summary, allow), allow, command),
  ])
  return code
}

function nextSteps(ending: Ending, target: string, question: Question | undefined): string[] {
  if (ending === "met") return [printable(nextStep(ending, target))]
  if (ending === "budget") return ["Allow the judges more with --usd."]
  return ending === "waiting" && question ? [printable(howToAnswer(target, question, ", then check again"))] : []
}

function allowLines({ findings, unused }: CheckFindings, allow: string[], command: string): string[] {
  const open = findings.flatMap(({ id, digest = id, rulable, message }) => (rulable ? [{ digest, message }] : []))
  const ids = [...allow.filter((id) => !unused.includes(id)), ...open.map(({ digest }) => digest)]
  const offer = [
    "A maintainer can allow a finding by its ID, on any machine, for as long as that change stays the same:",
    ...open.map(({ digest, message }) => `  ${digest}  ${oneLine(message, 400)}`),
    printable(`  ${[command, ...typedFlags({ allow: ids })].join(" ")}`),
  ]
  return [
    ...unused.map((id) => `--allow ${id} allowed nothing: this check has no such finding that a ruling can allow.`),
    ...(open.length > 0 ? offer : []),
  ]
}

/** One JSON object in, at most one out. Claude Code reads exit code 2 as "do not stop", so this always returns 0. */
async function replyToHook(choice: BarChoice, since: string | undefined, maxBlocks: number): Promise<number> {
  const input = await readHookInput()
  // A loop's own worker fires this hook too. A check would only find the tree locked by that loop.
  if (process.env.LOOP_SLOT !== undefined) return 0
  // A hook starts wherever the agent's shell last was, where the project's loop would not be found.
  if (process.env.CLAUDE_PROJECT_DIR) process.chdir(process.env.CLAUDE_PROJECT_DIR)
  const { result } = await interruptible((signal) => answerHook(input, choice, { since, maxBlocks, signal }))
  if (result) console.log(JSON.stringify(result))
  return 0
}

async function readHookInput(): Promise<HookInput> {
  const input = process.stdin.isTTY ? undefined : parseObject<HookInput>(await text(process.stdin))
  if (typeof input?.session_id === "string" && HOOK_EVENTS.includes(input.hook_event_name)) return input
  throw new LoopError(
    "bad-hook-input",
    input?.hook_event_name
      ? `--hook claude does not answer the ${input.hook_event_name} event.`
      : "--hook claude got no hook event on standard input.",
    `Name it in .claude/settings.json under ${HOOK_EVENTS.join(", ")}.`,
  )
}
