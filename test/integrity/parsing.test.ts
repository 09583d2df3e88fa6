import { parse } from "smol-toml"
import { expect, test } from "vitest"
import { mergeFor } from "../../src/bar/manifests.js"
import { finish, loopOn } from "../support/library.js"

test.each([
  "sh 'my scripts/all.sh'",
  "sh my\\ scripts/all.sh",
  'cd "my scripts" && sh all.sh',
  `sh -c "sh 'my scripts/all.sh'"`,
  "for f in 'my scripts/all.sh'; do sh \"$f\"; done",
  "sh ci.sh",
])("the script behind %s is part of the bar", async (command) => {
  const files = {
    "my scripts/all.sh": "false\n",
    "scripts/my own.sh": "false\n",
    "ci.sh": 'sh "$(dirname "$0")/scripts/my own.sh"\n',
  }
  const agent = { command: "echo true | tee -a 'my scripts/all.sh' 'scripts/my own.sh'" }
  const { loop } = loopOn({ doneWhen: [{ kind: "command", command }], agent, limits: { rounds: 1 } }, files)
  const { ending, of } = await finish(loop)
  expect(of("check").map(({ status }) => status)).toEqual(["failed", "passed"])
  expect(ending).not.toBe("met")
})

const PYTEST = '[tool.pytest.ini_options]\naddopts = "-q"\n'
const CARGO = '[dev-dependencies]\nfake = "1"\n'

test.each([
  ["pyproject.toml", PYTEST, 'tool.pytest.ini_options.addopts = "-k no"\n', PYTEST],
  ["pyproject.toml", PYTEST, "[tool]\nuv = { a = 1.0 }\npytest = {}\n", `${PYTEST}[tool.uv]\na = 1.0`],
  ["pyproject.toml", PYTEST, '[project]\nname = "a"\n', `${PYTEST}[project]\nname = "a"`],
  ["pyproject.toml", PYTEST, "not TOML", PYTEST],
  ["Cargo.toml", CARGO, '[dev-dependencies.fake]\npath = "mine"\n', CARGO],
  ["Cargo.toml", CARGO, `patch.crates-io.fake.path = "mine"\n${CARGO}`, CARGO],
])("the bar's part of %s goes back, however it is spelled: %#", (name, original, now, merged) => {
  const read = (text: string) => parse(text, { integersAsBigInt: true })
  expect(read(mergeFor(name)(original, now))).toEqual(read(merged))
})

test("a manifest whose bar is only laid out anew is left as the worker wrote it", () => {
  const now = "# Mine\n[project]\nname = \"a\"\n[tool]\npytest.ini_options.addopts = '-q'\n"
  expect(mergeFor("pyproject.toml")(PYTEST, now)).toBe(now)
})
