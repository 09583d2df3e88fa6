import { lstatSync, rmSync, statSync, writeFileSync } from "node:fs"
import { basename, dirname } from "node:path"
import { defaultAgent } from "../../agents/adapters.js"
import { LoopError, messageOf } from "../../api/basics.js"
import { goalSpec } from "../../api/spec.js"
import { shellQuote } from "../../api/text.js"
import type { ContentEvent } from "../../api/types.js"
import { dollars, EXIT_CODES, spendText } from "../../api/words.js"
import { draftLoop, type Spend } from "../../draft/draft.js"
import { endlessWords } from "../../draft/endless.js"
import type { Draft } from "../../draft/review.js"
import { type Trial, trialFindings, tryChecks } from "../../language/lint/trial.js"
import { loadLoopFile } from "../../language/load.js"
import { describeCheck, isShellCheck } from "../../plan/checks.js"
import { realFolder } from "../../state/paths.js"
import { type OverrideFlags, readOverrides, refuseFlag } from "../overrides.js"
import { onInterrupt } from "../signals.js"
import { agrees } from "../view/ask.js"
import { indented, oneLine, paint, printJson, printLines } from "../view/text.js"

interface Options extends OverrideFlags {
  out?: string
  try?: boolean
  json?: boolean
}

/** Where the two files go, as the user would name them. */
interface Paths {
  loop: string
  scorecard: string
}

type Tell = (lines: string[]) => void

const MAX_GOAL_CHARS = 20_000

export async function run(goal: string, options: Options): Promise<number> {
  if (!goal.trim() || goal.length > MAX_GOAL_CHARS)
    throw new LoopError(
      "bad-goal",
      `The goal is ${goal.trim() ? `over ${MAX_GOAL_CHARS} characters` : "empty"}.`,
      'Say what you want, as in `loop draft "make the search faster"`.',
    )
  const stop = new AbortController()
  const interruption = onInterrupt(() => stop.abort())
  const code = await draft(goal.trim(), options, stop.signal).finally(interruption.release)
  return interruption.code ?? code
}

async function draft(goal: string, options: Options, signal: AbortSignal): Promise<number> {
  const tell: Tell = (lines) => (options.json ? console.error(lines.join("\n")) : printLines(lines))
  const { agent = defaultAgent(process.env), model, limits } = readOverrides(options)
  const { usd = null, timeoutMs = null } = limits
  const paths = pathsFor(goal, options.out)
  const endless = endlessWords(goal)
  const calledOut = endless && `"${endless}" sets no end, so nothing could ever meet this goal as it is worded.`
  if (calledOut) tell([`${paint.yellow("warning:")} ${oneLine(calledOut)}`])
  tell([paint.dim(`Studying a copy of the project, for ${usd === null ? "any amount" : `at most ${dollars(usd)}`}.`)])
  const result = await draftLoop({
    ...{ goal, agent, model, usd, timeoutMs, signal, env: process.env, root: realFolder(dirname(paths.loop)) },
    ...{ file: basename(paths.loop), scorecardFile: basename(paths.scorecard) },
    emit: (event) => narrate(event, tell),
  })
  const spend: Spend = { usd: result.usd, usdUnknown: result.usdUnknown }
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
  const files = write(result.draft, paths)
  tell([...presented(result.draft, paths), `Spent: ${spendText(spend.usd, spend.usdUnknown)}`])
  const commands =
    loop?.plan.checks
      .filter(isShellCheck)
      .map(
        (check) => describeCheck(check) + (check.kind === "test" && check.runWith ? `, run with ${check.runWith}` : ""),
      ) ?? []
  const trials = await trial(commands, paths.loop, options, tell, signal)
  const warnings = [...result.draft.warnings, ...trials.flatMap(trialFindings)]
  for (const { problem, suggestion = "" } of warnings)
    tell([paint.yellow("warning:"), ...indented(`${problem} ${suggestion}`)])
  if (loop) tell([`Read it over, then start with \`loop run ${oneLine(shellQuote(paths.loop), 4096)}\`.`])
  if (options.json) printJson({ ok: loop !== undefined, files, neverMet, notes, commands, trials, warnings, ...spend })
  return loop ? 0 : EXIT_CODES.impossible
}

function pathsFor(goal: string, out: string | undefined): Paths {
  const both = (loop: string): Paths => ({ loop, scorecard: loop.replace(/\.loop$/, ".scorecard.md") })
  const taken = (paths: Paths): string | undefined =>
    [paths.loop, paths.scorecard].find((path) => lstatSync(path, { throwIfNoEntry: false }))
  if (out === undefined) {
    const { name } = goalSpec({ goal })
    let paths = both(`${name}.loop`)
    for (let n = 2; taken(paths); n++) paths = both(`${name}-${n}.loop`)
    return paths
  }
  if (!/^[^"\\]+\.loop$/.test(basename(out))) refuseFlag("--out", out, "Give a name that ends in .loop.")
  if (!statSync(dirname(out), { throwIfNoEntry: false })?.isDirectory())
    refuseFlag("--out", out, `There is no folder ${dirname(out)}.`)
  const inTheWay = taken(both(out))
  if (inTheWay)
    throw new LoopError(
      "file-exists",
      `${inTheWay} is already there, and a draft overwrites nothing.`,
      "Give another name with --out.",
    )
  return both(out)
}

/** Both files or neither. A draft that cannot be saved was paid for, so the error carries it. */
function write({ loop }: Draft, paths: Paths): string[] {
  const written: string[] = []
  try {
    for (const [path, text] of [
      [paths.loop, loop?.text],
      [paths.scorecard, loop?.scorecard],
    ] as const) {
      if (text === undefined) continue
      writeFileSync(path, text, { flag: "wx" })
      written.push(path)
    }
    return written
  } catch (error) {
    for (const path of written) rmSync(path)
    throw new LoopError(
      "draft-unsaved",
      `The draft cannot be saved: ${messageOf(error)}.\n\n${loop?.text}\n${loop?.scorecard ?? ""}`,
      "Save it yourself, from above.",
    )
  }
}

function narrate(event: ContentEvent, tell: Tell): void {
  if (event.type === "warning") tell([paint.yellow("warning:"), ...indented(event.message)])
  if (event.type === "tool-call" && event.toolName !== "StructuredOutput")
    tell([paint.dim(`  ${oneLine(`${event.toolName} ${JSON.stringify(event.input) ?? ""}`, 100)}`)])
}

function presented({ loop, neverMet, notes }: Draft, paths: Paths): string[] {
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
  options: Options,
  tell: Tell,
  signal: AbortSignal,
): Promise<Trial[]> {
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
  const trials: Trial[] = []
  for await (const each of tryChecks(loadLoopFile(file), process.env, signal)) {
    trials.push(each)
    tell([
      oneLine(`${each.status === "unknown" ? "could not tell" : each.status}: ${each.check} (${each.summary})`, 400),
    ])
  }
  return trials
}
