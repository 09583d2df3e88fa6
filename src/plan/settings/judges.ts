// Who judges, and what they are shown.
import {
  type AgentRef,
  type AgentSpec,
  agentsIn,
  explainJudge,
  type JudgeRef,
  type JudgeSpec,
  judgeSchema,
  type OrElse,
  PERMISSIONS,
  type PromptRef,
  promptSchema,
  renamedJudge,
  renamedPrompt,
} from "../agents.js"
import type { Permissions } from "../callbacks.js"
import { OTHER_AGENTS, readAgents, readSeat } from "../or-else.js"
import { converted, FLAG, is, isRecord, oneOf, type Schema, TEXT } from "../schema.js"
import { flag, names, section } from "../setting.js"
import { type Choices, lead, type Phrase, words } from "../syntax/phrase.js"
import { SEPARATOR } from "../syntax/values.js"
import { about } from "../wording.js"

export type VoteRule = "all" | "majority" | "any"

export interface JudgesPlan {
  /** Whether the goal itself is put to the panel. A loop with no checks always has goal judges. */
  goal: boolean
  /** Empty: the default judge. */
  panel: JudgeRef[]
  /** There is no default judge: not for the goal, and not for rulings. */
  nobody?: boolean
  /** The default judge is not asked about the goal once the bar is green, though it is for all else. */
  checksDecide?: boolean
  rule: VoteRule
  everyRound: boolean
  auditor?: JudgeRef
  /** Rules on findings and on a worker's claim that a check is wrong, in place of the panel. */
  rulings?: JudgeRef
  /** Writes tests from the goal before round 1. */
  testsFirst?: TestAuthor
  /** Globs of files to show the judges. */
  attach: string[]
  /** Whether judges see the worker's report. */
  claim: boolean
  prompt?: PromptRef
  permissions: Permissions
}

export interface TestAuthor extends JudgeRef {
  /** The worker never sees the tests. */
  unseen?: boolean
}

export type TestAuthorSpec =
  | AgentSpec
  | (({ agent: AgentSpec } | { acp: string } | { command: string }) &
      OrElse & {
        model?: string
        effort?: string
        unseen?: boolean
      })

export interface JudgesSpec {
  /** False leaves the goal to the checks, so that judges only vote on skills and scorecards, or audit. */
  goal?: boolean
  panel?: JudgeSpec[]
  /** Turns off the default judge, who is otherwise asked once the bar is green. */
  nobody?: boolean
  /** Rules on findings and on `WRONG CHECK`, and is asked nothing else. */
  rulings?: JudgeSpec
  /** The default is "majority". */
  rule?: VoteRule
  /** Asks the judges even while a check is red. */
  everyRound?: boolean
  /** A fresh, stricter judge, asked only when all else has passed. */
  auditor?: JudgeSpec | boolean
  /** Globs of screenshots and other files to show them. */
  attach?: string | string[]
  /** False leaves the worker's report out of what they read. */
  claim?: boolean
}

/** The worker has a goal, a prompt and permissions too, so the judges' go by other names. */
export interface JudgeSettings extends Omit<JudgesPlan, "goal" | "checksDecide" | "prompt" | "permissions"> {
  judgeGoal: boolean
  judgePrompt?: PromptRef
  judgePermissions: Permissions
}

const VOTE_RULES: Choices<VoteRule> = {
  all: [words("all|unanimous"), "all"],
  majority: [words("(?:a |the )?majority"), "majority"],
  any: [words("any(?: one)?"), "any"],
}

const OPTIONS = { model: TEXT, orElse: OTHER_AGENTS }

const PANEL = converted(
  is<unknown[]>("a list of 1 to 25 judges", (given) => Array.isArray(given) && given.length > 0 && given.length <= 25),
  (judges, reading) =>
    Array.from(judges, (judge, n) => {
      const schema = judgeSchema(judges.length > 1 ? `judge ${n + 1}` : "judge", { ...OPTIONS, reviewer: TEXT })
      return schema(judge, { ...reading, at: `${reading.at}[${n}]` })
    }),
)

const AUDITOR: Schema<JudgeRef | undefined> = (given, reading) =>
  given === false ? undefined : judgeSchema("auditor", OPTIONS)(given === true ? {} : given, reading)

const UNSEEN = words("(?:,\\s*)?unseen")

const TEST_AUTHOR: Schema<TestAuthor> = (given, reading) => {
  const author = judgeSchema("testsFirst", OPTIONS)
  if (!isRecord(given)) return author(given, reading)
  const { unseen = false, ...rest } = given
  return { ...author(rest, reading), ...(FLAG(unseen, { ...reading, at: `${reading.at}.unseen` }) && { unseen: true }) }
}

export const JUDGES = section<JudgeSettings>(
  { plan: "judges", config: "judges", joint: "none", bar: true },
  {
    judgeGoal: { plan: "judges.goal", key: "judges.goal", schema: FLAG, lines: [], default: false },
    nobody: {
      ...flag("judged by nobody", "judged by (?:nobody|no one|none)"),
      joint: "last",
      displaces: () => ["panel"],
      userOnly: "`judged by nobody`",
      explain: () => "No judge is asked about the goal: the checks alone decide.",
    },
    panel: {
      displaces: () => ["nobody"],
      schema: PANEL,
      lines: [{ form: "judged by AGENT", starts: lead("judged by"), read: readPanel }],
      default: [],
      joint: "last",
      renamed: (panel, to) => panel.map((judge) => renamedJudge(judge, to)),
    },
    rule: {
      schema: oneOf("all", "majority", "any"),
      lines: [
        { form: "votes needed: majority", starts: lead("votes? needed"), read: (phrase) => phrase.choose(VOTE_RULES) },
      ],
      default: "majority",
      joint: "last",
    },
    everyRound: {
      ...flag("ask the judges every round", "ask (?:the )?judges? (?:every|each) (?:round|cycle)"),
      default: false,
      explain: () => "Judges are asked every round, even while a check is red.",
    },
    attach: {
      ...names("show the judges: GLOBS", "show (?:the )?judges?"),
      default: [],
      explain: about((globs) => `Judges are shown ${globs}.`),
    },
    auditor: {
      schema: AUDITOR,
      lines: [{ form: "audited by AGENT", starts: lead("audited by"), read: readAuditor }],
      renamed: renamedJudge,
      explain: (auditor) => `When all else has passed, ${explainJudge(auditor)} audits the result.`,
    },
    rulings: {
      schema: judgeSchema("rulings", OPTIONS),
      lines: [{ form: "rulings by AGENT", starts: lead("rulings? by"), read: readAgents }],
      joint: "last",
      renamed: renamedJudge,
      explain: (judge) => `Findings, and claims that a check is wrong, are ruled on by ${explainJudge(judge)}.`,
    },
    testsFirst: {
      key: "testsFirst",
      schema: TEST_AUTHOR,
      lines: [
        {
          form: "tests written first by AGENT",
          starts: lead("(?:the )?tests? (?:are )?written first by"),
          read: (phrase) => ({ ...readAgents(phrase), ...(phrase.take(UNSEEN) && { unseen: true }) }),
        },
      ],
      renamed: renamedJudge,
      explain: (author) =>
        `Before any work, ${explainJudge(author)} writes tests from the goal. They must fail then, and pass in the end.${author.unseen ? " The worker never sees them." : ""}`,
    },
    claim: { schema: FLAG, lines: [], default: true, joint: "last" },
    judgePrompt: {
      plan: "judges.prompt",
      key: "verify.prompt",
      schema: promptSchema("verify"),
      lines: [],
      renamed: renamedPrompt,
    },
    judgePermissions: {
      plan: "judges.permissions",
      key: "verify.permissions",
      schema: PERMISSIONS,
      lines: [],
      default: "read",
    },
  },
)

/** Every agent that a loop names to measure the work: its judges, and the author of its tests. */
export function namedJudges({ panel, auditor, rulings, testsFirst }: JudgesPlan): JudgeRef[] {
  return [...panel, auditor, rulings, testsFirst].filter((judge) => judge !== undefined)
}

/** The programs of all those, with the ones that stand in for them. */
export function judgingAgents(judges: JudgesPlan): AgentRef[] {
  return namedJudges(judges).flatMap(agentsIn)
}

function readPanel(phrase: Phrase): JudgeRef[] {
  const panel: JudgeRef[] = []
  const reviewers = new Set<string>()
  do {
    const at = phrase.at
    const judge = readSeat(phrase)
    if (judge.reviewer && reviewers.has(judge.reviewer)) {
      phrase.fail("Two reviewers have this name, and would share a conversation.", "Rename one of them.", at)
    }
    if (judge.reviewer) reviewers.add(judge.reviewer)
    panel.push(judge)
  } while (phrase.take(SEPARATOR))
  return panel
}

function readAuditor(phrase: Phrase): JudgeRef {
  const auditor = readSeat(phrase)
  if (!auditor.reviewer) return auditor
  return phrase.fail("An auditor has no history, so it cannot be a reviewer.", "Put reviewers after `judged by`.")
}
