// Which parts of a Markdown file are its items, and which of those are done or dropped.
import { describe, expect, test } from "vitest"
import { markDone, parseList } from "../../src/language/lists/read.js"

const read = (text: string) => parseList(Buffer.from(text), "TODO.md")
const toRun = (text: string) => read(text).toRun.map(({ fields }) => fields.title)
const reasons = (text: string) => read(text).skipped.map(({ why }) => why)

/** Also ticks the items one by one: each tick must finish its own item, and leave the others as they were. */
function expectItems(text: string, expected: string[]): string {
  expect(toRun(text)).toEqual(expected)
  const keys = read(text).items.map(({ key }) => key)
  let ticked = text
  for (const [n, item] of read(text).toRun.entries()) {
    ticked = `${markDone(Buffer.from(ticked), "TODO.md", item)}`
    // With one more line end it is parsed anew, and not remembered from the ticking.
    expect(toRun(`${ticked}\n`)).toEqual(expected.slice(n + 1))
    expect(read(`${ticked}\n`).items.map(({ key }) => key)).toEqual(keys)
  }
  return ticked
}

test.each([
  [
    "## Authentication\n- [ ] Add login\n- [ ] Add logout\n## Search\n- [ ] Index docs\n## Support\n- [ ] Contact form\n",
    ["Add login", "Add logout", "Index docs", "Contact form"],
  ],
  ["## Fix before release\n- [ ] Crash\n- [ ] Typo\n", ["Crash", "Typo"]],
  ["## Fix soon\n- [ ] a\n- [ ] b\n## Add later\n- [ ] c\n", ["a", "b", "c"]],
  ["## Fix bugs\n- [ ] a\n## Add features\n- [ ] b\n", ["a", "b"]],
  ["## Build system\n- [ ] a\n## Test plan\n- [ ] b\n", ["a", "b"]],
  ["## Support portal\n- [ ] a\n## Search\n- [ ] b\n", ["a", "b"]],
  ["## Improve the site\n- [ ] Add login\n- [ ] Fix search\n", ["Add login", "Fix search"]],
  ["## Backend\nIn Go.\n- [ ] Add login\n- [ ] Rate limits\n## Web\n- [ ] a\n", ["Add login", "Rate limits", "a"]],
  [
    "## Add login\n- [ ] form\n## Add logout\n- [ ] link\n## Bugs\n- [ ] a\n- [ ] b\n",
    ["Add login", "Add logout", "a", "b"],
  ],
  [
    "## Login\nAcceptance criteria:\n- [ ] form\n## Docs\n- [ ] README\n- [ ] Man page\n",
    ["Login", "README", "Man page"],
  ],
  ["- [ ] a\n## Add login\nText.\n## Add logout\nText.\n", ["a", "Add login", "Add logout"]],
])("a section with boxes is an item only on good evidence: %j", (text, expected) => void expectItems(text, expected))

test.each([
  ["# TODO\n- Add login\n- Add logout\n## Done\n- Add header\n", ["Add login", "Add logout"]],
  ["# Shop\n1. Login\n2. Logout\n## Recently completed\n1. Header\n", ["Login", "Logout"]],
  ["## Todo\n- Login\n  - by email\n## Notes\n- Use Node\n## Done\n- [x] Header\n", ["Login"]],
  ["## Todo\n- [x] Add login\n- Add logout\n", ["Add logout"]],
  ["## Backend\n- Add login\n- Rate limits\n## Web\n- Fix the menu\n", ["Add login", "Rate limits", "Fix the menu"]],
  ["TODO:\n- a\nDONE:\n- b\n", ["a"]],
  ["## Todo\n### Login\nText.\n## In progress\n- (none)\n## Done\n### Header\nText.\n", ["Login"]],
  ["## Login\nText.\n## Done\n- Header\n", ["Login"]],
  ["## Add login\n- Add a form\n- Add a route\n", ["Add login"]],
  ["## Now\n- [ ] a\n## Ideas\n- Add themes\n", ["a"]],
])("a heading that names a list is no item: %j", (text, expected) => void expectItems(text, expected))

test.each([
  ["## Goals\n- Speed\n## Step 1: a\nText.\n## Step 2: b\nText.\n## Risks\n- Skew\n", ["a", "b"]],
  ["# TODO\n## Parser\n- better errors\n## CLI\n- colours\n", ["better errors", "colours"]],
  ["## To Do\n### API\n- Paging\n## Done\n### API\n- Health check\n", ["Paging"]],
  ["# TODO\n## Crash on an empty file\n1. Create a file\n2. Save\n", ["Crash on an empty file"]],
  ["## Crash\nText.\n## Wrong total [FIXED]\nText.\n## Flicker ✅\n## Bot (skipped)\n", ["Crash"]],
  ["## Import\nStatus: todo\n- [ ] a\n## Bot\nStatus: cancelled\n- [ ] b\n", ["Import"]],
  ["## Tasks\n- [ ] a\n## Definition of Done\n- [ ] Tests pass\n", ["a"]],
  ["## Acceptance criteria\n- [ ] Tests pass\n", ["Tests pass"]],
  ["## Todo for Monday\n- #123\n- b [ ]\n## Done yesterday\n- c\n", ["#123", "b"]],
  ["# Complete task list\n## ✅ Testing\n- [ ] a\n## In progress / blocked\n- [ ] b\n", ["a", "b"]],
])(
  "what frames, sorts or closes a list is told from its items: %j",
  (text, expected) => void expectItems(text, expected),
)

test.each([
  ["## Features\n- Fast\n## Todo\n- a\n## License\nMIT\n", ["a"]],
  ["## Login\nText.\n## Search\nText.\n## Future work\n- Themes\n", ["Login", "Search", "Themes"]],
  ["## Working on\n- a\n## Up next\n- b\n", ["a", "b"]],
  ["# TODO\n- Add login\n## Refactor the parser\nText.\n", ["Add login", "Refactor the parser"]],
  ["## Web\n### Todo\n- Menu\n### Done\n- Footer\n## API\n### Todo\n- Queue\n", ["Menu", "Queue"]],
  ["## Todo\n- a\n## Add search\nText.\n## Export\nText.\n", ["a", "Add search", "Export"]],
])("bullets and sections share a file: %j", (text, expected) => void expectItems(text, expected))

test("a bullet in a terminal's colours is refused", () => {
  expect(() => read("# TODO\n- a\n\x1b[1m- b\x1b[0m\n")).toThrow("TODO.md:3: This line holds a terminal's colour codes")
})

test("bullets are ticked with a word, and their headings are left alone", () => {
  const text = "## Todo\n- Add login\n- Add logout\n## In progress\n- Add signup\n## Done\n- Add header\n"
  expect(reasons(text)).toEqual(["it is done"])
  expect(expectItems(text, ["Add login", "Add logout", "Add signup"])).toBe(
    "## Todo\n- (done) Add login\n- (done) Add logout\n## In progress\n- (done) Add signup\n## Done\n- Add header\n",
  )
})

test("bare lines under a list's heading are refused, lest the list seem finished", () => {
  expect(() => read("## Todo\nAdd login\n## Done\n- Add header\n")).toThrow('TODO.md:2: "Todo" has text under it')
  expect(toRun("## Todo\nNothing left.\n## Done\n- Add header\n")).toEqual([])
})

describe.each([
  ["box", (title: string) => `- [ ] Add login\n- [ ] ${title}\n`],
  ["bullet", (title: string) => `# TODO\n- Add login\n- ${title}\n`],
  ["section", (title: string) => `## Add login\nx\n## ${title}\nDropped\n`],
  ["task of a plan", (title: string) => `### Task 1: Add login\n- [ ] a\n### Task 2: ${title}\n- [ ] b\n`],
])("a %s", (_, listWith) => {
  test.each([
    ["~~Add SSO~~", "it is struck out"],
    ["**~~Add SSO~~** not needed", "it is struck out"],
    ["<del>Add SSO</del>", "it is struck out"],
    ["Add SSO (won't do)", `it is marked "(won't do)"`],
    ["CANCELLED: Add SSO", 'it is marked "CANCELLED"'],
    ["Add SSO (done)", expect.stringMatching(/^it is done$|marked "\(done\)", but its box is open/)],
  ])("is skipped as %j", (title, why) => {
    expect(expectItems(listWith(title), ["Add login"])).toContain(listWith(title).split("\n").slice(-3)[1])
    expect(reasons(listWith(title))).toEqual([why])
  })

  test.each(["~~Redis~~ Valkey as the cache", "Show a ✅", "List cancelled orders", "Mark a task as done"])(
    "is still work as %j",
    (title) => void expectItems(listWith(title), ["Add login", title]),
  )
})

test("a plan's task that is struck out whole keeps its boxes to itself", () => {
  const text = "### Task 1: a\n- [ ] one\n### ~~Task 2: b~~\n- [ ] two\n"
  expect(expectItems(text, ["a"])).toBe(text.replace("[ ] one", "[x] one"))
})

test("a heading that is done or dropped speaks for what is under it", () => {
  expect(reasons("## ✅ To do\n- [ ] a\n## ~~Billing~~\n- [ ] b\n## Done\n- [ ] c\n")).toEqual([
    'it is under "~~Billing~~"',
    'it is under "Done", but its box is open: tick it, or move it',
  ])
})

test.each([
  ["High/Medium/Low", ["a", "b"]],
  ["P0 | P1 | P2", ["a", "b"]],
  ["High, low effort", ["b", "a"]],
])("a choice of priorities states none: %j", (priority, expected) => {
  expect(toRun(`## a\nText.\n## b\n- Priority: ${priority}\n`)).toEqual(expected)
})

test.each([
  [
    "## v0.6.0\n### Feature: Batch Convert\nAdd a --batch flag.\n#### Testing Checklist\n- [ ] Test Ctrl+C\n## Future Ideas\n### Hash Lookup\nLook up hashes.\n",
    ["Feature: Batch Convert", "Hash Lookup"],
  ],
  [
    "## Phase 1: Base Setup\n### ✅ Create repo\nAdd README\n## Phase 2: Data\n### Add fetcher\nWrite it\n",
    ["Add fetcher"],
  ],
  ["## Phase 2: Sources\nEach is a plug-in.\n### Mail\nText.\n### Chat logs\nText.\n", ["Mail", "Chat logs"]],
  [
    "## Red\n### Falta un proxy\nTexto.\n## Datos\n### Sin copias\nTexto.\n## Enlaces\n- uno\n",
    ["Falta un proxy", "Sin copias"],
  ],
  ["## Web\n### Add a\n## API\n### Add b\n## Feedback\n- Priority: High/Medium/Low\n", ["Add a", "Add b"]],
  ["## 前端\n### 添加登录页面\n内容\n### 修复菜单\n内容\n", ["添加登录页面", "修复菜单"]],
  ["## Backlog\n### Backend\n#### Add paging\nText.\n#### Add search\nText.\n", ["Add paging", "Add search"]],
])("a heading over tasks is a group: %j", (text, expected) => void expectItems(text, expected))

test.each([
  ["## Login\n### Description\nText.\n### Acceptance criteria\n- Works\n", ["Login"]],
  ["## Crash\n### Steps to reproduce\nText.\n### Expected behaviour\nText.\n", ["Crash"]],
  ["## Anmeldung\n### Beschreibung\nText.\n### Abnahme\nText.\n", ["Anmeldung"]],
  ["## Alta\n### Qué hacer\nTexto.\n## Baja\n### Qué hacer\nTexto.\n", ["Alta", "Baja"]],
  ["## Add login\n### Form layout\nText.\n### Session handling\nText.\n", ["Add login"]],
  ["## Login\nBy email.\n### Form layout\nText.\n", ["Login"]],
])("a heading over the parts of one task is that task: %j", (text, expected) => void expectItems(text, expected))

test.each([
  ["## Add login\nText.\n### ✅ Form\n### Route (done)\n## Add search\nText.\n", ["Add search"]],
  ["## Add login\n- ✅ Form\n- ✅ Route\n## Add search\n- ✅ Index\n- Page\n", ["Add search"]],
  ["## Add login\nText.\n### ✅ Acceptance criteria\n- ✅ Works\n", ["Add login"]],
])("a section is done once all its sub-items are: %j", (text, expected) => void expectItems(text, expected))

test.each([
  ["## Status Legend\n- [ ] Pending\n- [x] Done\n- [~] Future / out-of-scope\n## Web\n- [ ] 1. a\n", ["a"]],
  ["Marks:\n- [ ] Not started\n- [x] Completed\n\n- [ ] a\n", ["a"]],
  ["## Legend\n- [ ] To do\n- [x] Merged to main\n\n- [ ] a\n- [ ] b\n", ["a", "b"]],
  ["## Chart legend\n- [ ] Active\n- [ ] Colours\n", ["Active", "Colours"]],
  ["## Filter tabs\n- [ ] Active\n- [ ] Completed\n", ["Active", "Completed"]],
])("the boxes of a legend are no tasks: %j", (text, expected) => void expectItems(text, expected))
