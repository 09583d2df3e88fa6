import { join } from "node:path"
import { adapterFor } from "../../agents/adapters.js"
import { detectTestCommand } from "../../checks/detect.js"
import { detectServer } from "../../checks/detect-server.js"
import { dollars, exact } from "../../core/limits.js"
import { parseLoopText } from "../../language/load.js"
import { withProjectLines } from "../../language/project-lines.js"
import { formatDuration } from "../../plan/duration.js"
import { noFunctions } from "../../plan/functions.js"
import type { AgentRef, LoopPlan } from "../../plan/plan.js"
import { bound } from "../../process/output.js"
import { createRedactor } from "../../process/redact.js"
import { createSpawn } from "../../process/spawn.js"
import type { ContentEvent } from "../../state/events.js"
import { stateHome } from "../../state/home.js"
import { detectSandbox } from "../../workspace/sandbox.js"
import { openSnapshots } from "../../workspace/snapshots.js"
import { openView, type View } from "../../workspace/view.js"
import { takeTurn } from "../fallback.js"
import { listedAgent } from "../listed.js"
import { openSpeech } from "../speech.js"
import { type Cost, type Turn, type TurnContext, type TurnEnd, tryTurn, withScratch } from "../turn.js"
import { type DraftTask, draftPrompt, PROPOSAL_SCHEMA } from "./prompt.js"
import { type Draft, review } from "./review.js"

export interface DraftRequest {
  goal: string
  /** The project folder, and the names that the two files will have in it. */
  root: string
  file: string
  scorecardFile: string
  agent: AgentRef
  model?: string
  /** For all tries together. */
  usd: number | null
  timeoutMs: number | null
  env: NodeJS.ProcessEnv
  signal: AbortSignal
  emit(event: ContentEvent): void
}

export type DraftOutcome = { draft: Draft } | { cause: "budget" | "cancel" | "error"; reason: string }

export interface DraftSpend {
  usd: number
  usdUnknown: boolean
}

const MAX_TRIES = 3

/** Has an agent study a disposable copy of the project and propose a loop. It writes nothing and runs no check. */
export async function draftLoop(request: DraftRequest): Promise<DraftOutcome & DraftSpend> {
  const { root, env, model } = request
  adapterFor(request.agent, noFunctions()).verify({ workspace: root, env, model, servers: [] })
  return withScratch(async (scratch) => {
    const snapshots = await openSnapshots({
      workspace: root,
      treeDir: join(scratch, "tree"),
      loopDir: join(scratch, "loop"),
    })
    const tree = await snapshots.baseline()
    const view = await openView(snapshots, tree)
    try {
      const drafted = await converse(request, view, snapshots.top, scratch)
      const changed = (await snapshots.changes(tree, await snapshots.peek())).map(({ path }) => path)
      if (changed.length > 0)
        request.emit({
          type: "warning",
          message: `Your files changed while the agent studied its copy: ${bound(changed.join(", "), 500)}. If that was not you, look them over.`,
        })
      const loop = "draft" in drafted && drafted.draft.loop
      if (loop) {
        loop.text = await withProjectLines(loop.text, root, env)
        // The commands of the added lines are shown to the user with the rest.
        loop.plan = parseLoopText(loop.text, request.file) as LoopPlan
      }
      return drafted
    } finally {
      await view.dispose()
    }
  })
}

async function converse(
  request: DraftRequest,
  view: View,
  top: string,
  scratch: string,
): Promise<DraftOutcome & DraftSpend> {
  const { env, model, root, scorecardFile, emit } = request
  const redactor = createRedactor(env)
  const { context, spend, spent } = await openTurnContext(request, view)
  const task: DraftTask = {
    goal: request.goal,
    scorecardFile,
    testCommand: detectTestCommand(root),
    server: detectServer(root)?.command,
  }
  const drafter = listedAgent({ agent: request.agent, model }, noFunctions())
  let conversation: string | undefined
  for (let round = 1; ; round++) {
    const turn: Turn = {
      // In a judge's role it loads no hooks or instructions from the tree, and answers in JSON.
      ...{ role: "verify", permissions: "read", round, model, spend, cwd: view.cwd },
      adapter: drafter.adapter,
      prompt: redactor.text(draftPrompt(task)),
      confinement: {
        workTree: view.top,
        write: true,
        writable: [],
        readOnly: [top],
        hidden: [stateHome(env)],
        visible: [top],
      },
      options: { schema: PROPOSAL_SCHEMA, conversation: { id: conversation } },
      speech: openSpeech(redactor, emit),
    }
    const end = await takeTurn(context, { agents: [drafter], tries: 2, attempt: () => tryTurn(context, turn) })
    if (end.outcome === "trouble") return { cause: "error", reason: redactor.text(end.message), ...spent }
    if (end.outcome === "cut" && end.by === "cancel")
      return { cause: "cancel", reason: "The draft was stopped.", ...spent }
    // The answer that used up the budget is paid for, and may be whole.
    const reviewed = review(end.text, { ...request, scratch, redact: redactor.text })
    if (!("mistakes" in reviewed)) return { draft: reviewed, ...spent }
    if (end.outcome === "cut") return { ...cutShort(end, request, spent), ...spent }
    const mistakes = redactor.text(bound(reviewed.mistakes.join("\n"), 4000))
    if (round === MAX_TRIES)
      return {
        cause: "error",
        reason: `No usable draft in ${MAX_TRIES} tries. The last had these mistakes:\n${mistakes}`,
        ...spent,
      }
    emit({ type: "warning", message: `The draft goes back to the agent:\n${mistakes}` })
    task.rejected = { answer: bound(end.text, 20_000), mistakes: reviewed.mistakes.slice(0, 50) }
    conversation = end.conversation ?? conversation
  }
}

async function openTurnContext(
  request: DraftRequest,
  view: View,
): Promise<{ context: TurnContext; spent: DraftSpend; spend(cost?: Cost): void }> {
  const { env, usd, signal, timeoutMs } = request
  const warn = (message: string): void => request.emit({ type: "warning", message: createRedactor(env).text(message) })
  const sandbox = detectSandbox(env)
  if (sandbox.kind === "none")
    warn(`There is no sandbox (${sandbox.why}), so a change to your own files could only be noticed afterwards.`)
  const spent: DraftSpend = { usd: 0, usdUnknown: false }
  let onSpend = (): void => {}
  return {
    spent,
    spend(cost) {
      const step = cost?.usd ?? null
      if (step === null && !spent.usdUnknown && usd !== null)
        warn("The agent's spend is unknown, so the cost cap cannot be held.")
      spent.usdUnknown ||= step === null
      spent.usd = exact(spent.usd + (step ?? 0))
      onSpend()
    },
    context: {
      ...{ env: view.env(env), signal, warn, sandbox, timeoutMs, spawn: createSpawn() },
      usdLeft: () => (usd === null ? null : usd - spent.usd),
      onSpend(listener) {
        onSpend = listener
        return () => {}
      },
    },
  }
}

function cutShort(
  { by }: TurnEnd & { outcome: "cut" },
  { usd, timeoutMs }: DraftRequest,
  spent: DraftSpend,
): DraftOutcome {
  return by === "budget"
    ? {
        cause: "budget",
        reason: `The budget is spent with no usable draft: ${dollars(spent.usd)} of ${dollars(usd ?? 0)}. Allow more with --usd.`,
      }
    : { cause: "error", reason: `No draft came within ${formatDuration(timeoutMs ?? 0)}. Allow longer with --timeout.` }
}
