// The steps of a round, and what follows each outcome.
import { asInLine, TEXTS } from "../schema.js"
import { flag, type InConfig, type Setting, section } from "../setting.js"
import { type Choices, label, lead, type Phrase, words } from "../syntax/phrase.js"
import { readPhrases, readText, unwrap } from "../syntax/values.js"
import { about } from "../wording.js"

export interface CyclePlan {
  /** The worker is told to plan before it acts. */
  plan: boolean
  /** Without it the worker is read-only; with neither there is no worker. */
  act: boolean
  whenFails: CycleAction[]
  whenPasses: CycleAction[]
  whenBlocked: CycleAction[]
}

export type CycleAction =
  | { do: "reflect"; on?: string }
  | { do: "plan" }
  | { do: "act" }
  | { do: "observe" }
  | { do: "ask" }
  | { do: "stop"; warn?: string }

/** The settings of this file that stand at the top of a plan. */
export interface RoundPlan {
  /** Rolls back a round that makes things worse. */
  keepBest: boolean
  /** Finishing passes, made once the goal is met. */
  also: string[]
}

export interface CycleConfig extends InConfig<RoundPlan> {
  /** The steps of a round, as in "plan, then act, then observe". */
  cycle?: string
  /** What follows a round that fails, as in "reflect, then plan again". */
  whenFails?: string
  /** What follows when the worker is blocked, as in "ask a human". */
  whenBlocked?: string
  /** "stop" or "ask a human". */
  whenPasses?: string
}

export interface CycleSettings extends RoundPlan, Omit<CyclePlan, "plan" | "act"> {
  cycle: Pick<CyclePlan, "plan" | "act">
}

const THEN = words("(?:[,;]|->|→)\\s*(?:and )?(?:then(?!\\w))?|(?:and )?then|and")
const ASK = "ask(?: for help| me| (?:an? |the )?(?:human|person|user)(?: for help)?)"
const AGAIN = "(?: again)?"

const STEPS: Choices<"plan" | "act" | "observe"> = {
  plan: [words("plans?"), "plan"],
  act: [words("acts?"), "act"],
  observe: [words("observes?"), "observe"],
}

const ACTIONS: Choices<CycleAction["do"]> = {
  reflect: [words("reflects?"), "reflect"],
  "plan again": [words(`(?:re-?)?plans?${AGAIN}`), "plan"],
  "act again": [words(`acts?${AGAIN}|try again|retry`), "act"],
  observe: [words(`observes?${AGAIN}`), "observe"],
  "ask a human": [words(ASK), "ask"],
  stop: [words("stops?"), "stop"],
}

export const CYCLE = section<CycleSettings>(
  { plan: "cycle", joint: "none", bar: false },
  {
    cycle: {
      plan: false,
      schema: asInLine(readCycle),
      lines: [
        {
          form: "each cycle: plan, then act, then observe",
          starts: lead("(?:each|every) (?:cycle|round)s?"),
          holds: "actions",
          read: readCycle,
        },
      ],
    },
    whenFails: outcome("when it fails: reflect, then plan again", "(?:it )?(?:fails?|breaks?)", "a round fails"),
    whenBlocked: outcome(
      "when blocked: ask a human",
      "(?:it(?: is|['’]s| gets) )?(?:blocked|stuck)",
      "the worker is blocked",
    ),
    whenPasses: {
      ...outcome(
        "when it passes: stop",
        "(?:it )?pass(?:es)?(?: and (?:the )?goal is met)?|(?:the )?goal is met",
        "a round passes",
        readAfterPass,
      ),
      bar: true,
    },
    keepBest: {
      ...flag("keep the best", "keep (?:the )?best"),
      plan: "keepBest",
      default: false,
      explain: () => "A round that makes things worse is rolled back.",
    },
    also: {
      plan: "also",
      schema: TEXTS,
      lines: [
        {
          form: "also: PASS, PASS",
          starts: label("also"),
          under: "text",
          likeProse: true,
          read: (phrase) => readPhrases(phrase, "the finishing passes"),
        },
      ],
      default: [],
      merge: "list",
      explain: about((list) => `Finishing passes, each rolled back if it breaks the bar: ${list}.`),
    },
  },
)

function outcome(
  form: string,
  source: string,
  event: string,
  read = readActions,
): Setting<CycleAction[], CycleSettings> {
  return {
    schema: asInLine(read),
    lines: [{ form, starts: words(`(?:when|if) (?:${source})\\s*[:,]`), under: "text", holds: "actions", read }],
    default: [],
    explain: (actions) =>
      actions.length > 0 ? `When ${event}, it ${actions.map(explainAction).join(", then ")}.` : [],
  }
}

function explainAction(action: CycleAction): string {
  if (action.do === "reflect") return action.on ? `reflects on ${action.on}` : "reflects"
  if (action.do === "stop") return action.warn ? `stops with the warning "${action.warn}"` : "stops"
  return { plan: "plans again", act: "acts again", observe: "runs the checks", ask: "asks a person" }[action.do]
}

function readCycle(phrase: Phrase): CycleSettings["cycle"] {
  const steps: string[] = []
  do {
    const at = phrase.at
    const step = phrase.choose(STEPS)
    if (steps.includes(step) || (step === "plan" && steps.includes("act"))) {
      phrase.fail(`\`${step}\` cannot come here.`, "Name each step once, with `plan` before `act`.", at)
    }
    steps.push(step)
  } while (phrase.take(THEN))
  return { plan: steps.includes("plan"), act: steps.includes("act") }
}

function readAfterPass(phrase: Phrase): CycleAction[] {
  const next = "Write `stop` or `ask a human` here, and further work after `also:`."
  return readLastActions(phrase, "No round follows the one that passes.", next)
}

/** Actions after which no round is left, so that only stopping and asking can be done. */
export function readLastActions(phrase: Phrase, problem: string, next: string): CycleAction[] {
  const at = phrase.at
  const actions = readActions(phrase)
  return actions.every((action) => action.do === "stop" || action.do === "ask")
    ? actions
    : phrase.fail(problem, next, at)
}

const ON = words("on|about|upon")
const WARN = words("(?:,\\s*)?(?:and |then )?warns?(?: me)?(?:\\s*:)?")
const AND_ASK = words(`and ${ASK}`)

function readActions(phrase: Phrase): CycleAction[] {
  const actions: CycleAction[] = []
  do {
    const action = phrase.choose(ACTIONS)
    if (action === "stop") return [...actions, ...readStop(phrase)]
    actions.push(action === "reflect" && phrase.take(ON) ? { do: action, on: readFocus(phrase) } : { do: action })
  } while (phrase.take(THEN))
  return actions
}

function readStop(phrase: Phrase): CycleAction[] {
  if (phrase.take(AND_ASK)) return [{ do: "ask" }, { do: "stop" }]
  if (!phrase.take(WARN)) {
    if (phrase.sees(THEN)) phrase.fail("Nothing can follow `stop` but a warning.", 'End with `stop and warn "TEXT"`.')
    return [{ do: "stop" }]
  }
  if (phrase.done) return [{ do: "stop", warn: "The loop stopped before its goal was met." }]
  return [{ do: "stop", warn: phrase.atQuote ? unwrap(phrase.quoted("the warning")) : readText(phrase, "the warning") }]
}

// What to reflect on may hold commas, "and" and "then". It ends at ", then", or where a whole action follows.
const WHOLE_ACTION = `(?:(?:(?:re-?)?plan|act|observe)${AGAIN}|try again|${ASK}|stop)(?=\\s*(?:,|\\.?$)|\\s+(?:then|and warn)\\b)`
const NEXT_ACTION = new RegExp(
  `[,;]\\s*(?:and )?then\\b|(?:[,;]\\s*(?:and )?|\\b(?:and )?then )${WHOLE_ACTION}|\\band (?:(?:plan|act|try) again|retry(?=\\.?$))\\b`.replaceAll(
    " ",
    "\\s+",
  ),
  "gi",
)

function readFocus(phrase: Phrase): string {
  const end = phrase.sees(NEXT_ACTION)?.index ?? phrase.text.length
  const focus = unwrap(phrase.text.slice(phrase.at, end).trimEnd())
  if (!focus) phrase.fail("It is not clear what to reflect on.", "Say what after `on`, or write `reflect` alone.")
  phrase.moveTo(end)
  return focus
}
