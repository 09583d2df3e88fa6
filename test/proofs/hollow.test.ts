import { execFileSync } from "node:child_process"
import { expect, test } from "vitest"
import { hollowFile } from "../../src/bar/hollow.js"
import { lacks } from "../support/toolchains.js"

const PRINT = "console.log(Object.entries(made).map(([name, f]) => name + '=' + f()).sort().join())"
const printed = (program, ...args) => execFileSync(program, args, { encoding: "utf8" }).trim()

test("a hollow module keeps what was there, and its new names do nothing", () => {
  const old = "const b = () => 2\nexport const a = () => 1"
  const now = `${old}0\nexport { b, b as c }\nexport async function* d() {}\nexport default class {}\n`
  const url = JSON.stringify(`data:text/javascript,${encodeURIComponent(hollowFile("a.js", old, now))}`)
  expect(printed(process.execPath, "-e", `import(${url}).then((made) => ${PRINT})`)).toBe(
    "a=1,b=undefined,c=undefined,d=undefined,default=undefined",
  )

  const common = hollowFile(
    "a.js",
    "const a = () => 1\nmodule.exports = { a }",
    "module.exports = { a, b }\nexports.c = 3",
  )
  expect(printed(process.execPath, "-e", `${common}const made = module.exports; ${PRINT}`)).toBe(
    "a=1,b=undefined,c=undefined",
  )
})

test.skipIf(lacks("pytest"))("and so does one in Python", () => {
  const now = "from x import (\n  b,  # why\n  y as c,\n)\nD: int = 4\nclass E:\n  pass\ndef a():\n  return 10\n"
  const hollow = hollowFile("a.py", "def a():\n  return 1", now)
  expect(printed("python3", "-c", `${hollow}print(a(), b(), c(1), D(), E(k=1))`)).toBe("1 None None None None")
})
