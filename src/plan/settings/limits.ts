// When to give up.
import { type Duration, formatDuration } from "../duration.js"
import { converted, is, isCount, type Schema, TEXT, TIME_LIMIT } from "../schema.js"
import { type Heading, type LineContext, type LineRule, section } from "../setting.js"
import { type Choices, COUNT, label, type Phrase, words } from "../syntax/phrase.js"
import { DURATION, MONEY, readDuration, readMoney } from "../syntax/values.js"
import { dollars, plural } from "../wording.js"
import { readLastActions } from "./cycle.js"

/** Null lifts a limit. */
export interface LimitsPlan {
  rounds: number | null
  usd: number | null
  timeoutMs: number | null
  checkTimeoutMs: number | null
  /** Flat rounds in a row that end a run. */
  stall: number | null
  /** No turn starts once this percentage of any window of an agent's subscription is used. */
  allowance?: number
}

/** `Infinity` lifts a limit. */
export interface AgentLimits {
  /** Dollars. The default is 1. */
  usd?: number
  /** For one agent turn. The default is "5m". */
  timeout?: Duration
}

export interface Limits extends AgentLimits {
  /** The default is 3. */
  rounds?: number
  /** For one run of a check. The default is "10m". */
  checkTimeout?: Duration
  /** Flat rounds in a row that end a run. The default is 2. */
  stall?: number
  /** A percentage, such as "80%". No turn starts once that much of any window of an agent's subscription is used. */
  allowance?: `${number}%`
  /** For one run, by the clock. It then ends as `yield`. */
  inAll?: Duration
  /** Said when the rounds run out. */
  warning?: string
}

export interface LimitSettings extends LimitsPlan {
  roundsWarning?: string
}

const MINUTE = 60_000
const ROUNDS = "(?:rounds?|tr(?:y|ies)|attempts?|cycles?|iterations?)"
export const IN_LIMITS: Heading = { form: "limits: 20 rounds, $10", starts: label("limits?") }
const PERCENT = "(\\d+(?:\\.\\d+)?)\\s*(?:%|percent)"
const OF_THE_ALLOWANCE = words("of (?:the |my )?allowance")
const OBSERVE: Heading = { form: "observe:", starts: words("observe\\s*(?::|$)") }

/** Time `in all` is a setting of the run as a whole. */
const TIME_FOR_EACH = new RegExp(`(?=${DURATION.source})(?!(?:${DURATION.source}\\s*)+in\\s+(?:all|total)\\b)`, "iy")

const PER: Choices<"timeoutMs" | "checkTimeoutMs"> = {
  "a round": [words("(?:(?:a|per|each|every) |/\\s*)(?:round|cycle|try|turn)"), "timeoutMs"],
  "a check": [words("(?:(?:a|per|each|every) |/\\s*)check"), "checkTimeoutMs"],
}

const LIFTED: Choices<keyof LimitsPlan> = {
  rounds: [words(ROUNDS), "rounds"],
  "flat rounds": [words(`flat ${ROUNDS}`), "stall"],
  cost: [words("cost|spend(?:ing)?|budget|dollars|usd|\\$"), "usd"],
  "time a check": [words("time (?:a|per|each) check"), "checkTimeoutMs"],
  "time a round": [words("time(?: (?:a|per|each) round)?"), "timeoutMs"],
}

const COUNT_LIMIT = orInfinity("a whole number of 1 or more", isCount)
export const USD_LIMIT = orInfinity(
  "a number of dollars above 0, such as 2",
  (given) => typeof given === "number" && given > 0,
)

export const LIMITS = section<LimitSettings>(
  { plan: "limits", config: "limits", block: IN_LIMITS, joint: "last", bar: false },
  {
    rounds: {
      schema: COUNT_LIMIT,
      lines: [countOf("20 rounds", ROUNDS, "rounds")],
      default: 10,
      configDefault: 3,
      merge: "agreeing",
      displaces: () => ["roundsWarning"],
      explain: (_rounds, limits) => explainGivingUp(limits),
    },
    usd: {
      schema: USD_LIMIT,
      lines: [
        { form: "$10", starts: new RegExp(`(?=${MONEY.source})`, "iy"), read: readMoney },
        {
          form: 'stop and warn if cost exceeds "$5"',
          starts: words("stop(?: and warn)? (?:if|when) (?:the )?costs? exceeds?"),
          block: OBSERVE,
          read: readMoney,
        },
        // These ask for what every run does.
        {
          form: "trace every cycle",
          starts: words("traces? (?:every|each) (?:cycle|round)s?"),
          block: OBSERVE,
          read: () => undefined,
        },
        {
          form: "meter tokens and cost",
          starts: words("meters? (?:tokens?|costs?)(?: and (?:tokens?|costs?))?"),
          block: OBSERVE,
          read: () => undefined,
        },
      ],
      default: 5,
      configDefault: 1,
      merge: "agreeing",
      // The composition's own budget bounds the joint loop.
      joint: () => null,
    },
    timeoutMs: {
      key: "limits.timeout",
      schema: TIME_LIMIT,
      lines: [{ form: "15m a round, 2m a check", starts: TIME_FOR_EACH, read: readTimeLimit }],
      default: 30 * MINUTE,
      configDefault: 5 * MINUTE,
      explain: (ms, { checkTimeoutMs }) => `An agent's turn may take ${span(ms)}, and a check ${span(checkTimeoutMs)}.`,
    },
    checkTimeoutMs: {
      key: "limits.checkTimeout",
      schema: TIME_LIMIT,
      lines: [],
      default: 10 * MINUTE,
      // Under a shorter one, another part's slow check would never pass.
      joint: (each) => each.reduce((a, b) => (a === null || b === null ? null : Math.max(a, b))),
    },
    stall: {
      schema: COUNT_LIMIT,
      lines: [
        countOf("3 flat rounds", `flat ${ROUNDS}`, "flat rounds"),
        { form: "unlimited rounds", starts: words("unlimited(?! time in\\b)"), read: readLifted },
      ],
      default: 2,
    },
    allowance: {
      schema: converted(
        is<string>('a percentage above 0 and up to 100, such as "80%"', (given) => shareOf(given) !== undefined),
        shareOf,
      ),
      lines: [{ form: "80% of the allowance", starts: new RegExp(`(?=${PERCENT})`, "iy"), read: readShare }],
      joint: (each) => Math.min(...each),
      explain: (share) => `No turn starts once ${share}% of a window of its agent's subscription is used.`,
    },
    roundsWarning: {
      plan: "roundsWarning",
      key: "limits.warning",
      schema: TEXT,
      block: undefined,
      lines: [
        {
          form: 'after N tries: stop and warn "TEXT"',
          starts: words(`after (-?${COUNT}) (?:failed )?${ROUNDS}(?:\\s*[:,])?`),
          under: "text",
          holds: "actions",
          read: readLastTry,
        },
      ],
      joint: "none",
    },
  },
)

function orInfinity(expected: string, test: (given: unknown) => boolean): Schema<number | null> {
  const schema = is<number>(`${expected}, or Infinity`, (given) => given === Infinity || test(given))
  return converted(schema, (amount) => (amount === Infinity ? null : amount))
}

function countOf(form: string, source: string, what: string): LineRule<number, LimitSettings> {
  const starts = words(`(${COUNT}) ${source}`)
  return { form, starts, read: (phrase, _statement, { 1: count, index }) => phrase.count(count, index, what) }
}

function readTimeLimit(phrase: Phrase, statement: LineContext<LimitSettings>, { index }: RegExpExecArray): undefined {
  const ms = readDuration(phrase)
  if (!Object.values(PER).some(([pattern]) => phrase.sees(pattern))) phrase.expected([...Object.keys(PER), "in all"])
  statement.set(phrase.choose(PER), ms, index)
}

function shareOf(given: unknown): number | undefined {
  const share = typeof given === "string" ? Number(new RegExp(`^${PERCENT}$`, "i").exec(given)?.[1]) : 0
  return share > 0 && share <= 100 ? share : undefined
}

function readShare(phrase: Phrase): number {
  const at = phrase.at
  const share = shareOf(phrase.take(new RegExp(PERCENT, "iy"))?.[0])
  if (!phrase.take(OF_THE_ALLOWANCE)) phrase.expected(["of the allowance"])
  return share ?? phrase.fail("This is no share of an allowance.", "Give more than 0% and at most 100%.", at)
}

function readLifted(phrase: Phrase, statement: LineContext<LimitSettings>, { index }: RegExpExecArray): undefined {
  statement.set(phrase.choose(LIFTED), null, index)
}

function readLastTry(
  phrase: Phrase,
  statement: LineContext<LimitSettings>,
  opening: RegExpExecArray,
): string | undefined {
  const tries = opening[1] ?? ""
  statement.set("rounds", phrase.count(tries, opening.index + opening[0].indexOf(tries), "tries"))
  const next = "Write `stop` here, and what to do between tries after `when it fails:`."
  const actions = readLastActions(phrase, "No round follows the last try, so the loop can only stop.", next)
  const last = actions.at(-1)
  const asks = actions.some((action) => action.do === "ask")
  if (asks) statement.warn("ends the run with exit code 4 and a request for help; it does not wait for an answer.")
  if (last?.do === "stop" && last.warn) return last.warn
  return asks ? "The tries are used up, and a person needs to look." : undefined
}

function explainGivingUp({ rounds, usd, stall, roundsWarning }: LimitSettings): string {
  const ends = [
    rounds !== null && `after ${plural(rounds, "round")}${roundsWarning ? ` (warning "${roundsWarning}")` : ""}`,
    usd !== null && `on spending ${dollars(usd)}`,
    stall !== null && `after ${plural(stall, "round")} in a row without progress`,
  ].filter(Boolean)
  return ends.length > 0 ? `It gives up ${ends.join(", or ")}.` : "It never gives up by itself."
}

function span(ms: number | null): string {
  return ms === null ? "any time" : formatDuration(ms)
}
