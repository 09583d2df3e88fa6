import { tryReadSummary } from "../../api/status.js"
import type { LoopSummary, UnreadableLoop } from "../../api/types.js"
import { reasonOf, shownState } from "../../api/words.js"
import { folded } from "../search.js"
import type { LoopRow } from "../views.js"

const TITLE_CHARS = 120
const TEXT_CHARS = 200

/** `uncut` is for searching: the folded texts that the row has no room for. */
interface SearchableRow {
  row: LoopRow
  uncut?: string
}

/** Undefined for a folder in which no loop has run. */
export function readListed(dir: string): SearchableRow | undefined {
  const summary = tryReadSummary(dir)
  if (!summary) return undefined
  if ("unreadable" in summary) return { row: unreadableRow(summary) }
  try {
    const row = rowOf(summary)
    const texts = [summary.title ?? "", summary.goal, ...(summary.followUps ?? []).map(({ text }) => text)]
    const cut = texts.filter((text) => text && text !== row.title && text !== row.goal)
    return { row, uncut: cut.length > 0 ? folded(cut.join("\n")) : undefined }
  } catch {
    const unreadable = `${dir} holds a journal whose entries lack some of their fields.`
    return { row: unreadableRow({ ...summary, unreadable }) }
  }
}

export function rowOf(summary: LoopSummary): LoopRow {
  const { id, parent, root, round, usd, usdUnknown, checks, updatedAt } = summary
  const number = summary.numbers.find(({ last }) => last.kind !== "row")
  return {
    id,
    parent,
    root,
    round,
    usd,
    usdUnknown,
    updatedAt,
    title: short(summary.title ?? titleOf(summary), TITLE_CHARS),
    goal: short(summary.goal, TEXT_CHARS),
    standing: shownState(summary),
    detail: short(detailOf(summary), TEXT_CHARS),
    checks: { passed: checks.filter(({ status }) => status === "passed").length, total: checks.length },
    number: number && {
      label: short(number.last.label, TITLE_CHARS),
      first: number.first.value,
      // The checks of a round that is still under way are newer than the numbers.
      last: checks.find(({ id }) => id === number.last.label)?.metric?.value ?? number.last.value,
      max: number.last.max,
      better: number.last.better,
      kind: number.last.kind,
      target: targetIn(number.last.label),
    },
  }
}

export function detailOf({ state, question, running, unfinished, verdict, lastExit }: LoopSummary): string {
  if (question) return question.text
  if (running || unfinished || !lastExit) return verdict?.missing.join("\n") ?? ""
  return state === "not-yet" && lastExit.settled ? "A follow-up is still to be done." : reasonOf(lastExit)
}

/** A metric goes by its check as that is written, which names the target after the command. */
function targetIn(label: string): number | undefined {
  const target = /" reports at (?:least|most) (-?[\d.]+(?:e[-+]?\d+)?)[^"]*$/.exec(label)?.[1]
  return target ? Number(target) : undefined
}

/** Every config's loop is called `default`, so its folder says more. */
function titleOf({ id, name, root }: Pick<UnreadableLoop, "id" | "name" | "root">): string {
  return (name === "default" ? root?.split(/[\\/]/).at(-1) : name) || id
}

function unreadableRow(loop: UnreadableLoop): LoopRow {
  return {
    ...{ id: loop.id, title: titleOf(loop), root: loop.root ?? "", goal: "", detail: loop.unreadable },
    ...{ standing: "unreadable", round: 0, usd: 0, usdUnknown: false, checks: { passed: 0, total: 0 }, updatedAt: 0 },
  }
}

function short(text: string, most: number): string {
  const line = text
    .slice(0, most * 2)
    .replace(/\s+/g, " ")
    .trim()
  return line.length > most ? `${line.slice(0, most - 1).replace(/[\ud800-\udbff]$/, "")}…` : line
}
