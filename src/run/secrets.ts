// A secret on its way into git fails the round like any check, so that the worker is told and takes it out.
import { join } from "node:path"
import { Ledger } from "../bar/ledger.js"
import { allPassed } from "../core/bar.js"
import type { CheckResult } from "../core/events.js"
import { describeLeaks, type Leak, LeakWatch } from "../git/leaks.js"
import { treeDir } from "../state/paths.js"
import { fingerprintsIn } from "../state/secrets.js"
import { differences } from "../workspace/trees.js"
import { attemptOf, type RunContext } from "./context.js"

const NO_SECRET = "no secret goes into git"

/** The record is the work tree's, so that neither `--fresh` nor another loop takes a worker's commit for the user's. */
export async function openLeakWatch(top: string, loopDir: string, env: NodeJS.ProcessEnv): Promise<LeakWatch> {
  const watch = new LeakWatch(top, env, join(treeDir(top, env), "unchecked-commits.json"), fingerprintsIn(loopDir))
  await watch.open()
  return watch
}

/** A failed result if the work has put a secret in a commit, or in a file of `tree` that is to be committed. */
export async function secretResults(ctx: RunContext, tree: string, others: CheckResult[]): Promise<CheckResult[]> {
  const { leaks: watch, snapshots, setup, options } = ctx
  const evenIgnored = options.part?.publishesTree
  const commits = evenIgnored || (setup.plan.git?.commit ?? "never") !== "never"
  // Where only the worker commits, a red round is not worth starting git for.
  if (!watch || attemptOf(ctx).kind === "baseline" || !(commits || allPassed(others))) return []
  const { store } = snapshots
  const changes = commits
    ? differences(store, new Ledger(store, treeDir(snapshots.top, setup.env)).originalOf(tree), tree)
    : []
  const paths = changes.map(({ path }) => path)
  const leaks = [...(await watch.inFiles(store, tree, paths, { evenIgnored })), ...(await watch.inCommits())]
  if (leaks.length === 0) return []
  const summary = `${describeLeaks(leaks)}. ${remedyFor(leaks)}`
  ctx.reporter.emit({ type: "check", check: NO_SECRET, status: "failed", summary, output: "", ms: 0 })
  return [{ id: NO_SECRET, status: "failed", summary, ms: 0 }]
}

function remedyFor(leaks: Leak[]): string {
  const takeOut = "Take it out: read a real secret from the environment, and put a made-up key together at run time"
  const first = leaks.find(({ commit }) => commit)?.commit?.slice(0, 10)
  if (!first) return takeOut
  return `${takeOut}. A later commit does not remove it from history: \`git reset --soft ${first}^\` undoes the commits and keeps the files`
}
