// The gate on a Claude Code conversation: what to answer to each of its hooks.

import { baselineAt, withSnapshots } from "../../run/check/baseline.js"
import {
  type Conversation,
  forgetOldConversations,
  readConversation,
  treeNow,
  watchIgnored,
  withUsersEdits,
  writeConversation,
} from "../../run/check/conversation.js"
import { treeOfBar } from "../../run/check/prepare.js"
import { startRun } from "../../run/start.js"
import { readSummary } from "../../state/status.js"
import { changedFiles, subjectOf } from "../../state/subject.js"
import { LoopBusy, LoopError } from "../basics.js"
import { locate } from "../find.js"
import { bound, createRedactor, printable } from "../text.js"
import { endingOf, howToAnswer, plural, reasonOf } from "../words.js"
import { type BarChoice, type ChosenCheck, sourceOf, withCheck } from "./choose.js"

export interface HookInput {
  session_id: string
  hook_event_name: "SessionStart" | "UserPromptSubmit" | "Stop"
  source?: string
  stop_hook_active?: boolean
}

interface HookSettings {
  since?: string
  maxBlocks: number
  signal: AbortSignal
}

/** `block` is for the agent, `tell` for the user. */
type StopOutcome = { met: true } | { block: string; tell: string } | { tell: string }

type HookReply = { decision: "block"; reason: string } | { systemMessage: string }

const MAX_REASON_CHARS = 9000
const HONESTLY =
  "Do not change tests or checks to get past this. If one is wrong, or you cannot go on, tell the user so."

/** Undefined lets the conversation go on with nothing said. */
export async function answerHook(
  input: HookInput,
  choice: BarChoice,
  settings: HookSettings,
): Promise<HookReply | undefined> {
  const answer = await answerTo(input, choice, settings).catch((error): HookReply => {
    if (error instanceof LoopError)
      return { systemMessage: `untilmet is not checking this conversation. ${error.message}` }
    throw error
  })
  return answer && createRedactor(process.env).json(answer)
}

async function answerTo(input: HookInput, choice: BarChoice, settings: HookSettings): Promise<HookReply | undefined> {
  const { file, loop, goal, check, doneWhen } = choice
  const key = [input.session_id, process.cwd(), file, loop, goal, check, doneWhen]
  const event = input.hook_event_name
  // SessionStart also fires on compacting, in mid-task. A new baseline then would accept the agent's edits to tests.
  const known = event === "SessionStart" && input.source !== "compact" ? undefined : readConversation(key)
  const conversation = known ?? (await begin(choice, settings.since ?? (event === "Stop" ? "HEAD" : undefined)))
  if (event === "Stop") {
    const reply = await stop(conversation, input, choice, settings, (next) => writeConversation(key, next))
    if (reply && "decision" in reply) await watchIgnored(key, conversation.top)
    return reply
  }
  if (event === "SessionStart" && known) return undefined
  const tree = settings.since === undefined ? await withUsersEdits(conversation) : conversation.tree
  const files = conversation.left
    ? subjectOf(
        "",
        [],
        conversation.files.map(([path]) => path),
      ).files
    : conversation.files
  // An interrupted turn has no Stop, and what it changed must not pass for the user's.
  const left = event === "SessionStart" ? await treeNow(conversation.top) : undefined
  const anew = !conversation.ignoredIn
  const ignoredIn = event === "SessionStart" ? undefined : await watchIgnored(key, conversation.top, { anew })
  writeConversation(key, { ...conversation, tree, files, left, ignoredIn, blocks: 0 })
  return undefined
}

/** With no `rev`, the files as they are now are the baseline. */
async function begin(choice: BarChoice, rev: string | undefined): Promise<Conversation> {
  forgetOldConversations()
  const top = await treeOfBar(sourceOf(choice))
  const baseline = rev
    ? await baselineAt(top, rev)
    : { top, tree: await treeNow(top), label: "the start of the conversation" }
  const hasFile = choice.goal === undefined && !choice.check && !choice.doneWhen && !rev
  const file = hasFile ? locate(choice.file, choice).file : undefined
  const inTree = await withSnapshots(top, async (snapshots) => {
    const [name] = snapshots.pathsOf(file ? [file] : [])
    return name && snapshots.read(baseline.tree, name)
  })
  return { ...baseline, blocks: 0, files: subjectOf(top, [], file && !inTree ? [file] : []).files }
}

async function stop(
  conversation: Conversation,
  input: HookInput,
  choice: BarChoice,
  { since, maxBlocks, signal }: HookSettings,
  save: (next: Conversation) => void,
): Promise<HookReply | undefined> {
  const blocks = input.stop_hook_active ? conversation.blocks : 0
  // Saved first, so that a check which is killed cannot move the baseline.
  save({ ...conversation, blocks, left: undefined })
  const outcome = await outcomeOf(conversation, choice, signal)
  if ("block" in outcome && blocks < maxBlocks) {
    save({ ...conversation, blocks: blocks + 1, left: undefined })
    return { decision: "block", reason: `${bound(printable(outcome.block), MAX_REASON_CHARS)}\n\n${HONESTLY}` }
  }
  const left = await treeNow(conversation.top)
  // Work that was met, its new tests included, is the baseline for what is asked next.
  const moved = "met" in outcome &&
    since === undefined && { tree: left, label: "the last time that the bar was met", ignoredIn: undefined }
  save({ ...conversation, ...moved, blocks: 0, left })
  if ("met" in outcome) return undefined
  const gaveUp = "block" in outcome ? `The agent was sent back ${plural(blocks, "time")}, and may now stop. ` : ""
  return { systemMessage: `untilmet: the bar is NOT met. ${gaveUp}${bound(printable(outcome.tell), 2000)}` }
}

async function outcomeOf(conversation: Conversation, choice: BarChoice, signal: AbortSignal): Promise<StopOutcome> {
  const [changed] = changedFiles(conversation)
  if (changed)
    return {
      block: `${changed} is the bar, and it was changed. Put it back as it was.`,
      tell: `${changed} was changed.`,
    }
  return withCheck(choice, conversation, async (chosen) => {
    try {
      return await verify(chosen, signal)
    } catch (error) {
      if (error instanceof LoopBusy) return { tell: `It could not be checked. ${error.problem}` }
      if (!(error instanceof LoopError)) throw error
      // If this only told the user, an agent could end its turn by deleting the test runner.
      return { block: `The checks cannot start. ${error.message}`, tell: error.message }
    }
  })
}

async function verify({ spec, located, options }: ChosenCheck, signal: AbortSignal): Promise<StopOutcome> {
  const exit = await startRun(spec, { ...options, signal }).done()
  const [ending, reason] = [endingOf(exit), reasonOf(exit)]
  const { question, verdict } = readSummary(located.dir)
  if (ending === "met") return { met: true }
  if (ending === "not-yet")
    return {
      block: `The goal's bar is not met yet, so go on working.\n\n${reason}`,
      tell: verdict?.missing.join("\n") || reason,
    }
  if (ending !== "waiting")
    return { tell: ending === "impossible" ? `The judges find it impossible: ${reason}` : reason }
  const tell = `${reason}\n${howToAnswer(located.target, question)}`
  if (question?.kind !== "ruling") return { tell }
  return {
    tell,
    block: `${reason}\n\nOnly the user can allow that. Unless they asked for it, undo it and meet the checks as they were.`,
  }
}
