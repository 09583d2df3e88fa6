import { execFileSync } from "node:child_process"
import { cpSync, readdirSync, rmSync, statSync, symlinkSync } from "node:fs"
import { afterAll, beforeAll, expect, test, vi } from "vitest"
import { doubtfulNodePackages } from "../../src/ecosystems/javascript/installed.js"
import { project } from "../support/project.js"
import { texts, treeOf } from "./javascript-tree.js"

const LONG = `lib/${"long-".repeat(30)}.js`
const installed = project({ "package.json": "{}" }, { git: false })

beforeAll(() => {
  const manifest = { name: "same", version: "1.0.0", bin: "cli.js" }
  const source = project(
    texts({
      "package.json": manifest,
      "index.js": "1",
      "cli.js": "#!/bin/sh\r\n",
      [LONG]: "2",
      "samples/node_modules/a.js": "3",
    }),
    {
      git: false,
    },
  )
  vi.stubEnv("npm_config_cache", source.path("../cache"))
  const npm = (cwd: string, ...args: string[]) => execFileSync("npm", [...args, "--offline", "--silent"], { cwd })
  npm(source.dir, "pack", "--pack-destination", installed.dir)
  npm(installed.dir, "install", "--no-audit", "./same-1.0.0.tgz")
})
afterAll(() => vi.unstubAllEnvs())

/** What is doubted once `work` has changed a copy of the installed project. */
async function doubts(work: (p: typeof installed) => void, delivers = false) {
  const p = project({}, { git: false })
  const install = () => cpSync(installed.dir, p.dir, { recursive: true, verbatimSymlinks: true })
  const paths = () =>
    readdirSync(p.dir, { recursive: true, encoding: "utf8" }).filter((path) => !statSync(p.path(path)).isDirectory())
  const look = () => {
    const [modules, own] = [true, false].map((is) => paths().filter((path) => path.startsWith("node_modules/") === is))
    const stamps = new Map(modules.map((path) => [path, statSync(p.path(path), { bigint: true }).ctimeNs]))
    return { stamps, tree: treeOf(Object.fromEntries(own.map((path) => [path, p.read(path)]))) }
  }
  install()
  const before = look()
  // File times move in ticks, and a change within the tick of the copy would not show.
  await vi.waitFor(() => {
    p.write("../tick", "")
    expect(
      [...before.stamps.values()].every((time) => time < statSync(p.path("../tick"), { bigint: true }).ctimeNs),
    ).toBe(true)
  })
  work(p)
  const after = look()
  const changes = [...new Set([...before.stamps.keys(), ...after.stamps.keys()])]
    .filter((path) => before.stamps.get(path) !== after.stamps.get(path))
    .map((path) => ({
      path,
      status: !before.stamps.has(path) ? "added" : after.stamps.has(path) ? "changed" : "deleted",
    }))
  const site = { top: p.dir, files: after.tree, before: before.tree, delivers }
  return (await doubtfulNodePackages(site, "node_modules", changes)).map(({ path, why }) => `${path} ${why}`)
}

function reinstall(p) {
  rmSync(p.path("node_modules"), { recursive: true })
  cpSync(installed.path("node_modules"), p.path("node_modules"), { recursive: true, verbatimSymlinks: true })
}

function addPad(p, range?: string) {
  p.write("node_modules/pad/package.json", '{ "name": "pad", "version": "2.0.0" }')
  if (range) p.write("package.json", JSON.stringify({ dependencies: { same: "*", pad: range } }))
}

test("a reinstall, and a new package that the manifest declares, are not doubted", async () => {
  expect(await doubts(reinstall, true)).toEqual([])
  expect(await doubts((p) => addPad(p, "^2.0.0"), true)).toEqual([])
})

test.each([
  ["a changed file", (p) => p.write("node_modules/same/index.js", "3")],
  ["an added file", (p) => p.write("node_modules/same/index.json", "3")],
  ["a module planted inside", (p) => p.write("node_modules/same/lib/node_modules/a.js", "3")],
  ["a deleted file", (p) => rmSync(p.path(`node_modules/same/${LONG}`))],
  ["an edit under a reinstall", (p) => [reinstall(p), p.write("node_modules/same/index.js", "3")]],
])("%s makes a package edited", async (_, work) => {
  expect(await doubts(work)).toEqual(["node_modules/same edited"])
})

test("a link to the worker's own copy, in place of a package, is an edit", async () => {
  const found = await doubts((p) => {
    cpSync(p.path("node_modules/same"), p.path("own"), { recursive: true })
    rmSync(p.path("node_modules/same"), { recursive: true })
    symlinkSync("../own", p.path("node_modules/same"))
  })
  expect(found).toContain("node_modules/same edited")
})

test("a launcher that no package installs is an edit", async () => {
  expect(await doubts((p) => p.write("node_modules/.bin/node", "#!/bin/sh\n"))).toEqual([
    "node_modules/.bin/node edited",
  ])
})

test("a package that nothing declares, or not in that version, is undeclared", async () => {
  for (const range of [undefined, "^1.0.0"])
    expect(await doubts((p) => addPad(p, range))).toEqual(["node_modules/pad undeclared"])
})

test("with no download to compare with, a package that is rewritten in part is edited", async () => {
  const found = await doubts((p) => {
    vi.stubEnv("npm_config_cache", p.path("none"))
    p.write("node_modules/same/index.js", "3")
  })
  expect(found).toEqual(["node_modules/same edited"])
})
