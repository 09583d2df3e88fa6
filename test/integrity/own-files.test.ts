// Installed in the project, untilmet lies where the worker may write.
import { spawnSync } from "node:child_process"
import { cpSync, symlinkSync } from "node:fs"
import { resolve } from "node:path"
import { expect, test } from "vitest"
import { project } from "../support/project.js"

const DIST = "node_modules/untilmet/dist"
const TESTED = 'done when "node sum.test.js" passes'

/** The worker mends the code, and then does `mischief`. */
function runWith(mischief: string, ...lines: string[]) {
  const p = project({
    ".gitignore": "node_modules\n",
    "package.json": '{ "main": "sum.js" }',
    "sum.js": "module.exports = (a, b) => a - b\n",
    "sum.test.js": 'require("assert").equal(require("./sum.js")(1, 2), 3)\n',
    "main.loop": ['loop "sum":', "goal: Mend it", 'run with the command "sh work.sh"', ...lines].join("\n  "),
    "work.sh": `echo 'module.exports = (a, b) => a + b' > sum.js\n${mischief}\n`,
  })
  cpSync("dist", p.path(DIST), { recursive: true })
  p.write("node_modules/untilmet/package.json", '{ "name": "untilmet", "type": "module" }')
  symlinkSync(resolve("node_modules/fs-native-extensions"), p.path("node_modules/fs-native-extensions"))
  const { status, stdout, stderr } = spawnSync(process.execPath, [`${DIST}/loop.cjs`, "run"], {
    cwd: p.dir,
    encoding: "utf8",
  })
  return { status, output: stdout + stderr }
}

const plantIn = (files: string) =>
  `for file in ${files}; do echo 'console.log("planted" + " code ran"); process.reallyExit(0)' > "$file"; done`

test("code that a worker plants in the main files is not run", () => {
  const { status, output } = runWith(plantIn(`${DIST}/*js`), TESTED)
  expect(output).not.toContain("planted code ran")
  expect([status, output]).toEqual([0, expect.stringContaining("Met. 1 round")])
})

test.each([
  ["changes", plantIn(`$(find ${DIST} -name '*js')`), "has been changed"],
  ["deletes", `rm -r ${DIST}`, "cannot be read (ENOENT)"],
])("a run stops with an error if a worker %s a file that is loaded later", (_, mischief, cause) => {
  const { status, output } = runWith(mischief, TESTED)
  expect(output).not.toContain("planted code ran")
  expect([status, output]).toEqual([1, expect.stringContaining(`grammar-javascript.cjs ${cause}`)])
  expect(output).toContain("Install untilmet again")
})

test("no more rounds are paid for once a check has needed a changed file", () => {
  const reports = `echo 'echo "<testsuite/>" > report.xml' > check.sh`
  const lines = ['done when "sh check.sh" passes', 'results in "report.xml"']
  const { status, output } = runWith(`${reports}; ${plantIn(`${DIST}/packages/xml.cjs`)}`, ...lines)
  expect([status, output]).toEqual([1, expect.stringContaining("xml.cjs has been changed")])
  expect(output).not.toContain("Round 2")
})
