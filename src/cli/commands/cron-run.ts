import type { LoopSpec } from "../../api/types.js"
import { releaseBranch, unattended } from "../../api/unattended.js"
import { run as runLoop } from "./run.js"

/** `loop run`, as a tick on the user's own machine starts it. */
export async function run(file: string | undefined, options: { loop?: string }): Promise<number> {
  let moved: LoopSpec | undefined
  const code = await runLoop(file, options, (written) => {
    const spec = unattended(written, process.env)
    if (spec !== written) moved = spec
    return spec
  })
  if (moved) await releaseBranch(moved, process.env)
  return code
}
