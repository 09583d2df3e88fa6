// The events that a run's users see. All but `text-delta` are kept in the round's transcript.
import type { Question } from "../core/events.js"
import type { CheckStatus, DiagnosticCounts, Exit, Finding, Measurement, TestCounts, Vote } from "../core/results.js"

export type Phase = "execute" | "handoff" | "verify"

export interface AgentEventEnvelope {
  /** Rises with every event, across all the runs of a loop. */
  seq: number
}

export interface EventEnvelope extends AgentEventEnvelope {
  /** Counts from 1; the first baseline is round 0. */
  round: number
  phase: Phase
  /** On a judge's text, tool calls and cost: which judge. */
  judge?: string
  /** In a pipeline or flow: which part. */
  part?: string
}

/** One step's own spend. */
export interface CostPayload {
  inputTokens: number
  outputTokens: number
  cachedInputTokens: number
  usd: number
  /** The model has no known price, so it was priced as the dearest known one. */
  estimated?: boolean
}

export type ContentEvent =
  /** `partial`: the agent was cut off while writing it. */
  | { type: "text"; text: string; partial?: boolean }
  | { type: "text-delta"; text: string }
  | { type: "reasoning"; text: string }
  | { type: "tool-call"; toolCallId: string; toolName: string; input: unknown }
  | { type: "tool-result"; toolCallId: string; output: unknown }
  | ({ type: "cost" } & CostPayload)
  | { type: "warning"; message: string }

/** The file that holds all `lines` of a check's output, unless they were so many that it too is `cut`. */
export interface KeptOutput {
  file: string
  lines: number
  cut?: true
}

export type LoopEventBody =
  | ContentEvent
  | { type: "phase-start" }
  /** In a loop that lists several workers: this one begins the turn, or takes it over. */
  | { type: "turn"; agent: string }
  | {
      type: "check"
      /** As it is written. */
      check: string
      status: CheckStatus
      summary: string
      /** Bounded. */
      output: string
      /** For a check that did not pass. */
      kept?: KeptOutput
      ms: number
      tests?: TestCounts
      diagnostics?: DiagnosticCounts
      metric?: Measurement
    }
  /** A judge that gave no valid vote has `silence` in place of `vote`. `agent`: which of those listed for its seat. */
  | { type: "vote"; ballot: string; judge: string; agent?: string; vote?: Vote; silence?: string }
  | { type: "finding"; finding: Finding }
  | { type: "question"; question: Question }
  | { type: "verdict"; ok: boolean; impossible: boolean; reason: string }
  | { type: "exit"; exit: Exit; rounds: number; usd: number }

export type LoopEvent = EventEnvelope & LoopEventBody

export type AgentExit =
  { finished: true; reason: string } | { finished: false; cause: "budget" | "cancel" | "error"; reason: string }

export type AgentEvent = AgentEventEnvelope & (ContentEvent | { type: "exit"; exit: AgentExit; usd: number })
