import { existsSync } from "node:fs"
import { dirname, join } from "node:path"
import { type Located, locate } from "../../api/find.js"
import { leavesOf, summaryOfRun } from "../../api/status.js"
import { refuseAgent } from "../../api/steer.js"
import { plural } from "../../core/limits.js"
import { LoopError } from "../../errors.js"
import { openGuard } from "../../integrity/open.js"
import { bareLoop, FILE_LIMITS } from "../../plan/defaults.js"
import { noFunctions } from "../../plan/functions.js"
import { printable } from "../../process/output.js"
import { endLeftovers } from "../../process/spawn.js"
import { claim } from "../../run/claim.js"
import { readHistory } from "../../state/history.js"
import { type LoopSummary, readSummary } from "../../state/status.js"
import { runGit } from "../../workspace/run-git.js"
import { type Change, openSnapshots, type Snapshots } from "../../workspace/snapshots.js"
import type { OneLoopOptions } from "../options.js"
import { refuseFlag } from "../overrides.js"
import { onInterrupt } from "../signals.js"
import { changeLines } from "../view/lines.js"
import { oneLine, printJson, printLines } from "../view/text.js"

interface Restored {
  tree: string
  /** The tree that was there before. */
  saved: string
  changes: Change[]
  blocked: string[]
  notices: string[]
}

export async function run(which: string, file: string | undefined, options: OneLoopOptions): Promise<number> {
  refuseAgent("restore", process.env)
  const isHash = /^[\da-f]{7,40}$/i.test(which)
  if (!isHash && !/^\d+$/.test(which))
    refuseFlag("The round", which, "Give a number from `loop log`, or at least 7 characters of a saved tree's hash.")
  const located = locate(file, options)
  const loop = summaryOfRun(located)
  const whole = loop.parent ? readSummary(join(dirname(located.dir), loop.parent)) : loop
  const { root, name, workspace } = whole
  if (!workspace || !existsSync(workspace))
    throw new LoopError(
      "missing-workspace",
      `This loop's work tree, ${workspace ?? root}, is gone.`,
      "Put the folder back first.",
    )
  const held = claim({ root, name, workspace, env: process.env })
  // A restore that was cut short would leave half of each tree.
  const interruption = onInterrupt(() => {})
  try {
    await endLeftovers(join(held.treeDir, "processes"))
    const loopDir = leavesOf(loop).at(-1)?.loop.stateDir ?? located.dir
    const snapshots = await openSnapshots({ workspace, treeDir: held.treeDir, loopDir })
    const tree = await findTree(snapshots, isHash ? which : treeOfRound(loop, Number(which)))
    const restored = await restore(snapshots, tree, { root, name, treeDir: held.treeDir, loopDir })
    if (options.json) printJson(restored)
    else printLines(describe(restored, isHash ? `tree ${tree.slice(0, 12)}` : `round ${Number(which)}`, located))
    return restored.blocked.length > 0 ? 1 : 0
  } finally {
    interruption.release()
    held.release()
  }
}

function treeOfRound(loop: LoopSummary, round: number): string {
  if (loop.parts) {
    const parts = leavesOf(loop).map(({ loop, path }) => `\n  ${loop.id}  ${path}`)
    const problem = `Each part of this ${loop.kind} has rounds of its own:${parts.join("")}`
    throw new LoopError("which-loop", problem, `Pick one, with \`loop restore ${round} --loop ID\`.`)
  }
  const { attempts } = readHistory(loop.stateDir)
  const found =
    round === 0
      ? attempts.find(({ kind }) => kind === "baseline")
      : attempts.findLast((attempt) => attempt.kind === "round" && attempt.round === round && attempt.work)
  if (found) return found.tree
  const next = loop.round > 0 ? `Its rounds are 0 (the baseline) to ${loop.round}.` : "It has finished none."
  throw new LoopError("no-round", `This loop has no round ${round}.`, next)
}

async function findTree({ store }: Snapshots, hash: string): Promise<string> {
  const git = { cwd: store.dir, env: { GIT_DIR: store.dir }, isolated: true, answers: [1] }
  const tree = `${await runGit(["rev-parse", "--quiet", "--verify", `${hash}^{tree}`], git)}`.trim()
  if (tree) return tree
  const next = "Use a hash that `loop log`, a rollback or an earlier restore printed for this work tree."
  throw new LoopError("no-tree", `No saved tree has the hash ${hash}.`, next)
}

/**
 * Restores under the guard's watch. What a restore brings back may be a worker's unruled change to a test, so none of
 * it may count as the user's own edit.
 */
async function restore(
  snapshots: Snapshots,
  tree: string,
  { root, name, ...dirs }: { root: string; name: string; treeDir: string; loopDir: string },
): Promise<Restored> {
  const guard = await openGuard({
    ...{ ...dirs, snapshots, workspace: snapshots.workspace, sealed: [] },
    spec: { root, name, plan: bareLoop({ text: "" }, FILE_LIMITS), functions: noFunctions() },
    runCheck: () => Promise.reject(new Error("A restore runs no check.")),
  })
  // A run that was killed may have left the tree in the worker's hands.
  const { tree: present, notices } = await guard.release(await snapshots.take())
  const changes = await snapshots.changes(present, tree)
  await guard.watch(present)
  const { saved, blocked } = await snapshots.restore(tree)
  await guard.release(await snapshots.take())
  return { tree, saved, changes: changes.filter(({ path }) => !blocked.includes(path)), blocked, notices }
}

function describe({ saved, changes, blocked, notices }: Restored, what: string, { target }: Located): string[] {
  const undo = ["loop restore", saved.slice(0, 12), target].filter(Boolean).join(" ")
  const done = [
    `Restored ${what}: ${plural(changes.length, "file")} changed.`,
    ...changeLines(changes),
    printable(`What was there is saved: \`${undo}\` brings it back.`),
  ]
  const unwritten = [
    "Not restored, because an ignored file or a check's output is in the way:",
    ...blocked.map((path) => `  ${oneLine(path, 1000)}`),
    "Move that away, and restore again.",
  ]
  const unchanged = blocked.length > 0 ? [] : [`The files are already those of ${what}.`]
  return [
    ...notices.map(printable),
    ...(changes.length > 0 ? done : unchanged),
    ...(blocked.length > 0 ? unwritten : []),
  ]
}
