import { appendFileSync, mkdirSync } from "node:fs"
import { dirname, resolve } from "node:path"
import { bullets } from "../agents/markdown.js"
import { endingOf } from "../core/endings.js"
import type { Exit } from "../core/results.js"
import type { State } from "../core/state.js"
import { plural } from "../plan/wording.js"
import { bound } from "../process/output.js"
import type { Setup } from "./setup.js"

/** The `remember in` file. It is written after the verdict, so it is kept out of the tree. */
export function memoryPath({ root, plan }: Setup): string | undefined {
  return plan.context.memoryFile && resolve(root, plan.context.memoryFile)
}

/** Adds a dated entry for a run that did some work. */
export function remember(setup: Setup, state: State, rounds: number, exit: Exit): void {
  const path = memoryPath(setup)
  if (!path || rounds === 0) return
  const lines = [
    `Ended: ${endingOf(exit)}, after ${plural(rounds, "round")}`,
    ...(state.last?.missing ?? []).map((line) => `Still missing: ${line}`),
    ...(state.note ? [`The worker's last note: ${bound(state.note, 2000)}`] : []),
  ]
  mkdirSync(dirname(path), { recursive: true })
  appendFileSync(
    path,
    `\n## ${new Date().toISOString().slice(0, 10)}: ${setup.plan.title ?? setup.name}\n\n${bullets(lines)}\n`,
  )
}
