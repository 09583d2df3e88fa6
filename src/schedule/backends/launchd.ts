import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs"
import { homedir } from "node:os"
import { dirname, join } from "node:path"
import { type Backend, type ProgramOutput, requireSuccess, runProgram, stateDirOf, tickCommand } from "../backend.js"
import type { ScheduleEntry } from "../entries.js"
import { type Expression, inexpressible, refuseJointDays } from "../expression.js"
import { tickLogPath } from "../log.js"
import { element } from "./xml.js"

const MAX_INTERVALS = 1000

/** One launch agent for each entry, in the user's login session, where an agent's login in the keychain is in reach. */
export const launchd: Backend = {
  install(entry, expression, env) {
    const text = plist(entry, expression, env)
    const path = plistPath(entry.id, env)
    mkdirSync(dirname(path), { recursive: true })
    // launchd refuses a file that others can write.
    writeFileSync(path, text, { mode: 0o644 })
    try {
      requireSuccess(launchctl(["bootstrap", domain(), path], env), "launchctl bootstrap")
    } catch (error) {
      rmSync(path)
      throw error
    }
  },
  remove(id, env) {
    const existed = existsSync(plistPath(id, env))
    // The file goes first: booting the job out ends a tick that is removing itself.
    rmSync(plistPath(id, env), { force: true })
    if (!launchd.has(id, env)) return existed
    requireSuccess(launchctl(["bootout", `${domain()}/${label(id)}`], env), "launchctl bootout")
    return true
  },
  has: (id, env) => launchctl(["print", `${domain()}/${label(id)}`], env).ok,
}

const label = (id: string): string => `untilmet.${id}`
const domain = (): string => `gui/${process.getuid?.()}`

function plistPath(id: string, env: NodeJS.ProcessEnv): string {
  return join(env.HOME ?? homedir(), "Library", "LaunchAgents", `${label(id)}.plist`)
}

function launchctl(args: string[], env: NodeJS.ProcessEnv): ProgramOutput {
  return runProgram("launchctl", args, "Put /bin on PATH.", { env })
}

function plist(entry: ScheduleEntry, expression: Expression, env: NodeJS.ProcessEnv): string {
  const log = element("string", tickLogPath(stateDirOf(entry, env)))
  const words = tickCommand(entry, env).map((word) => element("string", word))
  const job = dict([
    ["Label", element("string", label(entry.id))],
    ["ProgramArguments", element("array", words)],
    ["StartCalendarInterval", element("array", intervals(expression).map(dict))],
    ["StandardOutPath", log],
    ["StandardErrorPath", log],
  ])
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    '<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">',
    `${element('plist version="1.0"', [job])}\n`,
  ].join("\n")
}

type Pair = [key: string, value: string]

function dict(pairs: Pair[]): string {
  const children = pairs.flatMap(([key, value]) => [element("key", key), value])
  return element("dict", children)
}

/** An interval holds one number for each key, and a missing key matches everything: so one for each combination. */
function intervals(expression: Expression): Pair[][] {
  refuseJointDays(expression, "launchd")
  const { minutes, hours, months, dates } = expression
  const rules = dates.map(({ days, weekdays }) =>
    Object.entries({ Minute: minutes, Hour: hours, Day: days, Weekday: weekdays, Month: months }),
  )
  const sizes = rules.map((keys) => keys.reduce((size, [, values]) => size * (values?.length ?? 1), 1))
  const count = sizes.reduce((sum, size) => sum + size)
  if (count > MAX_INTERVALS)
    throw inexpressible(
      expression,
      "launchd",
      `it takes ${count} calendar intervals, and the limit is ${MAX_INTERVALS}`,
    )
  return rules.flatMap((keys) =>
    keys.reduce<Pair[][]>(
      (partial, [key, values]) =>
        values?.flatMap((value) => partial.map((pairs): Pair[] => [...pairs, [key, element("integer", value)]])) ??
        partial,
      [[]],
    ),
  )
}

/** macOS keeps these folders from a job, which does not inherit the terminal's permission. No program can ask for it ahead. */
export function privacyWarnings({ root, envFile, cli, node }: ScheduleEntry, env: NodeJS.ProcessEnv): string[] {
  const guarded = ["Desktop", "Documents", "Downloads"].map((name) => join(env.HOME ?? homedir(), name))
  return guarded
    .filter((folder) => [root, envFile, cli].some((path) => path && `${path}/`.startsWith(`${folder}/`)))
    .map(
      (folder) =>
        `macOS keeps launchd jobs out of ${folder}, which a tick needs. Move what is there, or give ${node} Full Disk Access in System Settings.`,
    )
}
