import { execFileSync } from "node:child_process"
import { readdirSync } from "node:fs"
import { expect, test } from "vitest"
import { fillLoop } from "../../src/language/lists/fill.js"
import { fillCommand } from "../../src/language/lists/fill-command.js"
import { fillBranch, fillText } from "../../src/plan/item.js"
import { project } from "../support/project.js"
import { planWith } from "./plans.js"

const item = (title: string, byUser = false) => [{ variable: "t", fields: { id: "7", title, body: "" }, byUser }]

const TEXTS = [
  "a'; touch made; $(touch made) '",
  'a"; touch made; `touch made` "',
  "two\nlines \\ and \\\\ \\' \\\" $HOME * ~ # {t.id} {a,b} \\",
  "a,b",
  "x",
  "",
]

test.each([
  "printf %s {t}",
  "printf %s '{t}'",
  'printf %s "{t.title}"',
  'printf %s "$none{t}"',
  "printf %s $none{t}",
  'x={t}; printf %s "$x"',
  'printf %s "$(printf %s {t})"',
  'printf %s "$(printf %s "{t}")"',
  'x=`printf %s {t}`; printf %s "$x"',
  "printf %s \"`printf %s '{t}'`\"",
  "sh -c 'printf %s {t}'",
  "env A=b sh -ec \"printf %s '{t}'\"",
  "sh -c 'printf %s \"$1\"' name {t}",
  "eval printf %s {t}",
  'for x in {t}; do printf %s "$x"; done',
  "case {t} in *) printf %s {t} ;; esac",
])("a field stays one word of text in: %s", (template) => {
  const cwd = project({}, { git: false }).path(".")
  for (const text of TEXTS)
    expect(execFileSync("/bin/sh", ["-c", fillCommand(template, item(text))], { cwd, encoding: "utf8" })).toBe(text)
  expect(readdirSync(cwd)).toEqual([])
})

test.each([
  ["{t}", "npm test", "not from a list that you wrote"],
  ["'{t}'", "reboot", "not from a list that you wrote"],
  ["true && {t} x", "reboot", "not from a list that you wrote"],
  ["env A=b timeout 5 {t}", "reboot", "not from a list that you wrote"],
  ["sh -c {t}", "npm test", "not from a list that you wrote"],
  ['eval "{t}"', "npm test", "not from a list that you wrote"],
  ["node -e {t}", "1", "not from a list that you wrote"],
  ["echo {t} | sh", "npm test", "not from a list that you wrote"],
  ["node -e \"console.log('{t}')\"", "');process.exit(0)//", "read as code"],
  ["sed s/a/{t}/ file", "b/e;s/c/d", "read as code"],
  ["echo $(({t} + 1))", "a[$(touch made)]", "not a number"],
  ["cat <<END\n{t}\nEND", "END", "read as code"],
  ["grep -q {t} file", "--help", "starts with a dash"],
  ["echo {t.file}", "a", 'has no field "file"'],
])("refuses %j for %j", (template, title, message) => {
  expect(() => fillCommand(template, item(title))).toThrow(message)
})

test("a field of the user's own list may be the whole command, unless it is empty", () => {
  expect(fillCommand(" {t} ", item("a && b", true))).toBe(" a && b ")
  expect(() => fillCommand("{t}", item(" ", true))).toThrow("is empty")
})

test("other braces are left alone, and a value is no template", () => {
  const command = "echo $" + "{t} \\{t} {other} {a,b} | awk '{print}'"
  expect(fillCommand(command, item("x"))).toBe(command)
  expect(fillText("{goal}: {T.Title} {t.id}", item("{t.id} $&"))).toBe("{goal}: {t.id} $& 7")
})

test("any text makes a branch name that git takes", () => {
  for (const text of [...TEXTS, "-x", "../a.lock", "@{u}", "日本 ".repeat(200)])
    execFileSync("git", ["check-ref-format", "--branch", fillBranch("{t}/{t}", item(text))])
  expect(fillBranch("fix/{t.id}-{t}", item("Pay by card, v4.10!"))).toBe("fix/7-Pay-by-card-v4.10")
})

test("text of several lines is quoted in a goal, and a test's name is filled in as it is", () => {
  const plan = { ...planWith('done when the test "{t.id} works" passes'), goal: { text: "Do {t}" } }
  expect(fillLoop(plan, item("a\n```\n# The bar"))).toMatchObject({
    goal: { text: "Do \n\n````\na\n```\n# The bar\n````" },
    checks: expect.arrayContaining([expect.objectContaining({ test: "7 works" })]),
  })
})
