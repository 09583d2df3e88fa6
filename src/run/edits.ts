// A user may edit a loop's file while it runs.

import { resolve } from "node:path"
import type { Exit } from "../core/results.js"
import { unwrapped } from "../plan/demands.js"
import { hashOf } from "../plan/hash.js"
import { loopPlansOf } from "../plan/loops.js"
import { secretValues } from "../process/secrets.js"
import { digestsOf } from "../state/definition.js"
import { envFilesOf } from "../workspace/variables.js"
import { OUTDATED } from "./exits.js"
import { droppedItemsWatch } from "./list-watch.js"
import { type PreparedPlan, verifySpec } from "./preflight.js"
import type { Driver, Session } from "./session.js"

/** Drives to an exit, under a new plan each time that the file changes. */
export async function driveThroughEdits(session: Session, driver: Driver): Promise<Exit> {
  const { options, env } = session
  for (;;) {
    const edits = [sourcesWatch(session.spec, options.delegated)]
    if (options.delegated) edits.push(droppedItemsWatch(session.spec.lists, session.dir))
    const exit = await driver.drive(() => edits.some((happened) => happened()))
    if (exit) return exit
    // A crash may have left the worker's version of the file, which the first look put right.
    const edited = await options.reload?.()
    const next = edited && verifySpec(edited, env, options)
    if (!next || fixedForRun(next) !== fixedForRun(session.spec)) return OUTDATED
    driver.warn("The loop's file changed, and the run goes on under the new one.")
    session.spec = next
  }
}

/** Returns a test for whether the files that the plan or its variables were read from have changed since. With `wholeBar`, any sealed file counts. */
export function sourcesWatch({ root, plan, setup, sealed }: PreparedPlan, wholeBar = false): () => boolean {
  const files = [
    ...plan.sources.map((file) => resolve(root, file)),
    ...loopPlansOf(plan).flatMap((loop) => envFilesOf(loop, root, setup.env)),
  ]
  if (wholeBar) files.push(...sealed)
  const read = (): string => hashOf(digestsOf(files))
  const first = read()
  return () => files.length > 0 && read() !== first
}

/** A change to any of these would take other locks, another branch, another history or another redactor. */
function fixedForRun({ workspaces, plan, environments }: PreparedPlan): string {
  return JSON.stringify([
    workspaces,
    plan.git,
    plan.kind === "loop" && unwrapped(plan).goal,
    environments.flatMap(secretValues),
  ])
}
