// Finds a test in its source by the name that its runner gave it, to tell a new or changed test from an old one.

const DECLARATION = /(?:\b(?:def|func|fn|fun|void)\s+`?|\bTEST\w*\(\s*\w+\s*,\s*|\(\s*["'`])$/
const MAX_BODY_CHARS = 20_000

/** What stands in the source: without the test's suites, its parameters or, in Go, its subtests. */
export function titleOf(name: string): string {
  const leaf = name.split(/ > |::/).at(-1) ?? name
  return /^(Test|Example|Fuzz)\w*(?=\/)/.exec(leaf)?.[0] ?? leaf.replace(/(?<=^\w+)(\(.*\))?\[.*\]$/, "")
}

/** What follows the title in each test of that title, as `bare` gives it. A test ends where its indentation does. */
export function bodiesOf(source: string, title: string): string[] {
  const bodies: string[] = []
  for (let at = title ? source.indexOf(title) : -1; at >= 0; at = source.indexOf(title, at + title.length)) {
    const lead = DECLARATION.exec(source.slice(Math.max(0, at - 200), at))?.[0]
    const rest = source.slice(at + title.length, at + title.length + MAX_BODY_CHARS)
    if (!lead || !(lead.startsWith("(") ? /^["'`]\s*[,)]/ : /^`?\s*[()<]/).test(rest)) continue
    const start = at - lead.length
    const indent = /^[ \t]*/.exec(source.slice(source.lastIndexOf("\n", start) + 1, start))?.[0].length ?? 0
    const end = rest.search(new RegExp(`\\n[ \\t]{0,${indent}}[^\\s{})]`))
    bodies.push(bare(end < 0 ? rest : rest.slice(0, end)).replace(/[})]+$/, ""))
  }
  return bodies
}

/** So that a test is no newer for a comment, or for having been laid out or quoted anew. */
export function bare(source: string): string {
  return source.replace(/(^|\s)(\/\/|# ).*/g, "").replace(/[\s"'`;,]+/g, "")
}
