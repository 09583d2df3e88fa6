import { join, resolve } from "node:path"
import type { Work } from "../core/events.js"
import { stepOf } from "../core/ladder.js"
import type { Exit } from "../core/results.js"
import { asksToPush } from "../git/push-request.js"
import { formatDuration } from "../plan/duration.js"
import type { Permissions } from "../plan/plan.js"
import { plural } from "../plan/wording.js"
import { bound } from "../process/output.js"
import { writeWhole } from "../state/files.js"
import { stateHome } from "../state/home.js"
import { FILES } from "../state/paths.js"
import { attemptOf, notesDir, type RunContext, spend, stateOf, turnContextOf } from "./context.js"
import { type ListedTurn, takeTurn } from "./fallback.js"
import { ignoredWorkNotice } from "./ignored-work.js"
import { nameOf, onModel } from "./listed.js"
import { hiddenFromAgents } from "./opening.js"
import { keepPrompt } from "./prompts.js"
import { withTurnServices } from "./services.js"
import { readText } from "./setup.js"
import { openSpeech } from "./speech.js"
import { watched } from "./trees.js"
import { isSandboxed, type TurnEnd, tryTurn } from "./turn.js"
import { workerPrompt, workerRequestIn } from "./worker-prompt.js"

const NOTE_CHARS = 12_000

/** A turn of its own for the plan, where it needs approval, a hook or another model. */
export async function plan(ctx: RunContext): Promise<Exit | undefined> {
  const { root, plan } = ctx.setup
  if (plan.context.planFile) {
    ctx.journal.record({ type: "planned", plan: noteOf(ctx, readText(resolve(root, plan.context.planFile))) })
    return undefined
  }
  const { result: end } = await workerTurn(ctx, "plan", plan.worker.planModel, "read")
  if (end.outcome === "finished") ctx.journal.record({ type: "planned", plan: noteOf(ctx, end.text) })
  if (end.outcome !== "cut" || end.by !== "timeout") return exitFor(end)
  return { settled: false, cause: "error", reason: "The planning turn ran out of time. Allow more with --timeout." }
}

export async function work(ctx: RunContext): Promise<Exit | undefined> {
  const { worker, cycle, limits } = ctx.setup.plan
  const { kind, round, tree: before } = attemptOf(ctx)
  const finishing = kind === "finish"
  const startedAt = Date.now()
  const model = finishing ? worker.fastModel : cycle.act ? undefined : worker.planModel
  const {
    result: end,
    tree,
    notices,
  } = await workerTurn(ctx, finishing ? "finish" : "act", model, cycle.act ? worker.permissions : "read")
  if (end.outcome === "trouble" || (end.outcome === "cut" && (end.by === "cancel" || end.by === "deadline"))) {
    // The round stays open, and whoever reads it before the next run sees what it has changed so far.
    if (tree !== before) ctx.journal.record({ type: "looked", tree, bar: stateOf(ctx).bar, notices })
    return exitFor(end)
  }

  ctx.reporter.enter("handoff")
  const note = noteOf(ctx, end.text)
  const report: Work = { note }
  if (end.outcome === "cut") report.cut = end.by === "timeout" ? "timeout" : "budget"
  else if (!finishing)
    report.plea = end.blocked
      ? { kind: "blocked", text: noteOf(ctx, end.blocked) }
      : workerRequestIn(note, tree === before)
  if (report.cut === "timeout") {
    const notice = `The worker's turn was stopped after ${formatDuration(limits.timeoutMs ?? 0)}. What it left is verified all the same.`
    ctx.reporter.warn(notice)
    notices.push(notice)
  }
  const unseen = tree === before && !finishing ? await ignoredWorkNotice(ctx, startedAt) : undefined
  if (unseen) {
    ctx.reporter.warnOnce(unseen)
    notices.push(ctx.redactor.text(unseen))
  }
  if (note && !finishing) writeWhole(join(ctx.dir, FILES.note(round)), `${note}\n`)
  ctx.journal.record({ type: "worked", tree, work: report, notices })
  return undefined
}

/** Gives a stalled loop to the agent of its next `when stalled` line. The core then has the best tree put back. */
export function climb(ctx: RunContext, step: number): void {
  const { run, progress } = stateOf(ctx)
  const notice = `No progress in ${plural(progress.flat, "round")}, so ${run.workers?.[step]?.[0]} takes over.`
  ctx.journal.record({ type: "climbed", step, notices: [notice] })
  ctx.reporter.warn(notice)
}

/** `model` is in place of the first worker's own. The other agents listed may not know it. */
async function workerTurn(
  ctx: RunContext,
  task: Parameters<typeof workerPrompt>[1],
  model: string | undefined,
  permissions: Permissions,
): Promise<{ result: TurnEnd; tree: string; notices: string[] }> {
  const { plan, workspace, workers, env } = ctx.setup
  const agents = workers[stepOf(stateOf(ctx))]?.map((one) => (one === workers[0]?.[0] ? onModel(one, model) : one))
  if (!agents) throw new Error("A loop with no worker was asked to work.")
  ctx.reporter.enter("execute")
  const prompt = await workerPrompt(ctx, task)
  keepPrompt(ctx, task, prompt)
  const confinement = {
    ...ctx.confinement.grants,
    workTree: workspace,
    mount: ctx.confinement.mount,
    write: permissions !== "read",
    readOnly: [...(await ctx.guard.readOnly()), ...(ctx.keeper?.readOnly ?? [])],
    hidden: [stateHome(env), ...(await ctx.confinement.withHistory(await hiddenFromAgents(ctx)))],
    visible: [notesDir(ctx)],
  }
  ctx.confinement.noteWork()
  const attempt: ListedTurn["attempt"] = ({ adapter, model }, note) =>
    withTurnServices(ctx, { adapter, confinement }, (env) =>
      tryTurn(
        { ...turnContextOf(ctx), env },
        {
          ...{ adapter, prompt: prompt + note, model, permissions, confinement, role: "execute", cwd: workspace },
          round: attemptOf(ctx).round,
          options: {
            servers: plan.context.servers,
            denyPush: plan.gates.askBefore.some((what) => /\bpush/i.test(what)) && !mayPush(ctx),
          },
          speech: openSpeech(ctx.redactor, ctx.reporter.emit, ctx.reporter.keepPartial),
          spend: (cost) => spend(ctx, adapter.name, cost),
        },
      ),
    )
  const turn = { agents, tries: 3, attempt: recorded(ctx, attempt, agents.length > 1) }
  const hasFreeServices = plan.services !== undefined && !ctx.confinement.ofChecks()
  const confined =
    isSandboxed(ctx.sandbox, permissions) && !agents.some(({ adapter }) => adapter.inProcess) && !hasFreeServices
  const left = await watched(ctx, () => takeTurn(turnContextOf(ctx), turn), { confined })
  return permissions === "read" && !confined ? undoWrites(ctx, left) : left
}

/** Puts on record who begins each try and, where there are `others` to take it over, what one that failed has left. */
function recorded(ctx: RunContext, attempt: ListedTurn["attempt"], others: boolean): ListedTurn["attempt"] {
  let tree = stateOf(ctx).tree
  let first = true
  return async (one, note) => {
    const agent = stateOf(ctx).run.workers && ctx.redactor.text(nameOf(one))
    if (first || others) ctx.journal.record({ type: "working", agent, inProcess: one.adapter.inProcess })
    if (agent) ctx.reporter.emit({ type: "turn", agent })
    first = false
    const end = await attempt(one, note)
    if (!others || !("kind" in end)) return end
    const before = tree
    tree = await ctx.snapshots.take()
    ctx.journal.record({ type: "turn-failed", cause: end.kind, changedFiles: tree !== before })
    return { ...end, acted: end.acted || tree !== before }
  }
}

/** Where nothing could keep a read-only turn from writing, what it wrote is set aside afterwards. */
async function undoWrites<T extends { tree: string; notices: string[] }>(ctx: RunContext, left: T): Promise<T> {
  const { tree } = stateOf(ctx)
  if (left.tree === tree) return left
  await ctx.guard.watch(left.tree)
  const { saved } = await ctx.snapshots.restore(tree)
  await ctx.guard.release(tree)
  const notice = "The tree changed during a read-only turn, and was put back."
  ctx.reporter.warn(`${notice} \`loop restore ${saved.slice(0, 12)}\` brings the change back.`)
  return { ...left, tree, notices: [...left.notices, notice] }
}

/** Whether a person has just approved the worker's own question about pushing. */
function mayPush(ctx: RunContext): boolean {
  const { granted } = stateOf(ctx)
  return granted !== undefined && asksToPush(granted)
}

function noteOf(ctx: RunContext, text: string): string {
  return bound(ctx.redactor.text(text).trim(), NOTE_CHARS)
}

/** The exit that a turn forces. A cancel or a spent budget is for the driver and the core to see. */
export function exitFor(end: TurnEnd): Exit | undefined {
  if (end.outcome === "trouble") return { settled: false, cause: "error", reason: end.message }
  if (end.outcome !== "cut" || end.by !== "deadline") return undefined
  return { settled: false, cause: "yield", reason: "The agent cannot be used again before the deadline." }
}
