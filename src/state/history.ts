import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { checkBallots, type Tally, tally, unheardSeats } from "../core/ballots.js"
import type { AttemptKind, CheckResult, JournalEvent, Question, Ruling, SeatResult, Work } from "../core/events.js"
import { exact } from "../core/limits.js"
import type { Outage } from "../core/outages.js"
import { readingsOf, rowScores } from "../core/progress.js"
import type { Exit, Finding, Verdict } from "../core/results.js"
import type { Attempt, Reading, Running, State } from "../core/state.js"
import { LOOP_FOLD } from "./fold.js"
import { type Folded, type JournalEntry, replay } from "./journal.js"
import { factsAfter, noFacts, type VerdictFacts } from "./verdict-facts.js"

/** One trip to the bar: a baseline, a round, a finishing pass, or a verification with no worker. */
export interface AttemptRecord {
  kind: AttemptKind
  round: number
  /** Epoch milliseconds. `endedAt` is absent while it is under way. */
  startedAt: number
  endedAt?: number
  /** The trees that it began and ended with. */
  before: string
  tree: string
  bar: string
  usd: number
  /** Who took the worker's turns, in order, in a loop that lists several. The last one left the tree and the report. */
  turns?: TurnRecord[]
  /** Every agent that began a turn, once each. A round that is resumed with another `--agent` has two. */
  workers: string[]
  plan?: string
  /** The worker's report: a claim, not evidence. */
  work?: Work
  checks: CheckResult[]
  findings: Finding[]
  /** `rows` holds the mean score of each row of a scorecard. A scorecard or a skill has a `tally` once all have voted. */
  ballots: { id: string; casts: SeatResult[]; rows: [row: string, score: number][]; tally?: Tally }[]
  rulings: Ruling[]
  readings: Reading[]
  /** What people said since the attempt before. */
  said: string[]
  /** What the engine did beside it, such as putting a sealed file back. */
  notices: string[]
  verdict?: Verdict
  missing: string[]
  rolledBack: boolean
}

/** What a person said to a question. `approved` is absent for an answer in words. */
export interface AnswerRecord {
  question: Question
  approved?: boolean
  text: string
  time: number
}

/** How one run of the loop ended, and when, in epoch milliseconds. */
export interface ExitRecord {
  time: number
  round: number
  exit: Exit
}

export interface TurnRecord {
  agent: string
  usd: number
  /** Why it could not finish. */
  failed?: Outage["cause"]
}

export interface History {
  attempts: AttemptRecord[]
  exits: ExitRecord[]
  state: State
  facts: VerdictFacts
  answers: AnswerRecord[]
  /** The trees that rollbacks displaced, each with the round that it followed. */
  displaced: { round: number; tree: string }[]
  /** The files' roles that the latest green was verified by. */
  roles?: { hash: string; warning?: string }
  /** When a part that was parked was last taken up, and the trees without and with its work so far. */
  takenUp?: { endedAt: number; before: string; tree: string }
}

/** The whole history in `dir`, which may also be one of its archives. */
export function readHistory(dir: string): History {
  return followHistory(dir)()
}

/** Returns a reader that, on each call, takes in only what was written since the last. Make a new one after `--fresh`. */
export function followHistory(dir: string): () => History {
  const attempts: AttemptRecord[] = []
  const exits: ExitRecord[] = []
  let folded: Folded<State> | undefined
  let gathered = nothingGathered()
  let facts = noFacts()
  let takenUp: History["takenUp"]
  const aside: Pick<History, "answers" | "displaced" | "roles"> = { answers: [], displaced: [] }

  const visit = (entry: JournalEntry<JournalEvent>, before: State, after: State): void => {
    const previous = attempts.at(-1)
    gather(entry, gathered)
    facts = factsAfter(facts, entry, before)
    if (before.question && !after.question) aside.answers.push(...answerIn(entry, before.question))
    if (entry.type === "rolled-back") aside.displaced.push({ round: after.round, tree: entry.saved })
    if (entry.type === "inspected") aside.roles = entry.roles ?? aside.roles
    gatherTurn(entry, before, gathered)
    if (entry.type === "exit") exits.push({ time: entry.time, round: after.round, exit: after.lastExit ?? entry.exit })
    if (entry.type === "taken-up" && entry.trees)
      takenUp = { endedAt: entry.time, before: entry.trees.baseline, tree: entry.trees.tree }
    if (entry.type === "rolled-back" && previous) {
      const since = before.rollback?.since ?? Infinity
      for (const one of attempts) one.rolledBack ||= one === previous || (one.kind === "round" && one.round > since)
      previous.notices.push(...gathered.notices.splice(0))
    }
    if (!before.attempt || !before.run || after.attempt || entry.type === "started") return
    const judged = entry.type === "verdict" ? { verdict: entry.verdict, missing: entry.missing } : {}
    attempts.push({ ...recordOf(before as Running, before.attempt, gathered), ...judged, endedAt: entry.time })
    gathered = nothingGathered()
  }

  return () => {
    folded = replay(dir, LOOP_FOLD, folded, visit)
    const { state } = folded
    const underWay = state.attempt && state.run ? [recordOf(state as Running, state.attempt, gathered)] : []
    return { attempts: [...attempts, ...underWay], exits, state, facts, takenUp, ...aside }
  }
}

/** A check's bounded output. */
export function readCheckOutput(dir: string, { log }: CheckResult): string {
  return readCheckFile(dir, log) ?? ""
}

/** One of the files that a check's result names. Undefined once it has been pruned. */
export function readCheckFile(dir: string, file = ""): string | undefined {
  const inside = /^rounds\/\d+\/[\w-]+\.(log|json)$/.test(file)
  return inside && existsSync(join(dir, file)) ? readFileSync(join(dir, file), "utf8") : undefined
}

/** For the entry that ended `question`, which an edit to the files may do as well. */
function answerIn(entry: JournalEntry<JournalEvent>, question: Question): AnswerRecord[] {
  if (entry.type === "answered") return [{ question, ...entry.answer, time: entry.time }]
  return entry.type === "noted" ? [{ question, text: entry.text, time: entry.time }] : []
}

type Gathered = Required<Pick<AttemptRecord, "usd" | "turns" | "workers" | "rulings" | "said" | "notices">>

function nothingGathered(): Gathered {
  return { usd: 0, turns: [], workers: [], rulings: [], said: [], notices: [] }
}

function gather(event: JournalEvent, into: Gathered): void {
  if (event.type === "spent") into.usd += event.usd ?? 0
  if (event.type === "ruled") into.rulings.push(event.ruling)
  if (event.type === "noted") into.said.push(event.text)
  if (event.type === "answered") {
    into.said.push(
      `${event.answer.approved ? "Approved" : "Rejected"}${event.answer.text ? `: ${event.answer.text}` : "."}`,
    )
  }
  if ("notices" in event) into.notices.push(...(event.notices ?? []))
}

function gatherTurn(event: JournalEvent, { attempt, run }: State, { turns, workers }: Gathered): void {
  const worker = event.type === "working" && run && (event.agent ?? onlyWorker(run, attempt))
  if (worker && !workers.includes(worker)) workers.push(worker)
  const last = turns.at(-1)
  if (event.type === "working" && event.agent && (last?.agent !== event.agent || last.failed))
    turns.push({ agent: event.agent, usd: 0 })
  if (last && event.type === "spent" && !attempt?.work) last.usd = exact(last.usd + (event.usd ?? 0))
  if (last && event.type === "turn-failed") last.failed = event.cause
}

/** With the model that acts. A finishing pass, or a loop that only plans, may use another. */
function onlyWorker({ worker, plan }: Running["run"], attempt?: Attempt): string {
  return attempt?.kind === "round" && plan.cycle.act && plan.worker.model ? `${worker} (${plan.worker.model})` : worker
}

function recordOf(state: Running, attempt: Attempt, gathered: Gathered): AttemptRecord {
  const { kind, round, at, before, tree, bar, plan, work } = attempt
  const tallyOf = (id: string): Tally | undefined => {
    const ballot = checkBallots(state).find((each) => each.id === id)
    return ballot && unheardSeats(ballot, attempt).length === 0 ? tally(ballot, attempt.votes[id]) : undefined
  }
  return {
    ...gathered,
    turns: gathered.turns.length > 0 ? gathered.turns : undefined,
    ...{ kind, round, startedAt: at, before, tree, bar, plan, work },
    checks: [...Object.values(attempt.hooks).flat(), ...(attempt.results ?? [])],
    findings: attempt.findings ?? [],
    ballots: Object.entries(attempt.votes).map(([id, casts]) => ({
      id,
      casts: casts.flatMap((cast) => cast ?? []),
      rows: rowScores(casts),
      tally: tallyOf(id),
    })),
    readings: readingsOf(state, attempt),
    missing: [],
    rolledBack: false,
  }
}
