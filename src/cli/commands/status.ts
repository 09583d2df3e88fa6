import { isCheckRecord, type Located, locate } from "../../api/find.js"
import { printable } from "../../api/text.js"
import type { LoopSummary } from "../../api/types.js"
import { nextStep, plural, progressLines, reasonOf, typed } from "../../api/words.js"
import { readStatus, readSummary } from "../../state/status.js"
import { leavesOf } from "../loops.js"
import type { OneLoopOptions } from "../options.js"
import { checkLine, deliveryLines, spendText, verdictWord } from "../view/lines.js"
import { ago, partRows, type Standing, standingOf, standingText } from "../view/standing.js"
import { indented, oneLine, paint, printJson, printLines, table } from "../view/text.js"

export function run(file: string | undefined, options: OneLoopOptions): number {
  const located = locate(file, options)
  if (options.json) {
    const status = readStatus(located.dir, located)
    printJson({ ...status, state: standingOf(status) })
  } else printLines(describe(readSummary(located.dir, located), located))
  return 0
}

function describe(summary: LoopSummary, located: Located): string[] {
  const { title, name, pid, updatedAt, question, parts, checks } = summary
  const standing = standingOf(summary)
  const when = [pid && `pid ${pid}`, updatedAt > 0 && `updated ${ago(updatedAt)}`].filter(Boolean).join(", ")
  const head = `${paint.bold(oneLine(title ?? name, 80))}: ${standingText(standing)} ${paint.dim(when && `(${when})`)}`
  if (updatedAt === 0) return [head.trimEnd(), nextFor(standing, summary, located)]
  const numbers = leavesOf(summary).flatMap(({ loop }) => progressLines(loop.numbers))
  return [
    head,
    ...table(facts(summary)),
    ...deliveryLines(summary.git),
    ...section("Parts", table(partRows(parts ?? []))),
    ...section(
      "Checks",
      checks.map((check) => checkLine(check)),
    ),
    ...section(
      "Progress",
      numbers.flatMap((line) => indented(line)),
    ),
    ...outcome(summary, standing),
    ...(question
      ? section(`Question${question.part ? ` from ${oneLine(question.part)}` : ""}`, indented(question.text))
      : []),
    "",
    printable(nextFor(standing, summary, located)),
  ]
}

function facts({ goal, parts, round, usd, usdUnknown, usdEstimated, used, limits, verdict }: LoopSummary): string[][] {
  const earlier = (text: string): string => paint.dim(` since it reopened; ${text} in all`)
  const rounds = limits?.rounds ? `${used.rounds} of ${limits.rounds}` : String(used.rounds)
  const spend = spendText(used.usd, usdUnknown, limits?.usd) + (usdEstimated ? " (an estimate)" : "")
  return [
    ...(parts ? [] : [["  Goal", oneLine(goal, 300)]]),
    ["  Rounds", rounds + (round > used.rounds ? earlier(plural(round, "round")) : "")],
    ["  Spend", spend + (usd - used.usd > 1e-6 ? earlier(spendText(usd, usdUnknown)) : "")],
    ...(verdict ? [["  Verdict", `${verdictWord(verdict)}, on tree ${verdict.tree.slice(0, 12)}`]] : []),
  ]
}

function outcome({ lastExit, verdict, running }: LoopSummary, standing: Standing): string[] {
  if (standing === "interrupted")
    return section("Last run", ["  It was killed, or the machine stopped. Nothing recorded is lost."])
  if (lastExit && !running) return standing === "waiting" ? [] : section("Last run", indented(reasonOf(lastExit)))
  return section(
    "Still missing",
    (verdict?.missing ?? []).flatMap((line) => indented(line)),
  )
}

function nextFor(standing: Standing, { question, running }: LoopSummary, located: Located): string {
  if (standing === "running")
    return `See its rounds with ${typed("log", located)}, or end it with ${typed("stop", located)}.`
  if (standing === "new" || standing === "pending") return `Start it with ${typed("run", located)}.`
  if (standing === "not-yet")
    return isCheckRecord(located.name) ? "Check again with `loop check`." : `Work at it with ${typed("run", located)}.`
  if (question?.answered) return `It has been answered. Go on with ${typed("run", located)}.`
  const next = nextStep(standing === "interrupted" ? "cancel" : standing, located.target, question)
  return running ? next.replace(/, then .*/, ".") : next
}

function section(title: string, lines: string[]): string[] {
  return lines.length > 0 ? ["", paint.bold(title), ...lines] : []
}
