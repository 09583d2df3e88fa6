import { type Located, locate } from "../../api/find.js"
import { nextFor, readStatus, readSummary } from "../../api/status.js"
import { printable } from "../../api/text.js"
import type { LoopSummary, PartSummary } from "../../api/types.js"
import { ago, OUTAGE_WORDS, plural, reasonOf, spendText, verdictState } from "../../api/words.js"
import type { OneLoopOptions } from "../options.js"
import { checkLine, deliveryLines, labelled, numberLines, stateText } from "../view/lines.js"
import { indented, localTime, oneLine, paint, printJson, printLines, table } from "../view/text.js"

export function run(file: string | undefined, options: OneLoopOptions): number {
  const located = locate(file, options)
  if (options.json) printJson(readStatus(located.dir, located))
  else printLines(describe(readSummary(located.dir, located), located))
  return 0
}

function describe(summary: LoopSummary, located: Located): string[] {
  const { state, title, name, pid, updatedAt, question, parts, checks } = summary
  const when = [pid && `pid ${pid}`, updatedAt > 0 && `updated ${ago(updatedAt)}`].filter(Boolean).join(", ")
  const head = `${paint.bold(oneLine(title ?? name, 80))}: ${stateText(state)} ${paint.dim(when && `(${when})`)}`
  if (updatedAt === 0) return [head.trimEnd(), nextFor(summary, located)]
  return [
    head,
    ...table([...facts(summary), ...agentRows(summary)]),
    ...deliveryLines(summary.git),
    ...section("Parts", table(partRows(parts ?? []))),
    ...section(
      "Checks",
      checks.map((check) => checkLine(check)),
    ),
    ...section("Progress", numberLines(summary)),
    ...section(
      "Follow-ups",
      (summary.followUps ?? []).flatMap(({ text, waits }) => labelled(waits ? "waiting" : "worked on", text)),
    ),
    ...outcome(summary),
    ...(question
      ? section(`Question${question.part ? ` from ${oneLine(question.part)}` : ""}`, indented(question.text))
      : []),
    "",
    printable(nextFor(summary, located)),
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
    ...(verdict ? [["  Verdict", `${stateText(verdictState(verdict))}, on tree ${verdict.tree.slice(0, 12)}`]] : []),
  ]
}

function agentRows({ worker, outages = [] }: LoopSummary): string[][] {
  return [
    ...(worker ? [["  Worker", oneLine(worker, 120)]] : []),
    ...outages.map(({ agent, cause, until }) => [
      "  Out",
      `${oneLine(agent, 80)}: ${OUTAGE_WORDS[cause]}; tried again from ${localTime(until)}`,
    ]),
  ]
}

function outcome({ state, lastExit, verdict, running, question }: LoopSummary): string[] {
  if (state === "interrupted")
    return section("Last run", ["  It was killed, or the machine stopped. Nothing recorded is lost."])
  if (lastExit && !running)
    return question && state === "waiting" ? [] : section("Last run", indented(reasonOf(lastExit)))
  return section(
    "Still missing",
    (verdict?.missing ?? []).flatMap((line) => indented(line)),
  )
}

/** Rows for `table`: one for each part, indented under the part that holds it. */
function partRows(parts: PartSummary[], margin = "  "): string[][] {
  return parts.flatMap(({ name, kind, state, round, usd, loop, id, parts, parked, skippedFor }) => [
    [
      `${margin}${oneLine(name, 48)}${kind === "loop" || name.includes(kind) ? "" : paint.dim(` (${kind})`)}`,
      stateText(parked || skippedFor ? state : (loop?.state ?? state)) + (parked ? ", parked" : ""),
      ...(loop ? [`round ${round}`, spendText(usd, loop.usdUnknown), paint.dim(id)] : []),
    ],
    ...partRows(parts, `${margin}  `),
  ])
}

function section(title: string, lines: string[]): string[] {
  return lines.length > 0 ? ["", paint.bold(title), ...lines] : []
}
