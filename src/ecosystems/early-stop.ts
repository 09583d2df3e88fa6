// Tools that stop at the first part that fails. What they never came to is in no report, so it looks mended.
import { resolve } from "node:path"
import { makefileOf, nearest } from "../workspace/project.js"
import type { ReportReader } from "./tally.js"

export interface EarlyStop {
  /** The file, crate or package at which it stopped. */
  at?: string
  /** The flag that makes it go on. */
  flag?: string
}

/** The first group of `says`, or of `where`, names the part. `unless` shows that the tool went on after all. */
const STOPS: { says: RegExp; where?: RegExp; unless?: RegExp; flag?: string }[] = [
  {
    says: /^g?make(?:\[\d+\])?: \*\*\* \[(?:.*: )?(\S+\.o)\] Error/,
    unless: /not remade because of errors/,
    flag: "make -k",
  },
  { says: /ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL\W+?(@?[\w./-]+)/, flag: "pnpm --no-bail" },
  {
    says: /^\s*ERROR\s+run failed: command/,
    where: /^Failed: +(\S+)/,
    unless: /command finished with error, but continuing/,
    flag: "turbo --continue",
  },
  { says: /^error: test failed, to rerun/, unless: /^error: \d+ targets? failed/, flag: "cargo test --no-fail-fast" },
  { says: /^warning: \d+\/\d+ tests? w\w+ not run due to test failure/, flag: "cargo nextest run --no-fail-fast" },
  { says: /^\[INFO\] .* SKIPPED$/, flag: "mvn -Dmaven.test.failure.ignore" },
  { says: /^!+ stopping after \d+ failures/, flag: "pytest --maxfail=0" },
  { says: /^!+ Interrupted: \d+ errors? during collection/, flag: "pytest --continue-on-collection-errors" },
  { says: /^error: could not compile `([^`]+)`/ },
]
const ANY = new RegExp(
  STOPS.flatMap(({ says, where, unless }) => [says, where, unless].flatMap((each) => each?.source ?? [])).join("|"),
)

/** A build with no other goal, and nothing after it. Were `make test` to make all anew, it might install packages. */
const PLAIN_MAKE =
  /(?<=^|[;&|(] *)g?make(?=( (-C (?<folder>\S+)|-j ?(\d*|\$\(nproc\))|-[ks]+|all|build|\w+=\S*))*( 2>&1)?$)/
const COMPILES = /\$[({]C(C|XX|FLAGS)\b|\.o\b|\b(g?cc|clang|javac) |g\+\+ |CMAKE generated/

/** Where the command line names the tool itself, the flag can be put in for the user. */
const GOING_ON: [tool: RegExp, unless: RegExp, flag: string][] = [
  [/\bcargo (\+\S+ )?(test|nextest run)(?=\s|$)/g, /fail-fast|max-fail/, "--no-fail-fast"],
  [/\bpnpm(?= (-r|--recursive|-F|--filter)\b)/g, /bail/, "--no-bail"],
  [/(?<=^|[;&|(] *)(\S*\/)?gradlew?(?= \S)/g, /--continue/, "--continue"],
  [/(?<=^|[;&|(] *)g?make(?=\s|$)/g, /\s(-[a-zA-Z]*[kS]|--keep-going)/, "-k"],
  [/\bcmake --build \S+(?=[^;&]*$)/g, /--clean-first/, "--clean-first"],
  [/\bturbo run(?= \S)/g, /--continue/, "--continue"],
  [/\bbiome (check|lint|ci)(?=\s|$)/g, /--max-diagnostics/, "--max-diagnostics=none"],
]

export function earlyStopReader(found: (stop: EarlyStop) => void): ReportReader {
  const lines: string[] = []
  return {
    firstLine: /\*\*\* \[|ERR_PNPM|ERROR\s|but continuing|^(Failed|error|warning): | SKIPPED$|^!!/m,
    read(line) {
      if (ANY.test(line) && lines.length < 10_000) lines.push(structuredClone(line))
      return false
    },
    end() {
      const has = (pattern?: RegExp): boolean => lines.some((line) => pattern?.test(line))
      const stop = STOPS.find(({ says, unless }) => has(says) && !has(unless))
      if (!stop) return
      const parts = new Set(lines.flatMap((line) => (stop.where ?? stop.says).exec(line)?.[1] ?? []))
      found({ at: [...parts].sort().slice(0, 3).join(" and ") || undefined, flag: stop.flag })
    },
  }
}

/** The command, with the flags that make its tools report every failure, and the warnings of files that are up to date. */
export function goingOn(command: string, cwd: string): string {
  const folder = resolve(cwd, PLAIN_MAKE.exec(command)?.groups?.folder ?? "")
  // Under Autotools -B would also write the build files anew.
  const rebuilds = COMPILES.test(makefileOf(folder)) && !nearest(folder, "configure.ac")
  const whole = rebuilds ? command.replace(PLAIN_MAKE, "$& -B") : command
  return GOING_ON.reduce(
    (line, [tool, unless, flag]) => (unless.test(command) ? line : line.replace(tool, `$& ${flag}`)),
    whole,
  )
}
