import { expect, test } from "vitest"
import { readList } from "../../src/language/lists/read.js"
import { project } from "../support/project.js"

const read = (text: string, file = "list.yaml") => readList(project({ [file]: text }, { git: false }).path(file)).items
const titles = (text: string, file?: string) => read(text, file).map(({ title }) => title)

const YAML = "stories:\n  - epic: Shop\n    title: Pay by card\n    version: 1.10\n  - Refund an order\n"
const MARKDOWN =
  "# Plan\nIntro\n## One\nDo it.\n### Detail\n```md\n## Not an item\n```\n<!--\n## Nor this\n-->\n## Two ##\n"

test("a map keeps all its fields as they were typed", () => {
  expect(read(YAML)).toMatchObject([
    { title: "Pay by card", text: "epic: Shop\ntitle: Pay by card\nversion: 1.10" },
    { title: "Refund an order", text: "Refund an order" },
  ])
})

test("a section runs to the next, and a fence or comment starts none", () => {
  expect(read(MARKDOWN, "a.md")).toMatchObject([
    { title: "One", text: expect.stringMatching(/^## One\nDo it.*Not an item.*-->$/s) },
    { title: "Two", text: "## Two" },
  ])
})

test("a heading counts with no space after its marks, and after a tag", () => {
  expect(titles("---\na: b\n---\n##One\nText\n---\n</details>\n## Two\n# End\n", "a.md")).toEqual(["One", "Two"])
})

test.each([
  ["- a\n-\n- 007\n- no\n", ["a", "007", "no"]],
  ["---\nsprint: 3\nitems: [a, b]\n---\n", ["a", "b"]],
  ["- fix issue #42 today\n- b # why\n", ["fix issue #42 today", "b"]],
  ["- “a, b”\n- c: d\n", ["a, b", "c: d"]],
])("%j", (text, expected) => {
  expect(titles(text)).toEqual(expected)
})

test.each([
  ["CRLF and a BOM", (text: string) => `\uFEFF${text.replaceAll("\n", "\r\n")}`],
  ["CR", (text: string) => text.replaceAll("\n", "\r")],
  ["tabs", (text: string) => text.replaceAll("  ", "\t")],
  ["trailing and non-breaking spaces", (text: string) => text.replaceAll("\n", " \n").replaceAll(" ", "\u00a0")],
])("%s make no difference", (_name, save) => {
  expect(read(save(YAML))).toEqual(read(YAML))
  expect(read(save(MARKDOWN), "a.MD")).toEqual(read(MARKDOWN, "a.md"))
})

test("keys are unique, safe in a file name, and follow their items", () => {
  const keys = (text: string) => read(text).map(({ key }) => key)
  const [a, b, again] = keys("- ../a\n- 日本\n- ../a\n")
  expect(new Set([a, b, again]).size).toBe(3)
  expect(a + b + again).toMatch(/^[a-z0-9-]+$/)
  expect(keys("- new\n- 日本\n- ../a\n").slice(1)).toEqual([b, a])
  expect(keys("- Zoë".normalize("NFD"))).toEqual(keys("- Zoë"))
})

test.each([
  ["", "a.yaml", "holds no items"],
  ["items: []\n", "a.yaml", "holds no items"],
  ["- a\n", "a.md", "`## ` heading"],
  ["todo: [a]\ndone: [b]\n", "a.yml", "several lists (todo, done)"],
  ["- a\n---\n- b\n", "a.yaml", "a.yaml:2:1: A second YAML document"],
  ["- title: a: b\n", "a.yaml", "a.yaml:1:"],
  ["- title: a\n  title: b\n", "a.yaml", "a.yaml:2:3: This key is used twice"],
  ["- *.ts\n", "a.yaml", "quote any that start with *"],
  ["## a\n```\n## b\n", "a.md", "a.md:2: This block is never closed"],
  ["a\n", "a.csv", "not a kind of list"],
])("refuses %j in %s", (text, file, message) => {
  expect(() => read(text, file)).toThrow(message)
})

test.each([
  ["200,000 items", "- a\n".repeat(200_000), "list.yaml", "the limit is 20,000 items"],
  ["one item too many", "- a\n".repeat(20_001), "list.yaml", "the limit is 20,000 items"],
  ["400,000 empty items", "-\n".repeat(400_000), "list.yaml", "the limit is 20,000 items"],
  ["200,000 sections", "## a\n".repeat(200_000), "list.md", "the limit is 20,000 items"],
  ["one item of 400,000 values", `[[${"1,".repeat(400_000)}1]]`, "list.json", "100,000 keys and values"],
  ["brackets 400,000 deep", "[".repeat(400_000) + "]".repeat(400_000), "list.json", "100 levels"],
  ["dashes 400,000 deep", `${"- ".repeat(400_000)}a`, "list.yaml", "100 levels"],
  ["maps 5,000 deep", `${"{a: ".repeat(5000)}1${"}".repeat(5000)}`, "list.yaml", "100 levels"],
])("a list of %s is refused, with the limit", (_, text, file, limit) => {
  expect(() => read(text, file)).toThrow(limit)
})

test("a list at the limits is read", () => {
  expect(read("- a\n".repeat(20_000))).toHaveLength(20_000)
  expect(read(`${"[".repeat(100)}a${"]".repeat(100)}`)).toHaveLength(1)
})
