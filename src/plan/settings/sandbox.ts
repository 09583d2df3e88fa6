// What the worker's commands and the checks may reach and use up.
import { type Duration, formatDuration } from "../duration.js"
import { asInLine, converted, is, listOf, TEXT, TEXTS, TIME_LIMIT } from "../schema.js"
import { flag, type Heading, type LineContext, section } from "../setting.js"
import { COUNT, numberOf, type Phrase, words } from "../syntax/phrase.js"
import { readAlternatives, readDuration, readName } from "../syntax/values.js"
import { about, all, plural } from "../wording.js"

export interface SandboxPlan {
  /** Hosts that may be reached; empty for no network; absent for no limit. */
  egress?: string[]
  cpus?: number
  memoryBytes?: number
  timeMs?: number
  /** Paths or hosts from `cannot reach`, as written. */
  cannotReach: string[]
}

/** Binds the worker's commands and the checks. What the machine cannot enforce stops the run before it starts. */
export interface SandboxSpec {
  /** No host can be reached, but for those in `egress`. */
  noNetwork?: boolean
  /** The only hosts that can be reached. An empty list is no network. */
  egress?: string | string[]
  cpus?: number
  /** With its unit, as in "512m" or "4g". */
  memory?: string
  time?: Duration
  /** Paths or hosts. */
  cannotReach?: string | string[]
}

export interface SandboxSettings extends SandboxPlan {
  noNetwork: boolean
}

const IN_SANDBOX: Heading = { form: "sandbox:", starts: words("sandbox\\s*(?::|$)") }
const NOT_IN_A_HOST = /[\s/]/

export const SANDBOX = section<SandboxSettings>(
  { plan: "sandbox", config: "sandbox", block: IN_SANDBOX, joint: "last", bar: false },
  {
    noNetwork: { ...flag("no network access", "no network(?: access)?"), plan: false, displaces: () => ["egress"] },
    egress: {
      schema: listOf(
        converted(
          TEXT,
          is('a host name alone, such as "example.com"', (given) => !NOT_IN_A_HOST.test(String(given))),
        ),
      ),
      lines: [{ form: 'allow egress to "HOST" only', starts: words("allows? egress (?:only )?to"), read: readHosts }],
      merge: "list",
      explain: (hosts) => (hosts.length > 0 ? `Commands can reach only ${all(hosts)}.` : "Commands have no network."),
    },
    cpus: {
      schema: is("a number above 0", (given) => Number.isFinite(given) && Number(given) > 0),
      lines: [
        {
          form: "cap cpu at 2 cores, memory at 4g, time at 10m",
          starts: words("caps?(?= )|(?=(?:cpu|memory|time)s? at)"),
          read: readCaps,
        },
      ],
      explain: (cpus) => `Commands are held to ${plural(cpus, "core")}.`,
    },
    // `cap` sets these two as well.
    memoryBytes: {
      key: "sandbox.memory",
      schema: asInLine((phrase) => readAmount(phrase, BYTES)),
      lines: [],
      explain: (bytes) => `Commands are held to ${Math.round(bytes / 2 ** 20)} MB of memory.`,
    },
    timeMs: {
      key: "sandbox.time",
      schema: converted(TIME_LIMIT, (ms) => ms ?? undefined),
      lines: [],
      explain: (ms) => `Commands are held to ${formatDuration(ms)}.`,
    },
    cannotReach: {
      schema: TEXTS,
      lines: [
        {
          form: "cannot reach PATH",
          starts: words("(?:cannot|can['’]t|can not) reach"),
          read: (phrase) => readAlternatives(phrase, "what is out of reach"),
        },
      ],
      merge: "restriction",
      explain: about((list) => `Commands cannot reach ${list}.`),
    },
  },
)

const MORE_HOSTS = words("(?:,\\s*(?:and |or )?|and |or )(?=[\"“'`]|[\\w*-]+\\.)")
const ONLY = words("only")

function readHosts(phrase: Phrase, statement: LineContext<SandboxSettings>): undefined {
  do {
    const at = phrase.at
    const host = readName(phrase, "the host")
    if (NOT_IN_A_HOST.test(host))
      phrase.fail("This is not a host name.", "Give the name alone, as in `example.com`.", at)
    statement.set("egress", [host])
  } while (phrase.take(MORE_HOSTS))
  phrase.take(ONLY)
}

const RESOURCE = words("(?:,\\s*)?(?:and )?(cpu|memory|time)s? (?:at|to)")
const CORES = words(`(${COUNT})(?:\\s*(?:cores?|v?cpus?))?`)
const BYTES = words(`(${COUNT})\\s*([kmgt])(?:i?b?)`)

function readCaps(phrase: Phrase, statement: LineContext<SandboxSettings>): undefined {
  if (!phrase.sees(RESOURCE)) phrase.expected(["cpu at 2 cores", "memory at 4g", "time at 10m"])
  for (let cap = phrase.take(RESOURCE); cap; cap = phrase.take(RESOURCE)) {
    const resource = cap[1]?.toLowerCase()
    const at = phrase.at
    if (resource === "time") statement.set("timeMs", readDuration(phrase), at)
    else if (resource === "cpu") statement.set("cpus", readAmount(phrase, CORES), at)
    else statement.set("memoryBytes", readAmount(phrase, BYTES), at)
  }
}

function readAmount(phrase: Phrase, pattern: RegExp): number {
  const at = phrase.at
  const [, amount = "0", unit] = phrase.take(pattern) ?? []
  const size = unit ? Math.ceil(numberOf(amount) * 1024 ** ("kmgt".indexOf(unit.toLowerCase()) + 1)) : numberOf(amount)
  if (size > 0 && Number.isFinite(size)) return size
  return phrase.fail("Expected an amount above zero.", "Write it as `cpu at 2 cores` or `memory at 512m`.", at)
}
