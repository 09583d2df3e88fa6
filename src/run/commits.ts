// The commits that git settings ask for along the way, and the wording of all commits.
import type { Judged } from "../core/state.js"
import type { Session } from "./session.js"
import { NO_MARKERS } from "./unfit.js"

const SUBJECT_CHARS = 72

/** Under `commit each cycle`: what follows a round that is not met. The one that is gets the goal's own message. */
export function commitRound(session: Session): ((round: Judged) => Promise<void>) | undefined {
  const { git, options } = session
  if (git?.setup.plan.commit !== "cycle") return undefined
  return async ({ round, results = [] }) => {
    if (results.some(({ id, hook, status }) => (hook === "commit" || id === NO_MARKERS) && status !== "passed")) return
    const subject = `${options.part?.path ?? titleOf(session)}: round ${round}`
    await git.commitSoFar(commitMessage(session, subject, "The goal is not met yet."), { guarded: true })
  }
}

/** Under `commit each story` or `each cycle`. */
export async function commitPart(session: Session, path: string): Promise<void> {
  const { git } = session
  if (git && ["story", "cycle"].includes(git.setup.plan.commit))
    await git.commitSoFar(commitMessage(session, path, "This part is met."))
}

export function titleOf({ spec: { plan, name } }: Session): string {
  const goal = plan.kind === "loop" && "text" in plan.goal ? plan.goal.text : undefined
  return plan.title ?? goal ?? name
}

export function commitMessage(session: Session, subject: string, body: string): string {
  return `${subjectLine(session, subject)}\n\n${session.redactor.text(body)}\n`
}

export function subjectLine({ redactor }: Session, text: string): string {
  const letters = [...redactor.text(text).replace(/\s+/g, " ").trim()]
  return letters.length > SUBJECT_CHARS ? `${letters.slice(0, SUBJECT_CHARS - 1).join("")}…` : letters.join("")
}
