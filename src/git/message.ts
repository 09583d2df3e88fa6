// The wording of commits, and the template of `commit as`.
import { LoopError } from "../errors.js"
import { partsOf } from "../language/parts.js"
import type { Plan } from "../plan/plan.js"
import { itemFieldsIn, PLACEHOLDER } from "../plan/settings/git.js"
import { closest } from "../plan/suggest.js"
import { all } from "../plan/wording.js"
import { printable } from "../process/output.js"

const LINE_CHARS = 72
/** What is left of a value, however long the template's own words are. */
const MIN_VALUE_CHARS = 16
const CLOSING =
  /\b((?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing))(?::\s{0,20}|\s{1,20})(?:issues? )?)((?:[\w./-]{0,200}#|gh-|https?:\/\/[\w./:-]{1,200}\/(?:issues|pull)\/)\d+)/gi

/**
 * `template` with its placeholders filled in, and `body` under its first line. The rest of the template comes last,
 * where git looks for trailers such as `Signed-off-by`.
 */
export function messageFrom(template: string, valueFor: (placeholder: string) => string, body: string): string {
  const [first = "", ...rest] = template.trim().split(/\r?\n/)
  const ending = rest.join("\n").replace(PLACEHOLDER, (_, name: string) => wrapped(valueFor(name)))
  const blocks = [subjectFrom(first, valueFor), wrapped(body), ending.trim()]
  return `${blocks.filter(Boolean).join("\n\n")}\n`
}

/** One line. Only the values are shortened, longest first, since a rule for messages is about the words around them. */
export function subjectFrom(template: string, valueFor: (placeholder: string) => string): string {
  const values = Array.from(template.matchAll(PLACEHOLDER), ([, name = ""]) => [...oneLine(valueFor(name))])
  const room = LINE_CHARS - [...template.replace(PLACEHOLDER, "")].length
  let most = LINE_CHARS
  while (most > MIN_VALUE_CHARS && values.reduce((sum, { length }) => sum + Math.min(length, most), 0) > room) most--
  const shown = values.map((letters) => (letters.length > most ? [...letters.slice(0, most - 1), "…"] : letters))
  return template.replace(PLACEHOLDER, () => shown.shift()?.join("") ?? "").trim()
}

/** The name of the branch, if it has fields, so that each item of a list gets one of its own. */
export function itemBranchOf(plan: Plan): string | undefined {
  const branch = plan.git?.branch
  return itemFieldsIn(branch).length > 0 && variablesOf(plan).length > 0 ? branch : undefined
}

/** About a placeholder that nothing in `plan` fills in. */
export function templateProblem(plan: Plan): LoopError | undefined {
  return (
    problemIn(plan, plan.git?.message, { code: "git-bad-message", line: "`commit as`", own: ["goal", "name"] }) ??
    problemIn(plan, itemBranchOf(plan), { code: "git-bad-branch", line: "the branch's name", own: [] })
  )
}

function problemIn(
  plan: Plan,
  template: string | undefined,
  { code, line, own }: { code: string; line: string; own: string[] },
): LoopError | undefined {
  const fields = itemFieldsIn(template)
  if (fields.length === 0) return undefined
  const variables = variablesOf(plan)
  const unknown = fields.find(
    (field) => !variables.some((name) => name.toLowerCase() === field.split(".")[0]?.toLowerCase()),
  )
  if (unknown) {
    const known = [...own, ...new Set(variables)]
    const meant = closest(unknown.split(".")[0] ?? "", known)
    return new LoopError(
      code,
      `Nothing fills in {${unknown}} in ${line}.`,
      meant && !unknown.startsWith(`${meant}.`)
        ? `Did you mean {${unknown.replace(/^[^.]*/, meant)}}?`
        : `It takes ${all(known.map((name) => `{${name}}`))}, and the fields of a list's items.`,
    )
  }
  if (plan.git?.commit === "story" || plan.git?.commit === "cycle") return undefined
  return new LoopError(
    code,
    `{${fields[0]}} stands in ${line}, but there is ${plan.git?.commit === "met" ? "one commit for all" : "no commit for"} the items.`,
    "Use `commit each story`, or take the item's fields out.",
  )
}

function variablesOf(plan: Plan): string[] {
  return [...partsOf(plan)].flatMap((part) => ("step" in part && part.step.forEach?.variable) || [])
}

/** With parentheses round each issue that a word such as "fixes" would close once the text is merged. */
export function withoutClosing(text: string): string {
  return text.replace(CLOSING, "$1($2)")
}

function oneLine(text: string): string {
  return printable(text).replace(/\s+/g, " ").trim()
}

/** Common rules refuse a long line in a message's body. A word that is longer than a line stays whole. */
export function wrapped(text: string, columns = LINE_CHARS): string {
  return printable(text)
    .trim()
    .split("\n")
    .flatMap((line) => {
      const rows: string[] = []
      for (const word of line.split(" ")) {
        const last = rows.at(-1)
        if (last === undefined || (last.trim() && last.length + 1 + word.length > columns)) rows.push(word)
        else rows[rows.length - 1] = `${last} ${word}`
      }
      return rows
    })
    .join("\n")
}
