import { type Question, takesWords } from "./events.js"
import type { Exit } from "./results.js"
import type { Reading } from "./state.js"

export const EXIT_CODES = {
  met: 0,
  error: 1,
  impossible: 2,
  budget: 3,
  rounds: 4,
  "not-yet": 4,
  stalled: 5,
  waiting: 6,
  yield: 7,
  busy: 8,
  cancel: 130,
} as const

export type Ending = keyof typeof EXIT_CODES

export function endingOf(exit: Exit): Exclude<Ending, "busy"> {
  if (!exit.settled) return exit.cause
  return exit.verdict.ok ? "met" : "impossible"
}

export function isMet(exit: Exit): boolean {
  return endingOf(exit) === "met"
}

/** Release 0.1.0 stored a red check's ending as `rounds`, though a check spends none. */
export function storedExit(exit: Exit, checkOnly: boolean): Exit {
  return checkOnly && !exit.settled && exit.cause === "rounds" ? { ...exit, cause: "not-yet" } : exit
}

/** The same ending, with another reason. */
export function reworded(exit: Exit, reword: (reason: string) => string): Exit {
  if (!exit.settled) return { ...exit, reason: reword(exit.reason) }
  return { ...exit, verdict: { ...exit.verdict, reason: reword(exit.verdict.reason) } }
}

export function reasonOf(exit: Exit): string {
  return exit.settled ? exit.verdict.reason : exit.reason
}

/** Its reason in one line. A first line that only leads in, as "The checks pass, but:" does, takes the next with it. */
export function shortReasonOf(exit: Exit): string {
  const [first = "", next = ""] = reasonOf(exit)
    .split("\n")
    .filter((line) => line.trim())
  return first.endsWith(":") ? `${first} ${next.replace(/^[\s-]+/, "")}`.trimEnd() : first
}

/** What to type next. `target` picks the loop: a file, `--loop NAME`, or nothing. `flags` are its latest run's. */
export function nextStep(ending: Ending, target: string, question?: Pick<Question, "kind">, flags?: string[]): string {
  const loop = (command: string, rest = ""): string => typed(command, { target, flags }, rest)
  const say = `\`loop say "…"${target ? ` ${target}` : ""}\``
  switch (ending) {
    case "met":
      return `See what was verified with ${loop("receipt")}.`
    case "impossible":
      return `Read why with ${loop("log")}, then change the goal or the bar.`
    case "budget":
      return `Raise the budget to go on: ${loop("run", "--usd N")}, where N is the new total.`
    case "rounds":
      return `See how far it got with ${loop("log")}, or allow more: ${loop("run", "--rounds N")}, where N is the new total.`
    case "not-yet":
      return `Put a worker on it with ${loop("run")}.`
    case "stalled":
      return `Give the worker a hint with ${say}, then ${loop("run")}.`
    case "waiting":
      if (question && takesWords(question)) return `Answer with ${say}, then ${loop("run")}.`
      return `Answer with ${loop("approve")} or ${loop("reject", '--reason "…"')}, then ${loop("run")}.`
    case "busy":
      return `Watch it with ${loop("status")}, or take over with ${loop("run", "--force")}.`
    case "error":
      return `Once that is mended, ${loop("run")} goes on from where it stopped.`
    case "yield":
    case "cancel":
      return `Go on with ${loop("run")}.`
  }
}

/** A command about this loop, in backticks. */
export function typed(command: string, loop: { target: string; flags?: string[] }, rest = ""): string {
  return `\`${commandLine(command, loop, rest)}\``
}

/** A `run` or `retry` repeats the flags of the latest one, except the one that `rest` gives anew. */
export function commandLine(
  command: string,
  { target, flags = [] }: { target: string; flags?: string[] },
  rest = "",
): string {
  const nameOf = (flag: string): string | undefined => flag.split(" ")[0]
  const kept = /^(run|retry)\b/.test(command) ? flags.filter((flag) => nameOf(flag) !== nameOf(rest)) : []
  return ["loop", command, target, rest, ...kept].filter(Boolean).join(" ")
}

/** How far each number came: "1,505 → 135", "65 → 80 of 80". A scorecard's rows are summed up by its total. */
export function progressLines(numbers: { first: Reading; best: Reading; last: Reading }[]): string[] {
  const shown = (value: number): string =>
    String(value).replace(/^(-?\d+)/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","))
  return numbers
    .filter(({ last }) => last.kind !== "row")
    .map(({ first, best, last }) => {
      const scale = last.max === undefined ? "" : ` of ${last.max}`
      const lostGround = last.better === "higher" ? best.value > last.value : best.value < last.value
      return `${last.label}: ${shown(first.value)} → ${shown(last.value)}${scale}${lostGround ? ` (best ${shown(best.value)})` : ""}`
    })
}
