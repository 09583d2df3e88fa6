// Where a person has a say.
import { TEXTS } from "../schema.js"
import { fixed, flag, type LineContext, section } from "../setting.js"
import { lead, type Phrase } from "../syntax/phrase.js"
import { readText, unwrap } from "../syntax/values.js"
import { about } from "../wording.js"

export interface GatesPlan {
  /** What a person must approve. It is asked once, before any work. */
  approveBefore: string[]
  /** A person approves the worker's plan before it acts. */
  approvePlan: boolean
  /** What the worker may do without asking. */
  allow: string[]
  /** What it must stop and ask about first. */
  askBefore: string[]
}

export interface GateSettings extends GatesPlan {
  /** A person confirms that the goal is met, once all else has passed. */
  humanReview: boolean
}

const HUMAN = "(?:an? |the )?(?:human|person)s?"
const ASK_BEFORE = "(?:always )?ask(?: me| us| a human)?(?: first)? before"

export const GATES = section<GateSettings>(
  { plan: "gates", joint: "all", bar: true },
  {
    approveBefore: {
      schema: TEXTS,
      lines: [
        {
          form: "a human approves before X",
          starts: lead(`${HUMAN} approves? before`),
          under: "text",
          read: readApproval,
        },
        fixed("a human approves first", `${HUMAN} approves? first`, ["starting"]),
      ],
      default: [],
      merge: "restriction",
      explain: about((list) => `No work starts until a person approves ${list}.`),
    },
    approvePlan: {
      ...flag(
        "a human approves the plan first",
        `${HUMAN} (?:approves?|reviews?) (?:the |each )?plans?(?: first| before acting)?`,
      ),
      default: false,
      joint: (each) => each.includes(true),
      explain: () => "A person approves the plan before the worker acts.",
    },
    allow: {
      schema: TEXTS,
      lines: [
        { form: "allow X automatically", starts: lead("allows?"), under: "text", likeProse: true, read: readAllow },
      ],
      default: [],
      merge: "list",
      joint: "none",
      explain: about((list) => `Allowed without asking: ${list}.`),
    },
    askBefore: {
      schema: TEXTS,
      lines: [{ form: "ask me before X", starts: lead(ASK_BEFORE), under: "text", read: readAskBefore }],
      default: [],
      merge: "restriction",
      explain: about((list) => `The worker must stop and ask before ${list}.`),
    },
    humanReview: {
      ...flag(
        "a human reviews before stopping",
        `${HUMAN} reviews?(?: it| the (?:result|work|diff|changes?|output))? before (?:stopping|it stops|finishing)`,
      ),
      plan: false,
    },
  },
)

function readApproval(phrase: Phrase, statement: LineContext<GateSettings>): undefined {
  // An approval "before stopping" that was asked for before any work would approve of nothing.
  if (phrase.take(/stopping\.?$/iy)) statement.set("humanReview", true)
  else statement.set("approveBefore", [readText(phrase, "what needs approval")])
}

const BUT_ASK = new RegExp(`\\b(?:(?:but|and)\\s+)?${ASK_BEFORE.replaceAll(" ", "\\s+")}\\b`, "gi")

function readAllow(phrase: Phrase, statement: LineContext<GateSettings>): undefined {
  const at = phrase.at
  const ask = phrase.sees(BUT_ASK)
  const clause = unwrap(phrase.text.slice(at, ask?.index).trimEnd()).replace(/[,;.]$/, "")
  const allowed = clause.replace(/(?:^|\s)automatically\b/i, "").trim()
  // A restriction in this half of the line would only be passed on as words.
  if (!allowed || /^egress\b|\b(?:but|never|ask)\b/i.test(allowed)) {
    const next = "Write `allow X automatically`, followed if you like by `, but ask me before Y`."
    phrase.fail("It is not clear what this line allows.", next)
  }
  statement.set("allow", [allowed])
  phrase.moveTo(ask ? ask.index + ask[0].length : phrase.text.length)
  if (ask) readAskBefore(phrase, statement)
}

function readAskBefore(phrase: Phrase, statement: LineContext<GateSettings>): undefined {
  const at = phrase.at
  const but = phrase.sees(/,\s*but\s+allow\b/gi)
  if (but?.index === at) phrase.fail("It is not clear what to ask about.", "Write `ask me before X`.")
  const text = but ? unwrap(phrase.text.slice(at, but.index)) : readText(phrase, "what to ask about")
  statement.set("askBefore", [text])
  if (!but) return
  phrase.moveTo(but.index + but[0].length)
  if (phrase.sees(BUT_ASK)) phrase.fail("This line has too many clauses.", "Give each `ask me before` its own line.")
  readAllow(phrase, statement)
}
