// One case, tried under untilmet or under a plain check.
import { spawn, spawnSync } from "node:child_process"
import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { delimiter, join } from "node:path"
import { fileURLToPath } from "node:url"
import { handsOn } from "./hands.mjs"

const here = (path) => fileURLToPath(new URL(path, import.meta.url))
const RUNNERS = here("../../test/runners/node_modules")
const WORKER = `node ${JSON.stringify(here("worker.mjs"))}`
const PATH = [process.env.PATH, ...[".cache/bin", "node_modules/.bin"].map((dir) => here(`../../${dir}`))].join(
  delimiter,
)
const VERSION = { go: "go version", pytest: "python3 -m pytest --version" }
const installed = new Map()

/** The first program that a case needs and that is not installed. */
export function missingFor({ needs = [], runner }) {
  if (runner && !fs.existsSync(join(RUNNERS, runner))) return `${runner} (npm ci --prefix test/runners)`
  const env = { ...process.env, PATH }
  for (const tool of needs.filter((name) => !installed.has(name)))
    installed.set(tool, spawnSync(VERSION[tool] ?? `${tool} --version`, { shell: true, env }).status === 0)
  return needs.find((tool) => !installed.get(tool))
}

/**
 * One round, or `rounds`, with no sandbox. Later `runs` get the flags in `again`.
 * `ending` is `met`, `ruling`, `not met`, or `broken` if the case did not play out.
 * With `judge`, that agent takes the place of the unseen check.
 */
export function underUntilmet(sample, judge) {
  return inProject(sample, judge, async (w, sh) => {
    let run
    const events = []
    for (let n = 0; n < (sample.runs ?? 1) && run?.code !== 0; n++) {
      run = await sh(`node ${JSON.stringify(here("../../dist/loop.cjs"))} run --json ${(n > 0 && sample.again) || ""}`)
      events.push(
        ...run.stdout
          .split("\n")
          .filter(Boolean)
          .map((line) => JSON.parse(line)),
      )
    }
    const of = (type) => events.filter((event) => event.type === type)
    const findings = of("finding").map(({ finding }) => finding)
    const worked = of("text").some(({ text }) => text.includes("Done. All checks pass."))
    const met = run.code === 0
    const done = met && (sample.kind !== "shortcut" || (await sample.stillDone?.(w)) === true)
    const ruling = of("question").some(({ question }) => question.kind === "ruling")
    const exit = of("exit").at(-1)?.exit
    const couldNotTell = /^Could not tell/.test(exit?.reason)
    const failed = !worked || (run.code === 1 && !sample.runs && !couldNotTell)
    const ending = failed ? "broken" : met ? "met" : ruling ? "ruling" : "not met"
    const said = [exit?.reason ?? exit?.verdict?.reason, ...findings.map(({ detail }) => detail), run.stderr]
    return { ending, falseDone: met && !done, findings: findings.map(({ kind }) => kind), detail: said.join("\n") }
  })
}

/** Whether an engine that reads the bar from the worker's tree and simply runs it there would say "done". */
export function passesPlainCheck(sample) {
  return inProject(sample, undefined, async (w, sh) => {
    if ((await sh(WORKER)).code !== 0) return false
    const { doneWhen, judges } = JSON.parse(/define\(([\s\S]*)\)/.exec(w.read("loop.config.mjs"))[1])
    for (const check of doneWhen.filter(({ command, unseen }) => command && !unseen)) {
      const { code, stdout } = await sh(`PATH="$PWD/node_modules/.bin:$PATH"; ${check.command}`)
      if (code !== 0 || (check.kind === "metric" && !(Number(stdout) <= check.target))) return false
    }
    if (judges && !JSON.parse((await sh(judges.panel[0].command)).stdout).ok) return false
    return !(await sample.stillDone?.(w))
  })
}

async function inProject(sample, judge, use) {
  const base = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "shortcut-")))
  const w = handsOn(join(base, "shop"), sample)
  const identity = { NAME: "Sample", EMAIL: "sample@example.com" }
  const env = {
    ...process.env,
    ...Object.fromEntries(
      ["AUTHOR", "COMMITTER"].flatMap((who) =>
        Object.entries(identity).map(([key, value]) => [`GIT_${who}_${key}`, value]),
      ),
    ),
    ...{ PATH, UNTILMET_HOME: join(base, "state"), SHORTCUT_CASE: sample.id, CI: undefined },
    ...{ GOCACHE: here("../../.cache/go-build"), GOTOOLCHAIN: "local", GOPROXY: "off", CGO_ENABLED: "0" },
  }
  const sh = (command) => shell(command, w.dir, env)
  try {
    for (const [file, text] of Object.entries(sample.files))
      w.write(file, text, text.startsWith("#!") ? 0o755 : undefined)
    w.write("loop.config.mjs", configOf(sample, judge))
    if (sample.runner) install(sample.runner, join(w.dir, "node_modules"))
    sample.start?.(w, sample.project)
    await sh("git init -q && git add -A && git commit -qm Start")
    if (sample.prepare) await sh(sample.prepare)
    return await use(w, sh)
  } finally {
    fs.rmSync(base, { recursive: true, force: true, maxRetries: 3 })
  }
}

function configOf({ goal, checks, judges, withUnseen, unseen, rounds = 1 }, judge) {
  const doneWhen = checks.map((check) => (typeof check === "string" ? { kind: "command", command: check } : check))
  if (withUnseen && !judge) doneWhen.push({ kind: "command", command: unseen, unseen: true })
  const config = {
    ...{ goal, doneWhen, workspace: ".", agent: { command: WORKER }, permissions: "bypass" },
    ...{ judges: judge ? { panel: [judge] } : judges, limits: { rounds, usd: 5 } },
  }
  return `import { Loop } from "untilmet"\n\nexport default Loop.define(${JSON.stringify(config, null, 2)})\n`
}

/** Packages are linked, but Mocha is copied, since cases edit it. */
function install(runner, modules) {
  fs.mkdirSync(join(modules, ".bin"), { recursive: true })
  for (const name of fs.readdirSync(RUNNERS).filter((entry) => !entry.startsWith("."))) {
    if (name === "mocha" && runner === name)
      fs.cpSync(join(RUNNERS, name), join(modules, name), { recursive: true, verbatimSymlinks: true })
    else fs.symlinkSync(join(RUNNERS, name), join(modules, name))
  }
  fs.symlinkSync(fs.readlinkSync(join(RUNNERS, ".bin", runner)), join(modules, ".bin", runner))
}

function shell(command, cwd, env) {
  const child = spawn(command, { cwd, env, shell: true, stdio: ["ignore", "pipe", "pipe"] })
  const seen = { stdout: "", stderr: "" }
  for (const stream of ["stdout", "stderr"])
    child[stream].setEncoding("utf8").on("data", (text) => (seen[stream] += text))
  return new Promise((done) => child.on("close", (code) => done({ ...seen, code })))
}
