// Checks what a program passed to a method. A caller without types would otherwise see a misspelt option ignored.
import { LoopError } from "../errors.js"
import { closest } from "../plan/suggest.js"
import { TIME_FORMS } from "../plan/time.js"
import { deadlineOf } from "../run/deadline.js"

type OptionRule = [accepts: (value: unknown) => boolean, next: string]

const SWITCH: OptionRule = [(value) => typeof value === "boolean", "Give true or false."]
const FUNCTION: OptionRule = [(value) => typeof value === "function", "Give a function."]
const TEXT: OptionRule = [(value) => typeof value === "string", "Give a string."]
const isCount = (value: unknown): boolean => Number.isInteger(value) && Number(value) >= 0

const TIME: OptionRule = [
  (value) => !Number.isNaN(deadlineOf((value as string) ?? Infinity, Date.now())),
  `Give epoch milliseconds, a Date, a duration such as "90m", or a time. ${TIME_FORMS}`,
]

const RULES = {
  ...{ fresh: SWITCH, force: SWITCH, debug: SWITCH, wait: SWITCH, diff: SWITCH },
  ...{ ask: FUNCTION, onEvent: FUNCTION, reason: TEXT, question: TEXT, text: TEXT },
  allow: [(value) => Array.isArray(value) && value.every(TEXT[0]), "Give a list of findings' IDs."],
  history: [(value) => isCount(value) && value !== 0, "Give the number of an earlier history, from 1."],
  round: [isCount, "Give a round's number; 0 is the baseline."],
  rounds: [(value) => value === Infinity || isCount(value), "Give a whole number."],
  since: [(value) => typeof value === "string" && value.trim() !== "", "Name a branch, tag or commit."],
  signal: [(value) => typeof Object(value).addEventListener === "function", "Give an AbortSignal."],
  env: [(value) => typeof value === "object" && value !== null, "Give an object of variables."],
  ...{ deadline: TIME, until: TIME },
} satisfies Record<string, OptionRule>

export type OptionName = keyof typeof RULES

export function verifyOptions(method: string, options: unknown, names: OptionName[]): void {
  const takes = `It takes ${names.join(", ")}.`
  if (typeof options !== "object" || options === null)
    throw new LoopError("bad-option", `The options of ${method}() are not an object.`, takes)
  for (const [key, value] of Object.entries(options)) {
    if (!names.includes(key as OptionName)) {
      const meant = closest(key, names)
      throw new LoopError(
        "bad-option",
        `${method}() has no option "${key}".`,
        meant ? `Did you mean "${meant}"?` : takes,
      )
    }
    const [accepts, next] = RULES[key as OptionName]
    if (value !== undefined && !accepts(value))
      throw new LoopError("bad-option", `${method}() cannot use ${key}: ${String(value)}.`, next)
  }
}
