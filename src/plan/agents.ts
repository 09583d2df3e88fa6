// Agents and prompts: how a plan holds them, how a line or a config gives them, and how they are explained.
import type { AgentFunction, Permissions, PromptFunction } from "./callbacks.js"
import { badConfig, byForm, converted, has, is, isRecord, isText, object, oneOf, type Schema, TEXT } from "./schema.js"
import type { Renaming } from "./setting.js"
import { type Phrase, words } from "./syntax/phrase.js"
import { readName } from "./syntax/values.js"

export type AgentName = "claude" | "codex" | "gemini" | "opencode" | "copilot"

/**
 * The agents that are known by name: how a line may spell each, and what people call it. `efforts` are all the levels
 * that any of its models has. Its adapter asks it about the model at hand.
 */
const PROGRAMS: Record<AgentName, { spelt: RegExp; called: string; efforts?: string[] }> = {
  claude: {
    spelt: words("claude(?:(?: |-)code)?"),
    called: "Claude Code",
    efforts: ["low", "medium", "high", "xhigh", "max"],
  },
  codex: {
    spelt: words("codex(?: cli)?"),
    called: "Codex",
    efforts: ["none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra", "persistent"],
  },
  gemini: { spelt: words("gemini(?:(?: |-)cli)?"), called: "Gemini CLI", efforts: [] },
  opencode: { spelt: words("opencode"), called: "opencode" },
  copilot: {
    spelt: words("(?:github )?copilot(?: cli)?"),
    called: "Copilot CLI",
    efforts: ["none", "minimal", "low", "medium", "high", "xhigh", "max"],
  },
}

export const AGENT_NAMES = Object.keys(PROGRAMS) as AgentName[]

export type AgentRef = (
  | { kind: AgentName }
  | { kind: "acp"; command: string }
  | { kind: "command"; command: string }
  | { kind: "function"; name: string }
) & {
  /** The program's own reasoning setting. */
  effort?: string
}

export type AgentSpec = AgentName | { acp: string } | { command: string } | AgentFunction

export interface AgentChoice {
  agent: AgentRef
  model?: string
}

export interface AgentList extends AgentChoice {
  /** In order: who takes its turns while it is at a usage limit, down or failing. */
  orElse?: AgentChoice[]
}

/** An agent, alone or with its model and effort. */
export type AgentChoiceSpec =
  AgentSpec | (({ agent: AgentSpec } | { acp: string } | { command: string }) & { model?: string; effort?: string })

export interface OrElse {
  /** In order: who takes its turns while it is at a usage limit, down or failing. */
  orElse?: AgentChoiceSpec | AgentChoiceSpec[]
}

export interface JudgeRef extends Pick<AgentList, "orElse"> {
  /** Absent: a fresh instance of the worker's program. */
  agent?: AgentRef
  model?: string
  /** Names a judge that keeps its conversation across rounds and runs. */
  reviewer?: string
}

export interface JudgeOptions extends OrElse {
  model?: string
  /** The program's own reasoning setting, such as "high". */
  effort?: string
  /** Names a judge that keeps its conversation across rounds and runs. */
  reviewer?: string
}

/** With no agent named, a judge is a fresh instance of the worker's program. */
export type JudgeSpec = AgentSpec | (({ agent?: AgentSpec } | { acp: string } | { command: string }) & JudgeOptions)

/** `unwrapped` is a .loop file's text less its line breaks and `#` lines. Histories know a goal by that. */
export type PromptRef = { text: string; unwrapped?: string } | { file: string } | { function: string }

/** Text, a file that is read again each round, or a function of the round. */
export type Prompt = string | { file: string } | PromptFunction

const ACP = words("(?:the |an )?acp(?: agent)?")
const COMMAND = words("(?:the )?command")
const USING = words("using(?: (?:the )?model)?")
const REVIEWER = words("as (?:the |a )?reviewer")
const WITH = words("with")
const EFFORT = words("(?:reasoning )?effort")

export function readAgent(phrase: Phrase): { agent: AgentRef; model?: string } {
  const agent = readEffort(phrase, readProgram(phrase))
  if (!phrase.take(USING)) return { agent }
  const model = readName(phrase, "the model")
  return { agent: readEffort(phrase, agent), model }
}

export function readJudge(phrase: Phrase): JudgeRef {
  const judge: JudgeRef = readAgent(phrase)
  if (phrase.take(REVIEWER)) judge.reviewer = readName(phrase, "the reviewer's name")
  if (!judge.model && phrase.take(USING)) judge.model = readName(phrase, "the model")
  judge.agent &&= readEffort(phrase, judge.agent)
  return judge
}

function readEffort(phrase: Phrase, agent: AgentRef): AgentRef {
  if (agent.effort || !phrase.take(WITH)) return agent
  const at = phrase.at
  const effort = readName(phrase, "the level of effort")
  if (!phrase.take(EFFORT)) phrase.fail("Only a level of effort can follow `with`.", 'Write `with "high" effort`.', at)
  return atEffort(agent, effort, (problem, next) => phrase.fail(problem, next, at))
}

function atEffort(agent: AgentRef, effort: string, refuse: (problem: string, next: string) => never): AgentRef {
  const levels = PROGRAMS[agent.kind as AgentName]?.efforts
  const level = levels ? effort.toLowerCase() : effort
  if (levels?.length === 0)
    refuse(`${programOf(agent)} takes no level of effort.`, "Leave it out, and set the thinking in its own settings.")
  if (levels && !levels.includes(level))
    refuse(`${programOf(agent)} has no "${effort}" effort.`, `Its levels are ${levels.join(", ")}.`)
  return { ...agent, effort: level }
}

/** A config gives `effort` beside the agent, at the key `at`. */
export function withConfigEffort(agent: AgentRef | undefined, effort: string | undefined, at: string) {
  if (effort === undefined) return agent
  if (!agent) throw badConfig(`\`${at}\` names no program, and each has levels of its own.`, "Add `agent`.")
  return atEffort(agent, effort, (problem, next) => {
    throw badConfig(`\`${at}\` cannot be used. ${problem}`, next)
  })
}

function readProgram(phrase: Phrase): AgentRef {
  const name = AGENT_NAMES.find((each) => phrase.take(PROGRAMS[each].spelt))
  if (name) return { kind: name }
  if (phrase.take(ACP)) return { kind: "acp", command: phrase.quoted("the agent's command") }
  if (phrase.take(COMMAND)) return { kind: "command", command: phrase.quoted("the agent's command") }
  return phrase.expected([...AGENT_NAMES, 'the acp agent "CMD"', 'the command "CMD"'])
}

export const PERMISSIONS: Schema<Permissions> = oneOf("read", "auto", "bypass")

/** A function is kept under `name`, here as in `agentSchema` and `judgeSchema`. */
export function promptSchema(name: string): Schema<PromptRef> {
  const inline = is<string | PromptFunction>(
    "text, { file } or a function",
    (given) => isText(given) || typeof given === "function",
  )
  const named = converted(inline, (prompt, { functions }): PromptRef => {
    if (typeof prompt === "string") return { text: prompt }
    functions.prompts[name] = prompt
    return { function: name }
  })
  return byForm<PromptRef>((given) => (isRecord(given) ? object({ file: TEXT }) : named))
}

const PLAIN_AGENT = is<AgentName | AgentFunction>(
  `${AGENT_NAMES.map((name) => `"${name}"`).join(", ")}, { acp }, { command } or a function`,
  (given) => AGENT_NAMES.includes(given as AgentName) || typeof given === "function",
)

export function agentSchema(name: string): Schema<AgentRef> {
  return byForm((given) => {
    if (has(given, "acp"))
      return converted(object({ acp: TEXT }), ({ acp }): AgentRef => ({ kind: "acp", command: acp }))
    if (has(given, "command"))
      return converted(object({ command: TEXT }), (rest): AgentRef => ({ kind: "command", ...rest }))
    return converted(PLAIN_AGENT, (agent, { functions }): AgentRef => {
      if (typeof agent === "string") return { kind: agent }
      functions.agents[name] = agent
      return { kind: "function", name }
    })
  })
}

export function judgeSchema(name: string, options: { [K in keyof JudgeOptions]: Schema<unknown> }): Schema<JudgeRef> {
  const agent = agentSchema(name)
  const optional = { ...options, effort: TEXT }
  const judge = byForm((given): Schema<JudgeRef & { effort?: string }> => {
    if (!isRecord(given)) return converted(agent, (ref) => ({ agent: ref }))
    const kind = (["acp", "command"] as const).find((key) => key in given)
    if (!kind) return object({}, { agent, ...optional }) as Schema<JudgeRef>
    return converted(
      object<Record<string, string>, object>({ [kind]: TEXT }, optional),
      ({ [kind]: command = "", ...rest }) => ({ agent: { kind, command }, ...rest }),
    )
  })
  return converted(judge, ({ effort, ...ref }, { at }) =>
    effort ? { ...ref, agent: withConfigEffort(ref.agent, effort, `${at}.effort`) } : ref,
  )
}

export function renamedPrompt(prompt: PromptRef, to: Renaming): PromptRef {
  if ("file" in prompt) return { file: to.file(prompt.file) }
  return "function" in prompt ? { function: to.callback("prompts", prompt.function) } : prompt
}

export function renamedAgent(agent: AgentRef, to: Renaming): AgentRef {
  return agent.kind === "function" ? { ...agent, name: to.callback("agents", agent.name) } : agent
}

export function renamedJudge<T extends JudgeRef>(judge: T, to: Renaming): T {
  return withAgents(judge, (agent) => renamedAgent(agent, to))
}

/** `list` with each of its agents changed. */
export function withAgents<T extends JudgeRef>(list: T, change: (agent: AgentRef) => AgentRef): T {
  const { agent, orElse } = list
  return {
    ...list,
    ...(agent && { agent: change(agent) }),
    ...(orElse && { orElse: orElse.map((other) => ({ ...other, agent: change(other.agent) })) }),
  }
}

/** The agents that a list names. */
export function agentsIn({ agent, orElse = [] }: JudgeRef): AgentRef[] {
  return [...(agent ? [agent] : []), ...orElse.map((other) => other.agent)]
}

export function explainPrompt(prompt: PromptRef): string {
  if ("text" in prompt) return prompt.text
  return "file" in prompt ? `what ${prompt.file} says` : "what a function in the config returns"
}

export function explainAgent(agent: AgentRef | undefined, otherwise: string, model?: string): string {
  const effort = agent?.effort ? ` with ${agent.effort} effort` : ""
  return `${agent ? programOf(agent) : otherwise}${model ? ` using ${model}` : ""}${effort}`
}

export function explainJudge({ agent, model, reviewer, orElse }: JudgeRef): string {
  const memory = reviewer ? ` (as the reviewer "${reviewer}", who remembers earlier rounds)` : ""
  return explainAgent(agent, "a fresh instance of the worker's program", model) + explainOthers(orElse) + memory
}

function explainOthers(orElse: AgentChoice[] = []): string {
  const others = orElse.map(({ agent, model }) => `or else ${explainAgent(agent, "", model)}`)
  return others.length > 0 ? ` (${others.join(", ")})` : ""
}

function programOf(agent: AgentRef): string {
  if (agent.kind === "function") return "a function in the config"
  if (agent.kind === "acp") return `the ACP agent \`${agent.command}\``
  return agent.kind === "command" ? `the command \`${agent.command}\`` : PROGRAMS[agent.kind].called
}
