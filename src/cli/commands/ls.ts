import { homedir } from "node:os"
import { sep } from "node:path"
import { LoopError, refuseFlag } from "../../api/basics.js"
import { type ListedLoop, list } from "../../api/status.js"
import { during } from "../../api/steps.js"
import { DURATION_FORMS, parseDuration } from "../../api/text.js"
import { ago, plural, spendText } from "../../api/words.js"
import { stateText } from "../view/lines.js"
import { oneLine, paint, printJson, printLines, table } from "../view/text.js"

interface LsFlags {
  prune?: boolean
  dryRun?: boolean
  olderThan?: string
  json?: boolean
}

export async function run(options: LsFlags): Promise<number> {
  if (options.prune) return runPrune(options)
  if (options.dryRun || options.olderThan !== undefined)
    throw new LoopError("bad-flag", `${options.dryRun ? "--dry-run" : "--older-than"} needs --prune.`, "Add it.")
  const loops = await during("reading the state of every loop", () => list(process.env))
  if (options.json) printJson(loops)
  else if (loops.length === 0) printLines(["No loop has run on this machine. Write one with `loop init`."])
  else {
    const header = ["ID", "NAME", "STATE", "ROUNDS", "SPEND", "UPDATED", "FOLDER"].map(paint.dim)
    const troubles = loops.flatMap((loop) =>
      "unreadable" in loop ? [oneLine(`${loop.id}: ${loop.unreadable}`, 1000)] : [],
    )
    printLines([...table([header, ...loops.map(rowOf)]), ...troubles])
  }
  return 0
}

function rowOf(loop: ListedLoop): string[] {
  const { id, name = "", root = "" } = loop
  const folder = oneLine(root.startsWith(homedir() + sep) ? `~${root.slice(homedir().length)}` : root, 1000)
  if ("unreadable" in loop) return [id, oneLine(name, 40), paint.red("unreadable"), "", "", "", folder]
  const { round, usd, usdUnknown, updatedAt } = loop
  const facts = [String(round), spendText(usd, usdUnknown).replace(" spend", ""), updatedAt > 0 ? ago(updatedAt) : ""]
  return [id, oneLine(name, 40), stateText(loop.state), ...facts, folder]
}

async function runPrune({ dryRun = false, olderThan = "30d", json }: LsFlags): Promise<number> {
  const age = /^0[smhd]?$/.test(olderThan) ? 0 : parseDuration(olderThan)
  // A bare number would be seconds, where whoever types 30 means days.
  if (age === undefined || (age > 0 && !/[a-z]$/i.test(olderThan)))
    refuseFlag("--older-than", olderThan, DURATION_FORMS.replace(/ or a number.*/, "."))
  const { prune } = await import("../../api/prune.js")
  const { schedulesOf } = await import("../../schedule/entries.js")
  const isScheduled = (dir: string): boolean => schedulesOf(dir, process.env).length > 0
  const items = await during(dryRun ? "measuring what could be pruned" : "pruning", () =>
    prune({ env: process.env, isScheduled, before: Date.now() - age, dryRun }),
  )
  if (json) {
    printJson(items)
    return 0
  }
  const removed = items.filter(({ action }) => action === "remove")
  const verbs = { remove: dryRun ? "would delete" : "deleted", keep: paint.dim("kept") }
  const rows = items.map(({ action, kind, id, name, reason, bytes }) => [
    verbs[action],
    `${kind} ${id}${name ? ` (${oneLine(name, 40)})` : ""}`,
    action === "remove" ? size(bytes) : "",
    oneLine(reason, 300),
  ])
  const total = `${size(removed.reduce((sum, { bytes }) => sum + bytes, 0))} in ${plural(removed.length, "item")}`
  const closing = dryRun ? `That would free ${total}. Nothing was deleted.` : `Freed ${total}.`
  printLines([
    ...table(rows),
    removed.length > 0 ? closing : `Nothing to prune. Old means older than ${olderThan}; see --older-than.`,
  ])
  return 0
}

function size(bytes: number): string {
  return bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`
}
