// The tests that were written first, as files: in a stored tree, in the work tree, and under the checks.
import { join } from "node:path"
import type { TestFile } from "../../core/events.js"
import { firstTestsOf, unseenTestsOf } from "../../core/first-tests.js"
import { LoopError } from "../../errors.js"
import { mayRunTests } from "../../plan/checks.js"
import type { LoopPlan, MachineCheck } from "../../plan/plan.js"
import { listed } from "../../plan/wording.js"
import type { CopyOutcome } from "../../verify/guard.js"
import { statsOf } from "../../workspace/stamps.js"
import { type Entry, FILE, PROGRAM, type Store } from "../../workspace/store.js"
import { edited, fileAt } from "../../workspace/trees.js"
import { type RunContext, stateOf } from "../context.js"

/** The checks that could run a new test. */
export function testChecks({ checks }: LoopPlan): MachineCheck[] {
  return checks.filter(mayRunTests)
}

export function withFiles(store: Store, tree: string, files: TestFile[]): string {
  return edited(
    store,
    tree,
    files.map((file) => [file.path, entryOf(store, file)] as const),
  )
}

/** Runs the checks in a copy of `from`, which is `tree` with or without the tests. */
export function runTestChecks(ctx: RunContext, tree: string, from: string): Promise<CopyOutcome[]> {
  const checks = testChecks(ctx.setup.plan)
  return ctx.guard.onBaseline(
    tree,
    checks,
    ctx.signal,
    async (run) => {
      const outcomes: CopyOutcome[] = []
      for (const check of checks) outcomes.push(await run(check))
      return outcomes
    },
    from,
  )
}

/** Call it while the tree is not watched: like a user's own tests, they are then a part of the baseline. */
export async function putInTree(ctx: RunContext, files: TestFile[]): Promise<string> {
  const { store } = ctx.snapshots
  const now = await ctx.snapshots.take()
  const tree = withFiles(store, now, files)
  const { saved, blocked } = await ctx.snapshots.restore(tree)
  const displaced = files.filter((file) => fileAt(store, now, file.path) && !isIn(store, now, file))
  if (displaced.length > 0)
    ctx.reporter.warn(
      `The tests written first have taken the place of ${listed(displaced.map(({ path }) => path))}. \`loop restore ${saved.slice(0, 12)}\` brings that back.`,
    )
  const left = await ctx.snapshots.take()
  const missing = files.filter((file) => !isIn(store, left, file)).map(({ path }) => path)
  if (missing.length > 0 || blocked.length > 0)
    throw new LoopError(
      "tests-blocked",
      `The tests written first cannot be put in the work tree: git ignores ${listed(missing)}, or an ignored file is in the way.`,
      "Move that file, or change the ignore rules, then run again.",
    )
  return left
}

/** Takes the unseen tests out of the work tree, and gives the tree that is left. */
export async function withoutUnseenTests(ctx: RunContext): Promise<string> {
  const { store } = ctx.snapshots
  const state = stateOf(ctx)
  const present = unseenTestsOf(state)?.files.filter((file) => isIn(store, state.tree, file)) ?? []
  if (present.length === 0) return state.tree
  const tree = edited(
    store,
    await ctx.snapshots.take(),
    present.map(({ path }) => [path, undefined] as const),
  )
  await ctx.snapshots.restore(tree)
  return tree
}

/** Whether the work tree has the unseen tests now, as it does from when they pass until the next round. */
export function hasUnseenTests(ctx: RunContext, tree = stateOf(ctx).tree): boolean {
  return unseenTestsOf(stateOf(ctx))?.files.every((file) => isIn(ctx.snapshots.store, tree, file)) === true
}

/** Absolute paths. A ruling that a check is wrong lifts the seal, so that the worker's correction can be ruled on. */
export function sealedTests(ctx: RunContext): string[] {
  const state = stateOf(ctx)
  const tests = state.run && firstTestsOf(state)
  return tests?.status === "delivered" && !tests.disputed ? pathsOf(ctx, tests.files) : []
}

/** Absolute paths that no judge may read, since its objections go to the worker. */
export function hiddenTests(ctx: RunContext): string[] {
  return hasUnseenTests(ctx) ? pathsOf(ctx, unseenTestsOf(stateOf(ctx))?.files ?? []) : []
}

function pathsOf({ snapshots }: RunContext, files: TestFile[]): string[] {
  return files.map(({ path }) => join(snapshots.top, path)).filter((path) => statsOf(path))
}

export function isIn(store: Store, tree: string, file: TestFile): boolean {
  return fileAt(store, tree, file.path)?.id === entryOf(store, file).id
}

function entryOf(store: Store, { text, program }: TestFile): Entry {
  return { mode: program ? PROGRAM : FILE, id: store.put("blob", Buffer.from(text)) }
}
