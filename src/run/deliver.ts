// From a verdict to a commit, a push and a pull request.
import { endingOf, isMet, reasonOf, reworded } from "../core/endings.js"
import type { Exit } from "../core/results.js"
import { LoopError } from "../errors.js"
import type { DeliveryOutcome, GitWork } from "../git/work.js"
import { readSummary } from "../state/status.js"
import { commitMessage, subjectLine, titleOf } from "./commits.js"
import { driveThroughEdits, sourcesWatch } from "./edits.js"
import type { Driver, Session } from "./session.js"

/** How often hooks may change the verified files before they are taken never to settle. */
const MAX_REWRITES = 2

/** With no `git`, there is nothing to deliver, or that is the job of the pipeline or flow that this run is a part of. */
export async function driveAndDeliver(session: Session, driver: Driver, git?: GitWork): Promise<Exit> {
  if (!git) return driveThroughEdits(session, driver)
  const outdated = sourcesWatch(session.spec)
  await git.open()
  if (outdated()) {
    const reason = `The loop's file is different on ${git.setup.branch}. Run it again to use that one.`
    return { settled: false, cause: "yield", reason }
  }
  for (let rewrites = 0; rewrites <= MAX_REWRITES; rewrites++) {
    const exit = await driveThroughEdits(session, driver)
    if (rewrites > 0 && endingOf(exit) === "rounds") {
      // More rounds are not the remedy: the worker met the goal, and the hook would undo that again.
      const cause = "The goal was met, but a git hook then changed the files so that they fail the bar. Mend the hook."
      return { settled: false, cause: "error", reason: `${cause}\n${reasonOf(exit)}` }
    }
    if (!isMet(exit)) return exit
    const { moved, refusal } = await commitAndPush(session, git)
    if (moved) {
      driver.warn(
        "Files changed after they were verified, as when a git hook rewrites them, so they are verified again.",
      )
      continue
    }
    if (refusal) {
      const undone = git.setup.plan.push ? "nothing was pushed" : "its work is not committed"
      return { settled: false, cause: "error", reason: `The goal is met, but ${undone}. ${refusal}` }
    }
    await git.pullRequest(subjectLine(session, titleOf(session)), async () => {
      // A receipt is read from the journal, and holds only for a run that has ended.
      driver.record(exit)
      return receiptOf(session)
    })
    return reworded(exit, (reason) => [reason, ...git.report()].join("\n"))
  }
  throw new LoopError(
    "git-hook-unsteady",
    "Git's hooks change files each time they run, so no commit holds exactly the files that were verified.",
    "Make the hooks leave finished files as they are, then run again.",
  )
}

async function commitAndPush(session: Session, git: GitWork): Promise<DeliveryOutcome> {
  const { goal, parts } = readSummary(session.dir)
  const names = parts?.filter(({ kind }) => kind !== "verify").map(({ name }) => `- ${name}`)
  const body = `${names?.join("\n") ?? goal}\n\nVerified by untilmet.`
  const committed = await git.commitVerified(commitMessage(session, titleOf(session), body))
  return committed.moved || committed.refusal ? committed : git.push()
}

async function receiptOf({ dir, env }: Session): Promise<string> {
  const [{ readReceipt }, { receiptMarkdown }] = await Promise.all([
    import("../receipt/receipt.js"),
    import("../receipt/markdown.js"),
  ])
  return receiptMarkdown(await readReceipt(dir, env))
}
