import { isAbsolute, relative, resolve, sep } from "node:path"
import { type Citable, verifyCitations } from "../checks/judge/citations.js"
import { type JudgeBrief, judgePrompt } from "../checks/judge/prompt.js"
import { formFor, InvalidVote, parseVote, voteSchema } from "../checks/judge/vote.js"
import type { Ballot } from "../core/ballots.js"
import type { SeatResult } from "../core/events.js"
import { stepOf } from "../core/ladder.js"
import { affordableVotes } from "../core/limits.js"
import type { Exit, Vote } from "../core/results.js"
import { formatDuration } from "../plan/duration.js"
import { stateHome } from "../state/home.js"
import { inTree } from "../workspace/names.js"
import { readLimits } from "../workspace/sandbox/limits.js"
import type { Confinement } from "../workspace/sandbox.js"
import { fileAt } from "../workspace/trees.js"
import { openView, type View } from "../workspace/view.js"
import { briefFor } from "./brief.js"
import { attemptOf, type RunContext, spend, stateOf, turnContextOf } from "./context.js"
import { takeTurn } from "./fallback.js"
import { type ListedAgent, nameOf } from "./listed.js"
import { hiddenFromAgents } from "./opening.js"
import { agentsAt, type Judge, nameInSeat } from "./panel.js"
import { keepPrompt } from "./prompts.js"
import { mountingOf, withJudgesServices } from "./services.js"
import { openSpeech } from "./speech.js"
import { watch } from "./trees.js"
import { type FailedTry, isSandboxed, type TurnEnd, tryTurn, withScratch } from "./turn.js"
import { exitFor } from "./working.js"

interface Hearing {
  brief: JudgeBrief
  /** Absolute paths that no judge may read. */
  hidden: string[]
  /** Holds the copy of the transcript. */
  scratch: string
}

/** A seat's outcome; with neither `cast` nor `exit`, it was cancelled or ran out of money, and is still unheard. */
interface Heard {
  cast?: SeatResult
  exit?: Exit
  reviewer?: { name: string; conversation: string }
}

/** One of the agents listed for a seat. */
interface Voter extends ListedAgent {
  name: string
  reviewer?: string
}

/** One seat while it is being heard. */
interface Seat {
  /** Those who may still be asked. */
  voters: Voter[]
  conversations: Record<string, string>
  /** What was wrong with each one's last answer. */
  invalid: Map<Voter, string>
}

/** Asks the judges in `seats` side by side. Each vote is on disk as soon as it is in, and none sees another's. */
export async function holdBallot(ctx: RunContext, ballot: Ballot, seats: number[]): Promise<Exit | undefined> {
  const { tree, kind } = attemptOf(ctx)
  if (kind !== "baseline") ctx.reporter.enter("verify")
  const hidden = await hiddenFromAgents(ctx)
  // The core asks again for the seats that are left out, if money remains.
  const affordable = seats.slice(0, affordableVotes(stateOf(ctx), turnContextOf(ctx).usdLeft()))
  // An unconfined judge can reach the real tree. The look that follows every vote voids the verdict if it did.
  if (!isSandboxed(ctx.sandbox, ctx.setup.plan.judges.permissions)) await watch(ctx, tree)
  return withScratch(async (scratch) => {
    const hearing = { brief: await briefFor(ctx, ballot, hidden, scratch), hidden, scratch }
    const settled = await Promise.allSettled(affordable.map((seat) => hearSeat(ctx, hearing, seat)))
    const failure = settled.find((result) => result.status === "rejected")
    if (failure) throw failure.reason
    return settled.flatMap((result) => (result.status === "fulfilled" && result.value) || [])[0]
  })
}

async function hearSeat(ctx: RunContext, hearing: Hearing, seat: number): Promise<Exit | undefined> {
  const { ballot } = hearing.brief
  const judge = judgeAt(ctx, ballot, seat)
  const { cast, exit, reviewer } = await hear(ctx, hearing, judge)
  if (!cast) return exit
  ctx.journal.record({ type: "voted", ballot: ballot.id, seat, cast, reviewer })
  ctx.reporter.emit({ type: "vote", ballot: ballot.id, ...cast }, cast.judge)
  return undefined
}

function judgeAt({ setup, redactor }: RunContext, ballot: Ballot, seat: number): Judge {
  const { panel, auditor, arbiter } = setup
  const { kind } = ballot.about
  const rules = kind === "ruling" || kind === "dispute"
  const judge = kind === "audit" ? auditor : ((rules ? arbiter : undefined) ?? panel[seat % panel.length])
  if (!judge) throw new Error(`Nobody sits in seat ${seat} of ${ballot.id}.`)
  const name = redactor.text(judge.name)
  if (judge === arbiter) return { ...judge, name }
  if (kind === "audit") return { ...judge, name: `the auditor, ${name}`, reviewer: undefined }
  // Further votes drawn from the same judge are independent ones, so they do not share a reviewer's conversation.
  const lap = Math.floor(seat / panel.length)
  return lap === 0 ? { ...judge, name } : { ...judge, name: `${name} (vote ${lap + 1})`, reviewer: undefined }
}

/** An invalid vote, a crash or a time-out is asked again once. Then the next agent listed is asked, or it is silence. */
async function hear(ctx: RunContext, hearing: Hearing, judge: Judge): Promise<Heard> {
  const listed = agentsAt(judge, stepOf(stateOf(ctx)))
  const seat: Seat = {
    voters: listed.map((one) => ({
      ...one,
      name: ctx.redactor.text(nameInSeat(judge, one)),
      reviewer: judge.reviewer,
    })),
    conversations: { ...stateOf(ctx).conversations },
    invalid: new Map(),
  }
  let silence = { judge: judge.name, silence: "" }
  let kept: Heard["reviewer"]
  for (let crashes = 0; seat.voters.length > 0 && crashes < 2; ) {
    if (silence.silence) ctx.reporter.warn(`${judge.name} is asked again: ${silence.silence}`)
    const { end, voter, read } = await askSeat(ctx, hearing, seat)
    if (end.outcome === "trouble" && !end.fatal) {
      silence = { judge: judge.name, silence: end.message }
      crashes++
    } else if (end.outcome === "trouble" || (end.outcome === "cut" && (end.by === "cancel" || end.by === "deadline")))
      return { exit: exitFor(end) }
    if (!voter) return {}
    if (end.outcome !== "trouble") {
      const name = conversationKey(voter)
      if (voter.reviewer && end.conversation) seat.conversations[name] = end.conversation
      const conversation = voter.reviewer && seat.conversations[name]
      kept = conversation ? { name, conversation } : undefined
      const who = { judge: voter.name, ...(listed.length > 1 && { agent: ctx.redactor.text(nameOf(voter)) }) }
      try {
        if (end.outcome === "cut" && end.by === "timeout")
          throw new InvalidVote(`it did not come within ${formatDuration(ctx.setup.plan.limits.timeoutMs ?? 0)}`)
        return { cast: { ...who, vote: ctx.redactor.json(await read(end.text)) }, reviewer: kept }
      } catch (error) {
        if (!(error instanceof InvalidVote)) throw error
        if (end.outcome === "cut" && end.by === "budget") return {}
        silence = { ...who, silence: `no valid vote: ${error.message}` }
      }
    }
    if (seat.invalid.has(voter)) seat.voters = seat.voters.filter((other) => other !== voter)
    seat.invalid.set(voter, silence.silence)
  }
  return { cast: { ...silence, silence: ctx.redactor.text(silence.silence) }, reviewer: kept }
}

/** Puts the question to the first of the seat's agents that can answer. `read` throws an InvalidVote. */
async function askSeat(
  ctx: RunContext,
  hearing: Hearing,
  { voters, conversations, invalid }: Seat,
): Promise<{ end: TurnEnd; voter?: Voter; read(text: string): Promise<Vote> }> {
  const { brief } = hearing
  const rows = brief.rows?.map(({ name }) => name)
  let read = (_text: string): Promise<Vote> => Promise.reject(new InvalidVote("nobody was asked"))
  const { agent: voter, ...end } = await takeTurn(turnContextOf(ctx), {
    agents: voters,
    tries: 1,
    async attempt(voter) {
      const form = formFor(brief.ballot, voter.adapter.model, rows)
      const { prompt, citable } = judgePrompt(brief, form, invalid.get(voter))
      const { end, viewTop } = await judgeTurn(ctx, hearing, voter, {
        prompt: ctx.redactor.text(prompt),
        schema: voteSchema(form),
        conversation: conversations[conversationKey(voter)],
      })
      read = async (text) => {
        const vote = parseVote(text, form)
        if (form.strict && vote.ok) await verifyCitations(vote, citableOf(ctx, brief, citable, viewTop))
        return vote
      }
      return end
    },
  })
  return { end, voter, read }
}

/** One turn, in a view of its own that is thrown away afterwards. */
async function judgeTurn(
  ctx: RunContext,
  { brief, hidden, scratch }: Hearing,
  { adapter, name, model, reviewer }: Voter,
  { prompt, schema, conversation }: { prompt: string; schema: object; conversation?: string },
): Promise<{ end: TurnEnd | FailedTry; viewTop: string }> {
  const { tree, round } = attemptOf(ctx)
  const { permissions } = ctx.setup.plan.judges
  keepPrompt(ctx, `${brief.ballot.id} ${name}`, prompt)
  // Claude Code and Codex can be told to load nothing from the tree. For any other judge its instructions are renamed.
  const isolated = adapter.model && ["claude", "codex"].includes(adapter.name)
  const view = await openView(ctx.snapshots, tree, {
    hide: [...hidden, ...outOfReach(ctx)],
    inert: !isolated,
    keep: [...brief.attachments.images, ...brief.attachments.texts, ...brief.attachments.rest].map(({ path }) => path),
    mountWith: adapter.inProcess ? undefined : mountingOf(ctx),
    serves: ctx.setup.plan.services !== undefined,
    // Agents file conversations by folder, so the user's own `--continue` would pick up a reviewer's.
    ownFolder: reviewer !== undefined,
  })
  try {
    const confinement = await viewConfinement(ctx, view, hidden, [scratch])
    const end = await withJudgesServices(ctx, { adapter, confinement, view }, (env, note) =>
      tryTurn(
        { ...turnContextOf(ctx), env },
        {
          prompt: prompt + note,
          ...{ adapter, model, permissions, round, role: "verify", cwd: view.cwd },
          confinement,
          options: {
            schema,
            images: brief.attachments.images.map(({ path }) => path),
            ...(reviewer && { conversation: { id: conversation } }),
          },
          speech: openSpeech(ctx.redactor, (event) => ctx.reporter.emit(event, name)),
          spend: (cost) => spend(ctx, name, cost, name),
        },
      ),
    )
    return { end, viewTop: view.top }
  } finally {
    await view.dispose()
  }
}

/** What holds an agent, or a command of its own, in a view. `shown` are further folders that it may only read. */
export async function viewConfinement(
  ctx: RunContext,
  view: View,
  hidden: string[],
  shown: string[] = [],
): Promise<Confinement> {
  return {
    ...ctx.confinement.grants,
    workTree: view.top,
    mount: view.mount,
    write: true,
    writable: [],
    readOnly: [
      ctx.snapshots.top,
      // A folder that only holds the tree is as open to a judge as to the worker. The bar in it is not.
      ...(inTree(ctx.setup.root, ctx.snapshots.top) ? [] : [ctx.setup.root]),
      ...shown,
      ...(await ctx.guard.readOnly()).filter((path) => !path.startsWith(ctx.snapshots.top + sep)),
    ],
    hidden: [stateHome(ctx.env), ...(await ctx.confinement.withHistory(hidden)), ...outOfReach(ctx)],
    visible: [ctx.snapshots.top],
  }
}

/** The paths under `cannot reach`. A relative one means the real tree's, and so its copy in the view too. */
export function outOfReach({ setup: { plan, workspace }, env }: RunContext): string[] {
  return plan.sandbox ? readLimits(plan.sandbox, { workTree: workspace, env }).hidden : []
}

function citableOf(ctx: RunContext, { attachments }: JudgeBrief, shown: string[], viewTop: string): Citable {
  const { top, store } = ctx.snapshots
  const { tree } = attemptOf(ctx)
  const inTree = (path: string): string[] =>
    isAbsolute(path)
      ? [relative(viewTop, path), relative(top, path)]
      : [relative(top, resolve(ctx.setup.workspace, path)), path]
  return {
    shown: shown.map(ctx.redactor.text),
    images: [...attachments.images, ...attachments.rest].map(({ path }) => path),
    read(path) {
      const candidates = inTree(path).filter((each) => each && !each.startsWith("..") && !each.includes("\0"))
      const entry = candidates.map((each) => fileAt(store, tree, each.replaceAll(sep, "/"))).find(Boolean)
      return entry && store.read(entry.id)
    },
  }
}

/** A conversation belongs to one program, so a reviewer that moves to another starts a new one. */
function conversationKey({ name, adapter }: Voter): string {
  return `${name} on ${adapter.model ? adapter.name.split(" ")[0] : "its own program"}`
}
