import { basename, dirname, resolve } from "node:path"
import { LoopError } from "../../api/basics.js"
import { isEntryId } from "../../schedule/entries.js"
import { tick } from "../../schedule/tick.js"
import { onInterrupt } from "../signals.js"

/** Exits 1 if its run ended in an error, for the scheduler's own records. */
export async function run(folder: string, options: { json?: boolean }): Promise<number> {
  const id = basename(folder)
  if (!isEntryId(id))
    throw new LoopError("unknown-schedule", `${folder} is not a schedule's folder.`, "See `loop cron list`.")
  process.env.UNTILMET_HOME = dirname(dirname(resolve(folder)))
  const stop = new AbortController()
  onInterrupt(() => stop.abort())
  const report = await tick(id, { env: { ...process.env }, signal: stop.signal })
  if (options.json) console.log(JSON.stringify(report))
  return report.last?.outcome === "error" ? 1 : 0
}
