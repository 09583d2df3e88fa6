// When a run takes place, and who hears of it.

import { formatDuration } from "../duration.js"
import { asInLine, byForm, converted, has, is, listOf, object, type Schema, TEXT, TIME_LIMIT } from "../schema.js"
import { fixed, type LineContext, section } from "../setting.js"
import { label, lead, type Phrase, words } from "../syntax/phrase.js"
import { unquote } from "../syntax/quotes.js"
import { DURATION, readDuration, readName, readText, SEPARATOR } from "../syntax/values.js"
import { all } from "../wording.js"
import { IN_LIMITS } from "./limits.js"

export interface RunPlan {
  notify: NotifyPlan[]
  /** The default for `loop cron add`: a cron expression. A config may also give a word such as "nightly". */
  schedule?: string
  /** A name that is recorded in the journal and the receipt. */
  runsAs?: string
  /** How long one run may take, by the clock. Null for no limit. */
  inAllMs?: number | null
}

export type NotifyPlan = { kind: "slack" } | { kind: "webhook"; url: string } | { kind: "command"; command: string }

export type NotifySpec = "slack" | { webhook: string } | { command: string }

export interface RunConfig extends Omit<RunPlan, "notify" | "inAllMs"> {
  /** Who is told of every ending and question. */
  notify?: NotifySpec | NotifySpec[]
}

export interface RunSettings extends Omit<RunPlan, "schedule"> {
  /** Null for `manual`, which overrides an outer schedule. */
  schedule: string | null
}

const RECIPIENT = byForm((given): Schema<NotifyPlan> => {
  if (has(given, "webhook"))
    return converted(object({ webhook: TEXT }), ({ webhook }) => ({ kind: "webhook", url: webhook }))
  if (has(given, "command"))
    return converted(object({ command: TEXT }), ({ command }) => ({ kind: "command", command }))
  return converted(
    is('"slack", { webhook } or { command }', () => given === "slack"),
    () => ({ kind: "slack" }),
  )
})

const IN_ALL = words("in (?:all|total)")

export const RUN = section<RunSettings>(
  { wholeRun: true, joint: "none", bar: false },
  {
    notify: {
      schema: listOf(RECIPIENT),
      lines: [{ form: "notify: slack", starts: lead("notify"), read: readNotify }],
      default: [],
      merge: "list",
      userOnly: "`notify`",
      explain: (each) =>
        each.length > 0 ? `When it ends or has a question, it notifies ${all(each.map(explainRecipient))}.` : [],
    },
    schedule: {
      schema: asInLine(readTimes),
      lines: [{ form: "schedule: nightly", starts: label("schedules?"), read: readSchedule }],
      userOnly: "`schedule`",
      explain: (schedule) => `\`loop cron add\` schedules it as "${schedule}".`,
    },
    inAllMs: {
      key: "limits.inAll",
      schema: TIME_LIMIT,
      block: IN_LIMITS,
      lines: [
        {
          form: "8h in all",
          starts: new RegExp(`(?=(?:${DURATION.source}\\s*)+${IN_ALL.source})`, "iy"),
          read: readInAll,
        },
        fixed("unlimited time in all", "unlimited time in (?:all|total)", null),
      ],
      explain: (ms) =>
        ms === null
          ? "A run may take any time."
          : `A run ends after ${formatDuration(ms)}, and the next one goes on from there.`,
    },
    runsAs: {
      schema: TEXT,
      lines: [{ form: "runs as: NAME", starts: lead("runs? as"), read: (phrase) => readText(phrase, "the name") }],
      explain: (name) => `It is recorded as running as ${name}.`,
    },
  },
)

function readInAll(phrase: Phrase): number {
  const ms = readDuration(phrase)
  phrase.take(IN_ALL)
  return ms
}

export const SCHEDULES = new Map([
  ["manual", null],
  ["hourly", "0 * * * *"],
  ["nightly", "0 2 * * *"],
  ["daily", "0 9 * * *"],
  ["weekly", "0 9 * * 1"],
  ["monthly", "0 9 1 * *"],
])
const CRON_FIELD = /^(?:[\d*,/-]|sun|mon|tue|wed|thu|fri|sat|jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec){1,100}$/i
const CRON_HIGHEST = [59, 23, 31, 12, 7]

function readSchedule(phrase: Phrase, statement: LineContext<RunSettings>): string | null {
  if (!/^on\s+push$/i.test(unquote(phrase.text.slice(phrase.at)).trim())) return readTimes(phrase)
  phrase.moveTo(phrase.text.length)
  statement.warn("changes nothing here; run `loop check` in CI to verify each push.")
  return null
}

function readTimes(phrase: Phrase): string | null {
  phrase.take(/cron\b:?/iy)
  const at = phrase.at
  const text = unquote(phrase.rest("the schedule")).trim()
  const fields = text.split(/\s+/)
  const isCron =
    fields.length === 5 &&
    fields.every((field, index) => {
      const numbers = field.match(/(?<![/\d])\d+/g) ?? []
      return CRON_FIELD.test(field) && numbers.every((number) => Number(number) <= (CRON_HIGHEST[index] ?? 0))
    })
  const schedule = isCron ? fields.join(" ") : SCHEDULES.get(text.toLowerCase())
  if (schedule !== undefined) return schedule
  phrase.moveTo(at)
  return phrase.expected([...SCHEDULES.keys(), "30 6 * * 1-5"])
}

const SLACK = words("slack")
const WEBHOOK = words('(?:the |a )?webhook|(?=["“]?https?:)')
const COMMAND = words("(?:the )?command")

function readNotify(phrase: Phrase, statement: LineContext<RunSettings>): undefined {
  do statement.set("notify", [readRecipient(phrase)])
  while (phrase.take(SEPARATOR))
}

function readRecipient(phrase: Phrase): NotifyPlan {
  if (phrase.take(SLACK)) return { kind: "slack" }
  if (phrase.take(COMMAND)) return { kind: "command", command: phrase.quoted("the command") }
  if (!phrase.take(WEBHOOK)) phrase.expected(["slack", 'the webhook "URL"', 'the command "CMD"'])
  const at = phrase.at
  const url = readName(phrase, "the address")
  if (/^https?:\/\//i.test(url) && URL.canParse(url)) return { kind: "webhook", url }
  return phrase.fail("This is not a web address.", "Give the whole address, starting with https://.", at)
}

/** A webhook's whole address is its password, so only its host is shown. */
function explainRecipient(target: NotifyPlan): string {
  if (target.kind === "slack") return "Slack"
  return target.kind === "command"
    ? `the command \`${target.command}\``
    : `a webhook at ${/\/\/(?:[^/]*@)?([^/?#]*)/.exec(target.url)?.[1]}`
}
