// What a loop's state folder says, read without a lock and without running any of the user's code.
import { basename, dirname, join, resolve } from "node:path"
import { goalForReaders } from "../core/composition/joint-goal.js"
import { endingOf, isMet } from "../core/endings.js"
import { takesWords } from "../core/events.js"
import { usdSpent } from "../core/limits.js"
import type { Verdict } from "../core/results.js"
import { latestEvidence, type State } from "../core/state.js"
import { messageOf } from "../errors.js"
import { isComposition } from "./composition.js"
import { isFolder, listFolder, readJson, scanLines } from "./files.js"
import { LOOP_FOLD } from "./fold.js"
import { type Identity, readIdentity } from "./identity.js"
import { isAbout, isHint, isPlainNote, readInbox } from "./inbox.js"
import { entryIn, readJournal } from "./journal.js"
import { ownerOf } from "./owner.js"
import { loopsOf, questionId, summarizeComposition } from "./parts.js"
import { FILES, loopsDir } from "./paths.js"
import { remembered } from "./resting.js"
import { type Delivery, type LoopState, type LoopSummary, outagesNow } from "./summary.js"

export const DELIVERY_FILE = "delivery.json"

export interface VerdictWire {
  ok: boolean
  impossible: boolean
  reason: string
}

export interface LoopStatus extends LoopSummary {
  /** The verdict that closed each round. */
  verdicts: (VerdictWire & { round: number; part?: string })[]
}

export interface UnreadableLoop {
  id: string
  stateDir: string
  root?: string
  name?: string
  unreadable: string
}

type LoopName = Omit<Identity, "format">

export function readSummary(dir: string, fallback: LoopName = { root: "", name: "" }): LoopSummary {
  return remembered(dir, () => {
    const facts = readFacts(dir, fallback)
    return Object.assign(facts, { state: stateOf(facts) })
  })
}

/** The one place where a status is derived. */
function stateOf(facts: Omit<LoopSummary, "state">): LoopState {
  const { question, running, unfinished, lastExit } = facts
  if (running) return question && !question.answered ? "waiting" : "running"
  if (unfinished) return "interrupted"
  if (!lastExit) return "new"
  return isMet(lastExit) && followUpWaits(facts) ? "not-yet" : endingOf(lastExit)
}

export function followUpWaits({ followUps }: Pick<LoopSummary, "followUps">): boolean {
  return followUps?.some(({ waits }) => waits) === true
}

function readFacts(dir: string, fallback: LoopName): Omit<LoopSummary, "state"> {
  const { root, name, parent } = readIdentity(dir) ?? fallback
  const owner = ownerOf(dir)
  const common = {
    id: basename(dir),
    root,
    name,
    parent,
    stateDir: dir,
    running: owner !== undefined,
    ...(owner && { pid: owner.pid }),
    git: readJson<Delivery>(join(dir, DELIVERY_FILE)),
  }
  if (isComposition(dir)) return { ...common, ...summarizeComposition(dir, readSummary) }
  const { state, time } = readJournal(dir, LOOP_FOLD)
  const { run, last } = state
  // After a spread, V8 would give each summary hidden classes of its own: 9 MB of garbage for a list of 770 loops.
  return Object.assign(common, {
    kind: run?.plan.kind,
    workspace: run && resolve(root, run.plan.workspace),
    runsAs: run?.plan.runsAs,
    title: run?.plan.title,
    goal: goalForReaders(run?.goal ?? ""),
    file: run?.plan.sources[0],
    round: state.round,
    usd: state.usd,
    usdUnknown: state.usdUnknown,
    usdEstimated: state.usdEstimated,
    limits: run?.plan.limits,
    used: { rounds: state.round - state.since.round, usd: usdSpent(state) },
    lastExit: state.lastExit,
    unfinished: state.unfinished,
    verdict: last && { ...last.verdict, round: last.round, tree: last.tree, bar: last.bar, missing: last.missing },
    checks: latestEvidence(state)?.results ?? [],
    numbers: Object.values(state.progress.numbers),
    question: pendingQuestion(dir, state, parent),
    followUps: followUpsOf(dir, state),
    worker: run?.workers && state.worker,
    outages: outagesNow(state.outages),
    updatedAt: time,
  })
}

export function readStatus(dir: string, fallback?: LoopName): LoopStatus {
  const summary = readSummary(dir, fallback)
  const ofParts = summary.parts && loopsOf(summary.parts)
  const verdicts = ofParts?.flatMap(({ stateDir, path }) =>
    readVerdicts(stateDir).map((one) => ({ ...one, part: path })),
  )
  return { ...summary, verdicts: verdicts ?? readVerdicts(dir) }
}

/** Every loop on this machine that has run, the latest first. One that cannot be read hides no other. */
export function listLoops(env: NodeJS.ProcessEnv): (LoopSummary | UnreadableLoop)[] {
  const loops = listFolder(loopsDir(env)).flatMap((id) => tryReadSummary(join(loopsDir(env), id)) ?? [])
  const time = (loop: LoopSummary | UnreadableLoop): number => ("updatedAt" in loop ? loop.updatedAt : 0)
  return loops.sort((a, b) => time(b) - time(a))
}

/** Undefined for a folder in which no loop has run. */
export function tryReadSummary(dir: string): LoopSummary | UnreadableLoop | undefined {
  if (!isFolder(dir)) return undefined
  let identity: Identity | undefined
  try {
    identity = readIdentity(dir)
    const summary = readSummary(dir)
    return identity || summary.updatedAt > 0 ? summary : undefined
  } catch (error) {
    return {
      id: basename(dir),
      stateDir: dir,
      root: identity?.root,
      name: identity?.name,
      unreadable: messageOf(error),
    }
  }
}

function pendingQuestion(dir: string, { question }: State, parent?: string): LoopSummary["question"] {
  if (!question) return undefined
  const notesAnswer = takesWords(question)
  const answered = readInbox(dir).some((message) =>
    isPlainNote(message) ? notesAnswer && !isHint(message) : isAbout(message, question),
  )
  // The answer to a part's question waits in the inbox of its pipeline until that runs again.
  const viaParent =
    parent !== undefined &&
    readInbox(join(dirname(dir), parent)).some((message) =>
      isAbout(message, { ...question, id: questionId(basename(dir), question.id) }),
    )
  return { ...question, answered: answered || viaParent }
}

function followUpsOf(dir: string, { followUps = [], followUpWaits, messages }: State): LoopSummary["followUps"] {
  const taken = followUps.map((text, n) => ({ text, waits: followUpWaits === true && n === followUps.length - 1 }))
  const sent = readInbox(dir).flatMap((message) =>
    message.type === "note" && message.followUp && !messages.includes(message.id)
      ? [{ text: message.text, waits: true }]
      : [],
  )
  return taken.length + sent.length > 0 ? [...taken, ...sent] : undefined
}

const VERDICT_LINE = Buffer.from('{"type":"verdict"')

function readVerdicts(dir: string): LoopStatus["verdicts"] {
  const verdicts: LoopStatus["verdicts"] = []
  const path = join(dir, FILES.journal)
  scanLines(path, 0, (line) => {
    if (line.length < VERDICT_LINE.length || VERDICT_LINE.compare(line, 0, VERDICT_LINE.length) !== 0) return
    const { verdict, round = 0 } = entryIn<{ verdict: Verdict; round: number }>(line, path) ?? {}
    // A later verdict under the same number verified the loop again, with no worker.
    if (verdict && round > (verdicts.at(-1)?.round ?? 0)) verdicts.push({ round, ...wireOf(verdict) })
  })
  return verdicts
}

export function wireOf(verdict: Verdict): VerdictWire {
  return { ok: verdict.ok, impossible: !verdict.ok && verdict.impossible, reason: verdict.reason }
}
