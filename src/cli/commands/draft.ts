import { LoopError, refuseFlag } from "../../api/basics.js"
import { commandsOf, type Draft, type DraftPaths, endlessWords, pathsFor, propose, saveDraft } from "../../api/draft.js"
import { locate } from "../../api/find.js"
import { type CheckTrial, trialFindings, tryChecks } from "../../api/lint.js"
import { type OverrideFlags, readOverrides } from "../../api/overrides.js"
import { specOf } from "../../api/spec.js"
import { shellQuote } from "../../api/text.js"
import type { ContentEvent } from "../../api/types.js"
import { dollars, EXIT_CODES, spendText } from "../../api/words.js"
import { interruptible } from "../signals.js"
import { agrees } from "../view/ask.js"
import { indented, oneLine, paint, printJson, teller } from "../view/text.js"

interface DraftFlags extends OverrideFlags {
  out?: string
  try?: boolean
  json?: boolean
}

type Tell = (lines: string[]) => void

const MAX_GOAL_CHARS = 20_000

export async function run(goal: string, options: DraftFlags): Promise<number> {
  if (!goal.trim() || goal.length > MAX_GOAL_CHARS)
    throw new LoopError(
      "bad-goal",
      `The goal is ${goal.trim() ? `over ${MAX_GOAL_CHARS} characters` : "empty"}.`,
      'Say what you want, as in `loop draft "make the search faster"`.',
    )
  const { result, code } = await interruptible((signal) => draft(goal.trim(), options, signal))
  return code ?? result
}

async function draft(goal: string, options: DraftFlags, signal: AbortSignal): Promise<number> {
  const tell = teller(options.json)
  const { agent, model, orElse, limits } = readOverrides(options)
  if (orElse) refuseFlag("--agent", options.agent ?? "", "A draft is one conversation, so name one agent.")
  const { usd = null, timeoutMs = null } = limits
  const paths = pathsFor(goal, options.out)
  const endless = endlessWords(goal)
  const calledOut = endless && `"${endless}" sets no end, so nothing could ever meet this goal as it is worded.`
  if (calledOut) tell([`${paint.yellow("warning:")} ${oneLine(calledOut)}`])
  tell([paint.dim(`Studying a copy of the project, for ${usd === null ? "any amount" : `at most ${dollars(usd)}`}.`)])
  const emit = (event: ContentEvent): void => narrate(event, tell)
  const result = await propose({ goal, agent, model, usd, timeoutMs, signal, emit, env: process.env }, paths)
  const spend = { usd: result.usd, usdUnknown: result.usdUnknown }
  if (!("draft" in result)) {
    tell([
      paint.red("Nothing was written."),
      ...indented(result.reason),
      `Spent: ${spendText(spend.usd, spend.usdUnknown)}`,
    ])
    if (options.json) printJson({ ok: false, ...result })
    return EXIT_CODES[result.cause]
  }
  const { loop, notes } = result.draft
  const neverMet = result.draft.neverMet || calledOut || undefined
  const files = saveDraft(result.draft, paths)
  tell([...presented(result.draft, paths), `Spent: ${spendText(spend.usd, spend.usdUnknown)}`])
  const commands = commandsOf(result.draft)
  const trials = await trial(commands, paths.loop, options, tell, signal)
  const warnings = [...result.draft.warnings, ...trials.flatMap(trialFindings)]
  for (const { problem, suggestion = "" } of warnings)
    tell([paint.yellow("warning:"), ...indented(`${problem} ${suggestion}`)])
  if (loop) tell([`Read it over, then start with \`loop run ${oneLine(shellQuote(paths.loop), 4096)}\`.`])
  if (options.json) printJson({ ok: loop !== undefined, files, neverMet, notes, commands, trials, warnings, ...spend })
  return loop ? 0 : EXIT_CODES.impossible
}

function narrate(event: ContentEvent, tell: Tell): void {
  if (event.type === "warning") tell([paint.yellow("warning:"), ...indented(event.message)])
  if (event.type === "tool-call" && event.toolName !== "StructuredOutput")
    tell([paint.dim(`  ${oneLine(`${event.toolName} ${JSON.stringify(event.input) ?? ""}`, 100)}`)])
}

function presented({ loop, neverMet, notes }: Draft, paths: DraftPaths): string[] {
  const block = (title: string, text: string | undefined): string[] =>
    text ? ["", paint.bold(oneLine(title)), ...indented(text)] : []
  return [
    ...block(
      `Nothing could ever meet the goal as it is worded${loop ? ", so the draft aims at the nearest that has an end" : ""}:`,
      neverMet,
    ),
    ...block(`Wrote ${paths.loop}:`, loop?.text),
    ...block(`Wrote ${paths.scorecard}:`, loop?.scorecard),
    ...block("The agent's notes:", notes),
    "",
  ]
}

/** An agent wrote these commands, and they would run in the user's own folder, with no sandbox. */
async function trial(
  commands: string[],
  file: string,
  options: DraftFlags,
  tell: Tell,
  signal: AbortSignal,
): Promise<CheckTrial[]> {
  if (commands.length === 0) return []
  tell([
    paint.bold("Its checks run these, in your folder and with your privileges:"),
    ...commands.flatMap((command) => indented(command)),
  ])
  const agreed = options.try ?? (!options.json && (await agrees("Try them now?", signal)))
  if (!agreed) {
    tell([`They were not tried. \`loop lint --try ${oneLine(shellQuote(file), 4096)}\` does that.`])
    return []
  }
  const trials: CheckTrial[] = []
  for await (const each of tryChecks(await specOf(locate(file)), process.env, signal)) {
    trials.push(each)
    tell([
      oneLine(`${each.status === "unknown" ? "could not tell" : each.status}: ${each.check} (${each.summary})`, 400),
    ])
  }
  return trials
}
