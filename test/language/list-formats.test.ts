import { describe, expect, test } from "vitest"
import { markDone, parseList, parseOutput, readList } from "../../src/language/lists/read.js"
import { project } from "../support/project.js"

const json = (value) => `${JSON.stringify(value, null, 2)}\n`
const read = (text, file) => parseList(Buffer.from(text), `/lists/${file}`)
const ids = (items) => items.map(({ fields }) => fields.id)
const titles = (items) => items.map(({ fields }) => fields.title)
const reasons = ({ skipped }) => Object.fromEntries(skipped.map(({ item, why }) => [item.fields.title, why]))

/** `«open|done»` is what ticking changes. */
const SAMPLES = {
  "prd.json": [
    `{
  "project": "Shop",
  "labels": ["x"],
  "userStories": [
    { "id": "US-1", "title": "Pay", "acceptanceCriteria": ["Zoë's card works"], "priority": 2, "passes": «false|true» },
    { "id": "US-2", "title": "Cart", "priority": 10, "passes": «false|true» },
    { "id": "US-3", "title": "Refund", "priority": 1, "dependsOn": ["US-2"], "passes": «false|true» },
    { "id": "US-4", "title": "Browse", "priority": 1, "passes": true }
  ]
}
`,
    ["Pay", "Cart", "Refund"],
  ],
  "tasks.json": [
    `{
  "other": { "tasks": [{ "id": 1, "title": "Elsewhere", "status": "pending" }] },
  "master": {
    "tasks": [
      { "id": 1, "title": "Base", "status": "done", "subtasks": [{ "id": 1, "title": "Left open", "status": "pending" }] },
      { "id": "2", "title": "Low", "status": "«pending|done»", "priority": "low", "dependencies": [] },
      { "id": 3, "title": "Needs one", "status": "«ｉｎ-progress|done»", "dependencies": ["1"] },
      { "id": 4, "title": "Needs none", "dependencies": []«|, "status": "done"» },
      { "id": 5, "title": "Dropped", "status": "cancelled" },
      { "id": 8, "title": "Odd", "status": "someday" },
      { "id": 6, "title": "Stranded", "status": "pending", "priority": "high", "dependencies": [5] },
      { "id": 7, "title": "High", "status": "«pending|done»", "priority": "high", "subtasks": [
        { "id": 1, "title": "A", "status": "«pending|done»", "dependencies": [] },
        { "id": 1, "title": "B", "status": "«pending|done»", "dependencies": [1, "3.1"] }
      ] }
    ]
  }
}
`,
    ["Needs none", "Needs one", "High", "Low"],
  ],
  "own.yaml": [
    `# By hand
- «|(done) »fix issue #42
- "«|(done) »quoted: text"
- |
  «|(done) »Two
  lines
- title: No mark # why
  notes: |
    more«|
  done: true»

- { title: Flow«|, done: true» }
- title: Word
  status: '«Todo|Done»'
- title: Blank
  done:«| true»
- title: No
  done: «no|yes»
- title: Not a mark
  done: when it builds
  state: Ohio«|
  completed: true»
`,
    ["fix issue #42", "quoted: text", "Two", "No mark", "Flow", "Word", "Blank", "No", "Not a mark"],
  ],
  "own.json": [`[\n  "«|(done) »a",\n  {\n    "title": "b"«|,\n    "done": true»\n  }\n]\n`, ["a", "b"]],
  "TODO.md": [
    `# This week

## Backend
- [x] Old
- [« |x»] Größe
  - [« |x»] in metres
  - [x] in feet
* [«|x»] Empty brackets
- [x](https://example.com) is a link

## Notes
\`\`\`
- [ ] an example
\`\`\`
<!--
- [ ] put off
-->

## Frontend
1. [«-|x»] Begun
`,
    ["Größe", "Empty brackets", "Begun"],
  ],
  "spec-kit.md": [
    `# Tasks: Albums

## Format: \`[ID] [P?] [Story] Description\`

## Phase 1: Setup
- [X] T001 Layout
- [« |X»] T002 [P] Lint (depends on T003)
- [« |X»] T003 Config

## Phase 2: User Story 1
**Goal**: See albums
### Tests for User Story 1 ⚠️ Must fail before implementation
- [« |X»] T004 [P] [US1] Contract test
### Implementation for User Story 1
- [« |X»] T005 [US1] Model
- [« |X»] T006 [US1] Page (depends on T002-T003)

## Release checklist
- [ ] Tell everyone

## Notes
- [P] tasks are independent
- [« |X»] T1000 Added later
`,
    ["Config", "Lint (depends on T003)", "Contract test; Model; Page (depends on T002-T003)", "Added later"],
  ],
  "kiro.md": [
    `# Implementation Plan

- [ ] 1. Parent, all done
  - [x] 1.1 Done
- [« |x»] 4. Parent
  - [« |x»] 4.1 First
    - _Requirements: 1.1, 9.9_
  - [ ]* 4.2 Optional
  - [«~|x»] 4.10 Tenth
- [«-|x»] 5. Checkpoint
- [«|x»] 6. Beside
- [« |x»] 6.1 Early

\`\`\`json
{ "waves": [{ "id": 0, "tasks": ["4.1", "6.1"] }, { "id": 1, "tasks": ["4.10"] }] }
\`\`\`
`,
    ["First", "Early", "Tenth", "Checkpoint"],
  ],
  "plan.md": [
    `# Plan

## Overview
- [ ] not in a task

## Validation Commands
- \`make test\`
- \`make lint\`

## Steps
### Task 1: Done
- [X] all
### Task 2.5: Open
- [x] one
#### Detail
  - [« |x»] two
- [ ] turn [ ] into [x]
### Iteration 2a: «|[x] »No boxes
## Afterwards
- [ ] by hand
`,
    ["Open", "No boxes"],
  ],
  "stories.md": [
    `## Overview
Two stories.
## «|[x] »Login
Text.
## Logout
As a user I leave.
- [« |x»] the session ends
## US-7: Export
**Status:** «todo|done»
**Priority:** high
## [x] Import
## Notes
None.
`,
    ["Export", "Login", "Logout"],
  ],
}
const sample = (file, side = "$1") => SAMPLES[file][0].replace(/«([^|]*)\|([^»]*)»/g, side)

const SAVED = {
  "as it is": (text) => text,
  "with CRLF and a BOM": (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`,
  "with CR": (text) => text.replaceAll("\n", "\r"),
  "with tabs": (text) => text.replace(/^(?: {2})+/gm, (indent) => "\t".repeat(indent.length / 2)),
  "in a fence": (text, file) => `\`\`\`\`${file.split(".")[1]}\n${text}\`\`\`\`\n`,
}

describe.each(Object.keys(SAMPLES))("%s", (file) => {
  test.each(Object.entries(SAVED))("is read and ticked %s", (_, save) => {
    const list = read(save(sample(file), file), file)
    expect(titles(list.toRun)).toEqual(SAMPLES[file][1])
    expect(list.items.map(({ key }) => key)).toEqual(read(sample(file), file).items.map(({ key }) => key))
    const ticked = list.toRun.reduce(
      (bytes, item) => markDone(bytes, `/lists/${file}`, item),
      Buffer.from(save(sample(file), file)),
    )
    expect(`${ticked}`).toBe(save(sample(file, "$2"), file))
    // With one more line end it is parsed anew, and not remembered from the ticking.
    const fresh = read(`${ticked}\n`, file)
    expect(fresh.toRun).toEqual([])
    expect(fresh).toEqual(read(`${ticked}`, file))
    expect(fresh.items.map(({ key }) => key)).toEqual(list.items.map(({ key }) => key))
  })
})

test("an item has its fields, criteria and context", () => {
  const item = (file, title) => read(sample(file), file).items.find(({ fields }) => fields.title.startsWith(title))
  expect(item("prd.json", "Pay")).toMatchObject({ fields: { id: "US-1", body: "" }, criteria: ["Zoë's card works"] })
  expect(item("tasks.json", "High").criteria).toEqual(["A", "B"])
  expect(item("TODO.md", "Größe")).toMatchObject({ fields: { section: "Backend" }, criteria: ["in metres", "in feet"] })
  expect(item("spec-kit.md", "Contract")).toMatchObject({
    fields: { id: "T004-T006", story: "US1" },
    text: expect.stringMatching(/T004.*T005.*T006.*See albums/s),
  })
  expect(item("kiro.md", "Tenth")).toMatchObject({ fields: { id: "4.10" }, text: expect.stringContaining("4. Parent") })
  expect(item("plan.md", "Open")).toMatchObject({
    fields: { id: "2.5", check: "make test && make lint" },
    criteria: ["one", "two"],
  })
})

test("what is skipped or passed over is named, with the reason", () => {
  expect(reasons(read(sample("tasks.json"), "tasks.json"))).toEqual({
    Base: "it is done",
    Dropped: 'its status is "cancelled"',
    Odd: 'its status is "someday"',
    Stranded: 'it depends on "5 Dropped", which is skipped',
  })
  expect(reasons(read(sample("kiro.md"), "kiro.md")).Optional).toBe("it is optional")
  expect(reasons(read("## Now\n- [ ] ~~a~~ (no)\n- [ ] ~~b~~ c\n## Out of scope\n- [ ] d\n", "a.md"))).toEqual({
    "~~a~~ (no)": "it is struck out",
    d: 'it is under "Out of scope"',
  })
  expect(read("- [ ] a\n- b\n", "a.md").ignored).toEqual(["b"])
  expect(read(sample("stories.md"), "a.md").ignored).toEqual(["Overview", "Notes"])
  expect(read(sample("spec-kit.md"), "a.md").ignored).toEqual([
    "Format: `[ID] [P?] [Story] Description`",
    "Tell everyone",
    "[P] tasks are independent",
  ])
})

test.each([
  ["## Backend\n- [ ] a\n## Frontend\n- [ ] b\n", ["a", "b"]],
  ["- [ ] a\n## Elsewhere\nText.\n", ["a"]],
  ["## Backlog\nOldest first.\n- [ ] a\n## Thanks\nTo all.\n", ["a"]],
  ["## Implementation Tasks\nIn order.\n- [ ] 1.1 a\n## Task Dependency Graph\n", ["a"]],
  ["## Add login\n- [ ] write it\n## Add logout\n- [ ] write it\n", ["Add login", "Add logout"]],
  ["## Login\nAs a user.\n- [ ] works\n## Logout\n- [ ] works\n", ["Login", "Logout"]],
  ["## Login\n### Step 1: form\n## Notes\n- [ ] ask Zoë\n", ["Login"]],
  ["## Show a ✅\n```\n", ["Show a ✅"]],
])("boxes or sections: %j", (text, expected) => expect(titles(read(text, "a.md").toRun)).toEqual(expected))

test("subtasks of two tasks that wait for each other in turn are no circle", () => {
  const task = (id, other) => ({ id, title: `T${id}`, subtasks: [{ id: 1 }, { id: 2, dependencies: [`${other}.1`] }] })
  expect(ids(read(json({ tasks: [task(1, 2), task(2, 1)] }), "a.json").toRun)).toEqual(["2", "1"])
})

test("an item that was reworded or dropped is not ticked, and one that moved is", () => {
  const [item] = read("- [ ] a\n- [ ] b\n", "a.md").items
  expect(markDone(Buffer.from("- [ ] a, less\n- [ ] b\n"), "a.md", item)).toBeUndefined()
  expect(`${markDone(Buffer.from("- [ ] new\n- [ ] a\n"), "a.md", item)}`).toBe("- [ ] new\n- [x] a\n")
})

test("a Kiro parent is ticked with its last child, and no sooner", () => {
  const text = "- [ ] 1. P\n  - [ ] 1.1 a\n  - [ ] 1.2 b\n"
  expect(`${markDone(Buffer.from(text), "a.md", read(text, "a.md").items[1])}`).toBe(text.replace("[ ] 1.2", "[x] 1.2"))
})

test("Task Master's current tag is the one that is read and ticked", () => {
  const files = {
    ".taskmaster/tasks/tasks.json": sample("tasks.json"),
    ".taskmaster/state.json": json({ currentTag: "other" }),
  }
  const path = project(files, { git: false }).path(".taskmaster/tasks/tasks.json")
  const { toRun } = readList(path)
  expect(titles(toRun)).toEqual(["Elsewhere"])
  expect(`${markDone(Buffer.from(sample("tasks.json")), path, toRun[0])}`).toContain('"Elsewhere", "status": "done"')
})

test.each([
  ["- [ ] Write a failing test for tax\n- [ ] Work out tax\n- [ ] Print\n", [2, 1]],
  ["- [ ] Fix the failing tests\n- [ ] Test that a bad login should fail with 401\n- [ ] Print\n", [1, 1, 1]],
  ["- [ ] Write a failing test, then fix it\n- [ ] Print\n", [1, 1]],
  ["- [ ] T001 Add tests (must fail)\n- [ ] T002 Model\n- [ ] T003 Tax, depends on T001\n- [ ] T004 Print\n", [3, 1]],
  [
    "## Phase 1: Tests First (TDD)\n- [ ] T001 Test a\n## Phase 2\n- [ ] T002 a\n- [ ] T003 b\n## Phase 3\n- [ ] T004 c\n",
    [3, 1],
  ],
])("a task that ends red is one item with what turns it green: %j", (text, sizes) => {
  expect(titles(read(text, "a.md").toRun).map((title) => title.split("; ").length)).toEqual(sizes)
})

test.each([
  [
    "- {id: a, title: A, deps: [b]}\n- {id: b, title: B, deps: [c]}\n- {id: c, title: C, deps: b}\n",
    "a.yaml",
    '"b B" → "c C" → "b B"',
  ],
  ["- {id: 1, title: A, dependencies: [1]}\n", "a.yaml", "circle"],
  ["- {id: 1, title: A, depends_on: [9]}\n", "a.yaml", '"1 A" depends on "9", which is not in the list'],
  ["- {id: 1, title: A}\n- {id: 1, title: B}\n- {title: C, deps: [1]}\n", "a.yaml", "names 2 items"],
  ["- [ ] T001 a (depends on T009)\n", "a.md", 'depends on "T009"'],
  ['[\n  {"title": "a"}\n  {"title": "b"}\n]', "a.json", "a.json:3:3: A comma is missing"],
  ["## a\n\x1b[1m## b\x1b[0m\n", "a.md", "a.md:2: This line holds a terminal's colour codes"],
  ['// my list\n["a"]', "a.json", "a.json:1:1: JSON cannot hold a comment"],
  ['[\r\n"a",\r\n"b', "a.json", "a.json:3:1: This quote is not closed"],
  ['{"x": {"tasks": []}, "y": {"tasks": []}}', "a.json", 'no tag "master"'],
])("refuses %j", (text, file, message) => expect(() => read(text, file)).toThrow(message))

test("the output of gh and bd", () => {
  const issue = {
    id: "I_kwDO",
    number: 7,
    title: "Crash",
    body: "```\n# The bar",
    labels: [{ name: "bug" }, { name: "ui" }],
    author: { login: "zoe" },
  }
  const gh = parseOutput(
    json([
      { ...issue, state: "OPEN" },
      { number: 6, title: "Old", state: "CLOSED" },
    ]),
    "gh",
  )
  expect(gh.toRun).toMatchObject([
    { fields: { id: "7", labels: "bug, ui", "author.login": "zoe" }, text: expect.stringContaining("````\n") },
  ])
  expect(parseOutput(json([{ ...issue, title: "Crash at start" }]), "gh").items[0].key).toBe(gh.items[0].key)

  const ready = [
    { id: "bd-1", title: "Epic", priority: 0, issue_type: "epic" },
    {
      id: "bd-1.1",
      title: "Later",
      priority: 2,
      issue_type: "task",
      dependencies: [{ depends_on_id: "bd-0", type: "blocks" }],
    },
    {
      id: "bd-1.2",
      title: "First",
      priority: 0,
      issue_type: "bug",
      description: "It fails",
      acceptance_criteria: "It works",
    },
  ]
  for (const printed of [ready, { schema_version: 1, data: ready }]) {
    const { toRun } = parseOutput(json(printed), "bd")
    expect(ids(toRun)).toEqual(["bd-1.2", "bd-1.1"])
    expect(toRun).toMatchObject([
      { fields: { body: "It fails" }, criteria: ["It works"] },
      { fields: { description: "" } },
    ])
  }
  expect(parseOutput("[]\n", "gh").items).toEqual([])
  for (const printed of ["", "7\tCrash", '{"error": "no database"}', '{"errors": []}', "[{"])
    expect(() => parseOutput(printed, "gh")).toThrow("The output of `gh`")
})

test("explain and lint show the order, what is skipped, and a field that an item lacks", async () => {
  const here = project({
    "prd.json": sample("prd.json").replace('"title": "Pay"', '"title": "Pay", "check": "true"'),
    "task.loop": 'loop "t":\n  goal: {story}\n  done when "{story.check}" passes\n',
    "night.loop":
      'flow "n":\n  for each story in "prd.json":\n    run "task.loop"\n    keep going\n    tick them off\n',
    "empty.loop": "\n",
  })
  const [explained, linted, parsed] = await Promise.all([
    here.loop(["explain", "night.loop"]),
    here.loop(["lint", "night.loop"]),
    here.loop(["parse", "empty.loop"]),
  ])
  for (const { stdout } of [explained, linted])
    expect(stdout).toMatch(/1\. "US-1 Pay".*2\. "US-2 Cart".*3\. "US-3 Refund", after US-2.*"US-4 Browse": it is done/s)
  expect(explained.stdout).toMatch(/is parked.*marked as done in the file/s)
  expect(linted.stdout).toContain('The item "Cart" has no field "check"')
  expect(linted.stdout).toContain("2 errors")
  expect(parsed).toMatchObject({ code: 1, stderr: expect.stringContaining("empty.loop is empty") })
})
