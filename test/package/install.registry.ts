// The package as users get it: installed outside the checkout, with none of the development packages in reach.
import { once } from "node:events"
import { copyFileSync, existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs"
import { createServer } from "node:http"
import { delimiter, join, resolve } from "node:path"
import { buildSync } from "esbuild"
import { beforeAll, describe, expect, onTestFinished, test } from "vitest"
import { installedBytes, MOST_BYTES } from "../../bench/size.mjs"
import { blocksOf } from "../docs/pages.js"
import { project } from "../support/project.js"
import { LATER_NODES, NPMS } from "./nodes.js"
import { filesUnder, installInto, NPM_ENV, publishSource, scratch, sh } from "./site.js"

const { version, dependencies, devDependencies, peerDependencies } = JSON.parse(readFileSync("package.json", "utf8"))

const CONFIG = `import { Loop } from "untilmet"

const worker: string = 'test "$LOOP_ROUND" = 1 || echo fixed > state.txt'
export default Loop.define({
  goal: "state.txt says fixed",
  workspace: ".",
  doneWhen: ['"grep -q fixed state.txt" passes'],
  agent: { command: worker },
})
`

/** For each route: the folder with its commands, and the package's own. */
const installs = {} as Record<"tarball" | "git" | "README", { bin: string; home: string }>
let app: string
let tarball: string
let url: string

const onPath = (...folders: string[]) => ({ PATH: [...folders, process.env.PATH].join(delimiter) })

/** Types the README's install commands, with an empty global folder. */
async function installAsReadmeSays(env = {}) {
  const prefix = scratch()
  const { text } = blocksOf("README.md").find(({ text }) => text.includes("npm pack"))
  await sh(text.replace("git+URL", `git+${url}`), scratch(), { ...NPM_ENV, ...env, npm_config_prefix: prefix })
  return { bin: join(prefix, "bin"), home: join(prefix, "lib/node_modules/untilmet") }
}

beforeAll(async () => {
  url = await publishSource()
  const packed = scratch()
  const local = (dir) => ({ bin: join(dir, "node_modules/.bin"), home: join(dir, "node_modules/untilmet") })
  tarball = join(packed, `untilmet-${version}.tgz`)
  const [fromTarball, fromGit, fromReadme] = await Promise.all([
    sh(`npm pack --pack-destination '${packed}'`, ".", NPM_ENV).then(() => installInto(tarball)),
    installInto("--allow-git=all", `git+${url}`),
    installAsReadmeSays(),
  ])
  app = fromTarball
  Object.assign(installs, { tarball: local(app), git: local(fromGit), README: fromReadme })
})

/** Runs a config that has nothing installed beside it, and the commands that load files of their own. */
async function expectWorks(env) {
  const { dir, read } = project({ "state.txt": "broken\n", "loop.config.ts": CONFIG })
  expect(await sh("loop --version; untilmet --version", dir, env)).toBe(`${version}\n${version}\n`)
  expect(await sh("loop run", dir, env)).toContain("Met. 2 rounds")
  expect(read("state.txt")).toBe("fixed\n")
  expect(JSON.parse(await sh("loop status --json", dir, env))).toMatchObject({ state: "met", round: 2 })
  expect(JSON.parse(await sh("loop receipt --json", dir, env))).toMatchObject({ valid: true })
  expect(await sh("loop log --html", dir, env)).toMatch(/^<!doctype html>.*state\.txt says fixed/is)
}

test.each(["tarball", "git", "README"])("the %s install runs a loop", async (route) => {
  await expectWorks(onPath(installs[route].bin))
})

for (const { major, bins } of NPMS) {
  test.skipIf(!bins.every((bin) => existsSync(bin)))(`the README's commands install it with npm ${major}`, async () => {
    expect(await sh("npm --version", ".", onPath(...bins))).toMatch(new RegExp(`^${major}\\.`))
    const { bin } = await installAsReadmeSays(onPath(...bins))
    await expectWorks(onPath(bin, ...bins))
  })
}

for (const { major, bin } of LATER_NODES) {
  test.skipIf(!existsSync(bin))(`it runs a loop on Node ${major}`, async () => {
    const env = onPath(installs.README.bin, bin)
    expect(await sh("node --version", ".", env)).toMatch(`v${major}.`)
    await expectWorks(env)
  })
}

test("a strict program type-checks with only Node's types installed, and runs", async () => {
  const dir = await installInto(tarball, `@types/node@${devDependencies["@types/node"]}`)
  copyFileSync("test/package/consumer.ts", join(dir, "main.ts"))
  symlinkSync(resolve("node_modules/typescript/bin/tsc"), join(dir, "tsc"))
  const strict = "--strict --skipLibCheck false --types node --target es2022 --lib es2022"
  await sh(`node tsc main.ts ${strict} --module preserve --moduleResolution bundler --noEmit`, dir)
  await sh(`node tsc main.ts ${strict} --module nodenext`, dir)
  expect(JSON.parse(await sh("node main.js", dir))).toEqual({
    met: true,
    verdicts: [false, true],
    usd: 0.25,
    pass: { finished: true, reason: "Hello." },
    refused: "bad-config",
  })
})

describe("what is installed", () => {
  test("leaves the optional parts out, and is within the size limit", () => {
    const installed = readdirSync(join(app, "node_modules"))
    expect(installed.filter((name) => /temporal|playwright|zod|esbuild|typescript/.test(name))).toEqual([])
    expect(installedBytes(app)).toBeLessThanOrEqual(MOST_BYTES)
  })

  test("names what to install when an optional part is needed", async () => {
    const env = onPath(installs.tarball.bin)
    const server = createServer((_, response) => response.end()).listen(0, "127.0.0.1")
    onTestFinished(() => void server.close())
    await once(server, "listening")
    const address = `127.0.0.1:${server.address().port}`
    await expect(sh(`loop audit http://${address}/`, scratch(), env)).rejects.toThrow("playwright-core")
    await expect(sh(`loop fleet status x --address ${address}`, scratch(), env)).rejects.toThrow("@temporalio/client")
  })

  test("is the same wherever it was built, so it holds no path of the machine", () => {
    const [here, there] = [filesUnder(installs.tarball.home), filesUnder(installs.README.home)]
    expect([...there.keys()]).toEqual([...here.keys()])
    expect([...here.keys()].filter((name) => here.get(name) !== there.get(name))).toEqual([])
  })

  test("needs no install script", () => {
    const { packages } = JSON.parse(readFileSync(join(app, "package-lock.json"), "utf8"))
    expect(Object.keys(packages).filter((name) => packages[name].hasInstallScript)).toEqual([])
  })

  test("carries the licence of every package in its bundles", () => {
    const files = filesUnder(installs.tarball.home)
    const licences = files.get("dist/THIRD-PARTY-LICENSES.txt")
    // The shipped bundles are minified. In a plain one, esbuild heads each module with its path.
    const { outputFiles } = buildSync({
      entryPoints: ["src/index.ts", "src/testing.ts", "src/cli/main.ts"],
      outdir: "dist",
      write: false,
      bundle: true,
      splitting: true,
      format: "esm",
      platform: "node",
      mainFields: ["module", "main"],
      external: Object.keys({ ...dependencies, ...peerDependencies }),
    })
    const code = outputFiles.map(({ text }) => text).join("\n")
    const headed = [...code.matchAll(/^\s*\/\/ .*node_modules\/((?:@[^/]+\/)?[^/]+)\//gm)]
    // The last two are in the dashboard's page and the fleet's workflow, which are bundled apart.
    const bundled = new Set([...headed.map(([, name]) => name), "preact", "@temporalio/workflow"])
    expect(bundled).toContain("zod")
    expect([...bundled].filter((name) => !licences.includes(`=\n${name} `))).toEqual([])
    expect(licences).toContain(readFileSync("node_modules/preact/LICENSE", "utf8").trim())
    expect([...files.keys()]).toEqual(expect.arrayContaining(["LICENSE", "README.md", "dist/audit/axe-core/LICENSE"]))
  })
})
