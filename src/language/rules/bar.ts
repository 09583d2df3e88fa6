// The goal, and who or what decides that it is met.
import { isShellCheck } from "../../plan/checks.js"
import type { Check, HookPoint, JudgeRef, VoteRule } from "../../plan/plan.js"
import { type Choices, Mistake, nearestForm, type Phrase, words } from "../phrase.js"
import { DONE_WHEN, endPredicate, readPredicate } from "../predicate.js"
import { readQuoted, unquote } from "../quotes.js"
import { readJudge, readNames, readText, SEPARATOR } from "../values.js"
import { fixed, label, lead, type Rule, type Statement } from "./rule.js"

const VOTE_RULES: Choices<VoteRule> = {
  all: [words("all|unanimous"), "all"],
  majority: [words("(?:a |the )?majority"), "majority"],
  any: [words("any(?: one)?"), "any"],
}

const HOOK_POINTS: Choices<HookPoint> = {
  "before each cycle:": [label("before (?:each |every |the )?(?:cycle|round)s?"), "before-cycle"],
  "after plan:": [label("after (?:each |the )?plan(?:s|ning)?"), "after-plan"],
  "after act:": [label("after (?:each |the )?act(?:s|ing)?"), "after-act"],
  "after observe:": [label("after (?:each |the )?observ(?:es?|ing)"), "after-observe"],
  "on commit:": [label("(?:on|before) commits?"), "commit"],
  "on push:": [label("(?:on|before) push(?:es)?"), "push"],
  "on stop:": [label("(?:on|before) stop(?:s|ping)?"), "stop"],
}

const HOOK_RULES: Rule[] = Object.entries(HOOK_POINTS).map(([form, [starts, at]]) => ({
  form: `${form} "CMD" passes`,
  starts,
  read(phrase: Phrase, statement: Statement) {
    const start = phrase.at
    for (const check of readChecksOrCommand(phrase)) {
      if (isShellCheck(check)) statement.add("hooks", [{ at, check }])
      else phrase.fail("A hook can only run a command or a test.", "Put this check after `done when`.", start)
    }
  },
}))

export const RUBRIC: Rule = {
  form: "the bar: TEXT",
  starts: label("(?:the )?(?:bar|rubric)"),
  under: "text",
  loopOnly: true,
  read(phrase, { layer, line }) {
    const check = layer.values.checks?.at(-1)
    if (check?.kind === "skill" && check.bar === undefined) check.bar = readText(phrase, "the rubric")
    else {
      const next = 'Give one such line to each `done when the skill "NAME" approves`, indented under it.'
      phrase.fail("This line follows no skill check that lacks a bar.", next, line.start)
    }
  },
}

export const BAR_RULES: Rule[] = [
  {
    form: "goal: TEXT",
    starts: label("goals?"),
    under: "text",
    loopOnly: true,
    read: (phrase, statement) => statement.set("goal", readText(phrase, "the goal")),
  },
  checkRule('done when "CMD" passes', DONE_WHEN, readChecks),
  checkRule("check: CMD", label("checks?"), readChecksOrCommand),
  checkRule("verify: CMD", label("verify"), readChecksOrCommand),
  RUBRIC,
  {
    form: 'run tests with "CMD {file} {name}"',
    starts: lead("run (?:the )?tests? with"),
    read(phrase, statement) {
      const at = phrase.at
      const command = phrase.quoted("the command")
      if (!/\{(?:file|name)\}/.test(command)) {
        phrase.fail("This command would run the same tests whichever is named.", "Put {file} or {name} in it.", at)
      }
      statement.set("runTestsWith", command)
    },
  },
  {
    form: "hooks:",
    starts: label("hooks?"),
    under: "lines",
    read: (phrase, statement) => statement.readBlock(phrase, HOOK_RULES),
  },
  { form: "judged by AGENT", starts: lead("judged by"), read: readPanel },
  {
    form: "votes needed: majority",
    starts: lead("votes? needed"),
    read: (phrase, statement) => statement.set("rule", phrase.choose(VOTE_RULES)),
  },
  fixed("ask the judges every round", "ask (?:the )?judges? (?:every|each) (?:round|cycle)", "everyRound", true),
  {
    form: "audited by AGENT",
    starts: lead("audited by"),
    read(phrase, statement) {
      const auditor = readJudge(phrase)
      if (auditor.reviewer) {
        phrase.fail("An auditor has no history, so it cannot be a reviewer.", "Put reviewers after `judged by`.")
      }
      statement.set("auditor", auditor)
    },
  },
  pathsRule("show the judges: GLOBS", "show (?:the )?judges?", "attach"),
  pathsRule("protect: GLOBS", "protects?", "protect"),
  pathsRule("may change: GLOBS", "may change", "mayChange"),
  pathsRule("may write: PATHS", "may write(?: to)?", "mayWrite"),
  {
    form: "may use: PATHS, VARIABLES",
    starts: label("may use"),
    under: "text",
    read: (phrase, statement) => statement.add("mayUse", readNames(phrase, "the paths or variables")),
  },
  fixed("run the checks unconfined", "run (?:the )?checks unconfined", "unconfinedChecks", true),
  pathsRule("hide: PATHS", "hides?", "hide"),
  fixed("keep the best", "keep (?:the )?best", "keepBest", true),
]

function pathsRule(form: string, source: string, key: "attach" | "protect" | "mayChange" | "mayWrite" | "hide"): Rule {
  return {
    form,
    starts: label(source),
    under: "text",
    read: (phrase, statement) => statement.add(key, readNames(phrase, "the files")),
  }
}

function checkRule(form: string, starts: RegExp, read: (phrase: Phrase) => Check[]): Rule {
  return {
    form,
    starts,
    under: "text",
    loopOnly: true,
    read(phrase, statement) {
      for (const check of read(phrase)) {
        if (check.kind === "skill") check.skill = statement.skill(check.skill)
        if (check.kind === "scorecard") check.file = statement.file(check.file)
        statement.add("checks", [check])
      }
    },
  }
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
const VERBS = ["passes", "succeeds", "finds nothing", "reports at"]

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
  return [{ kind: "command", command, expect: "passes", times: 1, unseen: false }]
}

function refuseLineBreak(phrase: Phrase, at: number): never {
  return phrase.fail("A command cannot run over several lines.", "Put it on one line, or in a script.", at)
}

function readPanel(phrase: Phrase, statement: Statement): void {
  const panel: JudgeRef[] = []
  const reviewers = new Set<string>()
  do {
    const at = phrase.at
    const judge = readJudge(phrase)
    if (judge.reviewer && reviewers.has(judge.reviewer)) {
      phrase.fail("Two reviewers have this name, and would share a conversation.", "Rename one of them.", at)
    }
    if (judge.reviewer) reviewers.add(judge.reviewer)
    panel.push(judge)
  } while (phrase.take(SEPARATOR))
  statement.set("panel", panel)
}
