// What saving and confining add to a round and to a later run's start. Run with: node bench/saving.mjs [SCALE]
import { execFileSync, spawn } from "node:child_process"
import { once } from "node:events"
import { renameSync, writeFileSync } from "node:fs"
import { createRequire } from "node:module"
import { join } from "node:path"
import { createInterface } from "node:readline"
import { setTimeout as sleep } from "node:timers/promises"
import { build } from "esbuild"
import { CLI, median, reportRatio, scratch } from "./measure.mjs"

const SCALE = Number(process.argv[2] ?? 1)
const RUNS = 9
const { folder, env } = scratch()

// Saving cannot be turned off, so it is timed on its own, from a bundle of its modules.
const outfile = join(folder("bundle"), "saving.cjs")
const contents = `export { Keeper } from "./saved/keeper.js"
  export { IgnoredRecord } from "./ignored-record.js"
  export { detectSandbox } from "./sandbox.js"
  export { openSnapshots } from "./snapshots.js"`
await build({
  stdin: { contents, resolveDir: "src/workspace" },
  outfile,
  bundle: true,
  platform: "node",
  logLevel: "error",
})
const load = () => {
  const require = createRequire(import.meta.url)
  delete require.cache[outfile]
  return require(outfile)
}

const small = repository("small", 50, 100)
await reportRound("50 files", small)
const large = repository("large", 50_000 * SCALE, 100_000 * SCALE)
await reportRound(`${50_000 * SCALE} files`, large)
await reportStart("installed packages", large)
renameSync(join(large, "node_modules"), join(large, "data"))
await reportStart("one data folder", large)
for (let n = 0; n < 100 * SCALE; n++) renameSync(join(large, `data/part-${n}`), join(large, `part-${n}`))
await reportStart("many data folders", large)

function repository(name, tracked, ignored) {
  const dir = folder(name)
  const fill = (top, count) => {
    for (let n = 0; n < count; n += 20) {
      const inner = folder(`${name}/${top}-${Math.floor(n / 1000)}/folder-${n}`)
      for (let file = n; file < Math.min(count, n + 20); file++)
        writeFileSync(join(inner, `${file}.js`), `// ${top} ${file}\n`)
    }
  }
  fill("src/package", tracked)
  fill("node_modules/part", ignored)
  writeFileSync(join(dir, ".gitignore"), ".env\n*.db\nnode_modules/\ndata/\npart-*/\n")
  writeFileSync(join(dir, ".env"), "PORT=1\n")
  writeFileSync(join(dir, "dev.db"), Buffer.alloc(10e6, 1))
  writeFileSync(
    join(dir, "sum.test.mjs"),
    'import test from "node:test"\ntest("sum", () => { throw new Error("Wrong") })\n',
  )
  const git = (...args) => execFileSync("git", args, { cwd: dir, env })
  git("init", "-q")
  git("add", "-A")
  git("-c", "user.name=Sample", "-c", "user.email=sample@example.com", "-c", "gc.auto=0", "commit", "-qm", "Start")
  return dir
}

/** The least that a real round holds: an agent program that starts and edits a file, and a test run. */
async function reportRound(name, dir) {
  // The first run stores every file. Until the disk has caught up, it would slow whichever side came first.
  await rounds(dir, "bypass")
  execFileSync("sync")
  const times = { auto: [], bypass: [] }
  for (const permissions of ["auto", "bypass", "bypass", "auto"])
    times[permissions].push(...(await rounds(dir, permissions)))
  const { keeper, snapshots, tree } = await start(dir)
  const saving = []
  for (let run = 0; run < RUNS; run++) {
    const began = performance.now()
    await keeper.look(tree)
    for (const actor of ["worker", "checks"]) {
      keeper.watch()
      await keeper.release(tree, actor)
    }
    saving.push(performance.now() - began)
    await snapshots.take()
  }
  const [whole, bare] = [median(times.auto), median(times.bypass) - median(saving)]
  reportRatio(
    `A round in ${name}, of which saving is ${median(saving).toFixed(1)} ms`,
    whole,
    "one with neither",
    bare,
    1.25,
  )
}

async function rounds(cwd, permissions) {
  const lines = [
    "goal: never met",
    'run with the command "node agent.cjs"',
    'done when "node --test sum.test.mjs" passes',
    `permissions: ${permissions}`,
    "limits: 4 rounds",
  ]
  writeFileSync(join(cwd, "agent.cjs"), 'require("node:fs").writeFileSync("work.txt", String(Math.random()))\n')
  writeFileSync(join(cwd, "main.loop"), `loop "bench":\n${lines.map((line) => `  ${line}\n`).join("")}`)
  const options = { cwd, env, stdio: ["ignore", "pipe", "ignore"] }
  const child = spawn(process.execPath, [CLI, "run", "--fresh", "--json"], options)
  const closed = once(child, "close")
  const verdicts = []
  for await (const line of createInterface(child.stdout))
    if (JSON.parse(line).type === "verdict") verdicts.push(performance.now())
  await closed
  if (verdicts.length < 3) throw new Error(`Only ${verdicts.length} rounds were done.`)
  return verdicts.slice(1).map((at, n) => at - verdicts[n])
}

async function reportStart(name, dir) {
  await start(dir)
  // Stamps that are this fresh are not trusted, as they would be by a run that came later.
  await sleep(100)
  const [added, status] = [[], []]
  for (let run = 0; run < RUNS; run++) {
    const began = performance.now()
    execFileSync("git", ["status", "--porcelain"], { cwd: dir, env })
    status.push(performance.now() - began)
    added.push((await start(dir)).ms - (await start(dir, { saving: false })).ms)
  }
  reportRatio(
    `Added to a later start, with the ignored files in ${name}`,
    median(added),
    "git status",
    median(status),
    2,
  )
}

/** What a run does before its baseline. The modules are loaded anew, so that nothing is remembered or compiled. */
async function start(workspace, { saving = true } = {}) {
  const { IgnoredRecord, Keeper, detectSandbox, openSnapshots } = load()
  const places = { treeDir: `${workspace}-state/tree`, loopDir: `${workspace}-state/loops/loop` }
  const began = performance.now()
  if (saving) detectSandbox(env)
  const snapshots = await openSnapshots({ workspace, ...places })
  const keeper = saving ? new Keeper({ snapshots, ...places, owner: "loop" }) : undefined
  keeper?.prepare()
  const tree = await snapshots.take()
  await keeper?.look(tree)
  const record = saving ? new IgnoredRecord(snapshots, places.treeDir) : undefined
  await record?.watch()
  const ms = performance.now() - began
  await record?.release()
  return { keeper, snapshots, tree, ms }
}
