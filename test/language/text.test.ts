import fc from "fast-check"
import { describe, expect, test } from "vitest"
import { LanguageError } from "../../src/language/diagnostics.js"
import { loadLoopFile, parseLoopText } from "../../src/language/load.js"
import { RULES } from "../../src/language/rules.js"
import { fuzzing } from "../support/fuzz.js"
import { project } from "../support/project.js"
import { loopText, mistakes, planWith } from "./plans.js"

const CLEAN = `git:
  work on a branch "fix/42"
pipeline "names":
  stage "save":
    goal: fix issue #42 for O'Neill
    done when "echo \\"a, b\\" # c" passes 2 times
    done when the skill "review" approves
      the bar: no test was weakened
    when it fails: reflect on the quoting, then plan again
    after 1 try: stop and warn "stuck"
`

describe("a file as people type and save it", () => {
  test.each([
    ["CRLF", CLEAN.replaceAll("\n", "\r\n")],
    ["CR", CLEAN.replaceAll("\n", "\r")],
    ["a BOM and no last line end", `\uFEFF${CLEAN.trimEnd()}`],
    ["tabs", CLEAN.replaceAll("  ", "\t")],
    ["a tab for every two levels", CLEAN.replaceAll("    ", "\t")],
    ["all of it indented", CLEAN.replace(/^/gm, "   ")],
    ["trailing spaces and blank lines", CLEAN.replaceAll("\n", " \t\n  \n")],
    ["non-breaking spaces", CLEAN.replaceAll(" ", "\u00a0")],
    ["curly quotes", CLEAN.replace(/(?<= |\\)"(?=\w)/g, "“").replaceAll('"', "”")],
    ["capitals", CLEAN.replace(/^ *\w+|passes|approves/gm, (word) => word.toUpperCase())],
    ["plurals", CLEAN.replace("1 try", "1 tries").replace("2 times", "2 time")],
    ["comments", CLEAN.replaceAll("\n", " # it's a \"note\n#another\n")],
    ["spaces around colons", CLEAN.replaceAll(": ", " :   ")],
    ["wrapped text", CLEAN.replace(/ (then plan)/g, "\n         $1")],
  ])("%s", (_name, text) => {
    expect(text).not.toBe(CLEAN)
    expect(parseLoopText(text)).toEqual(parseLoopText(CLEAN))
  })

  test("keeps the number of an issue, and a # in a string", () => {
    const [stage] = parseLoopText(CLEAN).stages
    expect([stage.goal.text, stage.checks[0].command]).toEqual(["fix issue #42 for O'Neill", 'echo "a, b" # c'])
  })

  test("a goal may go on in bullets, and in words that open other lines", () => {
    const text = 'loop:\n  goal:\n    a 5" screen  # small\n    done when users can\n    - allow posts automatically\n'
    expect(parseLoopText(text).goal).toEqual({
      text: 'a 5" screen  # small\ndone when users can\n- allow posts automatically',
      unwrapped: 'a 5" screen done when users can\n- allow posts automatically',
    })
  })

  const ISSUE = `# Saving fails

Environment: Linux
Check: the log says "disk full

\`\`\`yaml
limits: 3
\tthe bar: high # so
\`\`\`
#42 is related`

  test.each([
    ["spaces", "    ", "\n"],
    ["a tab, with trailing spaces and CRLF", "\t", " \r\n"],
  ])("a pasted issue is kept as typed, under %s", (_name, indent, end) => {
    const pasted = (indent) => ISSUE.replace(/^(?=.)/gm, indent)
    const lines = [
      "loop:",
      "  goal: Mend this. # soon",
      pasted(indent),
      "",
      "  # why",
      'done when the skill "s" approves',
    ]
    const text = `${lines.join("\n").replace("\ndone", "\n  done")}\n  the bar:\n${pasted(indent)}\n`
    const { goal, checks } = parseLoopText(text.replaceAll("\n", end))
    expect([goal.text, checks.map(({ bar }) => bar)]).toEqual([`Mend this.\n${ISSUE}`, [ISSUE]])
  })

  test.each(['Done when "b" passes', "limits: 3 rounds", "```\n    limits: 3 rounds"])(
    "%j under a goal is not taken for its text",
    (line) => {
      expect(mistakes(`loop:\n  goal: a\n    ${line}\n`)).toMatchObject([
        { suggestion: expect.stringContaining("```") },
      ])
    },
  )

  test.each([
    ["UTF-16", Buffer.from(`\uFEFF${CLEAN}`, "utf16le")],
    ["Latin-1", Buffer.from(loopText("runs as: Zoë"), "latin1")],
  ])("%s is refused by name", (_name, bytes) => {
    expect(() => loadLoopFile(project({ "a.loop": bytes }, { git: false }).path("a.loop"))).toThrow("is not UTF-8")
  })
})

describe("mistakes", () => {
  test("all are reported, each with its place and a suggestion", () => {
    const text = 'lop "a":\n  gaol: b\nloop "c":\n  limits: 3 rounds, $0\n  when it fails: reflect,\n    then dance\n'
    expect(mistakes(text).map(({ line, column, suggestion }) => [line, column, suggestion])).toEqual([
      [1, 1, 'Did you mean `loop "NAME":`?'],
      [2, 3, "Did you mean `goal: TEXT`?"],
      [3, 1, expect.stringContaining("`goal: TEXT`")],
      [4, 21, expect.stringContaining("$5")],
      [6, 10, expect.stringContaining("`plan again`")],
    ])
  })

  test("the message shows the line and points into it, with no control characters", () => {
    expect(() => planWith('done when "a\u001b" pases')).toThrow(
      'main.loop:3:18: `pases` is not understood here.\n  3 |   done when "a " pases\n    |                  ^\n  Did you mean `passes`?',
    )
  })

  test("a NUL, which no command can hold, is pointed out", () => {
    expect(mistakes(loopText("check: echo a\0b"))).toMatchObject([
      { line: 3, column: 16, problem: expect.stringContaining("NUL") },
    ])
  })

  test("a check that is indented too far does not vanish into the goal", () => {
    expect(mistakes('loop:\n  goal: a\n\tdone when "b" passes\n')).toMatchObject([
      { line: 3, problem: expect.stringMatching(/indented under line 2.*tabs/) },
    ])
  })

  test("nor does one that also has a slip in it", () => {
    expect(mistakes('loop:\n  goal: a\n    done when "b" pases\n').map(({ line }) => line)).toEqual([3, 3])
  })

  test("a line that lost its indentation does not become a default", () => {
    expect(mistakes(`${loopText()}protect: a\ncheck: b\n`).map(({ line }) => line)).toEqual([3, 4])
  })

  test("a file over 1 MB is refused unread, and one just under it is read", () => {
    const sized = (bytes: number) => loopText().padEnd(bytes, "#")
    const files = project({ "big.loop": sized(2 ** 20 + 1), "fits.loop": sized(2 ** 20) }, { git: false })
    expect(() => loadLoopFile(files.path("big.loop"))).toThrow("the limit is 1 MB")
    expect(loadLoopFile(files.path("fits.loop")).name).toBe("fits")
  })

  test("a file that is no .loop file at all gets a bounded report", () => {
    expect(mistakes("x\n".repeat(200_000))).toHaveLength(1000)
  })
})

describe("any text", () => {
  const openings = RULES.map(({ form }) => form)
  const scraps = [
    'loop "a":',
    "pipeline:",
    "stage b:",
    "stages in parallel:",
    "flow:",
    'run "a.loop"',
    "for each a in",
    "use",
  ]
  const marks = ['"', "“", "”", "'", "\\", "#", ",", ":", "(", "}", "then", "and", "0", "1e999", "$", "\0", "\r"]
  const piece = fc.oneof(
    fc.constantFrom(...openings, ...scraps),
    fc.constantFrom(...marks),
    fc.string({ unit: "binary" }),
  )
  const line = fc.tuple(fc.constantFrom("", "  ", "  ", "    ", "\t"), fc.array(piece, { minLength: 1, maxLength: 4 }))
  const text = fc
    .array(line, { maxLength: 8 })
    .map((rows) => rows.map(([indent, row]) => indent + row.join(" ")).join("\n"))

  test("fuzz: gives a plan that is plain JSON, or mistakes that point into it", () => {
    const property = fc.property(fc.constantFrom("", loopText(), CLEAN), text, (start, rest) => {
      let plan: unknown
      try {
        plan = parseLoopText(start + rest)
      } catch (error) {
        if (!(error instanceof LanguageError)) throw error
        const lines = (start + rest).replace(/^\uFEFF/, "").split(/\r\n|\r|\n/)
        return error.diagnostics.every(
          ({ line, column, source, suggestion }) =>
            source === lines[line - 1] && column >= 1 && column <= source.length + 1 && suggestion !== "",
        )
      }
      expect(JSON.parse(JSON.stringify(plan))).toStrictEqual(plan)
      return true
    })
    fc.assert(property, fuzzing(5, 1500))
  })

  test("has every bad line reported, wherever they stand", () => {
    const bad = fc.constantFrom("nonsense", "limits: many", 'done when "a', "permissions: some", "after 0 tries: stop")
    const good = fc.constantFrom("check: a", "protect: b", "# c", "look at: d")
    const property = fc.property(
      fc.array(
        fc.oneof(
          bad.map((text) => ({ text, bad: true })),
          good.map((text) => ({ text })),
        ),
      ),
      (rows) => {
        const expected = [3, ...rows.flatMap((row, index) => (row.bad ? [index + 4] : []))]
        expect(mistakes(loopText("oops", ...rows.map((row) => row.text))).map(({ line }) => line)).toEqual(expected)
      },
    )
    fc.assert(property, { seed: 5, numRuns: 200 })
  })
})
