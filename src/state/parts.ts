// The summary of a pipeline or flow, put together from its own journal and those of its loops.

import { basename, dirname, join } from "node:path"
import type { Outline } from "../core/composition/events.js"
import { type Composition, isFinalTree, own } from "../core/composition/state.js"
import { endingOf } from "../core/endings.js"
import { takesWords } from "../core/events.js"
import { exact } from "../core/limits.js"
import { COMPOSITION_FOLD, compositionDir } from "./composition.js"
import { isAbout, isHint, isPlainNote, post, readInbox } from "./inbox.js"
import { readJournal } from "./journal.js"
import { type LoopSummary, outagesNow, type PartState, type PartSummary } from "./summary.js"

type ReadLoop = (dir: string) => LoopSummary
type WholeSummary = Omit<LoopSummary, "id" | "state" | "root" | "name" | "parent" | "stateDir" | "running" | "pid">

interface PartsSource {
  dir: string
  whole: Composition
  readLoop: ReadLoop
  retries: { path: string }[]
}

export function summarizeComposition(dir: string, readLoop: ReadLoop): WholeSummary {
  const { state, time } = readJournal(compositionDir(dir), COMPOSITION_FOLD)
  const { run, lastExit, verified } = state
  const parts = summarizeAll(state.parts, { dir, whole: state, readLoop, retries: retriesAskedFor(dir) })
  const loops = loopsOf(parts)
  const round = sum(parts, "round")
  const last = loops.filter(({ kind, path, name }) => kind === "verify" && path === name)
  const failing = loops.find((part) => part.state !== "met")
  const met = lastExit?.settled && lastExit.verdict.ok && verified
  const followUps = loops.flatMap(({ loop, path }) => loop.followUps?.map((one) => ({ ...one, part: path })) ?? [])
  return {
    ...{ kind: run?.kind, title: run?.title, goal: run?.title ?? "", file: run?.file, workspace: run?.workspace },
    ...{ round, usd: state.usd, usdUnknown: state.usdUnknown, lastExit, unfinished: state.unfinished, parts },
    usdEstimated: loops.some(({ loop }) => loop.usdEstimated) || undefined,
    runsAs: run?.runsAs,
    limits: run && { usd: run.usd, rounds: null, timeoutMs: null, checkTimeoutMs: null, stall: null },
    used: { rounds: round, usd: own(state.used, "") ?? 0 },
    verdict: met
      ? { ...lastExit.verdict, tree: verified.tree, bar: verified.bar, round, missing: [] }
      : failing?.loop.verdict,
    checks: failing?.loop.checks ?? last.flatMap(({ loop }) => loop.checks),
    numbers: [],
    outages: outagesNow(state.outages),
    followUps: followUps.length > 0 ? followUps : undefined,
    question: firstQuestion(dir, state, loops),
    updatedAt: loops.reduce((latest, { loop }) => Math.max(latest, loop.updatedAt), time),
  }
}

/** The loops among `parts` that have run, at any depth, in order. */
export function loopsOf(parts: PartSummary[]): (PartSummary & { loop: LoopSummary })[] {
  return parts.flatMap((part) => (part.loop ? [{ ...part, loop: part.loop }] : loopsOf(part.parts)))
}

/** Two parts may ask under the same id, so a composition puts the part's in front. */
export function questionId(loop: string, id: string): string {
  return `${loop}/${id}`
}

/** Leaves word for the owner, or the next run, to take up the parked part at `path`. */
export function askForRetry(dir: string, path: string): void {
  post(compositionDir(dir), { type: "note", text: path })
}

export function retriesAskedFor(dir: string): { id: string; path: string }[] {
  return readInbox(compositionDir(dir)).map(({ id, text }) => ({ id, path: text }))
}

/** An item comes after those that it needs, so what holds each one up is known by then. */
function summarizeAll(outlines: Outline[], source: PartsSource): PartSummary[] {
  const heldUpBy = new Map<string, string>()
  return outlines.map((outline) => {
    const part = summarize(outline, source)
    const isOpen = part.state !== "met" && part.state !== "running" && !part.parked
    const skippedFor = isOpen ? outline.needs?.map((path) => heldUpBy.get(path)).find(Boolean) : undefined
    if (part.parked || skippedFor) heldUpBy.set(part.path, skippedFor ?? part.path)
    return skippedFor ? { ...part, state: "skipped", skippedFor } : part
  })
}

function summarize(outline: Outline, source: PartsSource): PartSummary {
  const { dir, whole, readLoop, retries } = source
  const { kind, name, path, id = basename(dir) } = outline
  const stateDir = join(dirname(dir), id)
  const parts = summarizeAll(outline.parts, source)
  const loop = outline.id && own(whole.entered, path) !== undefined ? readLoop(stateDir) : undefined
  const ownState = own(whole.questions, path) ? "waiting" : loop ? stateOfLoop(loop) : stateOfGroup(parts)
  const [commit, stored] = [own(whole.commits, path), own(whole.parked, path)]
  const parked = stored && {
    ...{ exit: stored.exit, base: stored.base, tree: stored.tree },
    retry: stored.retry === true || retries.some((asked) => asked.path === path),
  }
  const state = parked ? endingOf(parked.exit) : ownState
  const summary = { kind, name, path, id, stateDir, state, parts, ...(commit && { commit }), ...(parked && { parked }) }
  if (!loop) return { ...summary, round: sum(parts, "round"), usd: sum(parts, "usd") }
  const earlierTree = whole.verified && loop.verdict && !isFinalTree(whole.verified, loop.verdict.tree)
  return { ...summary, round: loop.round, usd: loop.usd, loop, earlierTree }
}

function stateOfLoop({ state }: LoopSummary): PartState {
  return state === "new" || state === "interrupted" ? "pending" : state
}

function stateOfGroup(parts: PartSummary[]): PartState {
  const open = parts.map(({ state }) => state).filter((state) => state !== "met")
  if (open.includes("running")) return "running"
  return (
    open.find((state) => state !== "pending" && state !== "skipped") ??
    (open.length === 0 && parts.length > 0 ? "met" : "pending")
  )
}

/** The first that nobody has answered, so that answering again and again reaches them all. */
function firstQuestion(dir: string, whole: Composition, loops: ReturnType<typeof loopsOf>): LoopSummary["question"] {
  const messages = readInbox(dir)
  let notes = messages.filter((message) => isPlainNote(message) && !isHint(message)).length
  const questions = [
    ...loops.flatMap(({ id, path, loop: { question } }) =>
      question ? [{ ...question, id: questionId(id, question.id), part: path }] : [],
    ),
    ...Object.entries(whole.questions).map(([part, question]) => ({ ...question, part, answered: false })),
  ].map((question) => {
    const answered =
      question.answered ||
      messages.some((message) => isAbout(message, question)) ||
      (takesWords(question) && notes-- > 0)
    return { ...question, answered }
  })
  return questions.find(({ answered }) => !answered) ?? questions[0]
}

function sum(parts: PartSummary[], key: "round" | "usd"): number {
  return exact(parts.reduce((total, part) => total + part[key], 0))
}
