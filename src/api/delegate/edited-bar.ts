// Between runs, an edit to a test is taken for the user's own, and so for the new bar. It may be their agent's.
import { existsSync } from "node:fs"
import { join, resolve } from "node:path"
import { Ledger } from "../../bar/ledger.js"
import { openRoles, rolesKey } from "../../bar/roles.js"
import type { LoopSpec } from "../../plan/functions.js"
import { loopPlansOf } from "../../plan/loops.js"
import type { LoopPlan } from "../../plan/plan.js"
import { LOOP_FOLD } from "../../state/fold.js"
import { readJournal } from "../../state/journal.js"
import { treeDir } from "../../state/paths.js"
import { readSummary } from "../../state/status.js"
import { realPath, treeTop } from "../../workspace/repository.js"
import { openSnapshots } from "../../workspace/snapshots.js"
import { differences } from "../../workspace/trees.js"
import { leavesOf } from "../status.js"

/** The tests and settings whose change since the loop in `dir` last ran would need no ruling. New tests do not count. */
export async function editedBar({ root, plan }: LoopSpec, dir: string, env: NodeJS.ProcessEnv): Promise<string[]> {
  const loops = leavesOf(readSummary(dir)).map(({ loop }) => loop)
  const byRoles = loopPlansOf(plan).map((loop) => [rolesKey(loop), loop] as const)
  const edited = new Set<string>()
  for (const loop of new Map(byRoles).values()) {
    const workspace = realPath(resolve(root, loop.workspace))
    const [latest] = loops
      .filter((ran) => ran.workspace && existsSync(ran.workspace) && treeTop(ran.workspace) === treeTop(workspace))
      .sort((a, b) => b.updatedAt - a.updatedAt)
    for (const path of latest ? await editedIn(workspace, loop, latest.stateDir, env) : []) edited.add(path)
  }
  return [...edited]
}

async function editedIn(workspace: string, plan: LoopPlan, loopDir: string, env: NodeJS.ProcessEnv): Promise<string[]> {
  const { tree, opening } = readJournal(loopDir, LOOP_FOLD).state
  const ctx = { workspace, loopDir, treeDir: treeDir(treeTop(workspace), env) }
  const snapshots = await openSnapshots(ctx)
  const { store, top } = snapshots
  // The run says so if its snapshots are gone.
  if (!tree || !store.has(tree)) return []
  const ledger = new Ledger(store, ctx.treeDir)
  // After a kill, all that has changed is held against the worker.
  const users = ledger.entries.watching ? (ledger.entries.original ?? tree) : ledger.originalOf(await snapshots.peek())
  // A worker's change that has had no ruling is not in `users`, which then has the baseline's file.
  const moved = new Set(differences(store, opening?.tree ?? tree, users).map(({ path }) => path))
  if (moved.size === 0 || users === tree) return []
  const roles = await openRoles({ ...ctx, snapshots, plan }, tree)
  return roles
    .reversals(users)
    .flatMap(({ path, role }) => (role.is === "bar" && moved.has(path) ? join(top, path) : []))
}
