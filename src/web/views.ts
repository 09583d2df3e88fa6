// What the dashboard's routes answer, and what an exported page holds. These shapes are public: add, never change.
import type { GivenAnswer, QuestionInFull } from "../api/questions.js"
import type { LoopSaves } from "../api/saves.js"
import type { ServiceLine } from "../api/services.js"
import type {
  AttemptKind,
  AttemptRecord,
  BarLine,
  CheckResult,
  DiagnosticFile,
  LoopState,
  LoopSummary,
  PartSummary,
  Reading,
  Scorecard,
  SeatResult,
  TurnRecord,
  Work,
} from "../api/types.js"

export type RowState = LoopState | "answered" | "skipped" | "unreadable"

/** A loop in the list. Its texts are cut short. */
export interface LoopRow {
  id: string
  parent?: string
  title: string
  root: string
  goal: string
  standing: RowState
  /** The question, what stands in the way, or why the loop cannot be read. */
  detail: string
  round: number
  usd: number
  usdUnknown: boolean
  checks: { passed: number; total: number }
  /** The first number that the loop tries to move. */
  number?: { label: string; first: number; last: number; max?: number; target?: number } & Pick<
    Reading,
    "better" | "kind"
  >
  updatedAt: number
}

/** `revision` is where the stream of changes takes over. */
export interface LoopList {
  revision: number
  loops: LoopRow[]
  removed: string[]
}

export interface LoopView extends LoopRow {
  /** Names this history; `--fresh` and a changed goal start another. */
  history: string
  running: boolean
  /** The latest round that was begun. */
  latest: number
  limits?: { rounds: number | null; usd: number | null }
  used: { rounds: number; usd: number }
  worker?: string
  judges: string[]
  bar: BarLine[]
  question?: QuestionInFull
  /** Why the run ended, where `detail` holds a question that it did not end for. */
  ending?: string
  answers: GivenAnswer[]
  services: ServiceLine[]
  saves: LoopSaves
  /** Notes that the worker has yet to get. */
  notes: string[]
  /** What people asked for once it was met. */
  followUps: NonNullable<LoopSummary["followUps"]>
  /** A note sent now would be one. */
  takesFollowUp: boolean
  /** What to do next, with commands between backticks. */
  next?: string
  /** The command that goes on with a loop that is not running. */
  resume?: string
  attempts: AttemptLine[]
  /** Under `keep the best`, or after a rollback: the index of the attempt whose files are kept. */
  kept?: number
  series: Series[]
  scorecards: Scorecard[]
  stages?: Stage[]
}

export interface AttemptLine {
  kind: AttemptKind
  round: number
  outcome: "met" | "impossible" | "not yet" | "under way" | "measured"
  rolledBack: boolean
}

/** `values` has one entry for each of the loop's attempts. */
export interface Series {
  label: string
  kind: Exclude<Reading["kind"], "row"> | "tests" | "checks" | "spend"
  values: (number | null)[]
  better: Reading["better"]
  target?: number
  max?: number
  dissent?: Scorecard["dissent"]
}

/** A part of a pipeline or flow. One that has run is a loop of its own, under `id`. */
export interface Stage extends Pick<PartSummary, "kind" | "name" | "path" | "skippedFor"> {
  standing: RowState
  /** The run went on without it. With `retry`, a run is to take it up again. `saved`: it had work, which is kept. */
  parked?: { retry: boolean; saved: boolean }
  row?: LoopRow
  stages?: Stage[]
}

type AsRecorded = "startedAt" | "endedAt" | "tree" | "usd" | "verdict" | "missing" | "findings" | "rulings"

export interface AttemptView extends AttemptLine, Pick<AttemptRecord, AsRecorded | "said" | "notices" | "plan"> {
  checks: (Omit<CheckResult, "log" | "failing" | "diagnosticFiles"> & { output: string })[]
  ballots: { id: string; casts: SeatResult[] }[]
  /** Who worked, in order. */
  turns: (Partial<TurnRecord> & Pick<TurnRecord, "agent">)[]
  /** The worker's report: a claim, not evidence. */
  claim?: Work
  /**
   * What the judges were shown. `name` asks for the copy. `before` is the latest earlier image at that `path`, or a
   * round that may have had one and was pruned; `previous` is that image's round.
   */
  images: { name: string; path: string; previous?: number; before?: EarlierImage }[]
  /** Its round's transcript, check output and images were deleted. */
  pruned: boolean
}

export interface EarlierImage extends Pick<AttemptView, "round" | "pruned"> {
  /** The attempt's name. */
  attempt: string
  name?: string
}

export interface CheckDiagnostics extends Pick<CheckResult, "unseen"> {
  check: string
  counts: NonNullable<CheckResult["diagnostics"]>
  /** From the same tool, in the attempt of that name. */
  before?: CheckDiagnostics["counts"] & { attempt: string }
  /** Absent where no list was kept. */
  files?: DiagnosticFile[]
}

/** The message that the worker is still writing. */
export interface PartialMessage {
  round: number
  text: string
}

/** All that an exported page shows: the answers of the routes under `/api/v1/`, by path, with images as data URLs. */
export interface Bundle {
  id: string
  exportedAt: number
  answers: Record<string, unknown>
}
