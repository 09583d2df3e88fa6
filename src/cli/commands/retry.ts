import { locate, shownPath } from "../../api/find.js"
import { withLatestFlags } from "../../api/latest-flags.js"
import { onlyOneParked, retry } from "../../api/retry.js"
import { wholeOf } from "../../api/status.js"
import { printable } from "../../api/text.js"
import { printJson, printLines, teller } from "../view/text.js"
import { run as runLoop } from "./run.js"

/** Runs the pipeline or flow, unless a run is under way, which then takes the part up itself. */
export async function run(
  part: string,
  file: string | undefined,
  options: Parameters<typeof runLoop>[1],
): Promise<number> {
  // A night's folder holds its flow and its item's loop, and only one of them can be meant.
  const meant = file === undefined && options.loop === undefined ? onlyOneParked() : undefined
  if (meant?.file) file = shownPath(meant.file)
  else if (meant) options = { ...options, loop: meant.name }
  const located = locate(file, options)
  // Without the night's own flags, the part would go to another agent, or stay off its branch.
  const asBefore = withLatestFlags(wholeOf(located), options)
  const result = retry(located, part, process.env)
  if (!result.running) return runLoop(file, asBefore)
  if (options.json) printJson(result)
  else printLines([printable(`The run that is under way takes up ${result.part} after its present part.`)])
  const { agent, model, rounds, usd, timeout, branch, pr, until, wait } = options
  const flags = Object.entries({ agent, model, rounds, usd, timeout, branch, pr, until, for: options.for, wait })
  const unused = flags.flatMap(([name, value]) => (value === undefined ? [] : `--${name}`))
  if (unused.length > 0)
    teller(options.json)([`That run keeps its own settings. To use ${unused.join(", ")}, stop it and retry again.`])
  return 0
}
