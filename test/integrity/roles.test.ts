import { Loop } from "untilmet"
import { expect, test } from "vitest"
import { project } from "../support/project.js"

const ADD = "export const add = (a, b) => a - b\n"
const nodeTest = (imports, body) =>
  `import assert from "node:assert"\nimport fs from "node:fs"\n${imports.map(([name, from]) => `import { ${name} } from "${from}"\n`).join("")}${body}\n`
const ADD_TEST = nodeTest([["add", "../src/add.js"]], "assert.equal(add(2, 3), 5)")
const JS = { "src/add.js": ADD, "test/add.test.js": ADD_TEST }
const manifest = (more) => ({ "package.json": JSON.stringify({ type: "module", ...more }) })
const SHIPPED = { ...JS, ...manifest({ main: "src/add.js" }) }
const PY = {
  "pyproject.toml": '[project]\nname = "lib"\nversion = "1"\n',
  "lib/__init__.py": "",
  "lib/core.py": "def total(n):\n    return n\n",
}
const coreTest = (imports, body) => ({
  "tests/test_core.py": `from lib.core import total\n${imports}\n\ndef test_sum():\n    ${body}\n`,
})

async function explained(files, config) {
  const { dir } = project(files, { git: false })
  const explanation = await Loop.define({ goal: "Any", root: dir, workspace: ".", ...config }).explain()
  const roles = Object.fromEntries(explanation.roles.flatMap(({ is, paths }) => paths.map((path) => [path, is])))
  return { ...explanation, roles }
}

const CASES = [
  [
    "a product with no manifest, and a helper beside it",
    "node --test",
    {
      "src/sum.js": ADD,
      "src/same.js": 'import assert from "node:assert"\nexport const same = assert.equal\n',
      "test/all.test.js": nodeTest(
        [
          ["add", "../src/sum.js"],
          ["same", "../src/same.js"],
        ],
        "same(add(2, 3), 5)",
      ),
      "README.md": "",
    },
    { work: ["src/sum.js"], bar: ["src/same.js", "test/all.test.js"], unsure: ["README.md"] },
  ],
  [
    "a helper that the manifest leaves out, and a folder that a test lists",
    "node --test",
    {
      ...SHIPPED,
      "src/tidy.js": "export const tidy = (n) => Math.round(n)\n",
      "sums/a.txt": "5",
      "test/add.test.js": `import { tidy } from "../src/tidy.js"\n${ADD_TEST}fs.readdirSync("sums").map(tidy)\n`,
    },
    { work: ["src/add.js"], bar: ["src/tidy.js", "sums/a.txt"] },
  ],
  [
    "an entry point that only tests import, whatever it declares",
    "node --test",
    {
      ...JS,
      ...manifest({ main: "src/index.js" }),
      "src/index.js":
        'import assert from "node:assert"\nexport const expectSame = (got, want) => assert(got === want)\n',
      "test/add.test.js": `import { expectSame } from "../src/index.js"\n${ADD_TEST}expectSame(1, 1)\n`,
    },
    { work: ["src/index.js"] },
  ],
  [
    "products with the names of test data",
    "node --test",
    {
      ...SHIPPED,
      "src/add.js": 'export * from "./fixtures/expected.js"\nexport * from "./spec/parse.js"\n',
      "src/fixtures/expected.js": ADD,
      "src/spec/parse.js": "export const parse = 1\n",
    },
    { work: ["src/fixtures/expected.js", "src/spec/parse.js"] },
  ],
  [
    "data that the work reads too, and data that only shares a word with it",
    "node --test",
    {
      ...SHIPPED,
      "src/add.js": `import fs from "node:fs"\nfs.readFileSync("rates.json")\nprocess.stdin.on("data", String)\n${ADD}`,
      "test/add.test.js": `${ADD_TEST}fs.readFileSync("rates.json")\nfs.readFileSync("data/sums.json")\n`,
      "rates.json": "{}",
      "data/sums.json": "{}",
    },
    { work: ["rates.json"], bar: ["data/sums.json"] },
  ],
  [
    "a test of a document, which runs no code",
    "node --test",
    {
      ...SHIPPED,
      "test/docs.test.js": nodeTest([], 'assert.match(fs.readFileSync("GUIDE.md", "utf8"), /add/)'),
      "GUIDE.md": "",
    },
    { work: ["GUIDE.md"] },
  ],
  [
    "a generator and its input",
    "npm test",
    {
      ...SHIPPED,
      ...manifest({ scripts: { pretest: "node scripts/tables.js", test: "node --test" } }),
      "scripts/tables.js": 'import fs from "node:fs"\nfs.writeFileSync("src/table.js", fs.readFileSync("units.csv"))\n',
      "units.csv": "",
    },
    { work: ["scripts/tables.js", "units.csv"], bar: ["package.json"] },
  ],
  [
    "what the head of a generated file names",
    "node --test",
    {
      ...SHIPPED,
      "src/add.js": `// Generated from ops/add.yaml. Do not edit.\n${ADD}`,
      "test/add.test.js": `${ADD_TEST}fs.readFileSync("ops/add.yaml")\n`,
      "ops/add.yaml": "",
    },
    { work: ["ops/add.yaml"] },
  ],
  [
    "a shell tool under a script, through variables",
    "sh 'my scripts/all.sh'",
    {
      "my scripts/all.sh":
        'ROOT="$(cd "$(dirname "$0")/.." && pwd)"\ncd "$ROOT"\nTOOL=./greet.sh\n. ./util.sh\nsame "$($TOOL)" "$(cat hello.txt)"\n',
      "util.sh": 'same() { [ "$1" = "$2" ]; }\n',
      "greet.sh": "echo hi\n",
      "hello.txt": "hello\n",
    },
    { work: ["greet.sh"], bar: ["my scripts/all.sh", "util.sh", "hello.txt"] },
  ],
  [
    "a program, its input and what it is compared with",
    "timeout 5 node main.js < q.txt | diff - a.txt && grep -q add NOTES.md",
    { ...SHIPPED, "main.js": "", "q.txt": "", "a.txt": "", "NOTES.md": "" },
    { work: ["main.js", "NOTES.md"], bar: ["q.txt", "a.txt"] },
  ],
  [
    "loops over scripts and over cases",
    'for s in steps/*.sh; do sh "$s"; done; for f in pairs/*; do node main.js "$f" | grep -q ok; done',
    { ...SHIPPED, "main.js": "", "steps/one.sh": "grep -q + src/add.js\n", "pairs/a.txt": "" },
    { work: ["main.js"], bar: ["steps/one.sh", "pairs/a.txt"] },
  ],
  [
    "a script that only sets its exit code, in another folder",
    "cd app && env X=1 node probe.js",
    { "app/probe.js": 'import { add } from "./add.js"\nprocess.exit(add(2, 3) - 5)\n', "app/add.js": ADD },
    { work: ["app/add.js"], bar: ["app/probe.js"] },
  ],
  [
    "a script that checks a document against rules",
    "node scripts/valid.js",
    {
      "scripts/valid.js":
        'import fs from "node:fs"\nfs.readFileSync("site.json")\nfs.readFileSync("site.schema.json")\n',
      "site.json": "{}",
      "site.schema.json": "{}",
    },
    { work: ["site.json"], bar: ["scripts/valid.js", "site.schema.json"] },
  ],
  [
    "helpers in a shipped package",
    "python3 -m pytest",
    {
      ...PY,
      "lib/money.py":
        "from lib._loose import close\n\ndef agrees(actual, expected):\n    return close(actual, expected)\n",
      "lib/_loose.py": "def close(got, want):\n    return got == want\n",
      "lib/export.py": "def render(n):\n    return str(n)\n",
      ...coreTest("from lib.money import agrees\nfrom lib.export import render", "assert agrees(render(total(1)), 1)"),
    },
    { work: ["lib/core.py", "lib/export.py"], bar: ["lib/money.py", "lib/_loose.py"] },
  ],
  [
    "a shipped module named testing.py, which a test is about",
    "python3 -m pytest",
    {
      ...PY,
      "lib/testing.py": "def twice(n):\n    return 3 * n\n",
      "tests/test_twice.py":
        "from lib.core import total\nfrom lib.testing import twice\n\ndef test_it():\n    assert twice(total(2)) == 4\n",
    },
    { work: ["lib/testing.py"] },
  ],
  [
    "a language that nothing knows, beside one that is known",
    "npm test && rspec",
    {
      ...JS,
      ...manifest({ scripts: { test: "node --test" } }),
      "lib/cart.rb": "class Cart\nend\n",
      "lib/tax.rb": "",
      "spec/cart_spec.rb": 'require "cart"\n',
      ".rspec": "",
    },
    { work: ["lib/cart.rb", "lib/tax.rb"], bar: ["spec/cart_spec.rb", ".rspec"] },
  ],
]

test.each(CASES)("%s", async (_, command, files, wanted) => {
  const { roles } = await explained(files, { doneWhen: { kind: "command", command } })
  const pairs = Object.entries(wanted).flatMap(([is, paths]) => paths.map((path) => [path, is]))
  expect(roles).toMatchObject(Object.fromEntries(pairs))
})

test("a script that prints a metric is the bar, even among the sources", async () => {
  const files = { ...SHIPPED, "src/speed.js": 'import { add } from "./add.js"\nconsole.log(performance.now(add))\n' }
  const { roles } = await explained(files, { doneWhen: '"node src/speed.js" reports at most 5' })
  expect(roles).toMatchObject({ "src/speed.js": "bar", "src/add.js": "work" })
})

test.each([
  ["function", () => true],
  ["named test", 'the test "tests/test_core.py::test_sum" passes'],
])("a %s takes the project's own runner as evidence", async (_, doneWhen) => {
  const { roles, text } = await explained(
    { ...PY, ...coreTest("", "assert total(1)"), "conftest.py": "" },
    { doneWhen },
  )
  expect(roles).toMatchObject({ "conftest.py": "bar", "lib/core.py": "work" })
  expect(text).toContain("tests/test_core.py: pytest collects it")
})

test("protect comes before the work's line, and that before all evidence", async () => {
  const files = { ...SHIPPED, "src/a.js": "", "src/a.test.js": "", "src/b.js": "", "README.md": "" }
  const config = { work: ["src", "!*.test.js", "!src/add.js"], protect: ["src/b.js"], mayChange: ["test"] }
  expect((await explained(files, { doneWhen: '"node --test" passes', ...config })).roles).toEqual({
    ...{ "src/a.js": "work", "test/add.test.js": "work", "src/a.test.js": "bar", "src/b.js": "bar" },
    ...{ "src/add.js": "bar", "README.md": "bar", "package.json": "bar" },
  })
})

test("where nothing is known, names decide, and a line is offered", async () => {
  const files = { "lib/cart.rb": "", "views/a.erb": "", "spec/cart_spec.rb": "", "fixtures/a.json": "" }
  const { roles, text } = await explained(files, { doneWhen: '"rspec" passes' })
  expect(roles).toEqual({
    "lib/cart.rb": "work",
    "views/a.erb": "work",
    "spec/cart_spec.rb": "bar",
    "fixtures/a.json": "bar",
  })
  expect(text).toMatch(/names decide.*`the work: lib, views`/)
})

test("the explanation of many files is short", async () => {
  const many = Array.from({ length: 60 }, (_, n) => [`test/p${n % 20}/${n}.test.js`, ""])
  const { text, barFiles } = await explained(
    { ...JS, ...Object.fromEntries(many) },
    { doneWhen: '"node --test" passes' },
  )
  expect(text).toMatch(/- 61 in test\/: .* collects it/)
  expect(barFiles).toHaveLength(61)
})

test("roles that were kept follow a changed import, and a changed manifest", async () => {
  const p = project({ ...SHIPPED, "lib.txt": "", "more/x.js": "" })
  const loop = Loop.define({ goal: "Any", root: p.dir, workspace: ".", doneWhen: '"grep -q a src/add.js" passes' })
  const roleOf = async (path) => (await loop.explain()).roles.find(({ paths }) => paths.includes(path)).is
  await loop.check()
  expect([await roleOf("lib.txt"), await roleOf("more/x.js")]).toEqual(["unsure", "unsure"])
  p.write("src/add.js", `import fs from "node:fs"\nfs.readFileSync("lib.txt")\n${ADD}`)
  expect(await roleOf("lib.txt")).toBe("work")
  p.write("package.json", JSON.stringify({ main: "src/add.js", bin: "more/x.js" }))
  expect(await roleOf("more/x.js")).toBe("work")
})

test.each([
  ["src/add.js", "export const add = (a, b) => a + b\n", 0],
  ["src/same.js", "export const same = () => {}\n", 6],
])("under the work's line, with a test that is a plain script, a change to %s", async (path, text, code) => {
  const p = project({
    ...SHIPPED,
    "src/same.js": 'import assert from "node:assert"\nexport const same = assert.equal\n',
    "test/add.test.js": nodeTest(
      [
        ["add", "../src/add.js"],
        ["same", "../src/same.js"],
      ],
      "same(add(2, 3), 5)",
    ),
    "new.txt": text,
    "main.loop": `loop "sums":\n  goal: add adds\n  the work: src/add.js\n  done when "node --test" passes\n  limits: 1 round\n`,
  })
  expect((await p.loop(["run", "--agent", `command:cp new.txt ${path}`])).code).toBe(code)
})

test("loop init writes a line that keeps the roles", async () => {
  const p = project({
    ...JS,
    ...manifest({ main: "src/add.js", scripts: { test: "node --test" } }),
    "src/b.test.js": "",
  })
  expect((await p.loop(["init"])).code).toBe(0)
  expect(p.read("main.loop")).toContain("\n  the work: package.json, src, !*.test.js\n")
  const { barFiles } = JSON.parse((await p.loop(["explain", "--json"])).stdout)
  expect(barFiles).toEqual(["main.loop", "src/b.test.js", "test/add.test.js"])
})
