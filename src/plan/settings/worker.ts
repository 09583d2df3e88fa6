// Who works, with which models, and where.
import {
  type AgentChoice,
  type AgentChoiceSpec,
  type AgentList,
  type AgentRef,
  type AgentSpec,
  agentSchema,
  agentsIn,
  explainJudge,
  explainPrompt,
  type OrElse,
  PERMISSIONS,
  type PromptRef,
  promptSchema,
  renamedAgent,
  renamedJudge,
  renamedPrompt,
} from "../agents.js"
import type { Permissions } from "../callbacks.js"
import { AGENT_LISTS, OTHER_AGENTS, readAgents } from "../or-else.js"
import { object, oneOf, TEXT } from "../schema.js"
import { type LineContext, section } from "../setting.js"
import { type Choices, label, lead, type Phrase, words } from "../syntax/phrase.js"
import { readName, readText, SEPARATOR } from "../syntax/values.js"

export interface WorkerPlan {
  /** Absent: the first installed of claude and codex. */
  agent?: AgentRef
  model?: string
  /** In order: who takes its turns while it is at a usage limit, down or failing. */
  orElse?: AgentChoice[]
  /** In order: who goes on each time the loop would end as stalled. */
  whenStalled?: AgentList[]
  prompt?: PromptRef
  permissions: Permissions
  /** The model that plans, where that is not the one that acts. */
  planModel?: string
  /** The model for finishing passes and for the default judge. */
  fastModel?: string
}

type Tier = "fast" | "strong"

export interface ModelChoice {
  /** The model that plans, makes finishing passes and is the default judge. The strong one is `execute.model`. */
  fastModel?: string
  /** Gives a step the other model. The default is `{ plan: "fast", act: "strong", also: "fast" }`. */
  tiers?: { plan?: Tier; act?: Tier; also?: Tier }
}

type StepSpec = AgentSpec | (Exclude<AgentChoiceSpec, string | ((...args: never[]) => unknown)> & OrElse)

export interface LadderConfig {
  /** In order: who goes on, from the best tree, each time the loop would end as stalled. */
  whenStalled?: StepSpec | StepSpec[]
}

export interface WorkerSettings
  extends Pick<WorkerPlan, "agent" | "orElse" | "whenStalled" | "prompt" | "permissions">,
    ModelChoice {
  strongModel?: string
  target: string
}

const LEVELS: Choices<Permissions> = {
  auto: [words("auto"), "auto"],
  read: [words("read(?:(?: |-)only)?"), "read"],
  bypass: [words("bypass"), "bypass"],
}

const RUN_WITH = lead("runs? with|runners?")
const EITHER = oneOf("fast", "strong")

export const WORKER = section<WorkerSettings>(
  { plan: "worker", joint: "last", bar: false },
  {
    agent: {
      schema: agentSchema("worker"),
      lines: [{ form: "run with AGENT", starts: RUN_WITH, read: readWorker }],
      // One program does not know another's models.
      displaces: (agent, outer) =>
        outer.agent &&
        JSON.stringify({ ...agent, effort: undefined }) !== JSON.stringify({ ...outer.agent, effort: undefined })
          ? ["strongModel", "fastModel", "tiers", "orElse"]
          : ["orElse"],
      renamed: renamedAgent,
    },
    // `run with` sets it too.
    orElse: {
      schema: OTHER_AGENTS,
      lines: [],
      renamed: (others, to) => others.map((other) => renamedJudge(other, to)),
      explain: (others) =>
        `While it is at a usage limit, down or failing, its turns go to ${others.map(explainJudge).join(", or else to ")}.`,
    },
    whenStalled: {
      schema: AGENT_LISTS,
      lines: [
        {
          form: "when stalled: run with AGENT",
          starts: words("(?:when|if) (?:(?:it(?: is| has|['’]s) )?stalled|it stalls)\\s*[:,]"),
          read: readStep,
        },
      ],
      merge: "list",
      renamed: (steps, to) => steps.map((step) => renamedJudge(step, to)),
      explain: (steps) =>
        `When it stalls, it goes on from the best tree with ${steps.map(explainJudge).join("; at the next stall, with ")}.`,
    },
    strongModel: {
      plan: "worker.model",
      key: "execute.model",
      schema: TEXT,
      lines: [{ form: "models: fast MODEL, strong MODEL", starts: label("models?"), read: readModels }],
      merge: "agreeing",
    },
    // `models:` sets these two as well.
    fastModel: { schema: TEXT, lines: [] },
    tiers: { plan: false, schema: object({}, { plan: EITHER, act: EITHER, also: EITHER }), lines: [] },
    prompt: {
      key: "execute.prompt",
      schema: promptSchema("execute"),
      lines: [],
      joint: "none",
      renamed: renamedPrompt,
      explain: (prompt) => `It is told: ${explainPrompt(prompt)}`,
    },
    permissions: {
      schema: PERMISSIONS,
      lines: [{ form: "permissions: auto", starts: label("permissions?"), read: (phrase) => phrase.choose(LEVELS) }],
      default: "auto",
    },
    target: {
      plan: "workspace",
      key: "workspace",
      schema: TEXT,
      lines: [
        {
          form: "target: DIR",
          starts: label("targets?"),
          read: (phrase, line) => line.file(readText(phrase, "the folder")),
        },
      ],
      default: ".",
      configDefault: "workspace",
      userOnly: "`target`",
    },
  },
)

/** The agents of `run with`, then those of each `when stalled` line. `byDefault` is asked where the loop names none. */
export function workersOf(worker: WorkerPlan, byDefault: () => AgentRef): AgentChoice[][] {
  const lists = [{ ...worker, agent: worker.agent ?? byDefault() }, ...(worker.whenStalled ?? [])]
  return lists.map(({ agent, model, orElse = [] }) => [{ agent, model }, ...orElse])
}

/** Every program that a loop names to do its work. */
export function workingAgents(worker: WorkerPlan): AgentRef[] {
  return [worker, ...(worker.whenStalled ?? [])].flatMap(agentsIn)
}

function readStep(phrase: Phrase): AgentList[] {
  return phrase.take(RUN_WITH) ? [readAgents(phrase)] : phrase.expected(["run with AGENT"])
}

function readWorker(phrase: Phrase, statement: LineContext<WorkerSettings>): undefined {
  const { agent, model, orElse } = readAgents(phrase)
  statement.set("agent", agent)
  if (orElse) statement.set("orElse", orElse)
  if (model) statement.set("strongModel", model)
}

const TIER = words("(fast|strong)(?:\\s*[:=])?")
const PHASE = words("(plan|act|also|reflect|observe|all)(?:\\s*[:=])?\\s*(fast|strong)")

function readModels(phrase: Phrase, statement: LineContext<WorkerSettings>): undefined {
  const tiers: ModelChoice["tiers"] = {}
  let all: ModelChoice["tiers"] = {}
  do {
    const at = phrase.at
    const [, phase, tier] = phrase.take(PHASE)?.map((word) => word.toLowerCase()) ?? []
    if (phase === "all") all = { plan: tier as Tier, act: tier as Tier, also: tier as Tier }
    else if (phase === "plan" || phase === "act" || phase === "also") {
      if (tiers[phase]) phrase.fail("This is already set, on this line.", "Keep one of the two.", at)
      tiers[phase] = tier as Tier
    } else if (phase) statement.warn(`gives \`${phase}\` a model, but that step makes no call of its own.`)
    else {
      const named = phrase.take(TIER) ?? phrase.expected(["fast MODEL", "strong MODEL", "plan strong", "all strong"])
      const key = named[1]?.toLowerCase() === "fast" ? "fastModel" : "strongModel"
      statement.set(key, readName(phrase, "the model"), at)
    }
  } while (phrase.take(SEPARATOR))
  if (Object.keys({ ...all, ...tiers }).length > 0) statement.set("tiers", { ...all, ...tiers })
}
