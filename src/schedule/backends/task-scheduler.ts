import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { LoopError } from "../../api/basics.js"
import { type Backend, type ProgramOutput, requireSuccess, runProgram, tickCommand } from "../backend.js"
import { entryDir, type ScheduleEntry } from "../entries.js"
import { type DateRule, type Expression, inexpressible, range, refuseJointDays } from "../expression.js"
import { element } from "./xml.js"

const MAX_TRIGGERS = 48
const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ")
const MONTHS = "January February March April May June July August September October November December".split(" ")

/** One task for each entry. It runs while the user is logged on, so no password is stored. */
export const taskScheduler: Backend = {
  install(entry, expression, env) {
    const path = join(entryDir(entry.id, env), "task.xml")
    // The encoding in which Task Scheduler itself exports a task.
    writeFileSync(path, `\ufeff${taskXml(entry, expression, env)}`, "utf16le")
    requireSuccess(schtasks(["/Create", "/TN", taskName(entry.id), "/XML", path], env), "schtasks /Create")
  },
  remove(id, env) {
    if (!taskScheduler.has(id, env)) return false
    return requireSuccess(schtasks(["/Delete", "/TN", taskName(id), "/F"], env), "schtasks /Delete").ok
  },
  has: (id, env) => schtasks(["/Query", "/TN", taskName(id)], env).ok,
}

const taskName = (id: string): string => `untilmet-${id}`

function schtasks(args: string[], env: NodeJS.ProcessEnv): ProgramOutput {
  return runProgram("schtasks", args, "Put the System32 folder on PATH.", { env })
}

function taskXml(entry: ScheduleEntry, expression: Expression, env: NodeJS.ProcessEnv): string {
  const command = tickCommand(entry, env)
  const expanded = command.map((word) => /%[^%\\/]+%/.exec(word)?.[0]).find(Boolean)
  if (expanded) {
    throw new LoopError(
      "unsafe-path",
      `Task Scheduler would read ${expanded}, in the path of Node, untilmet or its state folder, as a variable.`,
      "Move it to a folder without that name.",
    )
  }
  // A Windows path holds no quote, and none of these ends in a backslash.
  const [program = "", ...args] = command.map((word) => `"${word}"`)
  const settings = {
    // The tick skips by itself, and says so in the log.
    MultipleInstancesPolicy: "Parallel",
    DisallowStartIfOnBatteries: "false",
    StopIfGoingOnBatteries: "false",
    ExecutionTimeLimit: "PT0S",
    // The default, 7, is below normal, where a busy machine would let checks time out.
    Priority: "4",
  }
  const task = element('Task xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task"', [
    element("RegistrationInfo", [element("Description", `untilmet schedule ${entry.id}`)]),
    element("Triggers", triggers(expression, new Date(entry.addedAt))),
    element("Principals", [element('Principal id="Author"', [element("LogonType", "InteractiveToken")])]),
    element(
      "Settings",
      Object.entries(settings).map(([name, value]) => element(name, value)),
    ),
    element('Actions Context="Author"', [
      element("Exec", [element("Command", program), element("Arguments", args.join(" "))]),
    ]),
  ])
  return `<?xml version="1.0" encoding="UTF-16"?>\n${task}\n`
}

/** Evenly spaced minutes of the day. */
interface TimeSeries {
  start: number
  step: number
  count: number
}

function triggers(expression: Expression, added: Date): string[] {
  refuseJointDays(expression, "Task Scheduler")
  const series = dailySeries(expression)
  const count = series.length * expression.dates.length
  if (count > MAX_TRIGGERS)
    throw inexpressible(expression, "Task Scheduler", `it takes ${count} triggers, and the limit is ${MAX_TRIGGERS}`)
  const two = (value: number): string => String(value).padStart(2, "0")
  // With no offset, the time is local and follows daylight saving.
  const day = `${added.getFullYear()}-${two(added.getMonth() + 1)}-${two(added.getDate())}`
  return expression.dates.flatMap((rule) =>
    series.map(({ start, step, count }) => {
      // The duration ends between the last repeat and the next, so it does not matter whether its end counts.
      const repeats = [element("Interval", `PT${step}M`), element("Duration", `PT${(count - 1) * step}M30S`)]
      return element("CalendarTrigger", [
        element("StartBoundary", `${day}T${two(Math.floor(start / 60))}:${two(start % 60)}:00`),
        ...(count > 1 ? [element("Repetition", repeats)] : []),
        calendar(rule, expression.months),
      ])
    }),
  )
}

/** The day's times in as few series as possible, since triggers are limited: grouped by the clock, or by the minute. */
function dailySeries({ minutes = range(0, 59), hours = range(0, 23) }: Expression): TimeSeries[] {
  const inOrder = evenRuns(hours.flatMap((hour) => minutes.map((minute) => hour * 60 + minute)))
  const byMinute = minutes.flatMap((minute) => evenRuns(hours.map((hour) => hour * 60 + minute)))
  return inOrder.length <= byMinute.length ? inOrder : byMinute
}

function evenRuns(times: number[]): TimeSeries[] {
  const runs: TimeSeries[] = []
  for (const time of times) {
    const run = runs.at(-1)
    if (run?.count === 1) run.step = time - run.start
    if (run && time === run.start + run.count * run.step) run.count++
    else runs.push({ start: time, step: 0, count: 1 })
  }
  return runs
}

function calendar({ days, weekdays }: DateRule, months: number[] | undefined): string {
  const named = (tag: string, names: string[], chosen: number[]): string =>
    element(
      tag,
      chosen.map((index) => element(names[index] ?? "")),
    )
  const inMonths = named("Months", ["", ...MONTHS], months ?? range(1, 12))
  if (weekdays) {
    const onDays = named("DaysOfWeek", WEEKDAYS, weekdays)
    if (!months) return element("ScheduleByWeek", [element("WeeksInterval", 1), onDays])
    const weeks = [1, 2, 3, 4, "Last"].map((week) => element("Week", week))
    return element("ScheduleByMonthDayOfWeek", [element("Weeks", weeks), onDays, inMonths])
  }
  if (!days && !months) return element("ScheduleByDay", [element("DaysInterval", 1)])
  const onDays = (days ?? range(1, 31)).map((day) => element("Day", day))
  return element("ScheduleByMonth", [element("DaysOfMonth", onDays), inMonths])
}
