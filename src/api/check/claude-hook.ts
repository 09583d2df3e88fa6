// The gate on a Claude Code conversation: what to answer to each of its hooks.

import { existsSync } from "node:fs"
import { join } from "node:path"
import { hashOf } from "../../plan/hash.js"
import { baselineAt, withSnapshots } from "../../run/check/baseline.js"
import {
  type Conversation,
  forgetOldConversations,
  readConversation,
  releaseIgnored,
  type StopOutcome,
  stampOf,
  treeNow,
  watchIgnored,
  withUsersEdits,
  writeConversation,
} from "../../run/check/conversation.js"
import { treeOfBar } from "../../run/check/prepare.js"
import { branchTips, otherWorktree, startOf } from "../../run/check/worktree.js"
import { startRun } from "../../run/start.js"
import { readSummary } from "../../state/status.js"
import { changedFiles, subjectOf } from "../../state/subject.js"
import { inTree } from "../../workspace/names.js"
import { realPath } from "../../workspace/repository.js"
import { LoopBusy, LoopError } from "../basics.js"
import { locate } from "../find.js"
import { bound, createRedactor, printable } from "../text.js"
import { endingOf, howToAnswer, plural, reasonOf } from "../words.js"
import { type BarChoice, type ChosenCheck, sourceOf, withCheck } from "./choose.js"

export interface HookInput {
  session_id: string
  hook_event_name: "SessionStart" | "UserPromptSubmit" | "Stop"
  /** Where the agent's shell is. */
  cwd?: string
  source?: string
  prompt?: string
  background_tasks?: unknown[]
  stop_hook_active?: boolean
}

interface HookSettings {
  since?: string
  maxBlocks: number
  signal: AbortSignal
}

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

async function answerTo(input: HookInput, given: BarChoice, settings: HookSettings): Promise<HookReply | undefined> {
  const { file, loop, goal, check, doneWhen } = given
  const keyHere = () => [input.session_id, process.cwd(), file, loop, goal, check, doneWhen]
  const first = keyHere()
  const { choice, worktree } = await follow(given, input.cwd)
  const key = keyHere()
  const event = input.hook_event_name
  // SessionStart also fires on compacting, in mid-task. A new baseline then would accept the agent's edits to tests.
  const starts = event === "SessionStart" && input.source !== "compact"
  const known = starts ? undefined : readConversation(key)
  const firstCommit = async (): Promise<string | undefined> => {
    if (worktree && !starts) return startOf(worktree, readConversation(first)?.tips ?? [])
    return event === "Stop" ? "HEAD" : undefined
  }
  const conversation = known ?? (await begin(choice, settings.since ?? (await firstCommit())))
  if (event === "Stop") {
    const reply = await stop(conversation, input, choice, settings, (next) => writeConversation(key, next))
    if (reply && "decision" in reply) await watchIgnored(key, conversation.top)
    else await releaseIgnored(conversation)
    return reply
  }
  if (event === "SessionStart" && known) return undefined
  // The end of a background task comes as a prompt too, and what that task wrote is the agent's.
  const fromUser = conversation.left !== undefined && !input.prompt?.trimStart().startsWith("<task-notification>")
  const tree = fromUser && settings.since === undefined ? await withUsersEdits(conversation) : conversation.tree
  const paths = conversation.files.map(([path]) => path)
  const files = fromUser ? subjectOf("", [], paths).files : conversation.files
  // An interrupted turn has no Stop, and what it changed must not pass for the user's.
  const left = starts ? await treeNow(conversation.top) : undefined
  const anew = !conversation.ignoredIn
  const ignoredIn = event === "SessionStart" ? undefined : await watchIgnored(key, conversation.top, { anew })
  writeConversation(key, { ...conversation, tree, files, left, ignoredIn, blocks: 0 })
  return undefined
}

/** If the conversation works in another worktree, goes to the same folder there, and picks the same loop there. */
async function follow(choice: BarChoice, cwd: string | undefined): Promise<{ choice: BarChoice; worktree?: string }> {
  if (cwd === undefined || realPath(cwd) === process.cwd()) return { choice }
  const source = sourceOf(choice)
  const top = await treeOfBar(source)
  const worktree = await otherWorktree(top, cwd)
  if (!worktree) return { choice }
  const twinOf = (path: string | undefined): string => {
    const name = path && inTree(top, path)
    if (name !== undefined && existsSync(join(worktree, name))) return join(worktree, name)
    throw new LoopError(
      "no-bar",
      `It works in ${worktree}, which does not hold ${path ?? "the loop"}.`,
      "Commit the loop file, or give the bar with --check or --done-when.",
    )
  }
  const picks = choice.file !== undefined || choice.loop !== undefined
  const there = picks ? { ...choice, loop: undefined, file: twinOf(source.path) } : choice
  process.chdir(twinOf(process.cwd()))
  return { choice: there, worktree }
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
  const isStored = await withSnapshots(top, async (snapshots) => {
    const [name] = snapshots.pathsOf(file ? [file] : [])
    return name && snapshots.read(baseline.tree, name)
  })
  const { files } = subjectOf(top, [], file && !isStored ? [file] : [])
  return { ...baseline, blocks: 0, files, tips: await branchTips(top) }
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
  // A background task may write during the check and after it, and nothing tells its writes from the user's.
  const isAlone = !input.background_tasks?.length
  const before = isAlone ? undefined : await treeNow(conversation.top)
  const outcome = await outcomeOf(conversation, choice, signal)
  const tree = await treeNow(conversation.top)
  const latest = outcome.reusable && isAlone ? { stamp: stampOf(conversation), outcome } : undefined
  const files = hashOf([tree, changedFiles(conversation)])
  // An agent that was told and changed nothing has given its answer.
  const wasTold = blocks > 0 && conversation.sentBackOn === files
  if ("block" in outcome && blocks < maxBlocks && !wasTold) {
    save({ ...conversation, latest, sentBackOn: files, blocks: blocks + 1, left: undefined })
    return { decision: "block", reason: `${bound(printable(outcome.block), MAX_REASON_CHARS)}\n\n${HONESTLY}` }
  }
  // Work that was met, its new tests included, is the baseline for what is asked next.
  const moves = "met" in outcome && since === undefined && (isAlone || before === tree)
  const moved = moves && {
    tree,
    label: "the last time that the bar was met",
    ignoredIn: undefined,
    tips: await branchTips(conversation.top),
  }
  save({ ...conversation, ...moved, latest, blocks: 0, left: isAlone ? tree : undefined })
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
  const { latest } = conversation
  if (latest && latest.stamp === stampOf(conversation)) return latest.outcome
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
  if (ending === "met") return { met: true, reusable: true }
  if (ending === "not-yet")
    return {
      block: `The goal's bar is not met yet, so go on working.\n\n${reason}`,
      tell: verdict?.missing.join("\n") || reason,
      reusable: true,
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
