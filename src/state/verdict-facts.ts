// What stands behind a loop's latest verdict and is not kept in its state: it is gathered while the journal is read.
import type { Answer, JournalEvent, Question, Ruling, Subject } from "../core/events.js"
import type { State } from "../core/state.js"
import type { JournalEntry } from "./journal.js"

export interface Approval {
  kind: Question["kind"]
  question: string
  /** What the person added. */
  text: string
  at: string
  tree: string
}

export interface WorkerFacts {
  agent: string
  sandbox: string
  unconfinedChecks?: boolean
  rounds?: number[]
}

/** All but `testsAuthor` count from when the loop last opened. */
export interface VerdictFacts {
  /** One for each turn. */
  workers: WorkerFacts[]
  rulings: Ruling[]
  approvals: Approval[]
  ignoredChanges: string[]
  verifiedAt?: string
  roles?: { hash: string; warning?: string }
  subject?: Subject
  /** By tree. Verifying again needs no copy, and the one that was made for those files still stands. */
  copies: Map<string, string>
  testsAuthor?: string
}

export function noFacts(): VerdictFacts {
  return { workers: [], rulings: [], approvals: [], ignoredChanges: [], copies: new Map() }
}

/** Takes in one entry, with the state before it. `facts` may be changed in place. */
export function factsAfter(facts: VerdictFacts, entry: JournalEntry<JournalEvent>, before: State): VerdictFacts {
  if (entry.type === "opened") return { ...noFacts(), testsAuthor: facts.testsAuthor }
  if (entry.type === "tests-written") facts.testsAuthor = entry.agent
  gather(facts, entry, before)
  return facts
}

export function approvalOf(
  { kind, text, tree }: Question,
  { answer, time }: JournalEntry<{ answer: Answer }>,
): Approval {
  return { kind, question: text, text: answer.text, at: new Date(time).toISOString(), tree }
}

function gather(into: VerdictFacts, entry: JournalEntry<JournalEvent>, { run, question, attempt }: State): void {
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
