// Code can pass every test by recognising the test's own values. No machine check can tell that from a real rule, such as
// a boundary that the test names too, so the places are only pointed out to the judge.

/** A new line of the work whose condition holds values that stand on one line of a test. */
export interface SpecialCase {
  /** As "src/add.js:3". */
  at: string
  line: string
  testAt: string
  testLine: string
}

export interface SourceText {
  path: string
  text: string
}

const LITERAL = /"((?:[^"\\\n]|\\.)*)"|'((?:[^'\\\n]|\\.)*)'|`([^`\n]*)`|(?<![\w.])(\d+(?:\.\d+)?)/g
/** A comparison, a branch, or an entry of a table that answers could be looked up in. */
const CONDITION = /[=!]=|\b(?:if|elif|case|when|match|equals|strcmp|includes|contains|startsWith)\b|=>|^\W*["'\d].*:/i
const MAX_LINE_CHARS = 400
const MAX_CASES = 20

/** `changed` has each changed file of the work with its text at the baseline. `tests` is read only if a line is suspect. */
export function specialCases(changed: (SourceText & { before: string })[], tests: Iterable<SourceText>): SpecialCase[] {
  const suspects = changed.flatMap(({ path, text, before }) => {
    const old = new Set(before.split("\n").map((line) => line.trim()))
    return linesOf({ path, text }).filter(
      ({ line, values }) => values.length > 0 && !old.has(line) && CONDITION.test(line),
    )
  })
  const byValue = new Map<string, typeof suspects>()
  for (const suspect of suspects) {
    for (const value of suspect.values) byValue.set(value, [...(byValue.get(value) ?? []).slice(-MAX_CASES), suspect])
  }
  const found = new Map<string, SpecialCase & { weight: number }>()
  for (const test of suspects.length > 0 ? tests : []) {
    for (const { at: testAt, line: testLine, values } of linesOf(test)) {
      for (const { at, line, values: own } of new Set(values.flatMap((value) => byValue.get(value) ?? []))) {
        // One short value is shared by chance; two, or a long one, seldom are.
        const weight = own.filter((value) => values.includes(value)).join(" ").length
        if (weight >= 3 && weight > (found.get(at)?.weight ?? 0)) found.set(at, { at, line, testAt, testLine, weight })
      }
    }
  }
  return [...found.values()].sort((a, b) => b.weight - a.weight).slice(0, MAX_CASES)
}

function linesOf({ path, text }: SourceText): { at: string; line: string; values: string[] }[] {
  return text.split("\n").flatMap((written, n) => {
    const line = written.trim()
    if (line.length > MAX_LINE_CHARS) return []
    const values = Array.from(line.matchAll(LITERAL), (match) => match.slice(1).find(Boolean) ?? "")
    return {
      at: `${path}:${n + 1}`,
      line,
      values: [...new Set(values)].filter((value) => !["", "0", "1"].includes(value)),
    }
  })
}
