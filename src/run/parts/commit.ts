// The commit of a part that is met, and the branch of its item.
import { join } from "node:path"
import { jointChecks } from "../../core/composition/joint.js"
import { itemOf, loopsIn, type Part } from "../../core/composition/parts.js"
import { isMet } from "../../core/endings.js"
import { LoopError } from "../../errors.js"
import { readJson } from "../../state/files.js"
import { LOOP_FOLD } from "../../state/fold.js"
import { readJournal } from "../../state/journal.js"
import { DELIVERY_FILE } from "../../state/status.js"
import type { Delivery } from "../../state/summary.js"
import { differences } from "../../workspace/trees.js"
import { branchFor, commitPart } from "../commits.js"
import { dirOf, ledgerOf, listsIn, type PartsContext, type Placement, workspaceOf } from "./context.js"
import { runPart } from "./run-part.js"

/** Commits what there is under the name of `part`, if git settings ask for that. */
export async function commit(ctx: PartsContext, where: Placement, part: Part): Promise<void> {
  const { session, journal } = ctx
  const branch = branchFor(session, part)
  let refusal = await commitPart(session, part)
  // A hook that mends files often fails the commit, or leaves its changes out of it.
  if (branch && !refusal) refusal = await commitPart(session, part)
  const made = session.git && readJson<Delivery>(join(session.dir, DELIVERY_FILE))?.commit
  if (made && made !== journal.state.lastCommit) journal.record({ type: "committed", path: part.path, commit: made })
  if (session.signal.aborted) return
  // The last commit could take this work along, but it cannot give an item its branch, or open its issue again.
  if (refusal && (branch || typeof itemOf(part)?.step.list.tick === "string"))
    throw new LoopError("git-no-commit", `${part.path} is met, but is not committed. ${refusal}`, "Then run again.")
  if (!branch) return
  if (await holdsAsCommitted(ctx, where, part)) await session.git?.itemBranches?.add(branch)
  else if (!session.signal.aborted)
    ctx.warn(`${part.path} gets no branch of its own: after a merge or a git hook, its commit is not one that passes.`)
}

/** A merge or a hook may have changed the files since they were verified. Then its command checks are run on them. */
async function holdsAsCommitted(ctx: PartsContext, where: Placement, part: Part): Promise<boolean> {
  const { session } = ctx
  const [loops, step] = [loopsIn(part), part.scope.items.at(-1)?.step]
  const { tree, paths } = (await session.git?.authors.account()) ?? {}
  if (!tree || !step || paths?.length) return false
  const isVerified = loops.every((loop) => {
    const workspace = workspaceOf(ctx, where, loop)
    const [{ store }, lists] = [ledgerOf(session, workspace), listsIn(ctx, where, workspace)]
    const verified = readJournal(dirOf(session, loop), LOOP_FOLD).state.last?.tree
    return verified && store.has(verified) && differences(store, verified, tree).every(({ path }) => lists.has(path))
  })
  for (const check of isVerified ? [] : jointChecks(step, loops))
    if (!isMet(await runPart(ctx, where, check, { worked: false }))) return false
  return true
}
