// The goal, and the checks that show it to be met.
import { type PromptRef, promptSchema, renamedPrompt } from "../agents.js"
import {
  type Check,
  commandCheck,
  explainCheck,
  isMachineCheck,
  isShellCheck,
  type ShellCheck,
  wantsNewTest,
} from "../checks.js"
import {
  CHECK,
  type CheckSpec,
  COMMAND_VERBS,
  DONE_WHEN,
  endPredicate,
  readPredicate,
  rebasedCheck,
} from "../predicate.js"
import { complain, converted, is, listOf, object, oneOf, TEXT, TEXTS } from "../schema.js"
import { type Heading, type LineRule, section } from "../setting.js"
import { label, lead, Mistake, nearestForm, type Phrase, words } from "../syntax/phrase.js"
import { readQuoted, unquote } from "../syntax/quotes.js"
import { readName, readProse } from "../syntax/values.js"

export interface BarPlan {
  goal: PromptRef
  checks: Check[]
  hooks: Hook[]
  setUp?: string
}

export interface BarConfig {
  doneWhen?: CheckSpec | CheckSpec[]
  /** Commands or tests that must pass for a step of the round to go ahead. */
  hooks?: HookSpec | HookSpec[]
  /** Runs a named test where its runner is not recognised: a command with `{file}` or `{name}` in it. */
  runTestsWith?: string
  /** Globs of the JUnit XML or SARIF files that the checks write. */
  resultsIn?: string | string[]
  /** Makes a fresh copy ready: the clean copy, a worktree, a parallel part or a fleet item. */
  setUp?: string
}

export interface BarSettings extends BarPlan {
  runTestsWith: string
  resultsIn: string[]
}

export type HookPoint = "before-cycle" | "after-plan" | "after-act" | "after-observe" | "commit" | "push" | "stop"

export interface Hook {
  at: HookPoint
  check: ShellCheck
}

export interface HookSpec {
  at: HookPoint
  /** A command, test or metric check. */
  check: CheckSpec
}

const HOOKS: Heading = { form: "hooks:", starts: label("hooks?") }

/** Each point's line as it is best written, as it may be written, and in `loop explain`. */
const HOOK_POINTS: Record<HookPoint, [string, string, string]> = {
  "before-cycle": ["before each cycle:", "before (?:each |every |the )?(?:cycle|round)s?", "Before each round"],
  "after-plan": ["after plan:", "after (?:each |the )?plan(?:s|ning)?", "After planning"],
  "after-act": ["after act:", "after (?:each |the )?act(?:s|ing)?", "After the worker's turn"],
  "after-observe": ["after observe:", "after (?:each |the )?observ(?:es?|ing)", "After the checks"],
  commit: ["on commit:", "(?:on|before) commits?", "Before a commit"],
  push: ["on push:", "(?:on|before) push(?:es)?", "Before a push"],
  stop: ["on stop:", "(?:on|before) stop(?:s|ping)?", "Before stopping"],
}
const POINTS = Object.keys(HOOK_POINTS) as HookPoint[]

const HOOK = converted(object({ at: oneOf(...POINTS), check: CHECK }), (hook, reading) => {
  if (!isHookCheck(hook.check)) complain(reading, "can only run a command or a test. Put this check in `doneWhen`.")
  return hook as Hook
})

const NAMES_A_TEST = /\{(?:file|name)\}/

const RUBRIC: LineRule<Check[], BarSettings> = {
  form: "the bar: TEXT",
  starts: label("(?:the )?(?:bar|rubric)"),
  under: "text",
  loopOnly: true,
  attached: true,
  asTyped: true,
  read(phrase, line, opening) {
    const { values, start } = line
    const check = values.checks?.at(-1)
    if (check?.kind !== "skill" || check.bar !== undefined) {
      const next = 'Give one such line to each `done when the skill "NAME" approves`, indented under it.'
      return phrase.fail("This line follows no skill check that lacks a bar.", next, start)
    }
    const { text, ...rest } = readProse(phrase, line.typed(opening), "the rubric")
    Object.assign(check, { bar: text }, rest)
    return undefined
  },
}

export const BAR = section<BarSettings>(
  { joint: "none", bar: true },
  {
    goal: {
      schema: promptSchema("goal"),
      lines: [
        {
          form: "goal: TEXT",
          starts: label("goals?"),
          under: "text",
          loopOnly: true,
          asTyped: true,
          read: (phrase, line, opening) => readProse(phrase, line.typed(opening), "the goal"),
        },
        {
          form: 'goal from "FILE"',
          starts: lead("goals? from"),
          loopOnly: true,
          read: (phrase, line) => ({ file: line.file(readName(phrase, "the file")) }),
        },
      ],
      // The run hashes the goal's text, wherever that is kept, so that moving it to a file reopens nothing.
      bar: false,
      renamed: renamedPrompt,
    },
    checks: {
      key: "doneWhen",
      schema: listOf(CHECK),
      lines: [
        checkLine('done when "CMD" passes', DONE_WHEN, readChecks),
        checkLine("check: CMD", label("checks?"), readChecksOrCommand),
        checkLine("verify: CMD", label("verify"), readChecksOrCommand),
        RUBRIC,
      ],
      default: [],
      merge: "list",
      // Each part has been proved against its own baseline, and the final check has none.
      joint: (lists) => lists.flat().filter(isMachineCheck).map(withoutNewTest),
      renamed: (checks, to) =>
        checks.map((check) =>
          check.kind === "function" ? { ...check, name: to.callback("checks", check.name) } : rebasedCheck(check, to),
        ),
    },
    runTestsWith: {
      plan: false,
      schema: converted(
        TEXT,
        is("a command with {file} or {name} in it", (given) => NAMES_A_TEST.test(String(given))),
      ),
      lines: [
        { form: 'run tests with "CMD {file} {name}"', starts: lead("run (?:the )?tests? with"), read: readRunner },
      ],
    },
    resultsIn: {
      plan: false,
      schema: TEXTS,
      merge: "list",
      lines: [
        {
          form: 'results in "GLOB"',
          starts: words(`(?:the )?(?:results|reports) (?:are )?in(?=\\s*["“”„'‘’\`])`),
          loopOnly: true,
          read: readGlobs,
        },
      ],
    },
    setUp: {
      schema: TEXT,
      lines: [
        { form: 'set up with "CMD"', starts: lead("sets? ?up with"), read: (phrase) => phrase.quoted("the command") },
      ],
      joint: (lines) => [...new Set(lines)].reduce((all, line) => `(${all}) && (${line})`),
      explain: (line) => `A fresh copy of the tree is made ready with \`${line}\`.`,
    },
    hooks: {
      schema: listOf(HOOK),
      block: HOOKS,
      lines: POINTS.map(hookLine),
      default: [],
      merge: "restriction",
      // The hooks that prepare a part's own round say nothing about whether the parts hold together.
      joint: (lists) => lists.flat().filter(({ at }) => at !== "before-cycle" && at !== "after-plan"),
      userOnly: "`hooks`",
      explain: (hooks) =>
        hooks.map(({ at, check }) => `${HOOK_POINTS[at][2]}, it goes on only if ${explainCheck(check)}.`),
    },
  },
)

/** A hook may run before any work, when no test can be new. */
function isHookCheck(check: Check): check is ShellCheck {
  return isShellCheck(check) && !wantsNewTest(check)
}

function withoutNewTest(check: Check): Check {
  return wantsNewTest(check) ? { ...check, newTest: undefined } : check
}

function checkLine(form: string, starts: RegExp, readAll: (phrase: Phrase) => Check[]): LineRule<Check[], BarSettings> {
  return {
    form,
    starts,
    under: "text",
    loopOnly: true,
    holds: "checks",
    read: (phrase, statement) => readAll(phrase).map((check) => rebasedCheck(check, statement)),
  }
}

function hookLine(at: HookPoint): LineRule<Hook[], BarSettings> {
  const [form, source] = HOOK_POINTS[at]
  const read = (phrase: Phrase): Hook[] => {
    const start = phrase.at
    return readChecksOrCommand(phrase).map((check) =>
      isHookCheck(check)
        ? { at, check }
        : phrase.fail("A hook can only run a command or a test.", "Put this check after `done when`.", start),
    )
  }
  return { form: `${form} "CMD" passes`, starts: label(source), holds: "checks", read }
}

function readGlobs(phrase: Phrase): string[] {
  const globs = [phrase.quoted("the files")]
  while (phrase.take(AND) ?? phrase.take(/,\s*/y)) globs.push(phrase.quoted("the files"))
  return globs
}

function readRunner(phrase: Phrase): string {
  const at = phrase.at
  const command = phrase.quoted("the command")
  if (NAMES_A_TEST.test(command)) return command
  return phrase.fail("This command would run the same tests whichever is named.", "Put {file} or {name} in it.", at)
}

const AND = words("(?:,\\s*)?and")

function readChecks(phrase: Phrase): Check[] {
  const checks: Check[] = []
  for (;;) {
    const at = phrase.at
    const check = readPredicate(phrase)
    if ("command" in check && check.command.includes("\n")) refuseLineBreak(phrase, at)
    checks.push(check.kind === "human" ? { ...check, text: check.text.replace(/\n\s*/g, " ") } : check)
    if (phrase.take(AND)) continue
    endPredicate(phrase, check)
    return checks
  }
}

const MEANT_AS_PREDICATE = words("the (?:test|skill|command)s?|an? (?:human|person)|(?:every|each) row")
// Two words of each, so that `reports at 5` counts as a slip too.
const VERBS = COMMAND_VERBS.map((verb) => verb.split(" ", 2).join(" "))

/** Text that is no predicate is a command; but a predicate with a slip in it is a mistake, not a strange command. */
function readChecksOrCommand(phrase: Phrase): Check[] {
  const at = phrase.at
  const quoted = readQuoted(phrase.text, at)
  const verb = quoted && nearestForm(phrase.text.slice(quoted.end).trimStart(), VERBS)
  const unclosed = phrase.atQuote && !quoted
  if (verb || unclosed || phrase.sees(MEANT_AS_PREDICATE)) return readChecks(phrase)
  try {
    return readChecks(phrase)
  } catch (error) {
    if (!(error instanceof Mistake)) throw error
  }
  phrase.moveTo(at)
  const command = unquote(phrase.rest("the command"))
  if (command.includes("\n")) refuseLineBreak(phrase, at)
  if (!command.trim()) phrase.fail("These quotes are empty.", "Put the command between them.", at)
  return [commandCheck(command)]
}

function refuseLineBreak(phrase: Phrase, at: number): never {
  return phrase.fail("A command cannot run over several lines.", "Put it on one line, or in a script.", at)
}
