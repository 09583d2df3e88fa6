// All that a Markdown list holds besides its items is named as passed over.
import fc from "fast-check"
import { expect, test } from "vitest"
import { parseList } from "../../src/language/lists/read.js"
import { fuzzing } from "../support/fuzz.js"

const read = (text: string) => parseList(Buffer.from(text), "TODO.md")

test.each([
  ["# Shop\nAbout.\n## Now\n- [ ] a\n## Later\n### Themes\nText.\n", ["Shop", "Later"]],
  ["## Web\nText.\n### Forms\n- [ ] a\n### Menus\nText.\n", ["Web", "Menus"]],
  ["## Steps\n- [ ] stray\n### Task 1: a\n- [ ] b\n", ["stray"]],
  ["- [ ] 1. a\n## Later\n- b\n", ["Later"]],
  ["- [ ] parent\n  - [ ] T001 a\n", ["parent"]],
  ["## Status Legend\n- [ ] Pending\n- [x] Done\n## Web\n- [ ] a\n", ["Status Legend"]],
])("what is passed over is named: %j", (text, names) => expect(read(text).ignored).toEqual(names))

/** Each `@` becomes a word that no other line has. */
const TITLES = ["@", "@ page", "Add @", "✅ @", "~~@~~", "Phase 1: @", "Task 1: @", "Step 2: @", "US-1: @"]
const LIST_NAMES = ["Todo", "Done", "Notes", "Future ideas", "v1.2", "Legend", "Acceptance criteria", "Test checklist"]
const LINES = ["Text of @.", "- @", "- Add @", "1. @", "- [ ] @", "- [x] Add @", "  - [ ] @", "", "Todo:"]
const NUMBERED = ["- [ ] 1. @", "- [ ] 1.1 @", "  - [ ] 1.2 @", "- [ ] T001 @", "  - [ ] T002 @"]

const files = fc.constantFrom(LINES, LINES, [...LINES, ...NUMBERED]).chain((lines) =>
  fc.array(
    fc.record({
      level: fc.constantFrom(1, 2, 2, 3, 3, 4),
      title: fc.constantFrom(...TITLES, ...LIST_NAMES.map((name) => `${name} (@)`), ...LIST_NAMES),
      body: fc.array(fc.constantFrom(...lines), { maxLength: 4 }),
    }),
    { minLength: 1, maxLength: 7 },
  ),
)

test("each heading with text, box and outermost bullet is in an item, or is named as passed over", () => {
  const property = fc.property(files, (drawn) => {
    let count = 0
    const unique = (text: string) => text.replace("@", `w${count++}z`)
    const sections = drawn.map(({ level, title, body }) => ({ level, title: unique(title), body: body.map(unique) }))
    const source = sections.flatMap(({ level, title, body }) => [`${"#".repeat(level)} ${title}`, ...body]).join("\n")
    let list: ReturnType<typeof read>
    try {
      list = read(source)
    } catch (error) {
      // A refusal loses nothing in silence.
      return void expect(`${error}`).toMatch(/no items/)
    }
    const wordOf = (line: string) => /w\d+z/.exec(line)?.[0] ?? line
    const inItems = list.items.map(({ text }) => text).join("\n")
    const accounted = [inItems, ...list.ignored].join("\n")
    let namedLevel = Infinity
    for (const [n, { level, title, body }] of sections.entries()) {
      if (level > namedLevel) continue
      const end = sections.findIndex((other, m) => m > n && other.level <= level)
      const below = sections.slice(n, end < 0 ? undefined : end).flatMap((each) => [each.title, ...each.body])
      // A heading that has items under it does not speak for their neighbours.
      const holdsItems = below.some((line) => /w\d+z/.test(line) && inItems.includes(wordOf(line)))
      namedLevel = list.ignored.includes(title) && !holdsItems ? level : Infinity
      if (namedLevel === level) continue
      const hasText = body[0]?.startsWith("Text")
      for (const line of [...(hasText ? [title] : []), ...body.filter((line) => /^(\s*-|1\.)/.test(line))])
        expect(accounted, source).toContain(wordOf(line))
    }
  })
  fc.assert(property, fuzzing(7, 1000))
})
