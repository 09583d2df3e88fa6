import { locate } from "../../api/find.js"
import { retry } from "../../api/retry.js"
import { printable } from "../../api/text.js"
import { printJson, printLines } from "../view/text.js"
import { run as runLoop } from "./run.js"

/** Runs the pipeline or flow, unless a run is under way, which then takes the part up itself. */
export async function run(
  part: string,
  file: string | undefined,
  options: Parameters<typeof runLoop>[1],
): Promise<number> {
  const result = retry(locate(file, options), part, process.env)
  if (!result.running) return runLoop(file, options)
  if (options.json) printJson(result)
  else printLines([printable(`The run that is under way takes up ${result.part} after its present part.`)])
  return 0
}
