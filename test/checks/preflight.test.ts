import { expect, test } from "vitest"
import { detectTestCommand } from "../../src/checks/detect.js"
import { preflightCheck } from "../../src/checks/preflight.js"
import { findSkill } from "../../src/checks/skill.js"
import { checked, commandCheck, scripts } from "./site.js"

const p = checked({ "package.json": scripts({ lint: "x" }), "sub/a.js": "", "plain.sh": "" })
p.write("node_modules/.bin/local-tool", "", 0o755)
const preflight = (check) => preflightCheck(check, { cwd: p.dir, env: process.env })

test.each([
  "A=1 B='x y' local-tool --flag",
  "! grep -r 'a | nosuch; b' . 2>&1 >/dev/null",
  "cd sub && node a.js",
  "(cd sub; node a.js) && node sub/a.js",
  "nosuch || true",
  "command -v nosuch && nosuch",
  "npm ci && nosuch",
  ". venv/bin/activate && nosuch",
  "PATH=tools:$PATH nosuch",
  "$TOOL run",
  'test "$(wc -l < "a b")" -lt 3',
  "for f in a b; do cat $f; done",
  "case x in x) true;; esac",
  "f() { true; }; f",
  "cat <<END\nnosuch\nEND",
  "true # && nosuch",
  "npm run -s lint",
  "npm run other --workspace a",
  "node -e 'a.b'",
])("accepts %j", (command) => expect(preflight(commandCheck(command))).toEqual([]))

test.each(["nosuch", "A=1 'nosuch' x", "! nosuch", "cd sub && nosuch", "echo a | nosuch", "/opt/nosuch"])(
  "refuses %j",
  (command) => expect(() => preflight(commandCheck(command))).toThrow(/runs (\/opt\/)?nosuch, which is not/),
)

test.each([
  ["./scripts/verify.sh", "does not exist yet"],
  ["cd sub && node b.js", "b.js, which does not exist yet"],
  ["./plain.sh", "not executable"],
  ["npm test", 'the script "test"'],
  ["npm run lnit", 'Did you mean "lint"?'],
])("warns of %j", (command, warning) => {
  expect(preflight(commandCheck(command))).toEqual([expect.stringContaining(warning)])
})

test("a named test needs a runner, but its file may be yet to come", () => {
  expect(() => preflight({ kind: "test", test: "adds" })).toThrow(/No runner was found.*run tests with/)
  expect(() => preflight({ kind: "test", test: "a_spec.rb", runWith: "nosuch {file}" })).toThrow("not on PATH")
  expect(preflight({ kind: "test", test: "new.test.js::adds" })).toEqual([expect.stringContaining("new.test.js")])
})

test.each([
  ["npm test", { "package.json": `\uFEFF${scripts({ test: "jest" })}` }],
  ["pnpm test", { "package.json": scripts({ test: "jest" }), "pnpm-lock.yaml": "" }],
  ["vitest run", { "package.json": '{"devDependencies":{"vitest":"4"}}' }],
  ["node --test", { "test/a.test.mjs": "" }],
  ["cargo test", { "Cargo.toml": "" }],
  ["go test ./...", { "go.mod": "" }],
  [".venv/bin/python -m pytest", { "tests/test_a.py": "", ".venv/bin/python": "" }],
  ["npm test", { "package.json": scripts({ test: "jest -w 2", "test:ci": "jest --ci" }) }],
  ["npm run test:ci", { "package.json": scripts({ test: "jest -u", "test:ci": "jest --ci" }) }],
  [
    "npm run test:all",
    {
      "package.json": scripts({
        pretest: "npm run format",
        format: "prettier --write .",
        test: "ava",
        "test:all": "ava",
      }),
      ".github/workflows/ci.yml": "steps:\n  - run: npm run test:all\n",
    },
  ],
  [
    "tsc && TZ='UTC' mocha 'a b'",
    { "package.json": scripts({ test: "eslint --fix . && tsc && TZ=UTC mocha -w 'a b'" }) },
  ],
  ["react-scripts test --watchAll=false", { "package.json": scripts({ test: "react-scripts test" }) }],
  ["npm test", { "package.json": scripts({ test: "mocha -u tdd" }) }],
  ["./mvnw -B test", { "pom.xml": "", mvnw: "" }],
  ["make test-ci", { Makefile: "test: fmt\ntest-ci:\n" }],
  ["make check", { Makefile: "check: all\n" }],
  [undefined, { "package.json": scripts({ test: 'echo "Error: no test specified" && exit 1' }) }],
])("detects %s", (command, files) => expect(detectTestCommand(checked(files).dir)).toBe(command))

test("a skill is a path, or is installed in the project or else the home folder", () => {
  const root = checked({ "rubrics/a.md": "", ".agents/skills/b/SKILL.md": "", b: "" })
  const home = checked({ ".claude/skills/b/SKILL.md": "", ".claude/skills/c/SKILL.md": "" })
  const found = ["rubrics/a.md", "b", "c", "rubrics"].map((name) =>
    findSkill(name, { root: root.dir, workspace: root.dir, home: home.dir }),
  )
  const skills = [root.path(".agents/skills/b/SKILL.md"), home.path(".claude/skills/c/SKILL.md")]
  expect(found).toEqual([root.path("rubrics/a.md"), ...skills, undefined])
})
