// The morning's page: what was done, what it cost, what needs a decision, and the next command for each.
import { readWork, type Worked } from "../receipt/account.js"
import { type AttemptDiff, type CountedChange, stepReader, type TreeStep } from "../receipt/changes.js"
import { readBranchStack } from "../state/item-branches.js"
import { loopsOf } from "../state/parts.js"
import { redactorOfRuns } from "../state/secrets.js"
import { readSummary } from "../state/status.js"
import type { LoopSummary, PartSummary } from "../state/summary.js"
import { pacer } from "../workspace/pace.js"
import { historyOf, type ListedLoss, readLosses } from "../workspace/saved/notes.js"
import { type DiffReader, diffReader } from "./changes.js"
import type { Located } from "./find.js"
import { needsOfPart, type ReviewedPart, type ReviewUnit, reviewPart } from "./review-part.js"
import { FIRST_PARTS } from "./review-words.js"
import { nextFor, summaryOfRun, wholeOf } from "./status.js"
import { waitingNotes } from "./watch.js"

export interface ReviewOptions {
  /** Adds the whole change as one patch. */
  diff?: boolean
}

type AsInStatus = "id" | "name" | "title" | "goal" | "kind" | "state" | "round" | "usd" | "usdUnknown" | "usdEstimated"

export interface Review extends Pick<LoopSummary, AsInStatus | "parent" | "git" | "updatedAt"> {
  /** What the workers changed, less the work of parked parts. Absent where the snapshots are gone. */
  files?: CountedChange[]
  /** In the order of the plan. An ordinary loop is its own only part. */
  parts: ReviewedPart[]
  /** What was there before a run, was destroyed by it, and has not been restored. */
  lost: ListedLoss[]
  /** Notes that came too late for any worker to read. */
  unreadNotes: string[]
  /** What to do next about the whole, as `loop status` says it: a sentence with its commands between backticks. */
  next: string
  diff?: AttemptDiff
}

/** `unread` counts the parts whose histories were not read. If there are any, the whole has no `files`. */
export interface ReviewOutline extends Review {
  unread: number
}

type ReviewedLoop = Pick<Located, "root" | "name" | "dir" | "target">

const MAX_DIFF_CHARS = 20_000_000
/** A whole remembers the secrets of all its runs. One that an earlier release began has them in its first parts. */
const PARTS_WITH_SECRETS = 20

export async function readReview(
  located: ReviewedLoop,
  { diff }: ReviewOptions,
  env: NodeJS.ProcessEnv,
): Promise<Review> {
  const gathered = await gather(located, env)
  return { ...(await reviewOf(located, gathered)), ...(diff && { diff: await patchOf(located.dir, gathered) }) }
}

/** Quick however long a backlog is, since it reads the histories of only the first parts of each section. */
export async function readReviewOutline(located: ReviewedLoop, env: NodeJS.ProcessEnv): Promise<ReviewOutline> {
  const gathered = await gather(located, env, FIRST_PARTS)
  const { unread } = gathered
  const review = await reviewOf(located, unread > 0 ? { ...gathered, steps: [] } : gathered)
  return { ...review, files: unread > 0 ? undefined : review.files, unread }
}

async function reviewOf(located: ReviewedLoop, { summary, units, steps, redactor }: Gathering): Promise<Review> {
  const counted = await stepReader(located.dir).counted([...units.map(({ worked }) => stepsOf(worked)), steps])
  const ofUnits = counted.map((files) => files?.map((file) => ({ ...file, path: redactor.text(file.path) })))
  const files = ofUnits.pop()
  const whole = wholeOf(located)
  const { id, name, title, goal, kind, state, round, usd, usdUnknown, usdEstimated, parent, git, updatedAt } = summary
  const finished = units.flatMap(({ part, worked }) => (part.state === "met" ? worked : []))
  const branches = new Map(
    readBranchStack(whole.dir)?.branches.map(({ path, name, pullRequest }) => [path, { branch: name, pullRequest }]),
  )
  return {
    ...{ id, name, title, goal, kind, state, round, usd, usdUnknown, usdEstimated, parent, git, updatedAt, files },
    parts: units.map((unit, n) => ({
      ...reviewPart(unit, ofUnits[n], { whole, own: summary.parts ? undefined : located }),
      ...branches.get(unit.part.path),
    })),
    lost: redactor.json(readLosses(historyOf(summary)).filter(({ restored }) => !restored)),
    unreadNotes: [
      ...(summary.parts && state === "met" ? waitingNotes(located.dir, []) : []),
      ...finished.flatMap(({ dir, notes }) => waitingNotes(dir, notes)),
    ],
    next: nextFor(summary, located),
  }
}

/** Only the whole change, for a page. */
export async function reviewDiffReader(located: ReviewedLoop, env: NodeJS.ProcessEnv): Promise<DiffReader> {
  const { steps, redactor } = await gather(located, env)
  return diffReader(located.dir, steps, redactor)
}

interface Gathering {
  summary: LoopSummary
  units: ReviewUnit[]
  /** Those of the whole change. */
  steps: TreeStep[]
  redactor: ReturnType<typeof redactorOfRuns>
  unread: number
}

/** Reads the histories of up to `most` parts in each section. */
async function gather(located: ReviewedLoop, env: NodeJS.ProcessEnv, most = Infinity): Promise<Gathering> {
  const summary = summaryOfRun(located)
  const units: ReviewUnit[] = []
  const seen = { decide: 0, open: 0, nothing: 0 }
  const pause = pacer()
  let unread = 0
  for (const part of partsOf(summary)) {
    const loops = loopsOf([part])
    const isRead = ++seen[needsOfPart(part)] <= most
    if (!isRead && loops.length > 0) unread++
    units.push({ part, worked: isRead ? loops.flatMap(({ loop, path }) => readWork(loop, path) ?? []) : [] })
    await pause()
  }
  const kept = units.flatMap(({ part, worked }) => (part.parked && summary.parts ? [] : worked))
  const dirs = units.flatMap(({ worked }) => worked.map(({ dir }) => dir)).slice(0, PARTS_WITH_SECRETS)
  const redactor = redactorOfRuns([...new Set([located.dir, ...dirs])], env)
  return { summary, units, steps: [...stepsOf(kept), ...lastWord(summary)], redactor, unread }
}

/** The parts that get an entry each. A part by itself is looked up in its whole, which knows its commit. */
function partsOf(summary: LoopSummary): PartSummary[] {
  if (summary.parts) return entriesOf(summary.parts, summary.state === "met")
  const { id, name, stateDir, round, usd, git, parent } = summary
  const state = summary.state === "new" || summary.state === "interrupted" ? "pending" : summary.state
  const own = { kind: "loop", id, name, path: name, stateDir, state, round, usd, loop: summary } as const
  if (!parent) return [{ ...own, parts: [], commit: git?.commit }]
  const entries = entriesOf(readSummary(wholeOf({ dir: stateDir, target: "" }).dir).parts ?? [], false)
  const entry = entries.find((part) => loopsOf([part]).some((loop) => loop.id === id))
  return [entry?.loop ? entry : { ...own, parts: [], parked: entry?.parked, path: entry?.path ?? name }]
}

/** A group that is committed, parked or skipped as one is one entry. Our own checks are one only if they have news. */
function entriesOf(parts: PartSummary[], allMet: boolean): PartSummary[] {
  return parts.flatMap((part) => {
    const { kind, loop, state, round, parked, commit, skippedFor } = part
    if (kind === "verify" || kind === "merge") return round > 0 || (!allMet && loop && state !== "met") ? [part] : []
    const asOne = part.parts.length === 0 || parked || commit || skippedFor
    if (asOne) return [part]
    // Its own gate is asked before any of its parts begins.
    return state === "waiting" && loopsOf(part.parts).length === 0 ? [part] : entriesOf(part.parts, allMet)
  })
}

function stepsOf(worked: Worked[]): TreeStep[] {
  return worked.flatMap(({ steps }) => steps).sort((a, b) => a.endedAt - b.endedAt)
}

/** A merge or a git hook has the last word on a file after its worker, and the tree that was verified holds that. */
function lastWord({ parent, parts, verdict }: LoopSummary): TreeStep[] {
  const latest = parts && loopsOf(parts).reduce<PartSummary | undefined>(later, undefined)
  const final = latest ? latest.kind === "verify" && latest.loop?.verdict : !parent && verdict?.ok && verdict
  return final ? [{ before: final.tree, tree: final.tree, final: true }] : []
}

function later(a: PartSummary | undefined, b: PartSummary): PartSummary {
  return a && (a.loop?.updatedAt ?? 0) > (b.loop?.updatedAt ?? 0) ? a : b
}

async function patchOf(dir: string, { steps, redactor }: Pick<Gathering, "steps" | "redactor">): Promise<AttemptDiff> {
  const diff = await stepReader(dir).diff(steps, MAX_DIFF_CHARS)
  return { ...diff, patch: redactor.text(diff.patch) }
}
