// Runs the test that came with a judge's objection. A model wrote it, so it runs confined or not at all.
import { posix } from "node:path"
import type { CheckOutcome } from "../checks/outcome.js"
import { idOf } from "../core/objections.js"
import type { Objection } from "../core/state.js"
import { commandCheck } from "../plan/checks.js"
import { inTree } from "../workspace/names.js"
import { confinedSpawn } from "../workspace/sandbox.js"
import { FILE, PROGRAM } from "../workspace/store.js"
import { edited } from "../workspace/trees.js"
import { openView } from "../workspace/view.js"
import { reported, runnersFor } from "./checking.js"
import { modelKeys } from "./confinement.js"
import { attemptOf, type RunContext } from "./context.js"
import { outOfReach, viewConfinement } from "./judging.js"
import { hiddenFromAgents } from "./opening.js"
import { mountingOf } from "./services.js"

/** The shell could not find or start the command, which shows no fault in the work. */
const NEVER_RAN = /^exit 12[67]\b/

export async function tryObjection(ctx: RunContext, objection: Objection): Promise<void> {
  const { number, judge, status, test } = objection
  const outcome = ctx.sandbox.kind === "none" ? undefined : await runConfined(ctx, objection)
  if (ctx.signal.aborted) return
  const why = !outcome ? "is not run, since there is no sandbox" : status === "new" && whyNoCheck(outcome)
  if (why) ctx.reporter.warn(`The test that came with the objection of ${judge} ${why}. The objection stands as prose.`)
  const item = { id: idOf(objection), check: commandCheck(test.command) }
  const result = outcome && !why ? reported(ctx, item, outcome) : undefined
  ctx.journal.record({ type: "objection-tried", number, result })
}

function whyNoCheck({ status, summary }: CheckOutcome): string | undefined {
  if (status === "passed") return "passes"
  return status === "unknown" || NEVER_RAN.test(summary) ? `could not be run (${summary})` : undefined
}

/** With no more than a judge may read, since its output goes to the worker. */
async function runConfined(ctx: RunContext, { test }: Objection): Promise<CheckOutcome> {
  const { snapshots, sandbox, setup } = ctx
  const { store, top } = snapshots
  const folder = inTree(top, setup.workspace) ?? ""
  const files = Object.entries(test.files ?? {}).map(([path, text]) => {
    const entry = { mode: text.startsWith("#!") ? PROGRAM : FILE, id: store.put("blob", Buffer.from(text)) }
    return [posix.join(folder, path), entry] as const
  })
  const hidden = await hiddenFromAgents(ctx)
  const view = await openView(snapshots, edited(store, attemptOf(ctx).tree, files), {
    hide: [...hidden, ...outOfReach(ctx)],
    exact: files.map(([path]) => path),
    mountWith: mountingOf(ctx),
    serves: setup.plan.services !== undefined,
  })
  try {
    const confinement = await viewConfinement(ctx, view, hidden)
    const alsoWithheld = [...(confinement.alsoWithheld ?? []), ...modelKeys(setup)]
    // `permissions: bypass` is the user's word for the worker, and not for whatever a judge may write.
    const mayUse = confinement.mayUse === "all" ? setup.plan.mayUse : confinement.mayUse
    const spawn = confinedSpawn(ctx.spawn, sandbox, { ...confinement, alsoWithheld, mayUse })
    const confined = { ...ctx, confinement: { ...ctx.confinement, checkSpawn: () => spawn } }
    return await runnersFor(() => confined).runCheck(commandCheck(test.command), view)
  } finally {
    await view.dispose()
  }
}
