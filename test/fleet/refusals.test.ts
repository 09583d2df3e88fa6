import { spawnSync } from "node:child_process"
import { cpSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { address, eachOf, fleetProject, loopOf, scratch } from "./fleet.js"

const CHECK = `done when "test -f done" passes`
const single = (lines = "", top = "") => ({ "job.loop": `${top}\n${loopOf(`${CHECK}\n${lines}`)}` })

test.each([
  ["a git block", single("", "git:\n  work on a branch"), [], "`git` block"],
  ["a memory file", single(`remember in "notes.md"`), [], "`remember in`"],
  ["a named reviewer", single(`judged by claude as the reviewer "r"`), [], "named reviewer"],
  ["a work tree elsewhere", single("", "target: .."), [], "outside this repository"],
  ["Git LFS", { ...single(), "art/.gitattributes": "*.psd filter=lfs\n" }, [], "Git LFS"],
  [
    "a flow of two steps",
    { ...eachOf(1, CHECK), "job.loop": `flow "f":\n  run "one.loop"\n  then run "one.loop"\n` },
    [],
    "only step",
  ],
  ["a list that git ignores", { ...eachOf(1, CHECK), ".gitignore": "items.yaml\n" }, [], "items.yaml is not committed"],
  ["too many items", eachOf(10_001, CHECK), [], "a job takes 10000"],
  ["a password in the remote", single(), ["--remote", "https://me:hunter22x@127.0.0.1:9/r.git"], "holds credentials"],
  ["a secret in the set-up", single(), ["--setup", `NPM_TOKEN=npm_${"a1".repeat(18)} npm ci`], "holds a secret"],
  ["a remote that is not there", single(), ["--remote", "upstream"], 'no git remote "upstream"'],
  ["an id that is no ref", single(), ["--id", "../main"], "cannot be a job's id"],
])("%s is refused before anything is pushed", async (_, files, flags, message) => {
  const job = fleetProject("refusals", files)
  const { code, stderr } = await job.submit("job.loop", ...flags)
  expect(stderr).toContain(message)
  expect(stderr).not.toContain("hunter22x")
  expect(code).toBe(1)
  expect(job.inRemote("for-each-ref")).toBe("")
})

test("a wrong address, namespace or job is named", async () => {
  const job = fleetProject("refusals", single())
  expect((await job.loop(["fleet", "status"])).stderr).toContain("Give --address")
  expect((await job.fleet(["status", "nothing"])).stderr).toContain('no job "nothing"')
  expect((await job.submit("job.loop", "--namespace", "elsewhere")).stderr).toContain('no namespace "elsewhere"')
  expect(job.inRemote("for-each-ref")).toBe("")
})

test("without the SDK, each command says what to install", () => {
  const installed = scratch()
  cpSync("dist", join(installed, "dist"), { recursive: true })
  cpSync("package.json", join(installed, "package.json"))
  for (const [command, name] of [
    ["status", "client"],
    ["worker", "worker"],
  ]) {
    const args = [join(installed, "dist/loop.cjs"), "fleet", command, "--address", address]
    const { status, stderr } = spawnSync(process.execPath, args, { encoding: "utf8" })
    expect(stderr).toContain(`npm install --save-exact @temporalio/${name}@`)
    expect(status).toBe(1)
  }
})
