// Where a loop stands, in a word or two.

import type { LoopSummary, PartState, PartSummary } from "../../api/types.js"
import { endingOf, formatDuration } from "../../api/words.js"
import { COMPOSITION_FOLD, compositionDir } from "../../state/composition.js"
import { LOOP_FOLD } from "../../state/fold.js"
import { readJournal } from "../../state/journal.js"
import { loopsOf } from "../../state/parts.js"
import { ENDING_WORDS, endingColour, spendText } from "./lines.js"
import { oneLine, paint } from "./text.js"

export type Standing = PartState | "busy" | "new" | "interrupted" | "not-yet"

export function standingOf(summary: LoopSummary): Standing {
  const { running, question, unfinished, lastExit } = summary
  if (running) return question && !question.answered ? "waiting" : "running"
  if (unfinished) return "interrupted"
  const ending = lastExit ? endingOf(lastExit) : "new"
  return ending === "rounds" && wasOnlyChecked(summary) ? "not-yet" : ending
}

/** `loop check` ends a red bar as `rounds`, though it spends none. */
function wasOnlyChecked({ stateDir, parts }: LoopSummary): boolean {
  const { state } = parts ? readJournal(compositionDir(stateDir), COMPOSITION_FOLD) : readJournal(stateDir, LOOP_FOLD)
  return Boolean(state.run?.checkOnly)
}

export function standingText(standing: Standing): string {
  if (standing === "running") return paint.cyan(standing)
  if (standing === "interrupted" || standing === "not-yet") return paint.yellow(standing.replace("-", " "))
  if (standing === "new" || standing === "pending") return paint.dim(standing === "new" ? "not run yet" : standing)
  return endingColour(standing)(ENDING_WORDS[standing])
}

/** Rows for `table`: one for each part, indented under the part that holds it. */
export function partRows(parts: PartSummary[], margin = "  "): string[][] {
  return parts.flatMap(({ name, kind, state, round, usd, loop, id, parts }) => [
    [
      `${margin}${oneLine(name, 48)}${kind === "loop" || name.includes(kind) ? "" : paint.dim(` (${kind})`)}`,
      standingText(state === "rounds" ? redStanding(loop ? [loop] : loopsOf(parts).map((part) => part.loop)) : state),
      ...(loop ? [`round ${round}`, spendText(usd, loop.usdUnknown), paint.dim(id)] : []),
    ],
    ...partRows(parts, `${margin}  `),
  ])
}

function redStanding(loops: LoopSummary[]): Standing {
  return loops.some((loop) => standingOf(loop) === "rounds") ? "rounds" : "not-yet"
}

export function ago(time: number): string {
  const ms = Date.now() - time
  return ms < 1000 ? "just now" : `${formatDuration(Math.round(ms / 1000) * 1000).split(" ")[0]} ago`
}
