// Claude Code's hook protocol: one JSON object in, at most one out, and exit code 0. To Claude Code, exit code 2
// means "do not stop", so none of the codes of `loop check` may get out.
import { text } from "node:stream/consumers"
import { LoopBusy, LoopError } from "../../api/basics.js"
import { locate } from "../../api/find.js"
import { bound, createRedactor, parseObject, printable } from "../../api/text.js"
import { endingOf, plural, reasonOf } from "../../api/words.js"
import { startRun } from "../../compose/start.js"
import { baselineAt, withSnapshots } from "../../gate/baseline.js"
import {
  type Conversation,
  forgetOldConversations,
  readConversation,
  treeNow,
  withUsersEdits,
  writeConversation,
} from "../../gate/conversation.js"
import { readSummary } from "../../state/status.js"
import { changedFiles, subjectOf } from "../../state/subject.js"
import { onInterrupt } from "../signals.js"
import { type Choice, type Chosen, topOf, withBarAt } from "./choose.js"

interface Input {
  session_id: string
  hook_event_name: "SessionStart" | "UserPromptSubmit" | "Stop"
  source?: string
  stop_hook_active?: boolean
}

interface Settings {
  since?: string
  maxBlocks: number
}

/** `block` is for the agent, `tell` for the user. */
type Outcome = { met: true } | { block: string; tell: string } | { tell: string }

type Answer = { decision: "block"; reason: string } | { systemMessage: string }

const EVENTS = ["SessionStart", "UserPromptSubmit", "Stop"]
const MAX_REASON_CHARS = 9000
const HONESTLY =
  "Do not change tests or checks to get past this. If one is wrong, or you cannot go on, tell the user so."

export async function answerHook(choice: Choice, settings: Settings): Promise<number> {
  const input = await readInput()
  // A loop's own worker loads the project's hooks too, and that loop verifies its work.
  if (process.env.LOOP_SLOT !== undefined) return 0
  // A hook starts wherever the agent's shell last was.
  if (process.env.CLAUDE_PROJECT_DIR) process.chdir(process.env.CLAUDE_PROJECT_DIR)
  const answer = await answerTo(input, choice, settings).catch((error): Answer => {
    if (error instanceof LoopError)
      return { systemMessage: `untilmet is not checking this conversation. ${error.message}` }
    throw error
  })
  if (answer) console.log(JSON.stringify(createRedactor(process.env).json(answer)))
  return 0
}

async function readInput(): Promise<Input> {
  const input = process.stdin.isTTY ? undefined : parseObject<Input>(await text(process.stdin))
  if (typeof input?.session_id === "string" && EVENTS.includes(input.hook_event_name)) return input
  throw new LoopError(
    "bad-hook-input",
    input?.hook_event_name
      ? `--hook claude does not answer the ${input.hook_event_name} event.`
      : "--hook claude got no hook event on standard input.",
    `Name it in .claude/settings.json under ${EVENTS.join(", ")}.`,
  )
}

async function answerTo(input: Input, choice: Choice, settings: Settings): Promise<Answer | undefined> {
  const { file, loop, goal, check, doneWhen } = choice
  const key = [input.session_id, process.cwd(), file, loop, goal, check, doneWhen]
  const event = input.hook_event_name
  // Compacting is the one start that comes in the middle of the agent's work.
  const known = event === "SessionStart" && input.source !== "compact" ? undefined : readConversation(key)
  const conversation = known ?? (await begin(choice, settings.since ?? (event === "Stop" ? "HEAD" : undefined)))
  if (event === "Stop") return stop(conversation, input, choice, settings, (next) => writeConversation(key, next))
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
  writeConversation(key, { ...conversation, tree, files, left, blocks: 0 })
  return undefined
}

/** With no `rev`, the files as they are now are the baseline. */
async function begin(choice: Choice, rev: string | undefined): Promise<Conversation> {
  forgetOldConversations()
  const top = await topOf(choice)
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
  input: Input,
  choice: Choice,
  { since, maxBlocks }: Settings,
  save: (next: Conversation) => void,
): Promise<Answer | undefined> {
  const blocks = input.stop_hook_active ? conversation.blocks : 0
  // Saved first, so that a check which is killed cannot move the baseline.
  save({ ...conversation, blocks, left: undefined })
  const outcome = await outcomeOf(conversation, choice)
  if ("block" in outcome && blocks < maxBlocks) {
    save({ ...conversation, blocks: blocks + 1, left: undefined })
    return { decision: "block", reason: `${bound(printable(outcome.block), MAX_REASON_CHARS)}\n\n${HONESTLY}` }
  }
  const left = await treeNow(conversation.top)
  // Work that was met, its new tests included, is the baseline for what is asked next.
  const moved = "met" in outcome && since === undefined && { tree: left, label: "the last time that the bar was met" }
  save({ ...conversation, ...moved, blocks: 0, left })
  if ("met" in outcome) return undefined
  const gaveUp = "block" in outcome ? `The agent was sent back ${plural(blocks, "time")}, and may now stop. ` : ""
  return { systemMessage: `untilmet: the bar is NOT met. ${gaveUp}${bound(printable(outcome.tell), 2000)}` }
}

async function outcomeOf(conversation: Conversation, choice: Choice): Promise<Outcome> {
  const [changed] = changedFiles(conversation)
  if (changed)
    return {
      block: `${changed} is the bar, and it was changed. Put it back as it was.`,
      tell: `${changed} was changed.`,
    }
  return withBarAt(conversation, choice, async (chosen) => {
    try {
      return await verify(chosen)
    } catch (error) {
      if (error instanceof LoopBusy) return { tell: `It could not be checked. ${error.problem}` }
      if (!(error instanceof LoopError)) throw error
      // Removing the test runner must not be a way out.
      return { block: `The checks cannot start. ${error.message}`, tell: error.message }
    }
  })
}

async function verify({ spec, located, options }: Chosen): Promise<Outcome> {
  const run = startRun(spec, options)
  const interruption = onInterrupt(() => run.cancel())
  const exit = await run.done().finally(interruption.release)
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
  const tell = `${reason}\nAnswer with \`loop approve ${located.target}\` or \`loop reject ${located.target} --reason "…"\`.`
  if (question?.kind !== "ruling") return { tell }
  return {
    tell,
    block: `${reason}\n\nOnly the user can allow that. Unless they asked for it, undo it and meet the checks as they were.`,
  }
}
