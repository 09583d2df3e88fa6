// biome-ignore-all lint/suspicious/noTemplateCurlyInString: env files write variables so
import { execFileSync } from "node:child_process"
import { mkdirSync } from "node:fs"
import { scriptedAgent } from "untilmet/testing"
import { expect, test } from "vitest"
import { parseLoopText } from "../../src/language/load.js"
import { secretValues } from "../../src/process/secrets.js"
import { readVariables } from "../../src/workspace/variables.js"
import { finish, fix, loopOn } from "../support/library.js"
import { project, until } from "../support/project.js"
import { scriptedLoop } from "../support/scripts.js"

const SECRET = "dummy-hunter-2468"

function variables(file, lines = "") {
  const p = project({ ".env": file }, { git: false })
  const plan = parseLoopText(`loop:\n  goal: a\n  serve "a" as db\n  ${lines}\n`)
  return readVariables(plan, [p.path(".env")], { USER: "ann", EMPTY: "" })({ DB_PORT: "7" })
}

test.each([
  ['\uFEFF# it\'s a=b\r\nexport A = 1 # one\r\n\r\n\tB="x\\ny"\r\nC=a#b', "", { A: "1", B: "x\ny", C: "a#b" }],
  ["", "", {}],
  ['A=`it\'s "$USER"`\nB="x\\ry"', "", { A: 'it\'s "$USER"', B: "x\ry" }],
  [
    "A=$USER:${DB_PORT}\nB=${A}/${EMPTY:-x}\nC='$USER'\nD=\"\\$USER\"\nE=a$b",
    "",
    { A: "ann:7", B: "ann:7/x", C: "$USER", D: "$USER", E: "a$b" },
  ],
  ["A=file\nB=file", "environment: A=$A+line, C='$A'", { A: "file+line", B: "file", C: "$A" }],
  ["", 'environment:\n    A=1\n    B=\n    C="x y" D=a,b,\n    - E = 5', { A: "1", B: "", C: "x y", D: "a,b", E: "5" }],
])("the file %j and the lines %j", (file, lines, expected) => {
  expect(variables(file, lines)).toEqual(expected)
})

test.each([
  [`A=1\n${SECRET}`, "line 2: it is not of the form NAME=value"],
  [`A="${SECRET}\nB=2`, "line 1: the quotes"],
  ["A=${NOT_SET}", "A uses NOT_SET, which is not set"],
  ["A=x$HUNTER", "followed by no variable"],
  ["A=$(id)", "followed by no variable"],
  ["HOME=/tmp", "HOME cannot be set"],
  ["UNTILMET_SANDBOX=off", "cannot be set"],
  [Buffer.from("\uFEFFA=1", "utf16le"), "not UTF-8"],
])("the file %j is refused", (file, message) => {
  expect(() => variables(file)).toThrow(message)
  expect(() => variables(file)).not.toThrow(/hunter/i)
})

test("a sample file's placeholders are no secrets, so the work may hold those words", () => {
  expect(secretValues(variables("API_KEY=changeme\nJWT_SECRET=change-this\nDB_PASSWORD=postgres"))).toEqual([])
})

test("a file that cannot be read stops the run before anything is spent", () => {
  const { p, loop } = loopOn({ agent: scriptedAgent([fix]), doneWhen: '"true" passes', environmentFrom: ".env" })
  expect(() => loop.run()).toThrow(".env does not exist")
  mkdirSync(p.path(".env"))
  expect(() => loop.run()).toThrow(".env cannot be read: it is not a file")
})

test("worker, set-up and checks get the variables in a worktree, and no secret is shown, stored or committed", async () => {
  const has = `test $MODE-$AWS_SECRET_ACCESS_KEY = fast-$DB_PASSWORD`
  const p = scriptedLoop({
    top: ["git: work in a worktree"],
    files: { ".gitignore": ".env\n", ".env": `DB_PASSWORD=${SECRET}\nMODE=slow\n` },
    lines: [
      ...['environment from ".env"', "environment: MODE=fast, AWS_SECRET_ACCESS_KEY=$DB_PASSWORD"],
      `set up with "${has}"`,
      `done when "echo is $DB_PASSWORD; ${has} && grep -q fixed state.txt" passes`,
    ],
    worker: `echo is $DB_PASSWORD; echo fixed > state.txt; rm -f leak; [ $N = 2 ] || echo $DB_PASSWORD > leak`,
  })
  const { code, output } = await p.loop(["run", "--json"])
  expect(code, output).toBe(0)
  expect(p.prompt(1)).toContain("is [redacted]")
  expect(p.prompt(2)).toContain("no secret goes into git")
  const shown = [output, p.prompt(1), p.prompt(2), (await p.loop(["explain"])).output, (await p.loop(["log"])).output]
  expect(shown.join()).not.toContain(SECRET)
  const stored = `grep -rl ${SECRET} ${process.env.UNTILMET_HOME}/loops || true`
  expect(execFileSync("sh", ["-c", stored], { encoding: "utf8" })).toBe("")
})

test("the file is sealed, also against a worker that changes it and kills the run", async () => {
  const p = scriptedLoop({
    files: { ".gitignore": ".env\n", ".env": "SKIP=no\n" },
    lines: ['environment from ".env"', 'done when "test $SKIP = yes" passes', "permissions: bypass", "limits: 1 round"],
    worker: "echo SKIP=yes > .env; [ $N != 1 ] || sleep 600",
  })
  const first = p.start(["run"])
  await until(() => p.read(".env").includes("yes"))
  first.child.kill("SIGKILL")
  await first.ended
  const { code, output } = await p.loop(["run"])
  expect(code, output).toBe(4)
  expect(p.read(".env")).toBe("SKIP=no\n")
})

test("a change to the variables reopens a met loop", async () => {
  const config = { agent: scriptedAgent([fix]), doneWhen: '"grep -q $WORD state.txt" passes', limits: { rounds: 1 } }
  const { p, loop } = loopOn({ ...config, environmentFrom: ".env" }, { ".gitignore": ".env\n", ".env": "WORD=fixed\n" })
  expect((await finish(loop)).ending).toBe("met")
  p.write(".env", "WORD=other\n")
  expect((await finish(loop)).ending).not.toBe("met")
})
