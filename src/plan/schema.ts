// Refuses a config that a caller without types got wrong, naming each key and what it takes.
import * as z from "zod/mini"
import { LoopError } from "../errors.js"
import type { AgentConfig, LoopConfig } from "./config.js"
import { parseDuration } from "./duration.js"
import { closest } from "./suggest.js"

type Issue = z.core.$ZodIssue

function is(expected: string, test: (value: unknown) => boolean): z.ZodMiniType {
  return z.custom(test, { error: `must be ${expected}` })
}

function oneOf(...words: string[]): z.ZodMiniType {
  return is(words.map((word) => `"${word}"`).join(" or "), (value) => words.includes(value as string))
}

function object(required: Record<string, z.ZodMiniType>, optional: Record<string, z.ZodMiniType> = {}): z.ZodMiniType {
  const shape = {
    ...required,
    ...Object.fromEntries(Object.entries(optional).map(([key, type]) => [key, z.optional(type)])),
  }
  const hint = (key: string): string => {
    const meant = closest(key, Object.keys(shape))
    return `has no key "${key}" (${meant ? `did you mean "${meant}"?` : `it takes ${Object.keys(shape).join(", ")}`})`
  }
  return z.strictObject(shape, {
    error: (issue) => (issue.code === "unrecognized_keys" ? issue.keys.map(hint).join(", and ") : "must be an object"),
  })
}

/** Checks a value against the one form that it looks like, so that the complaint is about that form. */
function byForm(pick: (value: unknown) => z.ZodMiniType): z.ZodMiniType {
  return z.unknown().check((payload) => {
    const issues = pick(payload.value).safeParse(payload.value, { reportInput: true }).error?.issues ?? []
    payload.issues.push(...(issues as z.core.$ZodRawIssue[]))
  })
}

const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value)
const has = (value: unknown, key: string): boolean => isRecord(value) && key in value
const isText = (value: unknown): boolean => typeof value === "string" && value.trim() !== "" && !value.includes("\0")
const oneOrMany = (type: z.ZodMiniType): z.ZodMiniType =>
  byForm((value) => (Array.isArray(value) ? z.array(type) : type))
const whole = (most: number): z.ZodMiniType =>
  is(
    `a whole number from 1 to ${most}`,
    (value) => Number.isInteger(value) && Number(value) >= 1 && Number(value) <= most,
  )

const text = is("text that is not empty", isText)
const flag = is("true or false", (value) => typeof value === "boolean")
const count = is(
  "a whole number of 1 or more, or Infinity",
  (value) => value === Infinity || (Number.isInteger(value) && Number(value) >= 1),
)
const usd = is("a number of dollars above 0, such as 2, or Infinity", (value) => typeof value === "number" && value > 0)
const score = is("a number from 0 to 10", (value) => typeof value === "number" && value >= 0 && value <= 10)
const duration = is(
  'a duration such as "45s", "90m", "36h" or "7d", a number of seconds, or Infinity',
  (value) =>
    value === Infinity ||
    ((typeof value === "string" || typeof value === "number") && parseDuration(value) !== undefined),
)
const permissions = oneOf("read", "auto", "bypass")
const prompt = byForm((value) =>
  isRecord(value)
    ? object({ file: text })
    : is("text, { file } or a function", (other) => isText(other) || typeof other === "function"),
)

function agentWith(options: Record<string, z.ZodMiniType>): z.ZodMiniType {
  return byForm((value) => {
    if (has(value, "acp")) return object({ acp: text }, options)
    if (has(value, "command")) return object({ command: text }, options)
    return is(
      '"claude", "codex", { acp }, { command } or a function',
      (other) => other === "claude" || other === "codex" || typeof other === "function",
    )
  })
}

const agent = agentWith({})
const seat = { model: text, reviewer: text }
const judgeWith = (options: Record<string, z.ZodMiniType>): z.ZodMiniType =>
  byForm((value) =>
    isRecord(value) && !has(value, "acp") && !has(value, "command")
      ? object({}, { agent, ...options })
      : agentWith(options),
  )
const phase = byForm((value) => {
  if (!isRecord(value)) return prompt
  if (!("file" in value)) return object({}, { prompt, model: text, permissions, agent })
  const mixed = Object.keys(value).find((key) => key !== "file")
  return mixed ? is(`either { file } or { prompt: { file }, ${mixed} }`, () => false) : prompt
})

const repeats = { times: whole(1000), unseen: flag }
const votes = whole(25)
const CHECKS: Record<string, z.ZodMiniType> = {
  command: object({ kind: text, command: text }, { expect: oneOf("passes", "nothing"), ...repeats }),
  test: object({ kind: text, test: text }, { runWith: text, ...repeats }),
  metric: object(
    { kind: text, command: text, bound: oneOf("at most", "at least"), target: is("a number", Number.isFinite) },
    { runs: whole(1000) },
  ),
  human: object({ kind: text, text }),
  skill: object({ kind: text, skill: text }, { minScore: score, on: oneOf("output", "trajectory"), bar: text, votes }),
  scorecard: object({ kind: text, file: text, minScore: score }, { votes }),
}
const check = byForm((value) => {
  if (!isRecord(value))
    return is("a predicate, a check object or a function", (other) => isText(other) || typeof other === "function")
  return (
    Object.entries(CHECKS).find(([kind]) => kind === value.kind)?.[1] ??
    z.object({ kind: oneOf(...Object.keys(CHECKS)) })
  )
})

const judges = object(
  {},
  {
    panel: byForm((value) =>
      Array.isArray(value) && value.length > 0 && value.length <= 25
        ? z.array(judgeWith(seat))
        : is("a list of 1 to 25 judges", () => false),
    ),
    rule: oneOf("all", "majority", "any"),
    everyRound: flag,
    auditor: byForm((value) => (typeof value === "boolean" ? flag : judgeWith({ model: text }))),
    attach: oneOrMany(text),
    claim: flag,
  },
)
const git = object(
  {},
  {
    where: oneOf("place", "branch", "worktree"),
    branch: text,
    commit: oneOf("met", "cycle", "story", "never"),
    push: flag,
    pullRequest: flag,
  },
)
const notify = byForm((value) => {
  if (has(value, "webhook")) return object({ webhook: text })
  return has(value, "command")
    ? object({ command: text })
    : is('"slack", { webhook } or { command }', (other) => other === "slack")
})

const shared = { execute: phase, agent, permissions, workspace: text, root: text }
const paths = oneOrMany(text)
const AGENT = object({ goal: prompt }, { ...shared, limits: object({}, { usd, timeout: duration }) })
const LOOP = object(
  { goal: prompt },
  {
    ...shared,
    ...{
      verify: phase,
      doneWhen: oneOrMany(check),
      judges,
      name: text,
      keepBest: flag,
      git,
      notify: oneOrMany(notify),
    },
    ...{ protect: paths, mayChange: paths, mayWrite: paths, mayUse: paths, hide: paths, unconfinedChecks: flag },
    limits: object({}, { rounds: count, usd, timeout: duration, checkTimeout: duration, stall: count }),
  },
)

export function verifyLoopConfig(config: unknown): asserts config is LoopConfig {
  refuse(LOOP.safeParse(config, { reportInput: true }).error?.issues)
}

export function verifyAgentConfig(config: unknown): asserts config is AgentConfig {
  refuse(AGENT.safeParse(config, { reportInput: true }).error?.issues)
}

function refuse(issues: Issue[] | undefined): void {
  if (!issues) return
  throw new LoopError("bad-config", issues.slice(0, 20).map(complaint).join("\n"), "Correct the config, and run again.")
}

function complaint({ path, message, code, input }: Issue): string {
  const key = path.map((step) => (typeof step === "number" ? `[${step}]` : `.${String(step)}`)).join("")
  const subject = key ? `\`${key.slice(1)}\`` : "The config"
  if (code === "unrecognized_keys" || isRecord(input)) return `${subject} ${message}.`
  if (input === undefined) return `${subject} is missing${message.startsWith("must") ? `: it ${message}` : ""}.`
  return `${subject} ${message}, not ${(typeof input === "string" || Array.isArray(input) ? JSON.stringify(input) : String(input)).slice(0, 80)}.`
}
