// From a verdict to a commit, a push and a pull request.

import { isWithin } from "../core/composition/parts.js"
import { endingOf, isMet, reasonOf, reworded } from "../core/endings.js"
import type { Exit } from "../core/results.js"
import { LoopError } from "../errors.js"
import type { FileStat } from "../git/diffstat.js"
import type { GoalStatus } from "../git/stale-branch.js"
import type { DeliveryOutcome, GitWork } from "../git/work.js"
import { during } from "../process/steps.js"
import type { ItemBranch } from "../state/item-branches.js"
import { loopsOf } from "../state/parts.js"
import { followUpWaits, readSummary } from "../state/status.js"
import type { LoopSummary, PartSummary } from "../state/summary.js"
import { commitsParts, pullRequestTitle, verifyCommits, wholeMessage } from "./commits.js"
import { driveThroughEdits, sourcesWatch } from "./edits.js"
import type { Driver, Session } from "./session.js"

/** How often hooks may change the verified files before they are taken never to settle. */
const MAX_REWRITES = 2
const NOT_WHOLE =
  "The parts that are met stay uncommitted until the whole is. To deliver them now, put `commit each story` under `git:` and run again."

/** With no `git`, there is nothing to deliver, or that is the job of the pipeline or flow that this run is a part of. */
export async function driveAndDeliver(session: Session, driver: Driver, git?: GitWork): Promise<Exit> {
  if (!git) return driveThroughEdits(session, driver)
  const outdated = sourcesWatch(session.spec)
  const summary = readSummary(session.dir)
  const goalStatus = goalStatusOf(summary)
  await during("getting the branch ready", () => git.open(goalStatus))
  if (outdated()) {
    const reason = `The loop's file is different on ${git.setup.branch}. Run it again to use that one.`
    return { settled: false, cause: "yield", reason }
  }
  // A loop that is met needs no round, and perhaps no commit. If it does need one, that commit is the trial.
  if (goalStatus !== "met" || followUpWaits(summary)) await verifyCommits(session)
  for (let rewrites = 0; rewrites <= MAX_REWRITES; rewrites++) {
    const exit = await driveThroughEdits(session, driver)
    // One item that needs a person must not keep a night's other work from its reviewers.
    const isPartlyDone = driver.onlyParkedLeft?.() === true && hasMetWork(readSummary(session.dir).parts)
    if (isPartlyDone && !commitsParts(session))
      return git.setup.plan.commit === "met" ? reworded(exit, (reason) => `${reason}\n${NOT_WHOLE}`) : exit
    if (rewrites > 0 && !isPartlyDone && endingOf(exit) === "rounds") {
      // More rounds are not the remedy: the worker met the goal, and the hook would undo that again.
      const cause = "The goal was met, but a git hook then changed the files so that they fail the bar. Mend the hook."
      return { settled: false, cause: "error", reason: `${cause}\n${reasonOf(exit)}` }
    }
    if (!isMet(exit) && !isPartlyDone) return exit
    const { moved, refusal } = await during("committing the work", () => commitAndPush(session, git))
    if (moved) {
      driver.warn(
        "Files changed after they were verified, as when a git hook rewrites them, so they are verified again.",
      )
      continue
    }
    if (refusal) {
      const undone = git.setup.plan.push
        ? "nothing was pushed"
        : `${isPartlyDone ? "their" : "its"} work is not committed`
      const done = isPartlyDone ? "The parts that are not parked are met" : "The goal is met"
      return { settled: false, cause: "error", reason: `${done}, but ${undone}. ${refusal}` }
    }
    await git.pullRequest(pullRequestTitle(session), async (files, item) => {
      // A receipt is read from the journal, and holds only for a run that has ended.
      driver.record(exit)
      return pullRequestOf(session, files, item)
    })
    return reworded(exit, (reason) => [reason, ...git.report()].join("\n"))
  }
  throw new LoopError(
    "git-hook-unsteady",
    "Git's hooks change files each time they run, so no commit holds exactly the files that were verified.",
    "Make the hooks leave finished files as they are, then run again.",
  )
}

function goalStatusOf({ round, verdict, parts, lastExit }: LoopSummary): GoalStatus {
  // The verdict of a pipeline that is not met is one of its parts'.
  if (verdict?.ok && (!parts || (lastExit && isMet(lastExit)))) return "met"
  return round === 0 ? "new" : "open"
}

function hasMetWork(parts: PartSummary[] = []): boolean {
  return parts.some((part) => !part.parked && (part.kind === "loop" ? part.state === "met" : hasMetWork(part.parts)))
}

async function commitAndPush(session: Session, git: GitWork): Promise<DeliveryOutcome> {
  const { parts = [] } = readSummary(session.dir)
  const names = parts.filter((part) => part.kind !== "verify" && hasMetWork([part])).map(({ name }) => name)
  const committed = await git.commitVerified(wholeMessage(session, names))
  return committed.moved || committed.refusal ? committed : git.push()
}

async function pullRequestOf({ dir, env, redactor }: Session, stats?: FileStat[], item?: ItemBranch): Promise<string> {
  const [{ readReceipt }, { readAccounts }, { pullRequestBody }] = await Promise.all([
    import("../receipt/receipt.js"),
    import("../receipt/account.js"),
    import("../receipt/pull-request.js"),
  ])
  const [summary, files] = [readSummary(dir), stats && redactor.json(stats)]
  const parts = item ? loopsOf(summary.parts ?? []).filter(({ path }) => isWithin(path, item.path)) : summary.parts
  const accounts = await readAccounts({ ...summary, parts }, env)
  if (!item) return pullRequestBody({ receipt: await readReceipt(dir, env), accounts, parts, files })
  // Later items have changed the work tree since, but this one's branch holds what was verified.
  const receipt = { ...(await readReceipt(parts?.at(-1)?.stateDir ?? dir, env)), valid: true, commit: item.commit }
  return pullRequestBody({ receipt, accounts, parts, files })
}
