// What one loop's journal says for its latest verdict.
import { barOf } from "../core/bar.js"
import { goalForReaders } from "../core/composition/joint.js"
import type { Answer, CheckResult, JournalEvent, Question, Ruling, Started, Subject } from "../core/events.js"
import { firstTestsOf } from "../core/first-tests.js"
import { readingsOf } from "../core/progress.js"
import type { CheckStatus, Finding, Measurement, Proof, TestCounts, Vote } from "../core/results.js"
import type { Attempt, Running, State } from "../core/state.js"
import { LOOP_FOLD } from "../state/fold.js"
import { type JournalEntry, replay } from "../state/journal.js"
import { relocated } from "../state/moves.js"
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
  workers: { agent: string; sandbox: string; unconfinedChecks?: boolean; rounds?: number[] }[]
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

export interface Approval {
  kind: Question["kind"]
  question: string
  /** What the person added. */
  text: string
  at: string
  tree: string
}

export interface LoopEvidence {
  dir: string
  receipt: LoopReceipt
  /** Present once there has been a met verdict. */
  subject?: Subject
}

type JournalFacts = Pick<
  LoopReceipt,
  "workers" | "rulings" | "approvals" | "ignoredChanges" | "verifiedAt" | "roles"
> & {
  subject?: Subject
  /** By tree. Verifying again needs no copy, and the one that was made for those files still stands. */
  copies: Map<string, string>
}

/** Undefined for a loop that never ran. */
export function readEvidence(dir: string, name: string): LoopEvidence | undefined {
  let gathered = noFacts()
  let author: string | undefined
  const { state } = replay(dir, LOOP_FOLD, undefined, (entry, before) => {
    if (entry.type === "tests-written") author = entry.agent
    if (entry.type === "opened") gathered = noFacts()
    else gather(gathered, entry, before)
  })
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
    verifiedAt: state.attempt ? undefined : gathered.verifiedAt,
    since: run.checkOnly?.label,
    rounds: state.round,
    runsAs: run.plan.runsAs,
    workers: merged(gathered.workers),
    checks: checksOf(run, attempt?.results ?? (attempt ? [] : (state.opening?.results ?? []))),
    ...(gathered.workers.length > 0 && isGreen(state.opening?.results) && { greenBeforeWork: true }),
    testsWrittenFirst: testsWrittenFirst(state as Running, author),
    numbers: attempt ? numbersOf(state as Running, attempt) : [],
    votes: attempt ? votesOf(attempt) : [],
    findings: findings.map(({ id, kind, message, paths }) => ({ id, kind, message, paths })),
    rulings: gathered.rulings.filter(isRelevant),
    approvals: gathered.approvals.filter(({ kind, tree: asked }) => kind !== "confirm" || asked === tree),
    ignoredChanges: gathered.ignoredChanges,
    roles: gathered.roles,
    cleanCopy: attempt?.findings && (gathered.copies.get(tree) ?? attempt.copy),
    missing: state.question ? [state.question.text] : state.attempt ? [] : (last?.missing ?? []),
  }
  const { subject, verifiedAt = "" } = gathered
  return { dir, receipt, subject: subject && relocated(dir, subject, Date.parse(verifiedAt)) }
}

export function approvalOf(
  { kind, text, tree }: Question,
  { answer, time }: JournalEntry<{ answer: Answer }>,
): Approval {
  return { kind, question: text, text: answer.text, at: new Date(time).toISOString(), tree }
}

function testsWrittenFirst(state: Running, by: string | undefined): LoopReceipt["testsWrittenFirst"] {
  const paths = firstTestsOf(state)?.files.map(({ path }) => path)
  const { unseen, orElse } = state.run.plan.judges.testsFirst ?? {}
  return paths && { paths, unseen: unseen === true, ...(orElse && { by }) }
}

function isGreen(results: CheckResult[] = []): boolean {
  return results.length > 0 && results.every(({ status }) => status === "passed")
}

function noFacts(): JournalFacts {
  return { workers: [], rulings: [], approvals: [], ignoredChanges: [], copies: new Map() }
}

function gather(into: JournalFacts, entry: JournalEntry<JournalEvent>, { run, question, attempt }: State): void {
  if (
    entry.type === "inspected" &&
    entry.copy &&
    attempt &&
    (attempt.kind !== "again" || !into.copies.has(attempt.tree))
  )
    Object.assign(into, { roles: entry.roles }).copies.set(attempt.tree, entry.copy)
  // In a loop's own history a met check accepts the change, so there the ruling stays a part of the record.
  if (entry.type === "started" && entry.checkOnly?.apart)
    into.rulings = into.rulings.filter(({ forOneRun }) => !forOneRun)
  if (entry.type === "ruled") into.rulings.push(entry.ruling)
  if (entry.type === "working" && run) {
    const { permissions, agent } = run.plan.worker
    const inProcess = entry.agent ? entry.inProcess : agent?.kind === "function"
    into.workers.push({
      agent: entry.agent ?? run.worker,
      sandbox: permissions === "bypass" || inProcess ? "none" : run.sandbox,
      unconfinedChecks: run.plan.unconfinedChecks || undefined,
      rounds: entry.agent && attempt ? [attempt.round] : undefined,
    })
  }
  if (entry.type === "turn-failed" && !entry.changedFiles) into.workers.pop()
  // A person's ruling is listed with the rulings.
  if (
    entry.type === "answered" &&
    entry.answer.approved &&
    question?.id === entry.question &&
    question.kind !== "ruling"
  ) {
    into.approvals.push(approvalOf(question, entry))
  }
  if (entry.type === "verdict") {
    into.verifiedAt = new Date(entry.time).toISOString()
    into.subject = entry.subject
    // Verifying again finds none, since no worker has had the tree; the files are still as the worker left them.
    into.ignoredChanges = [...new Set([...into.ignoredChanges, ...(entry.ignoredChanges ?? [])])]
  }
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
