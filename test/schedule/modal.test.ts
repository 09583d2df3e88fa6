import { execFile, execFileSync } from "node:child_process"
import { existsSync, readdirSync, readlinkSync, rmSync, symlinkSync, writeFileSync } from "node:fs"
import { join, resolve } from "node:path"
import { promisify } from "node:util"
import { expect, test } from "vitest"
import { skipWithout } from "../support/toolchains.js"
import { AWKWARD, loopFile, site } from "./site.js"

skipWithout("python")

const ON_MODAL = ["--backend", "modal"]

function modalSite(files = {}, options = {}) {
  const s = site(files, options)
  const cloud = join(s.base, "cloud")
  const variables = `STAND_IN_CLOUD="${cloud}" PYTHONPATH="${resolve("test/schedule/stand-in")}" PYTHONDONTWRITEBYTECODE=1`
  s.script("modal", `${variables} exec python3 -m modal "$@"`)
  // In place of the image's `npm install`.
  symlinkSync(resolve("node_modules"), join(s.base, "node_modules"))
  const at = (...parts) => join(cloud, ...parts)
  const container = { env: { PATH: s.env.PATH, HOME: process.env.HOME, TMPDIR: process.env.TMPDIR } }
  const fire = async (id) => (await promisify(execFile)("modal", ["fire", `untilmet-${id}`], container)).stdout
  return { ...s, at, fire, stopped: (id) => existsSync(at("apps", `untilmet-${id}`, "stopped")) }
}

test("the app runs the shared tick on its Volume, under a lease, and stops itself at the settle", async () => {
  const s = modalSite({ ".gitignore": "ignored\n", ignored: "x", [`${AWKWARD}.loop`]: loopFile() }, { name: AWKWARD })
  s.p.git("remote", "add", "origin", "https://me:dummy-password@example.com/repo")
  s.p.write("keys.env", "SERVICE_API_KEY=dummy-0123456789\n")
  s.script("fixer", `echo "$SERVICE_API_KEY" >> "${s.base}/turns"; echo fixed > state.txt`)
  const token = ["--token-id", "ak-dummy", "--token-secret", "as-dummy"]
  const args = ["*/30 2 * * 7", `${AWKWARD}.loop`, "--until", "settled", "--expires", "9d", "--env-file", "keys.env"]
  const { id, volume, stored } = await s.add([...args, ...ON_MODAL, ...token], { TZ: "Asia/Tokyo" })
  expect(JSON.parse(s.read(s.at("apps", `untilmet-${id}`, "facts.json"))).when).toEqual(["0,30 2 * * 0", "Asia/Tokyo"])
  expect(s.read(s.at("calls"))).toMatch(/^as-dummy secret list.*\nas-dummy secret create.*\nas-dummy deploy.*\n$/)
  expect(s.read(stored) + s.read(s.at("apps", `untilmet-${id}`, "app.py"))).not.toContain("dummy")
  expect(await s.list()).toEqual([expect.objectContaining({ runs: 0, last: null })])

  const lease = s.at("Dict", volume, "lease")
  writeFileSync(lease, JSON.stringify({ owner: "alive", at: Date.now() / 1000 }))
  expect(await s.fire(id)).toContain("Skipped, and not counted")
  expect(readdirSync(s.at("Volume", volume))).toEqual([])

  writeFileSync(lease, JSON.stringify({ owner: "dead", at: Date.now() / 1000 - 3600 }))
  expect(JSON.parse(await s.fire(id))).toMatchObject({
    runs: 1,
    last: { outcome: "met" },
    ended: "the loop has settled",
  })
  expect([s.stopped(id), existsSync(lease)]).toEqual([true, false])
  const work = s.at("Volume", volume, "work")
  expect(execFileSync("git", ["status", "--short", "--ignored"], { cwd: work, encoding: "utf8" })).toBe(
    " M state.txt\n",
  )
  expect(s.read(join(work, ".git/config"))).not.toContain("dummy")

  await s.fire(id)
  expect([s.read(join(s.base, "turns")), s.p.read("state.txt")]).toEqual(["dummy-0123456789\n", "broken\n"])
  expect(await s.list()).toEqual([])
})

test("remove keeps the Volume, and the next schedule finds its work and leaves the Secret as it is", async () => {
  const s = modalSite({ "node_modules/big/index.js": "" }, { git: false })
  const keys = join(s.base, "keys.env")
  const args = ["@hourly", "--until", "forever", "--env-file", keys, ...ON_MODAL]
  writeFileSync(keys, "A=first\n")
  symlinkSync("state.txt", s.p.path("link"))
  const { id, volume } = await s.add(args)
  await s.fire(id)
  expect(await s.list()).toMatchObject([{ runs: 1, last: { outcome: "met" } }])

  writeFileSync(s.at("refuse"), "")
  expect((await s.loop(["cron", "remove", id])).stderr).toContain("`modal app stop` failed")
  await expect(s.add(args)).rejects.toThrow("`modal deploy` failed: Token missing.")
  rmSync(s.at("refuse"))
  expect((await s.loop(["cron", "remove", id])).stdout).toContain(`stay on the Volume ${volume}`)
  expect([s.stopped(id), await s.list()]).toEqual([true, []])

  writeFileSync(keys, "A=second\n")
  const again = await s.add(args)
  expect(again.warnings).toEqual([expect.stringContaining("is used as it is")])
  expect(JSON.parse(s.read(s.at("secrets", volume)))).toEqual({ A: "first" })
  expect(JSON.parse(await s.fire(again.id)).last.outcome).toBe("met")
  const files = readdirSync(s.at("Volume", volume, "work")).sort()
  expect([s.turns(), files]).toEqual([1, ["fix.loop", "link", "state.txt"]])
  execFileSync("tar", ["-xf", s.at("Volume", volume, "work.tgz")], { cwd: s.base })
  expect([readlinkSync(join(s.base, "work/link")), s.read(join(s.base, "work/link"))]).toEqual(["state.txt", "fixed\n"])
})

test("the agent's program is installed and its key becomes the Secret; what Modal cannot do is refused", async () => {
  const s = modalSite({ "fix.loop": loopFile().replace(/^run with.*/, "run with codex") })
  await expect(s.add(["0 0 1 * 1", "--until", "forever", ...ON_MODAL])).rejects.toThrow("Modal cannot express")
  expect(existsSync(s.at("calls"))).toBe(false)
  const shell = { CODEX_API_KEY: "dummy-key", OTHER_API_KEY: "dummy-other" }
  const { id, volume } = await s.add(["@daily", "--until", "forever", "--no-sandbox", ...ON_MODAL], shell)
  expect(s.read(s.at("apps", `untilmet-${id}`, "app.py"))).toMatch(/UNTILMET_SANDBOX\W+off/)
  expect(JSON.parse(s.read(s.at("secrets", volume)))).toEqual({ CODEX_API_KEY: "dummy-key" })
  expect(s.read(s.at("apps", `untilmet-${id}`, "facts.json"))).toContain("npm install --global @openai/codex")
  expect(s.read(s.at("calls"))).not.toContain("dummy")
})
