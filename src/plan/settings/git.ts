// Where the work is done, and what is committed and pushed.
import { converted, FLAG, oneOf, TEXT } from "../schema.js"
import { fixed, type Heading, type LineRule, section } from "../setting.js"
import { type Phrase, words } from "../syntax/phrase.js"
import { readName } from "../syntax/values.js"

export interface GitPlan {
  where: "place" | "branch" | "worktree"
  branch?: string
  commit: "met" | "cycle" | "story" | "never"
  /** The message of each commit, with `{goal}`, `{name}` and an item's fields. */
  message?: string
  push: boolean
  pullRequest: boolean
}

export interface GitSettings extends Omit<GitPlan, "where" | "branch" | "commit" | "message" | "push"> {
  gitWork: Pick<GitPlan, "where" | "branch">
  gitCommit: GitPlan["commit"]
  gitMessage: string
  gitPush: boolean
}

/** In a message. Braces around anything but a name are text. */
export const PLACEHOLDER = /\{([\p{L}_][\p{L}\p{N}_-]*(?:\.[\p{L}\p{N}_-]+)*)\}/gu

/** The placeholders of a message that only a list's item can fill in, as "task" or "task.id". */
export function itemFieldsIn(message = ""): string[] {
  return Array.from(message.matchAll(PLACEHOLDER), ([, name = ""]) => name).filter(
    (name) => !/^(goal|name)$/.test(name),
  )
}

const IN_GIT: Heading = { form: "git:", starts: words("git\\s*(?::|$)") }
const WHEN_MET = "when (?:(?:the )?goal is met|done|it passes)"
const NOT = "(?:do not|don['’]t|never)"

export const GIT = section<GitSettings>(
  { plan: "git", config: "git", block: IN_GIT, wholeRun: true, joint: "none", bar: false },
  {
    gitWork: {
      plan: false,
      key: "git.where",
      schema: converted(oneOf("place", "branch", "worktree"), (where) => ({ where })),
      lines: [
        workLine("work on a branch", "works? (?:on|in) (?:a |the )?(?:new )?branch", "branch"),
        workLine("work in a worktree", "works? (?:on|in) (?:a |the )?(?:new )?work\\s*tree", "worktree"),
        fixed("work in place", "works? in(?: |-)place", { where: "place" }),
      ],
    },
    gitCommit: {
      plan: "git.commit",
      key: "git.commit",
      schema: oneOf("met", "cycle", "story", "never"),
      lines: [
        fixed("commit when the goal is met", `commits? ${WHEN_MET}`, "met"),
        fixed("commit each cycle", "commits? (?:after )?(?:each|every) (?:cycle|round)s?", "cycle"),
        fixed("commit each story", "commits? (?:after )?(?:each|every) (?:story|stories|stages?)", "story"),
        fixed("do not commit", `commits? never|${NOT} commit`, "never"),
      ],
      displaces: (commit) => (commit === "never" ? ["gitMessage", "gitPush", "pullRequest"] : []),
    },
    gitMessage: {
      plan: "git.message",
      key: "git.message",
      schema: TEXT,
      lines: [
        {
          form: 'commit as "TEXT"',
          starts: words("commits? as"),
          read: (phrase) => phrase.quoted("the message").replaceAll("\\n", "\n"),
        },
      ],
      explain: (message) => `Its commits are worded ${JSON.stringify(message)}.`,
    },
    gitPush: {
      plan: "git.push",
      key: "git.push",
      schema: FLAG,
      lines: [
        fixed("push when done", `push(?:es)? ${WHEN_MET}`, true),
        fixed("do not push", `push never|${NOT} push`, false),
      ],
      displaces: (push) => (push ? [] : ["pullRequest"]),
    },
    pullRequest: {
      schema: FLAG,
      lines: [
        fixed("do not open a pull request", `${NOT} open (?:a )?(?:pull requests?|pr)`, false),
        fixed("open a pull request", "opens? (?:a )?(?:pull requests?|pr)(?: when done)?", true),
      ],
    },
  },
)

const NAMED = words("named|called")
// What git-check-ref-format refuses, and a leading dash, which git would take for an option.
const BAD_BRANCH = /^[-/.]|[\s~^:?*[\\\p{Cc}]|\.\.|@\{|\/[/.]|\.lock(?:\/|$)|[/.]$|^@$/u

function workLine(
  form: string,
  source: string,
  where: GitPlan["where"],
): LineRule<GitSettings["gitWork"], GitSettings> {
  const read = (phrase: Phrase): GitSettings["gitWork"] => {
    phrase.take(NAMED)
    const at = phrase.at
    const branch = phrase.atQuote || phrase.sees(/[^\s,.]\S*$/y) ? readName(phrase, "the branch") : undefined
    if (branch && BAD_BRANCH.test(branch)) {
      phrase.fail("Git does not take this as a branch name.", "Use letters, digits, dashes and slashes.", at)
    }
    return branch ? { where, branch } : { where }
  }
  return { form, starts: words(source), read }
}
