import { basename } from "node:path"
import { type SimpleCommand, simpleCommands } from "../../process/shell-syntax.js"
import { scriptOf } from "../../workspace/project.js"
import { packageManager } from "../detect.js"

export type JavaScriptRunner = "node" | "vitest" | "jest" | "mocha"

/** How a package's `test` script starts a runner. */
export interface RunnerCall {
  runner: JavaScriptRunner
  /** Commands that prepare for it, such as a build. Without them it would test stale files. */
  steps: string[]
  assignments: Record<string, string>
  /** Up to and including the runner, as written. */
  program: string[]
  args: { word: string; written: string }[]
}

const MAX_DEPTH = 4
/** Linters and type checks before the runner. They prepare nothing, and one that failed would fail a named test. */
const LINTER = /lint|prettier|biome|format|type-?check|--noEmit|^(xo|standard)\b/

/** The runners that `npm test` in `dir` would start, in order. */
export function runnerCalls(dir: string): RunnerCall[] {
  const steps: string[] = []
  const calls: RunnerCall[] = []
  for (const command of commandsOf("test", dir, 0)) {
    const call = runnerCall(command)
    const assigned = Object.entries(command.assignments).map(([name, value]) => `${name}=${JSON.stringify(value)}`)
    const written = [...assigned, ...command.written].join(" ")
    if (call) calls.push({ ...call, steps: [...steps] })
    else if (written && !LINTER.test(written)) steps.push(written)
  }
  return calls
}

/** A script's commands, with the scripts that lead to a runner written out. */
function commandsOf(script: string, dir: string, depth: number): SimpleCommand[] {
  const before = scriptOf(dir, `pre${script}`)
  const lines = [before && !LINTER.test(before) && `${packageManager(dir)} run pre${script}`, scriptOf(dir, script)]
  const commands = simpleCommands(lines.filter(Boolean).join(" && ")).filter(({ within }) => within !== "substitution")
  // Steps are joined again with &&, which would run a branch whatever its condition.
  if (commands.some(({ within }) => within === "branch")) return []
  return commands.flatMap((command) => {
    const called = /^(?:npm|pnpm|yarn|bun) (?:run(?:-script)? )?(?:-s |--silent )?(\S+)/.exec(command.words.join(" "))
    const inner = called?.[1] && depth < MAX_DEPTH ? commandsOf(called[1], dir, depth + 1) : []
    if (!inner.some(runnerCall)) return [command]
    return inner.map((each) => ({ ...each, assignments: { ...command.assignments, ...each.assignments } }))
  })
}

function runnerCall({ words, written, assignments }: SimpleCommand): Omit<RunnerCall, "steps"> | undefined {
  const names = words.map((word) => basename(word).replace(/^_|\.[cm]?js$/g, ""))
  const named = names.findIndex(
    (name, i) => /^(vitest|jest|mocha)$/.test(name) || /scripts,test$/.test(`${names[i - 1]},${name}`),
  )
  const at = words.includes("--test") ? names.findIndex((name) => /^(node|tsx)$/.test(name)) : named
  if (at < 0 || /^(rm|rimraf|echo|mkdir)$/.test(names[0] ?? "")) return undefined
  const runner = { node: "node", tsx: "node", test: "jest" }[names[at] ?? ""] ?? names[at]
  const own = { ...assignments }
  let from = 0
  for (; from < at; from++) {
    const [, name, value = ""] = /^(\w+)=(.*)$/.exec(words[from] ?? "") ?? []
    if (name) own[name] = value
    // A coverage threshold is set for the whole suite, and one test cannot reach it.
    else if (/^(c8|nyc)$/.test(names[from] ?? "")) from = at - 1
    else if (!/^(cross-env|env|npx)$/.test(names[from] ?? "")) break
  }
  return {
    runner: runner as JavaScriptRunner,
    assignments: own,
    program: written.slice(from, at + 1),
    args: words.map((word, index) => ({ word, written: written[index] ?? "" })).slice(at + 1),
  }
}
