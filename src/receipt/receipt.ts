import { type Composition, own } from "../core/composition/state.js"
import { endingOf } from "../core/endings.js"
import { plural } from "../plan/wording.js"
import { COMPOSITION_FOLD, compositionDir } from "../state/composition.js"
import { type History, readHistory } from "../state/history.js"
import { FORMAT } from "../state/identity.js"
import { replay } from "../state/journal.js"
import { loopsOf } from "../state/parts.js"
import { redactorOfRuns } from "../state/secrets.js"
import { readSummary } from "../state/status.js"
import type { LoopSummary } from "../state/summary.js"
import { type Approval, approvalOf } from "../state/verdict-facts.js"
import { VERSION } from "../version.js"
import { pacer } from "../workspace/pace.js"
import { historyOf, type ListedLoss, readLosses } from "../workspace/saved/notes.js"
import type { Change } from "../workspace/snapshots.js"
import { stepsIn } from "./account.js"
import { type StepReader, stepReader } from "./changes.js"
import { compareWithVerdict } from "./compare.js"
import { evidenceIn, type LoopEvidence, type LoopReceipt } from "./evidence.js"

/** What was verified, as plain JSON. */
export interface Receipt {
  format: number
  /** The release of untilmet that read it. */
  version: string
  id: string
  name: string
  title?: string
  /** The loop is met, and the tree and the bar's files are still those. */
  valid: boolean
  /** Why it is not valid, in a sentence. */
  problem?: string
  /** The files that have changed since the verdict. */
  differences: Change[]
  /** The verified tree, by the hash that git gives the same files. Absent before any verification. */
  tree?: string
  /** The checked-out commit, if its files are exactly that tree. */
  commit?: string
  /** Where a pipeline or flow works in separate trees: those after the first, by their path from its top. */
  otherTrees?: { path: string; tree: string }[]
  bar?: string
  runsAs?: string
  /** With `usdUnknown`, some spend could not be priced: `usd` is then a lower bound, or null if none could. */
  usd: number | null
  usdUnknown: boolean
  /** Some of `usd` is an estimate, for a model with no known price. */
  usdEstimated?: boolean
  /** Given between the parts of a pipeline or flow. */
  approvals: Approval[]
  /** What was there before a run, and was destroyed by it. */
  lost: ListedLoss[]
  /** One for a loop; for a pipeline or flow, each that has run. */
  loops: LoopReceipt[]
}

const NOT_MET = "The loop is not met."

/**
 * Reads the receipt of the loop, pipeline or flow whose state is in `dir`. It takes no lock and executes no config.
 * A caller that follows a loop's history gives it as `ownHistory`, which spares reading the whole journal again.
 */
export async function readReceipt(
  dir: string,
  env: NodeJS.ProcessEnv = process.env,
  ownHistory?: () => History,
): Promise<Receipt> {
  const summary = readSummary(dir)
  const parts = summary.parts ? loopsOf(summary.parts) : [{ loop: summary, path: summary.name }]
  const steps = stepReader(dir)
  const ran: LoopEvidence[] = []
  const pause = pacer()
  for (const part of parts) {
    const evidence = evidenceOf(part, steps, summary.parts ? undefined : ownHistory)
    if (evidence) ran.push(evidence)
    await pause()
  }
  const loops = ran.map(({ receipt }) => receipt)
  const whole = summary.parts && readWhole(dir)
  const { tree, bar } = (whole ? whole.verified : loops[0]) ?? {}
  const unmet = whyNotMet(summary) ?? (tree && (whole || loops[0]?.met) ? undefined : NOT_MET)
  const comparison =
    !unmet && tree ? await compareWithVerdict({ tree, trees: whole?.verified?.trees }, ran, env) : undefined
  const differences = comparison?.differences ?? []
  const changed =
    differences.length > 0 ? `${plural(differences.length, "file")} changed after the verdict.` : undefined
  const problem = unmet ?? (comparison ? changed : "The work tree that was verified is no longer there.")
  const receipt: Receipt = {
    ...{ format: FORMAT, version: VERSION, id: summary.id, name: summary.name, title: summary.title },
    ...{
      valid: !problem,
      problem,
      differences,
      tree: tree || undefined,
      commit: comparison?.commit,
      otherTrees: comparison?.otherTrees,
      bar: bar || undefined,
    },
    runsAs: summary.runsAs,
    usd: summary.usdUnknown && summary.usd === 0 ? null : summary.usd,
    usdUnknown: summary.usdUnknown,
    usdEstimated: summary.usdEstimated,
    approvals: whole?.approvals ?? [],
    lost: readLosses(historyOf(summary)),
    loops,
  }
  // The journal is redacted already; the names of files that changed are not.
  const dirs = ran.map((evidence) => evidence.dir)
  return redactorOfRuns(dirs, env).json(receipt)
}

const evidenceBySummary = new WeakMap<LoopSummary, LoopEvidence>()

/** It is read once for each summary. */
function evidenceOf(
  { loop, path, kind }: { loop: LoopSummary; path: string; kind?: string },
  steps: StepReader,
  read: () => History = () => readHistory(loop.stateDir),
): LoopEvidence | undefined {
  const known = evidenceBySummary.get(loop)
  if (known?.receipt.name === path) return known
  const history = read()
  const evidence = evidenceIn(history, loop.stateDir, path)
  if (!evidence) return undefined
  evidence.receipt.changes = steps.files(stepsIn(history, loop))
  // The goal on record is worded for a worker that has to mend it.
  if (kind === "verify") evidence.receipt.goal = "The parts' command checks all pass on one tree."
  evidenceBySummary.set(loop, evidence)
  return evidence
}

/** What a pipeline or flow recorded between its parts. */
function readWhole(dir: string): Pick<Composition, "verified"> & Pick<Receipt, "approvals"> {
  const answers = new Map<string, Approval>()
  const { state } = replay(compositionDir(dir), COMPOSITION_FOLD, undefined, (entry, before) => {
    const question = entry.type === "answered" && own(before.questions, entry.path)
    if (question) answers.set(entry.path, approvalOf(question, entry))
  })
  const approvals = [...answers].flatMap(([path, approval]) => (own(state.answers, path)?.approved ? [approval] : []))
  return { verified: state.verified, approvals }
}

function whyNotMet({ state, lastExit, unfinished, running }: LoopSummary): string | undefined {
  if (unfinished) return running ? "The loop is still running." : "The loop's last run was cut short."
  if (!lastExit) return "The loop has never run."
  const end = endingOf(lastExit)
  if (end === "impossible") return "The goal was ruled impossible."
  if (end === "waiting") return "The loop is waiting for a person."
  if (end !== "met") return NOT_MET
  return state === "not-yet" ? "The loop was met, and a follow-up has opened it again." : undefined
}
