import type { Located } from "../../api/find.js"
import { readHistory } from "../../api/log.js"
import { leavesOf, tryReadSummary } from "../../api/status.js"
import { createRedactor, printable } from "../../api/text.js"
import type { Exit, LoopSummary, Plan, Question, Run } from "../../api/types.js"
import type { Ending } from "../../api/words.js"
import {
  capitalized,
  EXIT_CODES,
  endingOf,
  formatDuration,
  howToAnswer,
  nextStep,
  plural,
  reasonOf,
  STATE_WORDS,
  spendText,
  typed,
} from "../../api/words.js"
import { onInterrupt } from "../signals.js"
import type { Asker } from "./ask.js"
import { type Footer, openFooter } from "./footer.js"
import { budgetText, deliveryLines, headline, labelled, limitsText, numberLines, stateText } from "./lines.js"
import { narrator } from "./narrator.js"
import { scorecardTables } from "./scorecard.js"
import { openScreen } from "./screen.js"
import { indented, isTerminal, oneLine, paint, printLines, teller } from "./text.js"

export interface ShowOptions {
  located: Located
  plan: Plan
  /** One event a line on standard output; the opening and the ending go to standard error. */
  json?: boolean
  /** The run stays for answers. */
  wait?: boolean
  asker?: Asker
  /** The flags that the next `loop run` needs in order to go on in the same way. */
  flags?: string[]
  /** Leaves the opening and the ending to the caller. */
  bare?: boolean
}

/** Prints a run as it goes, cancels it on a signal, and returns the exit code. */
export async function showRun(run: Run, options: ShowOptions): Promise<number> {
  const { located, plan, json, bare } = options
  const tell = teller(json)
  const started = performance.now()
  const footer = openFooter(located.dir, plan)
  const interruption = onInterrupt(() => {
    footer.stopping()
    run.cancel()
  })
  if (!bare) tell(opening(located, plan))
  if (json) for await (const event of run) printLines([JSON.stringify(event)])
  else await narrate(run, footer, options)
  const exit = await run.done()
  interruption.release()
  if (!bare) tell(closing(exit, options, performance.now() - started))
  const ending = endingOf(exit)
  return (ending === "cancel" && interruption.code) || EXIT_CODES[ending]
}

async function narrate(run: Run, footer: Footer, options: ShowOptions): Promise<void> {
  const { asker, wait, located } = options
  const screen = openScreen(footer.lines)
  const linesOf = narrator()
  let latest: Question | undefined
  if (asker) {
    asker.pause = (question) => {
      if (question.id !== latest?.id) screen.print(labelled("question", question.text))
      return screen.pause()
    }
  }
  try {
    for await (const event of run) {
      if (isTerminal) footer.see(event)
      // With nobody to answer it, a loop's question is its ending, and is printed there.
      if (event.type === "question" && !event.part && !asker && !wait) continue
      screen.print(linesOf(event))
      if (event.type !== "question") continue
      latest = event.question
      if (wait && !asker) screen.print([`  ${howToAnswer(located.target, latest, ", from another shell")}`])
    }
  } finally {
    screen.close()
  }
}

function opening({ name }: Located, plan: Plan): string[] {
  const goal = plan.kind === "loop" && "text" in plan.goal ? plan.goal.text : undefined
  const title = createRedactor(process.env).text(headline(plan.title ?? name, goal))
  const limits =
    plan.kind === "loop"
      ? limitsText(plan.limits)
      : `${budgetText(plan.usd)} for the whole ${plan.kind}; each part has its own too`
  return [paint.bold(oneLine(title)), paint.dim(`Limits: ${limits}`)]
}

function closing(exit: Exit, { located: { dir, target }, plan, flags }: ShowOptions, ms: number): string[] {
  const read = tryReadSummary(dir)
  const summary = read && "used" in read ? read : undefined
  const loops = summary ? leavesOf(summary).map(({ loop }) => loop) : []
  const ending = endingOf(exit)
  const totals = summary ? [plural(summary.round, "round"), spendText(summary.usd, summary.usdUnknown)] : []
  return [
    ...loops.filter(hasScorecard).flatMap(({ stateDir }) => scorecardTables(readHistory(stateDir).attempts)),
    "",
    `${endingHeading(ending)} ${paint.dim([...totals, formatDuration(ms)].join(", "))}`,
    ...indented(reasonOf(exit)),
    // Only for a settled run: the reason of one that hit a limit already holds these lines.
    ...(exit.settled && summary ? numberLines(summary) : []),
    // Otherwise it is an earlier run's, and would pass for the place of this one's work.
    ...deliveryLines(plan.git && summary?.git),
    ...(summary?.parts ? [printable(`Read what became of each part with ${typed("review", { target })}.`)] : []),
    printable(nextStep(ending, target, summary?.question, flags)),
  ]
}

export function endingHeading(ending: Ending): string {
  return paint.bold(stateText(ending, `${capitalized(STATE_WORDS[ending])}.`))
}

function hasScorecard({ numbers }: LoopSummary): boolean {
  return numbers.some(({ last }) => last.kind === "row")
}
