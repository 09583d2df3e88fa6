// Says what a command is busy with, once that has taken two seconds.
import { onSlowSteps, type SlowStep } from "../../api/steps.js"
import { createRedactor } from "../../api/text.js"
import { oneLine } from "./text.js"

/** One line for each slow step, on standard error, so that what a command prints does not depend on its speed. */
export function tellOfSlowSteps(): void {
  if (process.env.UNTILMET_PROGRESS === "off") return
  const told = new WeakSet<SlowStep>()
  onSlowSteps((slow) => {
    const fresh = slow.filter((step) => !told.has(step))
    for (const step of fresh) told.add(step)
    // A step inside another says it better, and the judges of a panel all say the same.
    const step = fresh.at(-1)
    if (step) process.stderr.write(`  … ${wordsFor(step)}\n`)
  })
}

export function wordsFor({ doing }: SlowStep): string {
  return oneLine(createRedactor(process.env).text(doing), 150)
}
