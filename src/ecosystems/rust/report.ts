import { Excerpt } from "../excerpt.js"
import { countsIn, type ReportReader, type TestTally } from "../tally.js"

const STATUS = { ok: "passed", FAILED: "failed", ignored: "skipped" } as const
const PRINTED = /^---- (.+?)(?: stdout)? ----$/
const DOC_TEST = /^(\S+) - (.*?) ?\(line \d+\)/

/** Rust's libtest, which `cargo test` runs once for each target. */
export function cargoReader(tally: TestTally): ReportReader {
  let open = false
  /** A test whose own output, under --nocapture, came between its name and its result. */
  let awaited: string | undefined
  /** What a failed test printed, under its heading. */
  let said: Excerpt | undefined
  return {
    firstLine: /^running \d+ tests?$/m,
    read(line) {
      if (/^running \d+ tests?$/.test(line)) {
        if (open) tally.endedEarly()
        open = true
      } else if (open && /^test result: (ok|FAILED)\. /.test(line)) {
        tally.count(countsIn(line))
        ;[open, awaited, said] = [false, undefined, undefined]
      } else if (open && (line === "failures:" || PRINTED.test(line))) {
        const title = PRINTED.exec(line)?.[1]
        said = title ? tally.explain(identify(unpadded(title)).name, new Excerpt()) : undefined
      } else if (said) said.add(withoutThreadId(line))
      else if (open) {
        const [, title = awaited, rest = line] = /^test (.+?) \.\.\. (.*)$/.exec(line) ?? []
        const word = /^(ok|FAILED|ignored)(?:$|, )/.exec(rest)?.[1] as keyof typeof STATUS | undefined
        awaited = word ? undefined : title
        if (word && title) tally.name({ ...identify(unpadded(title)), status: STATUS[word] })
      }
      return false
    },
    end: () => void (open && tally.endedEarly()),
  }
}

/** The id differs from run to run, and says nothing of the failure. */
export function withoutThreadId(line: string): string {
  return line.replace(/^( *thread '.*') \(\d+\)/, "$1")
}

/** libtest-mimic pads a test's kind and name to the longest, so a new test would change every other's name. */
function unpadded(title: string): string {
  return title.trim().replace(/ {2,}/g, " ")
}

function identify(title: string): { name: string; file?: string } {
  const [, file, item] = DOC_TEST.exec(title) ?? []
  return file ? { name: `${item || "crate"} (doc)`, file } : { name: title.replace(/ - should panic$/, "") }
}
