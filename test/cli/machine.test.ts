import { spawnSync } from "node:child_process"
import { existsSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { expect, test } from "vitest"
import { loop, site } from "../compose/support.js"
import { CLI, until } from "../support/project.js"

test.runIf(process.platform === "linux")("a command whose output cannot be written exits 1, and says so", () => {
  const p = site({ "main.loop": loop("a") })
  const sh = (line: string) =>
    spawnSync("sh", ["-c", `loop() { "${process.execPath}" "${CLI}" "$@"; }; ${line}`], {
      ...{ cwd: p.dir, env: { ...process.env, ...p.env }, encoding: "utf8" },
    })
  const lost = { status: 1, stderr: expect.stringContaining("Standard output could not be written") }
  expect(sh("loop run main.loop > /dev/full")).toMatchObject(lost)
  expect(sh("loop run main.loop").status).toBe(0)
  for (const command of ["--help", "status main.loop --json", "receipt main.loop"])
    expect(sh(`loop ${command} > /dev/full`), command).toMatchObject(lost)
  // The file takes the start of the one write, and no more.
  expect(sh("trap '' XFSZ; ulimit -f 8; loop log main.loop --html > ../page")).toMatchObject(lost)
  expect(sh("{ loop log main.loop --html; echo $? >&2; } | head -c 1").stderr).toBe("0\n")
})

test.each([
  ["check", "touch a", "test -f a && sh wait.sh", "limits: 1 round, 2s a check"],
  ["turn", "sh wait.sh; touch a", "test -f a", "limits: 1 round, 2s a round"],
])("time for which a run is suspended does not count against a %s", async (_, work, check, limits) => {
  const wait = "touch $BOX/began; until test -f $BOX/woken; do sleep 0.05; done; sleep 0.2"
  const p = site({ "main.loop": loop("a", work, check, limits), "wait.sh": wait })
  const run = p.start(["run", "main.loop"], p.env)
  await until(() => existsSync(join(p.env.BOX, "began")))
  run.child.kill("SIGSTOP")
  await sleep(2200)
  writeFileSync(join(p.env.BOX, "woken"), "")
  run.child.kill("SIGCONT")
  expect(await run.ended).toMatchObject({ code: 0, output: expect.not.stringMatching(/timed out|was stopped/) })
})
