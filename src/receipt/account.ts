// What a reviewer wants to know of a loop's work, beside the evidence for its verdict.
import { isAboutWork } from "../core/ballots.js"
import { PRE_COMMIT } from "../core/bar.js"
import { type AttemptRecord, type History, readHistory } from "../state/history.js"
import { loopsOf } from "../state/parts.js"
import { redactorOfRuns } from "../state/secrets.js"
import type { LoopSummary } from "../state/summary.js"
import { type CountedChange, stepReader, type TreeStep } from "./changes.js"
import { evidenceIn, type LoopReceipt } from "./evidence.js"

/** Every text in it is a user's or an agent's, redacted and not escaped. */
export interface WorkAccount extends LoopReceipt {
  /** Of its state folder. */
  id: string
  /** What its workers changed, taken together. Absent where the snapshots are gone. */
  files?: CountedChange[]
  /** The worker's own summaries, of each round that was met and of the latest. They are claims, not evidence. */
  claims: string[]
  /** What is asked of a person, what the worker asked in vain, and the objections of judges who were outvoted. */
  openQuestions: string[]
}

/** The account of a loop, or those of each loop of a pipeline or flow that has run, in order and named by path. */
export async function readAccounts(summary: LoopSummary, env: NodeJS.ProcessEnv): Promise<WorkAccount[]> {
  const loops = summary.parts ? loopsOf(summary.parts) : [{ loop: summary, path: summary.name }]
  const read = loops.flatMap(({ loop, path }) => readWork(loop, path) ?? [])
  const files = await stepReader(summary.stateDir).counted(read.map(({ steps }) => steps))
  // The journal is redacted already; the names of files are not.
  return read.map(({ account, dir }, n) => ({ ...account, files: redactorOfRuns([dir], env).json(files[n]) }))
}

/** An account before its files are counted. */
export interface Worked {
  account: WorkAccount
  dir: string
  /** Its workers' turns. */
  steps: (TreeStep & { endedAt: number })[]
  /** What people said that its worker has not been given. */
  notes: string[]
}

const workOf = new WeakMap<LoopSummary, Worked>()

/** Undefined for a loop that never ran. It is read once for each summary. */
export function readWork(loop: LoopSummary, name: string): Worked | undefined {
  const known = workOf.get(loop)
  if (known) return { ...known, account: { ...known.account, name } }
  const { id, stateDir: dir } = loop
  const history = readHistory(dir)
  const receipt = evidenceIn(history, dir, name)?.receipt
  if (!receipt) return undefined
  const [claims, openQuestions] = [claimsIn(turnsOf(history, loop)), questionsIn(history, receipt)]
  const account = { ...receipt, id, claims, openQuestions }
  const worked = { account, dir, steps: stepsIn(history, loop), notes: history.state.notes }
  workOf.set(loop, worked)
  return worked
}

export function stepsIn(history: History, loop: LoopSummary): Worked["steps"] {
  const steps = turnsOf(history, loop).map(({ before, tree, endedAt = loop.updatedAt }) => ({ before, tree, endedAt }))
  // What it did before it was parked counts as it was brought back, on top of what other parts did meanwhile.
  const { takenUp } = history
  return takenUp ? [takenUp, ...steps.filter(({ endedAt }) => endedAt > takenUp.endedAt)] : steps
}

/**
 * The attempts in which an agent had the tree, less those that were undone. That takes in the baseline, where tests
 * may be written first. A loop that runs by itself may be met and reopen every day, so its work counts from its latest
 * baseline, as its receipt does. One that the pre-commit hook reopened has its earlier work still to deliver.
 */
function turnsOf({ attempts }: History, { parent }: Pick<LoopSummary, "parent">): AttemptRecord[] {
  const isOpening = ({ kind, checks }: AttemptRecord): boolean =>
    kind === "baseline" && !checks.some(({ id }) => id === PRE_COMMIT)
  const opening = parent ? 0 : attempts.findLastIndex(isOpening)
  return attempts.slice(Math.max(0, opening)).filter(({ kind, rolledBack }) => kind !== "again" && !rolledBack)
}

function claimsIn(turns: AttemptRecord[]): string[] {
  const rounds = turns.filter(({ kind, work }) => kind === "round" && work)
  const told = rounds.filter((round) => round.verdict?.ok || round === rounds.at(-1))
  return [...new Set(told.flatMap(({ work }) => work?.note || []))]
}

function questionsIn({ attempts, state }: History, { met, votes, followUps }: LoopReceipt): string[] {
  if (!met) return state.question ? [state.question.text] : []
  const request = attempts.findLast(({ kind, work }) => kind === "round" && work)?.work?.plea
  const outvoted = votes.flatMap(({ ballot, judge, vote }) =>
    vote && !vote.ok && isAboutWork(ballot) ? [`${judge} was outvoted on ${ballot}: ${vote.reason}`] : [],
  )
  const unjudged = followUps && !votes.some(({ ballot }) => isAboutWork(ballot))
  return [
    ...(request ? [`The bar was met, though the worker had said: ${request.text}`] : []),
    ...outvoted,
    ...(unjudged ? ["No judge has looked at the follow-up, and the checks passed before it was asked for."] : []),
  ]
}
