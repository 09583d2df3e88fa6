/**
 * Preloaded into the Node programs that a check starts. Vitest and Jest name no passing test in their ordinary output,
 * and a reporter given by flag would displace the project's own, so this only observes them:
 * both hand their results to their test sequencer, and Mocha's Runner emits them. It appends JSON lines to a file
 * beside itself. Once inside a runner it removes itself from NODE_OPTIONS, or runners that the tests start would be
 * counted too.
 */
export const PROBE_SOURCE = String.raw`"use strict"
const fs = require("fs"), path = require("path"), Module = require("module")
const quietly = (act) => { try { act() } catch (_) {} }
const write = (record) => fs.appendFileSync(path.join(__dirname, "results"), JSON.stringify(record) + "\n")

function leave() {
  const rest = (process.env.NODE_OPTIONS || "").replace("--require " + JSON.stringify(__filename), "").trim()
  if (rest) process.env.NODE_OPTIONS = rest
  else delete process.env.NODE_OPTIONS
}

function observe(prototype, method, observer) {
  const original = prototype[method]
  prototype[method] = function (...args) {
    quietly(() => observer.apply(this, args))
    return original.apply(this, args)
  }
}

// A stack may lack the message, and Vitest keeps the difference between two values apart from both.
function said(error) {
  if (!error || typeof error !== "object") return String(error || "").slice(0, 20000)
  const frames = String(error.stack).split("\n").filter((line) => /^\s+at /.test(line))
  return [(error.name || "Error") + ": " + String(error.message).slice(0, 10000), String(error.diff || "").slice(0, 10000), ...frames].join("\n")
}

// One run. A failure with no name, of a whole file or a hook, is listed apart.
function begin(runner) {
  leave()
  const run = { tests: [], broken: [], complete: false }
  write({ started: runner })
  process.on("exit", () => quietly(() => {
    if (run.collect) run.collect()
    for (let at = 0; at < run.tests.length; at += 200) write({ tests: run.tests.slice(at, at + 200) })
    for (const broken of run.broken) write({ broken })
    const counts = { passed: 0, failed: run.broken.length, skipped: 0 }
    for (const test of run.tests) counts[test.status]++
    write({ ended: runner, counts, complete: run.complete, withoutBail: counts.failed > 0 && run.withoutBail || undefined })
  }))
  run.add = (titles, file, status, error) => run.tests.push({ name: titles.join(" > "), file, status, said: status === "failed" ? said(error) : undefined })
  run.broke = (titles, file, error) => run.broken.push({ name: titles.join(" > "), file, said: said(error) })
  return run
}

function watchJest(Sequencer) {
  let run
  leave()
  observe(Sequencer.prototype, "sort", (files) => {
    if (files.length && !process.argv.includes("--listTests")) run = run || begin("jest")
  })
  observe(Sequencer.prototype, "cacheResults", (_, results) => {
    run = run || begin("jest")
    for (const file of results.testResults) {
      if (file.testExecError) run.broke([], file.testFilePath, file.failureMessage || file.testExecError)
      for (const test of file.testResults) {
        const status = test.status === "failed" ? "failed" : test.status === "passed" && !test.failing ? "passed" : "skipped"
        run.add([...test.ancestorTitles, test.title], file.testFilePath, status, (test.failureMessages || [])[0])
      }
    }
    run.complete = !results.wasInterrupted
  })
}

function watchMocha(Mocha) {
  const statuses = new Map([["pass", "passed"], ["fail", "failed"], ["pending", "skipped"]])
  let run
  const start = () => { run = run || begin("mocha") }
  observe(Mocha.prototype, "loadFilesAsync", start)
  observe(Mocha.Runner.prototype, "emit", function (event, test, error) {
    if (event === "start") start()
    if (event === "fail" && this.suite.bail()) run.withoutBail = "mocha --no-bail"
    if (event === "start" || event === "end") run.complete = event === "end"
    else if (event === "fail" && test.type !== "test") run.broke(test.titlePath ? test.titlePath() : [], test.file, error)
    else if (statuses.has(event)) run.add(test.titlePath(), test.file, statuses.get(event), error)
  })
}

function watchVitest({ BaseSequencer }) {
  let run
  const visit = (task, titles, file) => {
    const state = task.result && task.result.state
    const error = state === "fail" && task.result.errors && task.result.errors[0]
    if (task.tasks) {
      if (error) run.broke(titles, file, error)
      for (const child of task.tasks) visit(child, [...titles, child.name], file)
    } else run.add(titles, file, state === "fail" ? "failed" : state === "pass" && !task.fails ? "passed" : "skipped", error)
    if (state === "run" || state === "queued") run.complete = false
  }
  observe(BaseSequencer.prototype, "sort", function () {
    run = run || begin("vitest")
    run.collect = () => {
      run.complete = true
      if (this.ctx.config.bail) run.withoutBail = "vitest --bail=0"
      for (const file of this.ctx.state.getFiles()) visit(file, [], file.filepath)
      for (const error of this.ctx.state.getUnhandledErrors()) write({ broken: { name: "an unhandled error", said: said(error) } })
    }
  })
}

quietly(() => {
  if (process.env.NODE_TEST_CONTEXT || process.execArgv.includes("--test")) return leave()
  const main = /vitest(\.mjs)?$/.test(process.argv[1]) ? fs.realpathSync(process.argv[1]) : ""
  if (path.basename(main) === "vitest.mjs") {
    leave()
    const entry = require("url").pathToFileURL(path.join(main, "../dist/node.js"))
    if (process.argv[2] !== "list") import(entry.href).then(watchVitest).catch(() => {})
    return
  }
  const load = Module._load
  Module._load = function (request) {
    const loaded = load.apply(this, arguments)
    quietly(() => {
      if (/test-sequencer/.test(request) && loaded.default.prototype.cacheResults) watchJest(loaded.default)
      else if (/mocha(\.c?js)?$/.test(request) && loaded.Runner && loaded.prototype.loadFilesAsync) watchMocha(loaded)
      else return
      Module._load = load
    })
    return loaded
  }
})
`
