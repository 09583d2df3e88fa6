// What one loop's journal says for its latest verdict.
import { barOf } from "../core/bar.js"
import { goalForReaders } from "../core/composition/joint-goal.js"
import type { CheckResult, Ruling, Started, Subject } from "../core/events.js"
import { firstTestsOf } from "../core/first-tests.js"
import { readingsOf } from "../core/progress.js"
import type { CheckStatus, Finding, Measurement, Proof, TestCounts, Vote } from "../core/results.js"
import type { Attempt, Running } from "../core/state.js"
import type { History } from "../state/history.js"
import { relocated } from "../state/moves.js"
import type { Approval, WorkerFacts } from "../state/verdict-facts.js"
import type { Change } from "../workspace/snapshots.js"

export interface LoopReceipt {
  name: string
  goal: string
  /** What people added to the goal once it had been met. */
  followUps?: string[]
  /** The latest verdict was "met", and no verification has been begun since. */
  met: boolean
  /** What the evidence below is about. */
  tree: string
  bar: string
  /** ISO time of the verdict. */
  verifiedAt?: string
  /** From `loop check --since`: what the baseline and the bar were taken from. */
  since?: string
  rounds: number
  runsAs?: string
  /** Who worked since the loop last opened, and in what sandbox. Empty for work done elsewhere. `rounds` says in which, where several are listed. */
  workers: WorkerFacts[]
  /** What those workers changed. Absent where the snapshots are gone. */
  changes?: Change[]
  checks: ReceiptCheck[]
  /** Present if the checks all passed before those workers began, so that they show nothing of the work. */
  greenBeforeWork?: true
  /** From `tests written first by`: the files, which failed before any work. `by` is there where several authors are listed. */
  testsWrittenFirst?: { paths: string[]; unseen: boolean; by?: string }
  /** Metrics and scores, from the baseline to this tree. */
  numbers: { label: string; first: number; value: number; max?: number }[]
  votes: ReceiptVote[]
  findings: Pick<Finding, "id" | "kind" | "message" | "paths">[]
  rulings: Ruling[]
  approvals: Approval[]
  ignoredChanges: string[]
  /** What the clean copy left out, or why there was none. */
  cleanCopy?: string
  /** Names the list of which files were the work. `warning` is present where names alone decided that. */
  roles?: { hash: string; warning?: string }
  /** One line for each thing in the way of "met". */
  missing: string[]
}

export interface ReceiptCheck {
  /** Null for an unseen check, of which only the status is told. */
  check: string | null
  status: CheckStatus | "not run"
  summary?: string
  tests?: TestCounts
  metric?: Measurement
  /** From `passes with a new test`: the tests that fail without the work. */
  proofs?: Proof[]
}

export interface ReceiptVote {
  ballot: string
  judge: string
  /** Where several agents are listed for the seat: the one that answered. */
  agent?: string
  /** Absent where the judge gave no valid vote. */
  vote?: Vote
  /** The tree that the judge saw. */
  tree: string
}

export interface LoopEvidence {
  dir: string
  receipt: LoopReceipt
  /** Present once there has been a met verdict. */
  subject?: Subject
}

/** Undefined for a loop that never ran. */
export function evidenceIn({ state, facts }: History, dir: string, name: string): LoopEvidence | undefined {
  if (!state.run) return undefined
  const { run, last } = state
  const attempt = state.attempt ?? last
  const tree = attempt?.tree ?? state.tree
  const findings = attempt?.findings ?? []
  // Checks of different pull requests share one history, and have nothing to do with each other.
  const isRelevant = (ruling: Ruling): boolean =>
    !run.checkOnly?.since || findings.some(({ id }) => ruling.findings.includes(id))
  const receipt: LoopReceipt = {
    ...{
      name,
      goal: goalForReaders(run.goal),
      met: !state.attempt && last?.verdict.ok === true,
      tree,
      bar: attempt?.bar ?? state.bar,
    },
    followUps: state.followUps,
    verifiedAt: state.attempt ? undefined : facts.verifiedAt,
    since: run.checkOnly?.label,
    rounds: state.round,
    runsAs: run.plan.runsAs,
    workers: merged(facts.workers),
    checks: checksOf(run, attempt?.results ?? (attempt ? [] : (state.opening?.results ?? []))),
    ...(facts.workers.length > 0 && isGreen(state.opening?.results) && { greenBeforeWork: true }),
    testsWrittenFirst: testsWrittenFirst(state as Running, facts.testsAuthor),
    numbers: attempt ? numbersOf(state as Running, attempt) : [],
    votes: attempt ? votesOf(attempt) : [],
    findings: findings.map(({ id, kind, message, paths }) => ({ id, kind, message, paths })),
    rulings: facts.rulings.filter(isRelevant),
    approvals: facts.approvals.filter(({ kind, tree: asked }) => kind !== "confirm" || asked === tree),
    ignoredChanges: facts.ignoredChanges,
    roles: facts.roles,
    cleanCopy: attempt?.findings && (facts.copies.get(tree) ?? attempt.copy),
    missing: state.question ? [state.question.text] : state.attempt ? [] : (last?.missing ?? []),
  }
  const { subject, verifiedAt = "" } = facts
  return { dir, receipt, subject: subject && relocated(dir, subject, Date.parse(verifiedAt)) }
}

function testsWrittenFirst(state: Running, by: string | undefined): LoopReceipt["testsWrittenFirst"] {
  const paths = firstTestsOf(state)?.files.map(({ path }) => path)
  const { unseen, orElse } = state.run.plan.judges.testsFirst ?? {}
  return paths && { paths, unseen: unseen === true, ...(orElse && { by }) }
}

function isGreen(results: CheckResult[] = []): boolean {
  return results.length > 0 && results.every(({ status }) => status === "passed")
}

/** One entry for each agent and way of confining it, from one for each turn. */
function merged(turns: LoopReceipt["workers"]): LoopReceipt["workers"] {
  const workers = new Map<string, LoopReceipt["workers"][number]>()
  for (const { rounds, ...worker } of turns) {
    const key = JSON.stringify(worker)
    const all = [...new Set([...(workers.get(key)?.rounds ?? []), ...(rounds ?? [])])]
    workers.set(key, { ...worker, ...(all.length > 0 && { rounds: all }) })
  }
  return [...workers.values()]
}

function checksOf({ plan }: Started, results: CheckResult[]): ReceiptCheck[] {
  const { machine } = barOf(plan)
  const notRun = machine.filter(({ id }) => !results.some((result) => result.id === id))
  return [
    ...results.map(({ id, status, summary, tests, metric, proofs, unseen }) =>
      unseen ? { check: null, status } : { check: id, status, summary, tests, metric, proofs },
    ),
    ...notRun.map(({ id, check }) => ({
      check: "unseen" in check && check.unseen ? null : id,
      status: "not run" as const,
    })),
  ]
}

function numbersOf(state: Running, attempt: Attempt): LoopReceipt["numbers"] {
  return readingsOf(state, attempt)
    .filter(({ kind }) => kind !== "progress")
    .map(({ label, value, max }) => ({
      ...{ label, value, max },
      first: (state.opening && state.progress.numbers[label]?.first.value) ?? value,
    }))
}

function votesOf({ votes, tree }: Attempt): ReceiptVote[] {
  return Object.entries(votes).flatMap(([ballot, casts]) =>
    casts.flatMap((cast) =>
      cast
        ? [{ ballot, judge: cast.judge, agent: cast.agent, vote: "vote" in cast ? cast.vote : undefined, tree }]
        : [],
    ),
  )
}
