// One entry of a review: a loop, or a group of loops that is committed or parked as one.
import { commandLine, reasonOf } from "../core/endings.js"
import { type Ruling, takesWords } from "../core/events.js"
import type { Proof } from "../core/results.js"
import { shellQuote } from "../process/run.js"
import type { Worked } from "../receipt/account.js"
import type { CountedChange } from "../receipt/changes.js"
import { loopsOf } from "../state/parts.js"
import { followUpWaits } from "../state/status.js"
import type { LoopSummary, PartSummary } from "../state/summary.js"

/** Every text but `next` is a user's or an agent's. */
export interface ReviewedPart
  extends Pick<PartSummary, "name" | "path" | "state" | "round" | "usd" | "commit" | "skippedFor"> {
  /** For `--loop`. In a group, it is that of the first loop that is not met, or of the last. Absent before any has run. */
  id?: string
  /** Where each item gets a branch: its latest, and the address of that one's pull request. */
  branch?: string
  pullRequest?: string
  /** `decide`: nothing more happens to it until a person acts. `open`: a run goes on with it as things are. */
  needs: "decide" | "open" | "nothing"
  /** The run went on without it. Its work is saved, and is not in the tree. */
  parked: boolean
  /** Why it is not met. */
  reason?: string
  usdUnknown: boolean
  /** Absent where the snapshots are gone. */
  files?: CountedChange[]
  followUps: string[]
  /** Where several workers are listed: who worked, and in which rounds. */
  workers?: { agent: string; rounds: number[] }[]
  /** The worker's own summaries. They are claims, not evidence. */
  claims: string[]
  /** The tests that fail without the work. */
  proofs: Proof[]
  /** Judges' remarks that blocked nothing. */
  notes: { judge: string; text: string }[]
  rulings: Ruling[]
  openQuestions: string[]
  /** The first is the likeliest. In a command, `…` and `N` are for the user to fill in. */
  next: { does: string; command: string }[]
}

export interface ReviewUnit {
  part: PartSummary
  /** Its loops that have run. */
  worked: Worked[]
}

/** How commands name the whole, and the loop itself where that is what is being reviewed. */
interface Targets {
  whole: { target: string; flags: string[] }
  own?: { target: string }
}

const NOT_ENDED = ["pending", "skipped", "running"]
const GOES_ON = [...NOT_ENDED, "yield", "cancel"]

export function reviewPart(
  { part, worked }: ReviewUnit,
  files: CountedChange[] | undefined,
  targets: Targets,
): ReviewedPart {
  const { name, path, state, round, usd, commit, skippedFor, parked } = part
  const loops = loopsOf([part]).map(({ loop }) => loop)
  const loop = leadingLoop(part)
  const accounts = worked.map(({ account }) => account)
  const needs = needsOfPart(part)
  const exit = parked?.exit ?? loop?.lastExit
  const gate = state === "waiting" && !loop?.question ? ["It needs your approval before it starts."] : []
  const openQuestions = [...gate, ...accounts.flatMap(({ openQuestions }) => openQuestions)]
  const workers = accounts.flatMap((account) =>
    account.workers.flatMap(({ agent, rounds }) => (rounds ? { agent, rounds } : [])),
  )
  return {
    ...{ name, path, id: loop?.id, state, needs, parked: parked !== undefined, skippedFor, round, usd, commit, files },
    reason: needs === "decide" && exit && state !== "waiting" ? withoutPath(reasonOf(exit), path) : undefined,
    usdUnknown: loops.some(({ usdUnknown }) => usdUnknown),
    followUps: loops.flatMap(({ followUps = [] }) => followUps.map(({ text }) => text)),
    ...(workers.length > 0 && { workers }),
    claims: accounts.flatMap(({ claims }) => claims),
    proofs: accounts.flatMap(({ checks }) => checks.flatMap(({ proofs = [] }) => proofs)),
    notes: accounts.flatMap(({ votes }) =>
      votes.flatMap(({ judge, vote }) => vote?.notes?.map((text) => ({ judge, text })) ?? []),
    ),
    rulings: accounts.flatMap(({ rulings }) => rulings),
    openQuestions: loop?.question?.answered ? [] : openQuestions,
    next: commandsFor(part, loop, needs, targets),
  }
}

function leadingLoop(part: PartSummary): LoopSummary | undefined {
  const loops = loopsOf([part]).map(({ loop }) => loop)
  return loops.find((one) => one.state !== "met") ?? loops.at(-1)
}

export function needsOfPart(part: PartSummary): ReviewedPart["needs"] {
  const [{ state, parked }, loop] = [part, leadingLoop(part)]
  if (state === "met") return "nothing"
  if (parked?.retry || loop?.question?.answered) return "open"
  if (parked) return "decide"
  return GOES_ON.includes(state) || (state === "not-yet" && loop && followUpWaits(loop)) ? "open" : "decide"
}

function withoutPath(reason: string, path: string): string {
  return reason.startsWith(`${path}: `) ? reason.slice(path.length + 2) : reason
}

function commandsFor(
  { state, parked, path, loop: single }: PartSummary,
  loop: LoopSummary | undefined,
  needs: ReviewedPart["needs"],
  { whole, own }: Targets,
): ReviewedPart["next"] {
  const self = own ?? (loop ? { target: `--loop ${loop.id}` } : whole)
  const step = (does: string, command: string, on = self, rest = "") => ({
    does,
    command: commandLine(command, on, rest),
  })
  const run = (does: string, rest = "") => step(does, "run", whole, rest)
  const say = (does: string) => step(does, 'say "…"')
  const retry = (does: string) => step(does, `retry ${single?.id ?? shellQuote(path)}`, whole)
  if (needs === "nothing") return [step("See its change", "review", self, "--diff"), say("Ask for a correction")]
  if (needs === "open") return NOT_ENDED.includes(state) ? [] : [run("Go on")]
  if (state === "waiting") {
    const answers =
      loop?.question && takesWords(loop.question)
        ? [say("Answer it")]
        : [step("Say yes", "approve"), step("Or say no", "reject", self, '--reason "…"')]
    if (loop?.running) return answers
    // Words are for a worker, and a question in its last round leaves it none to read them in.
    const spent = loop?.question && takesWords(loop.question) && loop.used.rounds >= (loop.limits?.rounds ?? Infinity)
    if (!spent) return [...answers, run("Then go on")]
    return [...answers, parked ? retry("Then try it again") : run("Then allow N rounds in all", "--rounds N")]
  }
  const look = step(state === "impossible" ? "Read why" : "See its rounds", "log")
  const more = { budget: "--usd N", rounds: "--rounds N" }[state as string]
  if (parked) return [retry("Try it again"), say("Or first give a hint"), look]
  if (state === "impossible") return [look]
  const hint = state === "stalled" ? [say("Give a hint")] : []
  return [
    ...hint,
    more ? run("Allow more, N in all", more) : run(state === "error" ? "Once that is mended" : "Go on"),
    look,
  ]
}
