export type { LoopCheckOptions, LoopCheckResult } from "./api/check/library.js"
export type { FlowConfig, LoopDefinition, PartSpec, PipelineConfig, StepConfig } from "./api/definition.js"
export type { LoopExplanation } from "./api/explain.js"
export type { AgentDefinition, AgentStatic, LoopStatic } from "./api/library.js"
export { Agent, Loop } from "./api/library.js"
export type { LoggedAttempt, LogOptions, LoopLog } from "./api/log.js"
export type { Restored } from "./api/restore.js"
export type { RetryResult } from "./api/retry.js"
export type { Review, ReviewOptions } from "./api/review.js"
export type { ReviewedPart } from "./api/review-part.js"
export type { ListedLoop } from "./api/status.js"
export type { AnswerOptions, AnswerResult, SayResult, StopResult } from "./api/steer.js"
export type { EnvOptions, StoredLoop } from "./api/stored-loop.js"
export { type AuditOptions, type AuditReport, audit } from "./audit/index.js"
export type { Ending } from "./core/endings.js"
export type { Answer, Question } from "./core/events.js"
export type { Exit, Finding, InterruptCause, Verdict, Vote } from "./core/results.js"
export { LoopBusy, LoopError } from "./errors.js"
export type { AgentCtx, AgentFunction, CheckCtx, CheckFunction, PromptCtx, WorkerReport } from "./plan/callbacks.js"
export type {
  AgentChoiceSpec,
  AgentConfig,
  AgentLimits,
  AgentSpec,
  CheckSpec,
  Duration,
  ExecuteSpec,
  HookSpec,
  JudgeSpec,
  JudgesSpec,
  Limits,
  LoopConfig,
  NeedSpec,
  NotifySpec,
  Prompt,
  SandboxSpec,
  ServiceSpec,
  VerifySpec,
} from "./plan/config.js"
export type { Permissions } from "./plan/plan.js"
export type { Receipt } from "./receipt/receipt.js"
export type { Run, RunOptions } from "./run/options.js"
export type { AgentRun, AgentRunOptions } from "./run/pass.js"
export type {
  AgentEvent,
  AgentEventEnvelope,
  AgentExit,
  CostPayload,
  EventEnvelope,
  LoopEvent,
  Phase,
} from "./state/events.js"
export type { LoopStatus, VerdictWire } from "./state/status.js"
export type { Delivery, LoopState, ParkedPart, PartState, PartSummary } from "./state/summary.js"
