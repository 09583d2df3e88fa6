// What the work needs around it: servers that the run starts, others that it waits for, and variables.
import { type Duration, formatDuration } from "../duration.js"
import {
  byForm,
  complain,
  converted,
  is,
  isRecord,
  listOf,
  OBJECT,
  object,
  TEXT,
  TEXTS,
  TIME_LIMIT,
} from "../schema.js"
import { type LineContext, section } from "../setting.js"
import { label, lead, type Phrase, words } from "../syntax/phrase.js"
import { readDuration } from "../syntax/values.js"
import { about, all } from "../wording.js"

export interface Service {
  name: string
  command: string
  /** A command to wait for, in place of the port. */
  ready?: string
  withinMs?: number
}

export interface Need {
  command: string
  withinMs?: number
}

export interface ServicesPlan {
  services?: Service[]
  needs?: Need[]
  /** Each as NAME=value, in which `$NAME` is yet to be expanded and `\$` is a dollar sign. The last of a name stands. */
  environment?: string[]
  environmentFrom?: string[]
}

export interface ServiceSpec {
  /** The worker, the checks and the judges find its port in NAME_PORT, in capitals. */
  name: string
  /** Stays in the foreground, and listens on the port in PORT. */
  command: string
  /** A command that passes once it is ready. Without one, its port must answer. */
  ready?: string
  /** How long it may take to be ready. The default is a minute. */
  within?: Duration
}

/** A command that passes while something that is not the worker's to mend is up. It is waited for, 5 minutes by default. */
export type NeedSpec = string | { command: string; within?: Duration }

export interface ServicesConfig {
  /** Started in order, afresh for each turn and each verification. */
  serve?: ServiceSpec | ServiceSpec[]
  needs?: NeedSpec | NeedSpec[]
  /** Variables for the worker, the checks and the services. `$NAME` in a value is expanded, as in "$WEB_PORT". */
  environment?: Record<string, string | number>
  /** Files of NAME=value lines. They are sealed, and their secrets are redacted. */
  environmentFrom?: string | string[]
}

export const NEED_MS = 5 * 60_000

const SERVICE_NAME = /^[A-Za-z][\w-]*$/
const VARIABLE_NAME = /^[A-Za-z_]\w*$/
const WAIT = converted(TIME_LIMIT, (ms, reading) => ms ?? void complain(reading, "cannot be endless."))

const SERVICE = converted(
  object(
    {
      name: is<string>('a name such as "web"', (given) => typeof given === "string" && SERVICE_NAME.test(given)),
      command: TEXT,
    },
    { ready: TEXT, within: WAIT },
  ),
  withWait,
)

const NEED = byForm<Need>((given) =>
  isRecord(given)
    ? converted(object({ command: TEXT }, { within: WAIT }), withWait)
    : converted(TEXT, (command) => ({ command })),
)

export const SERVICES = section<ServicesPlan>(
  // Parts are checked together only if they agree on all of these.
  { joint: "last", bar: true },
  {
    services: {
      key: "serve",
      schema: converted(listOf(SERVICE), (services, reading) => {
        if (servicesOf({ services }).length < services.length) complain(reading, "has two services of one name.")
        return services.length > 0 ? services : undefined
      }),
      lines: [
        { form: 'serve "CMD" as NAME', starts: lead("serves?"), read: readService },
        { form: 'ready when "CMD" passes', starts: lead("ready when"), attached: true, read: readReady },
      ],
      merge: "restriction",
      explain: (services) =>
        servicesOf({ services }).map(
          (service) =>
            `For each turn and each verification it starts \`${service.command}\`, on the port in ${portVariable(service)}, and waits until ${service.ready ? `\`${service.ready}\` passes` : "that answers"}${service.withinMs ? `, for up to ${formatDuration(service.withinMs)}` : ""}.`,
        ),
    },
    needs: {
      schema: listOf(NEED),
      lines: [{ form: 'needs "CMD" to pass', starts: lead("needs?"), read: readNeed }],
      merge: "restriction",
      bar: false,
      explain: (needs) =>
        needs.map(
          ({ command, withinMs = NEED_MS }) =>
            `While \`${command}\` fails it pays for no round: it waits for up to ${formatDuration(withinMs)}, and then ends.`,
        ),
    },
    environment: {
      schema: converted(OBJECT, (given, reading) =>
        Object.entries(given).map(([name, value]) => {
          if (!VARIABLE_NAME.test(name)) complain(reading, `has "${name}", which is no name for a variable.`)
          if (typeof value !== "string" && !Number.isFinite(value))
            complain(reading, `must give ${name} text or a number.`)
          return `${name}=${String(value)}`
        }),
      ),
      lines: [
        {
          form: "environment: NAME=VALUE",
          starts: label("environment(?!\\s*:\\s*from )"),
          under: "text",
          likeProse: true,
          read: readVariables,
        },
      ],
      merge: "restriction",
      userOnly: "`environment`",
      explain: (entries) =>
        `The worker, the checks and the services get ${all([...new Set(entries.map((entry) => entry.replace(/=.*/s, "")))])}.`,
    },
    environmentFrom: {
      schema: TEXTS,
      lines: [
        {
          form: 'environment from "FILE"',
          starts: lead("environment(?:\\s*:)? from"),
          read: (phrase, statement) => [statement.file(phrase.quoted("the file"))],
        },
      ],
      merge: "restriction",
      renamed: (files, to) => files.map((file) => (file.startsWith("~") ? file : to.file(file))),
      userOnly: "`environment from`",
      explain: about((list) => `The worker, the checks and the services get the variables in ${list}.`),
    },
  },
)

/** In the order in which they start. A loop's own service takes the place of its file's of the same name. */
export function servicesOf({ services = [] }: Pick<ServicesPlan, "services">): Service[] {
  return [...new Map(services.map((service) => [portVariable(service), service])).values()]
}

/** Every command that these settings run. */
export function commandsAround(plan: ServicesPlan): string[] {
  const ofServices = servicesOf(plan).flatMap(({ command, ready }) => (ready ? [command, ready] : command))
  return [...ofServices, ...(plan.needs ?? []).map(({ command }) => command)]
}

/** To follow the message of a set-up that failed. It cannot have the services, which need what it installs. */
export function setUpHint({ services }: ServicesPlan): string {
  return services
    ? " The set-up runs with no services: a step that needs one, such as a migration, goes in that service's `ready when`."
    : ""
}

export function portVariable({ name }: Pick<Service, "name">): string {
  return `${name.toUpperCase().replaceAll("-", "_")}_PORT`
}

function withWait<T>({ within, ...rest }: T & { within?: number }): Omit<T, "within"> & { withinMs?: number } {
  return { ...rest, ...(within && { withinMs: within }) } as Omit<T, "within">
}

const AS = words("as")
const PASSES = words("pass(?:es)?|succeeds")
const TO_PASS = words("to (?:pass|succeed)")
const WITHIN = words("(?:,\\s*)?within")

function readWait(phrase: Phrase): { withinMs?: number } {
  return phrase.take(WITHIN) ? { withinMs: readDuration(phrase) } : {}
}

function readService(phrase: Phrase, { values }: LineContext<ServicesPlan>): Service[] {
  const command = phrase.quoted("the command")
  if (!phrase.take(AS)) phrase.expected(["as NAME"])
  const at = phrase.at
  const name = phrase.atQuote ? phrase.quoted("the name") : (phrase.take(/[^\s,]*[^\s,.]/y)?.[0] ?? "")
  if (!SERVICE_NAME.test(name))
    phrase.fail("Expected the service's name.", "Write one word, as in `as web`. Its port is then in WEB_PORT.", at)
  if (values.services?.some((other) => portVariable(other) === portVariable({ name })))
    phrase.fail("Another service has this name.", "Give each its own.", at)
  return [{ name, command, ...readWait(phrase) }]
}

function readReady(phrase: Phrase, { values, start }: LineContext<ServicesPlan>): undefined {
  const service = values.services?.at(-1)
  if (!service || service.ready !== undefined) {
    const next = 'Give one such line to a `serve "CMD" as NAME`, indented under it.'
    return phrase.fail("This line follows no service that lacks one.", next, start)
  }
  service.ready = phrase.quoted("the command")
  if (!phrase.take(PASSES)) phrase.expected(["passes"])
  if (service.withinMs && phrase.sees(WITHIN)) phrase.fail("The service already has its time.", "Keep one of the two.")
  Object.assign(service, readWait(phrase))
  return undefined
}

function readNeed(phrase: Phrase): Need[] {
  const command = phrase.quoted("the command")
  if (!phrase.take(TO_PASS)) phrase.expected(["to pass"])
  return [{ command, ...readWait(phrase) }]
}

const ASSIGNED = /(?:[-*•]\s+)?([A-Za-z_]\w*)[ \t]*=/y
/** A comma ends a value only where a name follows, so that `HOSTS=a,b` stays whole. */
const BARE_VALUE = /(?:(?!,\s*(?:[A-Za-z_]\w*[ \t]*=|$)|,\s)\S)*/y

function readVariables(phrase: Phrase): string[] {
  const entries: string[] = []
  do {
    const assigned =
      phrase.sees(ASSIGNED) ??
      phrase.fail("Expected NAME=value.", "Put commas between variables, and quotes around a value that holds a space.")
    const afterName = phrase.at + assigned[0].length
    phrase.moveTo(afterName)
    // After an empty value comes the next line, or the next variable.
    const isEmpty = phrase.at > afterName && (phrase.sees(/[ \t]*\n/y, afterName) || phrase.sees(ASSIGNED))
    entries.push(`${assigned[1]}=${isEmpty ? "" : readValue(phrase)}`)
    phrase.take(/,/y)
  } while (!phrase.done)
  return entries
}

function readValue(phrase: Phrase): string {
  if (phrase.take(/""|''/y)) return ""
  if (!phrase.atQuote) return phrase.take(BARE_VALUE)?.[0] ?? ""
  const isLiteral = phrase.sees(/['‘]/y)
  const value = phrase.quoted("the value")
  return isLiteral ? value.replaceAll("$", "\\$") : value
}
