import { symlinkSync } from "node:fs"
import { resolve } from "node:path"
import { runShellCheck } from "../../src/checks/shell.js"
import { parsePredicate } from "../../src/plan/predicate.js"
import { createSpawn } from "../../src/process/spawn.js"
import { project } from "../support/project.js"

/** A project whose checks run directly, since a loop's events do not carry a check's whole report. */
export function checked(files: Record<string, string> = {}, { runners = false } = {}) {
  const p = project(files, { git: false, name: "it's ä project" })
  if (runners) symlinkSync(resolve("test/runners/node_modules"), p.path("node_modules"))
  const site = { cwd: p.dir, spawn: createSpawn(), timeoutMs: null, signal: new AbortController().signal }
  const run = (check, { env = {}, ...options } = {}) =>
    runShellCheck(typeof check === "string" ? parsePredicate(check) : check, {
      ...site,
      env: { ...process.env, ...env },
      redact: (text) => text,
      ...options,
    })
  return {
    ...p,
    run,
    passes: (command: string, options = {}) => run(commandCheck(command), options),
    named: (test: string, runWith?: string) => run({ kind: "test", test, runWith, times: 1, unseen: false }),
  }
}

export function commandCheck(command: string) {
  return { kind: "command", command, expect: "passes", times: 1, unseen: false } as const
}

export function scripts(entries: Record<string, string>) {
  return JSON.stringify({ scripts: entries })
}

/** "status name" for each test, sorted. */
export function listed(outcome) {
  return outcome.tests.tests.map(({ status, name }) => `${status} ${name}`).sort()
}
