import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import fc from "fast-check"
import { XMLParser, XMLValidator } from "fast-xml-parser"
import { expect, test } from "vitest"
import { launchd } from "../../src/schedule/backends/launchd.js"
import { taskScheduler } from "../../src/schedule/backends/task-scheduler.js"
import { nextTime, parseExpression, range } from "../../src/schedule/expression.js"
import { readEnvFile } from "../../src/workspace/env-file.js"
import { site } from "./site.js"

const ID = "0123abcd"
const s = site({}, { git: false, home: `it's <a> & 100% é` })
const env = { ...process.env, ...s.env }
const folder = join(env.UNTILMET_HOME, "schedules", ID)
const entry = {
  id: ID,
  loopId: "loop",
  node: "/opt/my node/node",
  cli: "/opt/loop.js",
  addedAt: "2030-01-02T12:00:00Z",
}
const calls = join(s.base, "calls")
mkdirSync(folder, { recursive: true })
for (const name of ["launchctl", "schtasks"]) s.script(name, `echo "$*" >> "${calls}"; [ ! -e "${calls}.refuse" ]`)

/** Each with the rule that it means, written out. Sunday is 0. */
const MEANINGS = {
  "* * * * *": () => true,
  "*/7 * * * *": ({ minute }) => minute % 7 === 0,
  "*/15 9-17 * * MON-fri": ({ minute, hour, weekday }) =>
    minute % 15 === 0 && hour >= 9 && hour <= 17 && weekday % 6 > 0,
  "5,10,40 */6 1,31 * *": ({ minute, hour, day }) => [5, 10, 40].includes(minute) && hour % 6 === 0 && day % 30 === 1,
  "30 4 1,15 * 5": ({ minute, hour, day, weekday }) =>
    minute === 30 && hour === 4 && (day === 1 || day === 15 || weekday === 5),
  "0 0 1-31 * 1": ({ minute, hour }) => minute + hour === 0,
  "0 23 * jan,mar sat-sun": ({ minute, hour, month, weekday }) =>
    minute === 0 && hour === 23 && month % 2 === 1 && weekday % 6 === 0,
  "59 23 * 2 *": ({ minute, hour, month }) => minute === 59 && hour === 23 && month === 2,
  "0 0 * * 7": ({ minute, hour, weekday }) => minute + hour + weekday === 0,
}
const START = Date.UTC(2030, 0, 1)
const MOMENTS = range(0, 90 * 1440 - 1).map((index) => {
  const time = new Date(START + index * 60_000)
  const [minute, hour, day] = [time.getUTCMinutes(), time.getUTCHours(), time.getUTCDate()]
  return { index, minute, hour, day, month: time.getUTCMonth() + 1, weekday: time.getUTCDay() }
})
const firings = (fires) =>
  MOMENTS.filter(fires)
    .map(({ index }) => index)
    .join()

const plistPath = join(env.HOME, `Library/LaunchAgents/untilmet.${ID}.plist`)
function plist(expression) {
  launchd.install(entry, parseExpression(expression), env)
  const { plist: values } = parseXml(readFileSync(plistPath, "utf8"), { preserveOrder: true }).find(
    (node) => node.plist,
  )
  return plistValue(values[0])
}

function plistValue({ dict, array, string, integer }) {
  if (array) return array.map(plistValue)
  if (!dict) return string ? String(string[0]["#text"]) : Number(integer[0]["#text"])
  return Object.fromEntries(dict.flatMap(({ key }, at) => (key ? [[key[0]["#text"], plistValue(dict[at + 1])]] : [])))
}

function parseXml(text, options) {
  // The parser alone accepts XML that is not well formed.
  expect(XMLValidator.validate(text)).toBe(true)
  return new XMLParser(options).parse(text)
}

function task(expression) {
  taskScheduler.install(entry, parseExpression(expression), env)
  const xml = new TextDecoder("utf-16le").decode(readFileSync(join(folder, "task.xml")))
  expect(xml).toMatch(/^<\?xml [^>]*encoding="UTF-16"/)
  return parseXml(xml, { isArray: (name) => ["CalendarTrigger", "Day", "Week"].includes(name) }).Task
}

/** A trigger as Task Scheduler's documentation describes it. */
function triggerRule({ StartBoundary, Repetition, ...calendar }) {
  const [, h, m] = /^2030-01-02T(\d\d):(\d\d):00$/.exec(StartBoundary).map(Number)
  const [step, span] = [Repetition?.Interval ?? "PT1M", Repetition?.Duration ?? "PT0M"].map((text) =>
    parseInt(text.slice(2), 10),
  )
  const times = new Set(range(h * 60 + m, h * 60 + m + span, step))
  const [{ DaysOfWeek, DaysOfMonth, Months, Weeks }] = Object.values(calendar)
  if (Weeks) expect(Weeks.Week).toEqual([1, 2, 3, 4, "Last"])
  const weekdays = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"]
  return ({ minute, hour, day, month, weekday }) =>
    times.has(hour * 60 + minute) &&
    (!DaysOfWeek || weekdays[weekday] in DaysOfWeek) &&
    (!DaysOfMonth || DaysOfMonth.Day.includes(day)) &&
    (!Months || ["January", "February", "March"][month - 1] in Months)
}

test.for(Object.entries(MEANINGS))("%s fires at the same minutes everywhere, over three months", ([text, means]) => {
  const meant = firings(means)
  const rules = plist(text).StartCalendarInterval.map((keys) =>
    Object.entries(keys).map(([key, value]) => [key.toLowerCase(), value]),
  )
  expect(firings((moment) => rules.some((keys) => keys.every(([key, value]) => moment[key] === value)))).toBe(meant)
  const triggers = task(text).Triggers.CalendarTrigger.map(triggerRule)
  expect(firings((moment) => triggers.some((fires) => fires(moment)))).toBe(meant)
  let time = new Date(START - 1000)
  for (const index of meant.split(",").slice(0, 12)) {
    time = nextTime(parseExpression(text), time, "UTC")
    expect(+time).toBe(START + index * 60_000)
  }
})

test("a launch agent holds the tick's words as they are, and is booted in and out", () => {
  writeFileSync(calls, "")
  const log = join(env.UNTILMET_HOME, "loops/loop/ticks.log")
  expect(plist("@daily")).toEqual({
    Label: `untilmet.${ID}`,
    ProgramArguments: [entry.node, entry.cli, "cron", "tick", folder],
    StartCalendarInterval: [{ Minute: 0, Hour: 0 }],
    StandardOutPath: log,
    StandardErrorPath: log,
  })
  expect([launchd.remove(ID, env), existsSync(plistPath)]).toEqual([true, false])
  const [domain, job] = [`gui/${process.getuid()}`, `gui/${process.getuid()}/untilmet.${ID}`]
  expect(s.read(calls)).toBe(`bootstrap ${domain} ${plistPath}\nprint ${job}\nbootout ${job}\n`)
})

test("a task is UTF-16, quotes its words, and is not stopped by a battery or a time limit", () => {
  writeFileSync(calls, "")
  expect(task("@daily")).toMatchObject({
    Actions: { Exec: { Command: `"${entry.node}"`, Arguments: `"${entry.cli}" "cron" "tick" "${folder}"` } },
    Settings: {
      StopIfGoingOnBatteries: false,
      DisallowStartIfOnBatteries: false,
      ExecutionTimeLimit: "PT0S",
      Priority: 4,
    },
  })
  expect([...readFileSync(join(folder, "task.xml")).subarray(0, 4)]).toEqual([0xff, 0xfe, 0x3c, 0])
  expect(taskScheduler.remove(ID, env)).toBe(true)
  const name = `/TN untilmet-${ID}`
  expect(s.read(calls)).toBe(`/Create ${name} /XML ${folder}/task.xml\n/Query ${name}\n/Delete ${name} /F\n`)
})

test("what a back end cannot express or will not take is refused, and leaves no file", () => {
  for (const make of [plist, task]) expect(() => make("0 0 */2 * 1")).toThrow("cannot express")
  expect(() => plist("1-59 1-23 * * *")).toThrow("1357 calendar intervals")
  expect(() => task("0,1,3,7,12,20,33 0,1,3,4,6,7,9,10,12,13,15,16,18,19,21 * * *")).toThrow("the limit is 48")
  expect(() => taskScheduler.install({ ...entry, node: "C:\\%TEMP%\\node" }, parseExpression("@daily"), env)).toThrow(
    "as a variable",
  )
  writeFileSync(`${calls}.refuse`, "")
  expect(() => plist("@daily")).toThrow("`launchctl bootstrap` failed")
  expect(existsSync(plistPath)).toBe(false)
})

test.for([
  ["0 0 2 * * *", "five fields"],
  ["@reboot", "five fields"],
  ["60 * * * *", 'The minute "60" is not one of 0 to 59'],
  ["*/90 * * * *", "does not fit"],
  ["*/0 * * * *", "does not fit"],
  ["5/15 * * * *", 'Write "5-59/15"'],
  ["0 22-2 * * *", 'Write it as "22-23,0-2"'],
  ["0 0 L * *", "day of the month"],
  ["0 0 ? * 1#2", "not a number"],
  ["0 0 31 2 *", "never comes"],
  ["1,,2 * * * *", "not a number"],
])("the expression %s is refused", ([text, message]) => {
  expect(() => parseExpression(text)).toThrow(message)
})

function envFile(content) {
  const path = join(dirname(calls), "keys.env")
  writeFileSync(path, content)
  return readEnvFile(path)
}

test("an env file is read as people write and save it", () => {
  const typed = `# Keys\n\nexport A=one # note\n  B = "two \\"2\\"\\n" \nC='$3 # \\n'\nD=a#b=c\nE=\nF="x\ny"\nG= # none`
  const values = { A: "one", B: 'two "2"\n', C: "$3 # \\n", D: "a#b=c", E: "", F: "x\ny", G: "" }
  for (const saved of [typed, `\ufeff${typed.replaceAll("\n", "\r\n")}\r\n`]) expect(envFile(saved)).toEqual(values)
  const value = fc.string().filter((text) => !text.includes("'"))
  fc.assert(
    fc.property(value, (text) => envFile(`K='${text}'`).K === text),
    { seed: 1, numRuns: 50 },
  )
})

test.for([
  ["A=1\ns3cr3t", "line 2: it is not of the form"],
  ["A: s3cr3t", "line 1"],
  ["# A=s3cr3t\n", "sets no variable"],
  ['A="s3cr3t', "not a plain pair"],
  ["A=“s3cr3t”", "not a plain pair"],
  ["A='s3cr3t' B=2", "not a plain pair"],
  ["PATH=$PATH:/s3cr3t", "nothing is expanded"],
  ["UNTILMET_HOME=/s3cr3t", "cannot be set here"],
  [Buffer.from("\ufeffA=s3cr3t", "utf16le"), "not UTF-8"],
])("the env file %j is refused without repeating a value", ([content, message]) => {
  expect(() => envFile(content)).toThrow(new RegExp(`^(?!.*s3cr3t).*${message}`))
})
