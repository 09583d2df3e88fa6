import { mkdtempSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { Loop } from "untilmet"
import { expect, test } from "vitest"
import { LOOP, NEGATIVE, pullRequest, TESTS } from "../check/sample.js"

const WEAKENED = TESTS.replace(NEGATIVE, NEGATIVE.replace("2), 1)", "2), 3)"))
const newMachine = () => ({ UNTILMET_HOME: mkdtempSync(join(tmpdir(), "home-")) })

test("an ID that one machine printed allows that change on another, and no other change", async () => {
  const asked = await pullRequest({ "add.test.js": WEAKENED }).loop(["check", "--since", "main"], newMachine())
  const [, command, id] = /^ {2}loop (check --since main --allow ([0-9a-f]{32}))$/m.exec(asked.stdout) ?? []
  expect([asked.code, command]).toEqual([6, expect.any(String)])

  const p = pullRequest({ "add.test.js": WEAKENED, "unrelated.txt": "A later commit\n" })
  expect((await p.loop(command.split(" "))).code).toBe(0)
  const loop = Loop.load(p.path("sums.loop"))
  const unasked = await loop.check({ since: "main" })
  expect(unasked).toMatchObject({ ending: "waiting", findings: [{ digest: id, paths: ["add.test.js"] }] })

  p.write("add.test.js", WEAKENED.replace("2), 3))\n", "2), 3))\n// And more\n"))
  const other = await loop.check({ since: "main", allow: [id] })
  expect(other).toMatchObject({ ending: "waiting", unused: [id] })
})

test("no ID allows a protected file, and neither an agent nor a slip is taken for a ruling", async () => {
  const p = pullRequest({ "add.test.js": WEAKENED }, { "sums.loop": `${LOOP}  protect: add.test.js\n` })
  const loop = Loop.load(p.path("sums.loop"))
  const allow = (await loop.check({ since: "main" })).findings.map(({ digest }) => digest)
  const again = await loop.check({ since: "main", allow })
  expect(again).toMatchObject({ ending: "not-yet", findings: [{ kind: "protected-changed" }] })
  await expect(loop.check({ allow: ["abc"] })).rejects.toThrow("not the ID of a finding")
  await expect(loop.check({ allow, env: { ...process.env, LOOP_ROLE: "execute" } })).rejects.toThrow("for a person")
})
