// A loop's plan as it runs under something larger, perhaps in a copy of the tree that it was written for.
import { existsSync, mkdirSync } from "node:fs"
import { join, relative, resolve, sep } from "node:path"
import { literalGlob, wholePath } from "../bar/globs.js"
import { worktreePath } from "../git/setup.js"
import type { LoopPlan } from "../plan/plan.js"
import { inTree } from "../workspace/names.js"
import { realPath, treeTop } from "../workspace/repository.js"
import { redirected } from "../workspace/view.js"
import type { StartOptions } from "./options.js"
import { type PreparedPlan, productsOf } from "./preflight.js"

/** The tree at `from` is worked on at `to`. Each move starts where the one before it ended. */
export interface PlacementChange {
  from: string
  to: string
}

interface PlacedPlan {
  plan: LoopPlan
  sealed: string[]
}

/** `lists` are absolute paths to seal as well. */
export function place(whole: PreparedPlan, plan: LoopPlan, moves: PlacementChange[], lists: string[] = []): PlacedPlan {
  const { root } = whole
  const home = realPath(resolve(root, plan.workspace))
  const workspace = moved(home, moves)
  // A folder with no files in it is not copied.
  if (workspace !== home) mkdirSync(workspace, { recursive: true })
  const existing = (paths: string[]): string[] => paths.flatMap((path) => copiesOf(path, moves)).filter(existsSync)
  // What is hidden or sealed in one copy of the tree is so in every other.
  const hidden = plan.hide.flatMap((written) => wholePath({ top: home, workspace: home }, written) ?? [])
  const elsewhere = hidden.flatMap((path) => copiesOf(path, moves).slice(0, -1)).filter(existsSync)
  const masks = [...elsewhere, ...existing(whole.secret)].map((path) =>
    literalGlob(relative(workspace, path).replaceAll(sep, "/")),
  )
  const { planFile } = plan.context
  return {
    plan: {
      ...plan,
      ...{ sources: whole.plan.sources, git: whole.plan.git, runsAs: whole.plan.runsAs },
      workspace: workspace === home ? plan.workspace : workspace,
      hide: [...plan.hide, ...masks],
      context: {
        ...plan.context,
        planFile: planFile && (moves.length > 0 ? found(resolve(root, planFile), moves) : planFile),
      },
    },
    sealed: [...new Set(existing([...whole.sealed, ...lists, ...productsOf(plan, root)]))],
  }
}

/** Into the loop's git worktree. A check makes none, but looks at the one that the loop's work is in. */
export function worktreeMoves(
  spec: PreparedPlan,
  { checkOnly }: StartOptions,
  env: NodeJS.ProcessEnv,
): PlacementChange[] {
  if (spec.plan.git?.where !== "worktree") return []
  const from = treeTop(spec.workspaces[0] ?? spec.root)
  const to = worktreePath(spec, from, env)
  return !checkOnly || (!checkOnly.since && existsSync(join(to, ".git"))) ? [{ from, to }] : []
}

/** The top of each tree that the plan works in. */
export function topsOf({ workspaces }: PreparedPlan, moves: PlacementChange[]): string[] {
  return [...new Set(workspaces.map((path) => moved(treeTop(path), moves)))]
}

export function moved(path: string, moves: PlacementChange[]): string {
  return copiesOf(path, moves).at(-1) ?? path
}

/** A file that an earlier part may have written: in the tree being worked on if it is there, else the user's own. */
export function found(path: string, moves: PlacementChange[]): string {
  return copiesOf(path, moves).findLast((copy) => existsSync(copy)) ?? path
}

/** `env` with its search paths, such as an activated virtualenv's, pointing into the tree being worked on. */
export function movedEnv(env: NodeJS.ProcessEnv, moves: PlacementChange[]): NodeJS.ProcessEnv {
  return moves.reduce((result, { from, to }) => redirected(result, from, to), env)
}

function copiesOf(path: string, moves: PlacementChange[]): string[] {
  const copies = [path]
  for (const { from, to } of moves) {
    const name = inTree(from, copies.at(-1) ?? path)
    if (name !== undefined) copies.push(join(to, name))
  }
  return copies
}
