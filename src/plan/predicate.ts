// How each kind of check is read: from a predicate, as it stands after `done when`, and from a config's object.
import { LoopError } from "../errors.js"
import type { CheckFunction } from "./callbacks.js"
import type { Check, MetricCheck, SkillCheck } from "./checks.js"
import {
  byForm,
  complain,
  converted,
  FLAG,
  is,
  isRecord,
  isText,
  object,
  oneOf,
  type Schema,
  TEXT,
  wholeUpTo,
} from "./schema.js"
import type { Paths } from "./setting.js"
import { brief, COUNT, lead, Mistake, numberOf, Phrase, plainSpaces, words } from "./syntax/phrase.js"

/** A predicate as in a .loop file, the same as an object, or a function. */
export type CheckSpec =
  | string
  | CheckFunction
  | {
      kind: "command"
      command: string
      expect?: "passes" | "nothing" | "no new failures"
      newTest?: boolean
      times?: number
      unseen?: boolean
    }
  | { kind: "test"; test: string; runWith?: string; times?: number; unseen?: boolean }
  | {
      kind: "metric"
      command: string
      bound: "at most" | "at least"
      target: number | { percent: number }
      runs?: number
    }
  | { kind: "human"; text: string }
  | { kind: "skill"; skill: string; minScore?: number; on?: "output" | "trajectory"; bar?: string; votes?: number }
  | { kind: "scorecard"; file: string; minScore: number; votes?: number }

/** A predicate is a subject in quotes and a verb. Several kinds may share a subject, and then the verb decides. */
interface Predicate<C extends Check> {
  /** The words before the quotes, and what messages call the text in them. */
  subject: { starts: RegExp; what: string }
  verb: RegExp
  /** How the verb is written, and what may follow it: for suggestions and for the editor's colours. */
  verbs: string[]
  endings: string[]
  /** Reads what follows the verb, as far as the predicate goes. */
  read(phrase: Phrase, subject: string, verb: RegExpExecArray): C
  /** The config's object, with its defaults. */
  schema: Schema<C>
  /** Rewrites the files that it names. */
  rebased?(check: C, paths: Paths): C
}

export const DONE_WHEN = lead("done when")

// A name must follow in quotes, or `check: test -s spec.md` would be read as a named test.
const BEFORE_QUOTE = "(?=\\s*[\"“”„'‘’`])"
const COMMAND = { starts: words(`(?:(?:the )?(?:command|script))?${BEFORE_QUOTE}`), what: "the command" }
const PASSES = "pass(?:es)?|succeeds?|is green|exits (?:with )?(?:0|zero)"
const NEW_TEST = words("(?:,\\s*)?with (?:an? |one )?new tests?")
const BOUND = words("at (most|least)")
const TARGET = words("[-+]?(?:\\d+(?:,\\d{3})*(?:\\.\\d+)?|\\.\\d+)")
const THAN_BEFORE = "than (?:before|(?:at )?the baseline)"
const LESS_OR_MORE = "(?:(less|fewer|lower)|more|higher)"
const CHANGE = words(
  `(?:(at most|no more than) |at least )?(\\d+(?:\\.\\d+)?)\\s*(?:%|per\\s*cent) ${LESS_OR_MORE}(?: ${THAN_BEFORE})?`,
)
const NO_CHANGE = words(`no ${LESS_OR_MORE} ${THAN_BEFORE}`)
const TARGETS = ["at most X", "at least X", "N% less", "N% more", "no more than before", "no less than before"]
const MAX_RUNS = 1000
const MAX_VOTES = 25
const RUNS = words(`(?:,\\s*)?over (${COUNT}) runs?`)
const TIMES = words(`(?:(${COUNT})(?: times?|x)|(once)|twice)(?: in a row)?`)
const UNSEEN = words("(?:,\\s*)?unseen")
const SCORE = words(
  `(?:at least |>=\\s*)?(${COUNT})(?:\\s*/\\s*10| out of (?:10|ten))?(?:\\+| or (?:more|higher|better|above))?`,
)
const SUBJECT = words("(?:,\\s*)?on (?:the )?(output|trajectory)")
const VOTES = words(`(?:,\\s*)?by (${COUNT}) judges?`)

const REPEATS = { times: wholeUpTo(MAX_RUNS), unseen: FLAG }
const ONCE = { times: 1, unseen: false }
const NUMBER = is<number>("a number", Number.isFinite)
const MIN_SCORE = is<number>("a number from 0 to 10", (given) => typeof given === "number" && given >= 0 && given <= 10)

type WrittenKind = Exclude<Check["kind"], "function">

export const PREDICATES: { [K in WrittenKind]: Predicate<Extract<Check, { kind: K }>> } = {
  command: {
    subject: COMMAND,
    verb: words(
      `${PASSES}|((?:finds?|prints?) nothing)|((?:has|have|gives?) no new (?:failures?|errors?|diagnostics?))`,
    ),
    verbs: ["passes", "succeeds", "finds nothing", "has no new failures"],
    endings: ["with a new test", "N times", "unseen"],
    read: (phrase, command, [, nothing, noNew]) => ({
      kind: "command",
      command,
      expect: nothing ? "nothing" : noNew ? "no new failures" : "passes",
      ...(!nothing && !noNew && phrase.take(NEW_TEST) && { newTest: true }),
      ...readRepeats(phrase),
    }),
    schema: converted(
      object(
        { kind: oneOf("command"), command: TEXT },
        { expect: oneOf("passes", "nothing", "no new failures"), newTest: FLAG, ...REPEATS },
      ),
      ({ newTest, ...check }, reading) => {
        if (newTest && check.expect && check.expect !== "passes")
          complain(reading, 'can have `newTest` only with `expect: "passes"`.')
        return { expect: "passes", ...(newTest && { newTest }), ...ONCE, ...check }
      },
    ),
  },
  test: {
    subject: { starts: words(`(?:the )?tests?${BEFORE_QUOTE}`), what: "the test" },
    verb: words(PASSES),
    verbs: ["passes"],
    endings: ["N times", "unseen"],
    read: (phrase, test) => ({ kind: "test", test, ...readRepeats(phrase) }),
    schema: converted(object({ kind: oneOf("test"), test: TEXT }, { runWith: TEXT, ...REPEATS }), (check) => ({
      ...ONCE,
      ...check,
    })),
  },
  metric: {
    subject: COMMAND,
    verb: words("reports?"),
    verbs: TARGETS.map((target) => `reports ${target}`),
    endings: ["over N runs"],
    read: readMetric,
    schema: converted(
      object(
        {
          kind: oneOf("metric"),
          command: TEXT,
          bound: oneOf("at most", "at least"),
          target: byForm<MetricCheck["target"]>((given) => (isRecord(given) ? object({ percent: NUMBER }) : NUMBER)),
        },
        { runs: wholeUpTo(MAX_RUNS) },
      ),
      (check) => ({ runs: 1, ...check }),
    ),
  },
  human: {
    subject: {
      starts: lead("(?:an? |the )?(?:human|person)s? (?:confirms?|approves?)(?: that)?"),
      what: "what the person confirms",
    },
    verb: /(?:)/y,
    verbs: [],
    endings: [],
    read: (_phrase, text) => ({ kind: "human", text }),
    schema: object({ kind: oneOf("human"), text: TEXT }),
  },
  skill: {
    subject: { starts: words(`(?:the )?skills?${BEFORE_QUOTE}`), what: "the skill's name" },
    verb: words("(scores?)|approves?|pass(?:es)?"),
    verbs: ["approves", "scores X or more"],
    endings: ["on the output", "on the trajectory", "by N judges"],
    read: readSkill,
    schema: converted(
      object(
        { kind: oneOf("skill"), skill: TEXT },
        { minScore: MIN_SCORE, on: oneOf("output", "trajectory"), bar: TEXT, votes: wholeUpTo(MAX_VOTES) },
      ),
      (check) => ({ on: "output", ...check }),
    ),
    rebased: (check, paths) => ({ ...check, skill: paths.skill(check.skill) }),
  },
  scorecard: {
    subject: { starts: words("(?:every|each|all) rows? (?:of|in)"), what: "the scorecard's file" },
    verb: words("scores?"),
    verbs: ["scores X or more"],
    endings: ["by N judges"],
    read: (phrase, file) => ({ kind: "scorecard", file, minScore: readScore(phrase), ...readVotes(phrase) }),
    schema: object({ kind: oneOf("scorecard"), file: TEXT, minScore: MIN_SCORE }, { votes: wholeUpTo(MAX_VOTES) }),
    rebased: (check, paths) => ({ ...check, file: paths.file(check.file) }),
  },
}

const BY_KIND = new Map<unknown, Predicate<Check>>(Object.entries(PREDICATES))
const ALL = [...BY_KIND.values()]

/** The ways in which the verb after a command in quotes is written. */
export const COMMAND_VERBS = ALL.flatMap(({ subject, verbs }) => (subject === COMMAND ? verbs : []))

/** One predicate, as it stands after `done when`. */
export function parsePredicate(text: string): Check {
  const phrase = new Phrase(plainSpaces(text))
  try {
    phrase.take(DONE_WHEN)
    const check = readPredicate(phrase)
    endPredicate(phrase, check)
    return check
  } catch (error) {
    if (!(error instanceof Mistake)) throw error
    const problem = `The check \`${brief(text)}\` cannot be read at column ${error.at + 1}. ${error.problem}`
    throw new LoopError("bad-predicate", problem, error.next)
  }
}

/** Reads as far as the predicate goes, and leaves the rest. */
export function readPredicate(phrase: Phrase): Check {
  const subject = ALL.find((each) => phrase.take(each.subject.starts))?.subject
  if (!subject) {
    return phrase.fail(
      phrase.done ? "The check is missing." : "This is not a check that can be run.",
      'Put a command in quotes, as in `"npm test" passes`, or write `the test "NAME" passes`, ' +
        '`the skill "NAME" approves`, `every row of "FILE" scores 8 or more` or `a human confirms "TEXT"`.',
    )
  }
  const quoted = phrase.quoted(subject.what)
  const candidates = ALL.filter((each) => each.subject === subject)
  for (const { verb, read } of candidates) {
    const found = phrase.take(verb)
    if (found) return read(phrase, quoted, found)
  }
  return phrase.expected(candidates.flatMap(({ verbs }) => verbs))
}

/** Refuses whatever follows a predicate, saying what could have. */
export function endPredicate(phrase: Phrase, check: Check): void {
  phrase.end(BY_KIND.get(check.kind)?.endings)
}

export function rebasedCheck(check: Check, paths: Paths): Check {
  return BY_KIND.get(check.kind)?.rebased?.(check, paths) ?? check
}

const TEXT_OR_FUNCTION = converted(
  is<string | CheckFunction>(
    "a predicate, a check object or a function",
    (given) => isText(given) || typeof given === "function",
  ),
  (check, { functions: { checks } }): Check => {
    if (typeof check === "string") return parsePredicate(check)
    const name = check.name && !(check.name in checks) ? check.name : `check${Object.keys(checks).length + 1}`
    checks[name] = check
    return { kind: "function", name }
  },
)

export const CHECK: Schema<Check> = (given, reading) => {
  if (!isRecord(given)) return TEXT_OR_FUNCTION(given, reading)
  const schema = BY_KIND.get(given.kind)?.schema
  // The other keys depend on the kind, so with an unknown kind they get no complaints of their own.
  return schema
    ? schema(given, reading)
    : (object({ kind: oneOf(...Object.keys(PREDICATES)) })({ kind: given.kind }, reading) as Check)
}

function readRepeats(phrase: Phrase): { times: number; unseen: boolean } {
  const at = phrase.at
  const repeat = phrase.take(TIMES)
  const times = repeat ? phrase.count(repeat[1] ?? (repeat[2] ? "1" : "2"), at, "times", MAX_RUNS) : 1
  return { times, unseen: phrase.take(UNSEEN) !== undefined }
}

function readMetric(phrase: Phrase, command: string): MetricCheck {
  const target = readChange(phrase) ?? readBound(phrase)
  const at = phrase.at
  const over = phrase.take(RUNS)
  return { kind: "metric", command, ...target, runs: over ? phrase.count(over[1], at, "runs", MAX_RUNS) : 1 }
}

function readChange(phrase: Phrase): Pick<MetricCheck, "bound" | "target"> | undefined {
  const at = phrase.at
  const same = phrase.take(NO_CHANGE)
  if (same) return { bound: same[1] ? "at least" : "at most", target: { percent: 0 } }
  const [, allowance, size, less] = phrase.take(CHANGE) ?? []
  if (size === undefined) return undefined
  if (Number(size) === 0) phrase.fail("0% is no change.", "Write `no more than before` or `no less than before`.", at)
  if (less && Number(size) > 100) phrase.fail("Nothing is over 100% less.", "A third as much is `67% less`.", at)
  return { bound: !less === !allowance ? "at least" : "at most", target: { percent: Number(size) * (less ? -1 : 1) } }
}

function readBound(phrase: Phrase): Pick<MetricCheck, "bound" | "target"> {
  const side = phrase.take(BOUND)?.[1] ?? phrase.expected(TARGETS)
  const target = numberOf(phrase.take(TARGET)?.[0] ?? "none")
  if (!Number.isFinite(target) || !(phrase.done || phrase.sees(RUNS) || phrase.sees(/\.$|,?\s*and\s/iy))) {
    phrase.fail("The target must be a number alone.", "Write it with no unit, in the unit that the command prints.")
  }
  return { bound: side.toLowerCase() === "most" ? "at most" : "at least", target }
}

function readSkill(phrase: Phrase, skill: string, [, scores]: RegExpExecArray): SkillCheck {
  const check: SkillCheck = { kind: "skill", skill, on: "output" }
  if (scores) check.minScore = readScore(phrase)
  const votesFirst = readVotes(phrase)
  if (phrase.take(SUBJECT)?.[1]?.toLowerCase() === "trajectory") check.on = "trajectory"
  return { ...check, ...(votesFirst ?? readVotes(phrase)) }
}

function readScore(phrase: Phrase): number {
  const at = phrase.at
  const score = numberOf(phrase.take(SCORE)?.[1] ?? "none")
  if (score <= 10) return score
  return phrase.fail("A score is a number from 0 to 10.", "Write, for example, `scores 8 or more`.", at)
}

function readVotes(phrase: Phrase): { votes: number } | undefined {
  const at = phrase.at
  const by = phrase.take(VOTES)
  return by && { votes: phrase.count(by[1], at, "judges", MAX_VOTES) }
}
