// Over the protocol Gemini CLI gives its tokens only for a turn that ends well, leaves out side calls such as its
// router, and words every quota as "Rate limit exceeded". Its telemetry has each call, with the service's own error.
import { closeSync, constants, openSync, readSync } from "node:fs"
import { StringDecoder } from "node:string_decoder"
import type { Trouble, TurnRequest } from "../agent.js"
import { amount, type Fields, fields, list, parseFields, text } from "../fields.js"
import { resetTimeIn, troubleOf, type Vendor } from "../trouble.js"
import { openMeter } from "./meter.js"
import type { Observer } from "./profile.js"
import type { AcpStream } from "./stream.js"

const POLL_MS = 100
/** Records are indented JSON, one after another. */
const RECORD_END = "\n}\n"
const MAX_RECORD_CHARS = 16_000_000

export async function observeGemini(
  vendor: Vendor,
  request: TurnRequest,
  stream: AcpStream,
  file: string,
): Promise<Observer> {
  const meter = await openMeter(request, stream)
  let lastError = ""
  const readMore = recordsOf(file, ({ attributes }) => {
    const call = fields(attributes)
    if (call["event.name"] === "gemini_cli.api_error") lastError = text(call.error)
    if (call["event.name"] !== "gemini_cli.api_response") return
    const count = (name: string): number => amount(call[`${name}_token_count`]) ?? 0
    const [input, output] = [count("input") + count("tool"), count("output") + count("thoughts")]
    meter.count(text(call.model), { input, output, cacheRead: count("cached_content"), cacheWrite: 0 })
  })
  const observer: Observer = {
    stray(printed) {
      // With a Google login that has lapsed, it would wait for a person to paste a code.
      if (printed.includes("URL to authorize the application"))
        observer.trouble = troubleOf(vendor, "login", "It asks for a Google login")
    },
    follow(ended) {
      const timer = setInterval(readMore, POLL_MS)
      const stop = (): void => clearInterval(timer)
      ended.then(stop, stop)
    },
    hear({ params }) {
      // The first piece of the new answer is marked too, but by then no message is open.
      if (fields(fields(fields(params).update)._meta).retry) stream.cutMessage()
      return false
    },
    end(reply, told, stderr) {
      readMore()
      const models = list(fields(fields(reply._meta).quota).model_usage).map((each) => text(fields(each).model))
      meter.settle(models.find((name) => !name.startsWith("auto")) ?? request.model ?? "auto", fields(reply.usage))
      if (told && told.kind !== "fatal") observer.trouble ??= quotaTrouble(vendor, lastError || stderr)
    },
  }
  return observer
}

function quotaTrouble(vendor: Vendor, error: string): Trouble | undefined {
  const said = /"message":\s*"((?:[^"\\]|\\.)*)"/.exec(error)?.[1] ?? /.*(?:quota|\bcap\b).*/i.exec(error)?.[0] ?? error
  if (/spend(?:ing)? cap|prepayment credits|CREDITS_BALANCE/i.test(error)) return troubleOf(vendor, "billing", said)
  // The account's plan has no share of this model, so waiting would not help.
  if (/\blimit: 0(?![\d.])/.test(error)) return troubleOf(vendor, "model", said)
  const resetsAt = /PerDay|daily quota/i.test(error)
    ? nextPacificMidnight()
    : /quota will reset/i.test(error) && resetTimeIn(error)
  return resetsAt ? { ...troubleOf(vendor, "usage-limit", said), resetsAt } : undefined
}

/** When the Gemini API's daily quotas start again. Pacific time is always a whole number of hours from UTC. */
function nextPacificMidnight(): number {
  const hour = new Intl.DateTimeFormat("en-US", { timeZone: "America/Los_Angeles", hour: "numeric", hourCycle: "h23" })
  let time = (Math.floor(Date.now() / 3_600_000) + 1) * 3_600_000
  while (Number(hour.format(time)) !== 0) time += 3_600_000
  return time
}

/** Returns a function that passes on the records which have been added to `file` since its last call. */
function recordsOf(file: string, onRecord: (record: Fields) => void): () => void {
  const decoder = new StringDecoder()
  const buffer = Buffer.alloc(1 << 20)
  let [position, unfinished] = [0, ""]
  const nextBytes = (): number => {
    try {
      // The agent can write in that folder, and must not hold us up with a pipe in the file's place.
      const descriptor = openSync(file, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW)
      try {
        return readSync(descriptor, buffer, 0, buffer.length, position)
      } finally {
        closeSync(descriptor)
      }
    } catch {
      return 0
    }
  }
  return () => {
    for (let size = nextBytes(); size > 0; size = nextBytes()) {
      position += size
      const records = (unfinished + decoder.write(buffer.subarray(0, size))).split(RECORD_END)
      unfinished = (records.pop() ?? "").slice(0, MAX_RECORD_CHARS)
      for (const record of records) if (record.includes('"gemini_cli.api_')) onRecord(parseFields(`${record}}`) ?? {})
    }
  }
}
