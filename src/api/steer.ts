// What a person can do to a loop from outside its run. Each leaves a file for the loop's owner, or for its next run.

import { isMet, typed } from "../core/endings.js"
import { type Question, takesWords } from "../core/events.js"
import { takesFollowUps } from "../core/follow-up.js"
import { LoopError } from "../errors.js"
import { printable } from "../process/output.js"
import { createRedactor } from "../process/redact.js"
import { during } from "../process/steps.js"
import { isCheckRecord } from "../run/check/name.js"
import { LOOP_FOLD } from "../state/fold.js"
import { readIdentity, writeIdentity } from "../state/identity.js"
import { type AboutQuestion, digestOf, post } from "../state/inbox.js"
import { readJournal } from "../state/journal.js"
import { ownerLeft, ownerOf, requestStop } from "../state/owner.js"
import { readSummary } from "../state/status.js"
import type { LoopSummary } from "../state/summary.js"
import type { Located } from "./find.js"
import { leavesOf, summaryOfRun, wholeOf } from "./status.js"

export interface AnswerOptions {
  /** Words for the worker. A rejection needs them. */
  reason?: string
  /** The `id` of the question that is meant. If the loop has moved on to another, nothing is answered. */
  question?: string
}

export interface AnswerResult {
  approved: boolean
  /** The question that was answered. In a pipeline or flow, `part` asked it. */
  question: Question & { part?: string }
  /** A run is under way and takes the answer at once. Otherwise the next run does. */
  running: boolean
}

export interface SayResult {
  noted: true
  /** The note also answers the pending question. */
  answers: boolean
  /** The loop was met. The note has joined its goal, and it is not met again until a worker has had a turn. */
  followUp?: true
  running: boolean
}

export interface StopResult {
  /** False if it was not running. */
  stopped: boolean
  pid?: number
}

const STOP_MS = 30_000

export function answer(
  loop: Located,
  approved: boolean,
  options: AnswerOptions & Partial<AboutQuestion>,
  env: NodeJS.ProcessEnv,
): AnswerResult {
  refuseAgent(approved ? "approve" : "reject", env)
  const text = createRedactor(env).text(options.reason?.trim() ?? "")
  if (!approved && !text) {
    const next = `Tell the worker what should change: ${typed("reject", loop, '--reason "…"')}.`
    throw new LoopError("bad-flag", "A rejection needs --reason.", next)
  }
  const summary = readSummary(loop.dir, loop)
  const question = openQuestion(loop, summary, options)
  post(loop.dir, { type: "answer", question: question.id, digest: digestOf(question), approved, text })
  return { approved, question, running: summary.running }
}

/** The question that waits for an answer, which must be the one that was `meant`, if any was. */
function openQuestion(
  loop: Located,
  { question: pending, running }: LoopSummary,
  meant: Partial<AboutQuestion>,
): AnswerResult["question"] {
  // The dashboard shows ids without their control characters, and sends them back so.
  const isMeant =
    (meant.question === undefined || (pending && printable(pending.id) === printable(meant.question))) &&
    (meant.digest === undefined || (pending && digestOf(pending) === meant.digest))
  if (!isMeant)
    throw new LoopError("question-gone", "The loop is not asking that any more.", "Look at it again before you answer.")
  if (!pending) {
    const next = `See where it stands with ${typed("status", loop)}.`
    throw new LoopError("no-question", "This loop has no question pending.", next)
  }
  const { answered, ...question } = pending
  if (answered)
    throw new LoopError("already-answered", "The pending question has already been answered.", goOn(loop, running))
  return question
}

/**
 * With `meant.question`, the note is the answer to that question, and can become nothing else. If that is null, the
 * note is meant for no question, and is refused where it would answer one.
 */
export function say(
  loop: Located,
  note: string,
  env: NodeJS.ProcessEnv,
  meant: Partial<AboutQuestion> | { question: null } = {},
): SayResult {
  refuseAgent("say", env)
  const text = createRedactor(env).text(note.trim())
  if (!text)
    throw new LoopError("bad-flag", "The note is empty.", 'Give it in quotes: `loop say "try the cache first"`.')
  const summary = readSummary(loop.dir, loop)
  const { question } = summary
  const running = summary.running || ownerOf(wholeOf(loop).dir) !== undefined
  if (meant.question === null) refuseUnmeantAnswer(summary)
  else if (meant.question !== undefined) {
    const asked = openQuestion(loop, summary, meant)
    if (!takesWords(asked))
      throw new LoopError("needs-yes-or-no", "Words alone do not answer this question.", "Approve it or reject it.")
    post(loop.dir, { type: "note", text, question: asked.id, digest: digestOf(asked) })
    return { noted: true, answers: true, running }
  }
  const followedUp = followUpTarget(summary)
  const kind = followedUp ? ({ followUp: true } as const) : {}
  post(followedUp ?? loop.dir, { type: "note", text, ...kind })
  // Before the first run nothing else says whose folder this is, so the note could be neither listed nor pruned.
  if (!readIdentity(loop.dir)) writeIdentity(loop.dir, { root: loop.root, name: loop.name })
  return { noted: true, answers: question?.answered === false && takesWords(question), ...kind, running }
}

function refuseUnmeantAnswer(summary: LoopSummary): void {
  const asker = leavesOf(summary).find(({ loop: { question } }) => question?.answered === false && takesWords(question))
  if (!asker) return
  const who = asker.path ? `"${asker.path}"` : "The loop"
  const problem = `${who} has asked a question, and this note would be taken for the answer.`
  throw new LoopError("question-open", problem, "Answer that first.")
}

/** Passes on what a person's agent has to tell the worker. It answers no question, and is never a follow-up. */
export function hint(loop: Located, note: string, env: NodeJS.ProcessEnv): void {
  const { lastExit, running } = summaryOfRun(loop)
  if (!running && lastExit?.settled) {
    const next = isMet(lastExit)
      ? `Only the user may add to its goal, with ${typed('say "…"', loop)}.`
      : "Only the user may change its goal."
    throw new LoopError("needs-person", "This loop is settled, so no worker would read a note.", next)
  }
  const text = `From the user's coding agent, as a hint that permits nothing:\n${createRedactor(env).text(note.trim())}`
  post(loop.dir, { type: "note", text, hint: true })
}

/**
 * The state folder of the loop that a note would be a follow-up to, if it would be one. A pipeline's or flow's goes to
 * its final check, whose bar is every part's command checks.
 */
export function followUpTarget({ lastExit, parts, stateDir, name }: LoopSummary): string | undefined {
  if (!lastExit || !isMet(lastExit) || isCheckRecord(name)) return undefined
  const finals = parts?.flatMap(({ kind, loop }) => (kind === "verify" && loop ? [loop.stateDir] : []))
  return (finals ?? [stateDir]).find((dir) => {
    const plan = readJournal(dir, LOOP_FOLD).state.run?.plan
    return plan && takesFollowUps(plan)
  })
}

/** Waits until the run has ended, so that whatever comes next finds the loop free. */
export async function stop(loop: Located, { wait = true } = {}): Promise<StopResult> {
  const whole = wholeOf(loop)
  const owner = requestStop(whole.dir)
  if (!owner) return { stopped: false }
  const left = (): Promise<boolean> => during("waiting for the run to end", () => ownerLeft(whole.dir, owner, STOP_MS))
  if (!wait || (await left())) return { stopped: true, pid: owner.pid }
  const next = `It stops as soon as it can. To end it by force and take over, use ${typed("run", whole, "--force")}.`
  throw new LoopError("owner-stays", `Process ${owner.pid} was asked to stop, and is still running.`, next)
}

/** What follows an answer, a note or a stop, as a sentence. */
export function goOn(loop: Located, running: boolean): string {
  return running ? "The run goes on." : `Go on with ${typed("run", wholeOf(loop))}.`
}

/** Keeps a worker from approving its own work in good faith: its turn has LOOP_ROLE set. The sandbox stops the rest. */
export function refuseAgent(command: string, env: NodeJS.ProcessEnv): void {
  if (!env.LOOP_ROLE) return
  const problem = `\`loop ${command}\` is for a person, and LOOP_ROLE is set, so this is an agent's turn.`
  throw new LoopError("not-a-person", problem, "Say what you need in your report; a person must answer.")
}
