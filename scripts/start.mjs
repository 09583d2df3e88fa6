// `npm start`: drives a copy of the sample project to met. The worker is scripted unless --agent names a real one.
import { execFileSync, spawn, spawnSync } from "node:child_process"
import { once } from "node:events"
import { cpSync, mkdtempSync, readdirSync, statSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { installDependencies } from "./dependencies.mjs"

const root = fileURLToPath(new URL("..", import.meta.url))
const flags = process.argv.slice(2)
const isScripted = !flags.some((flag) => /^--agent(=|$)/.test(flag))

installDependencies(root)
const base = mkdtempSync(join(tmpdir(), "untilmet-sample-"))
const cli = join(root, "dist/loop.cjs")
const modified = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0
const sources = readdirSync(join(root, "src"), { recursive: true }).map((path) => join(root, "src", path))
if (sources.some((path) => modified(path) > modified(cli)))
  execFileSync(process.execPath, ["scripts/build.mjs", "--no-types"], { cwd: root, stdio: "inherit" })

const project = join(base, "split-the-bill")
cpSync(join(root, "examples/sample"), project, { recursive: true })
// The worker lives beside the project, where it is no part of the work.
cpSync(join(root, "scripts/scripted-worker.mjs"), join(base, "scripted-worker.mjs"))

console.log(`A copy of the sample, which loses cents when it splits a bill, is in ${project}`)
console.log(
  isScripted
    ? "The worker is SCRIPTED: it calls no model and spends nothing. The tests, and everything else, are real.\n"
    : "The worker is your own agent, and spends real money up to the limit below.\n",
)

const worker = isScripted ? ["--agent", "command:node ../scripted-worker.mjs"] : []
// The scripted worker is this repository's own few lines, so it may go without a sandbox. A real agent may not.
if (isScripted && !hasSandbox()) worker.push("--no-sandbox")
const child = spawn(process.execPath, [cli, "run", ...worker, ...flags], { cwd: project, stdio: "inherit" })
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => child.kill(signal))
const [code] = await once(child, "exit")

console.log(`\nUntil it is installed, \`loop\` is \`node ${cli}\`. Try it in ${project}`)
if (isScripted) console.log("To use your own agent: npm start -- --agent claude (or codex)")
process.exitCode = code ?? 1

function hasSandbox() {
  const { stdout } = spawnSync(process.execPath, [cli, "doctor", "--json"], { encoding: "utf8" })
  return JSON.parse(stdout || "{}").sandbox?.kind !== "none"
}
