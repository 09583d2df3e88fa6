// Roles for a large repository, against `git status`. Run with: node bench/roles.mjs [FILES]
import { execFileSync } from "node:child_process"
import { appendFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { cpus, tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { pathToFileURL } from "node:url"
import { build } from "esbuild"

const FILES = Number(process.argv[2] ?? 50_000)
const RUNS = 5
const MOST = 10

const dir = mkdtempSync(join(tmpdir(), "roles-"))
const workspace = join(dir, "project")
const git = (...args) => execFileSync("git", args, { cwd: workspace, maxBuffer: 1 << 28 })
const median = (times) => times.sort((a, b) => a - b)[times.length >> 1]

function write(path, text) {
  mkdirSync(dirname(join(workspace, path)), { recursive: true })
  writeFileSync(join(workspace, path), text)
}

async function timed(action) {
  const start = performance.now()
  await action()
  return performance.now() - start
}

/** Packages of 1,000 files each: 40 folders of 20 modules, each folder with two tests, two data files and a page. */
function writeProject() {
  write("package.json", JSON.stringify({ workspaces: ["packages/*"], scripts: { test: "vitest run" } }))
  for (let folder = 0; folder < FILES / 25; folder++) {
    const [home, name] = [`packages/p${Math.floor(folder / 40)}`, `f${folder}`]
    if (folder % 40 === 0) {
      write(`${home}/package.json`, JSON.stringify({ name: home.replace("/", "-"), main: "src/index.js" }))
      write(`${home}/src/index.js`, "")
    }
    appendFileSync(join(workspace, home, "src/index.js"), `export * from "./${name}/m19.js"\n`)
    for (let n = 0; n < 20; n++) {
      const imports = [n - 1, n - 2].filter((m) => m >= 0).map((m) => `import { v${m} } from "./m${m}.js"\n`)
      write(`${home}/src/${name}/m${n}.js`, `${imports.join("")}export const v${n} = (x) => x + "${name}"\n`)
    }
    for (const n of [0, 1]) {
      const test = `import { v${n} } from "../../src/${name}/m${n}.js"\ntest("v", () => same(v${n}(), read("d${n}.json")))\n`
      write(`${home}/test/${name}/m${n}.test.js`, test)
      write(`${home}/test/${name}/d${n}.json`, `[${folder}, ${n}]`)
    }
    write(`${home}/docs/${name}.md`, `# ${name}\n`)
  }
}

try {
  // Roles are not part of the package's exports, so they are bundled here.
  const outfile = join(dir, "roles.cjs")
  const contents = `export { openRoles } from "./src/bar/roles.ts"
    export { plainLoop } from "./src/plan/build.ts"
    export { openSnapshots } from "./src/workspace/snapshots.ts"`
  const options = { bundle: true, platform: "node", mainFields: ["module", "main"], logLevel: "error" }
  await build({ ...options, stdin: { contents, resolveDir: "." }, outfile, define: { UNTILMET_VERSION: '"0"' } })
  const { openRoles, openSnapshots, plainLoop } = (await import(pathToFileURL(outfile))).default
  const treeDir = join(dir, "state")
  const open = () => openSnapshots({ workspace, treeDir, loopDir: treeDir })
  const checks = [{ kind: "command", command: "npm test", expect: "passes", times: 1, unseen: false }]
  const plan = plainLoop({ goal: { text: "Any" }, checks })

  writeProject()
  git("init", "-q")
  git("add", "-A")
  git("-c", "user.name=Sample", "-c", "user.email=sample@example.com", "-c", "gc.auto=0", "commit", "-qm", "Start")
  const snapshots = await open()
  /** Each time with nothing in memory, as a later run has it. */
  const timeRoles = async (added) => {
    const [tree, fresh] = [await snapshots.take(), await open()]
    return timed(async () => {
      const roles = await openRoles({ snapshots: fresh, plan, treeDir }, tree)
      if (roles.toolsOf("npm test").every(({ kind }) => kind !== "tests")) throw new Error("The runner was not found.")
      const paths = ["packages/p0/src/f0/m5.js", "packages/p0/test/f0/d0.json", ...(added ? [added] : [])]
      const found = paths.map((path) => roles.of(path).is).join()
      if (found !== (added ? "work,bar,bar" : "work,bar")) throw new Error(`The roles are wrong: ${found}.`)
    })
  }

  const cold = await timeRoles()
  const [same, changed, status] = [[], [], []]
  for (let run = 0; run < RUNS; run++) {
    same.push(await timeRoles())
    for (const path of ["src/f1/m3.js", "src/f2/m7.js", "test/f0/m0.test.js"])
      appendFileSync(join(workspace, "packages/p0", path), `export const more${run} = 1\n`)
    changed.push(await timeRoles())
    status.push(await timed(() => git("status", "--porcelain")))
  }
  appendFileSync(join(workspace, "packages/p0/test/f0/m0.test.js"), 'read("../../data/more.json")\n')
  write("packages/p0/data/more.json", "[]")
  const added = await timeRoles("packages/p0/data/more.json")
  const row = (what, ms, note = "") =>
    console.log(`${what}: ${ms.toFixed(0)} ms; ratio to git status ${(ms / median(status)).toFixed(1)}${note}`)
  console.log(`${cpus()[0].model}, Node ${process.version}; ${FILES} files; git status ${median(status).toFixed(0)} ms`)
  row(`The same baseline again, median of ${RUNS}`, median(same), ` (target at most ${MOST})`)
  row(`After three files changed, median of ${RUNS}`, median(changed), ` (target at most ${MOST})`)
  row("After a file was added, and a test came to read it", added)
  row("The first ever", cold)
  process.exitCode = Math.max(median(same), median(changed)) / median(status) > MOST ? 1 : 0
} finally {
  rmSync(dir, { recursive: true, force: true })
}
