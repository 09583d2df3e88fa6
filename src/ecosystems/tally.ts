// What the readers of runners' reports have in common. They load in every round, so none may import a source parser.
import type { TestCounts } from "../core/results.js"
import { Excerpt } from "./excerpt.js"

export const MAX_NAMED_TESTS = 100_000
export const MAX_EXPLAINED = 1000
const MAX_NAME_CHARS = 500
const MAX_TOTAL_CHARS = 12_000_000

export interface TestReport {
  counts: TestCounts
  /** Every test, where the runner names them; otherwise empty. */
  tests: TestResult[]
  /** False when a runner started and its report ends early. */
  complete: boolean
  /** The runner picks tests by patterns that are no part of their names, such as `CartTest#adds`. */
  picksByPattern?: true
  /** One for each of `tests` that failed, in their order, and then the failures that are not in that list. */
  failures?: CheckFailure[]
  /** Those of them that are no test: a file that did not load, a package that did not build, or a hook. */
  broken?: CheckFailure[]
}

export interface TestResult {
  /** With its suites, but without its file, so that it survives a rename. */
  name: string
  /** Relative to `cwd`, where the runner says. */
  file?: string
  /** The package, binary or task, where the runner says. With `file` it tells tests of one name apart. */
  scope?: string
  /** `skipped` covers todo, ignored and expected failures. */
  status: "passed" | "failed" | "skipped"
}

/** Something for the worker to mend: a test that failed, a test file that did not load, or a diagnostic. */
export interface CheckFailure {
  /** The test's name, or the diagnostic's code or rule. */
  name: string
  /** A few lines at most, with no stack. Empty where the runner gives none. */
  message: string
  /** "src/cart.js:12:5", "src/cart.js:12" or "src/cart.js". */
  place?: string
}

/** Reads one runner's output, a line at a time. */
export interface ReportReader {
  /** Matches the first line of this runner's report. Until then `read` is not called, which would be slow on long output. */
  firstLine: RegExp
  /** True for a line that only lists a passing test, which is left out of what the worker is shown. */
  read(line: string): boolean
  /** True while the output is this runner's alone: it prints other runners' reports, but only of tests that fail. */
  isExclusive?(): boolean
  end(): void
}

/** Where the lines that are being read come from. */
export interface OutputSource {
  /** Takes secrets, and the checkout's absolute path, out of text. */
  clean(text: string): string
  /** The task that printed them and its folder, behind a task runner. */
  scope?: string
  folder?: string
}

/** The results of all the runners that one command starts. Past its limits it keeps only the counts. */
export class TestTally {
  picksByPattern = false
  /** A runner's settings made it stop at a failure. This command would have gone on. */
  withoutBail?: string
  private readonly counts: TestCounts = { passed: 0, failed: 0, skipped: 0 }
  private tests: TestResult[] | undefined = []
  private readonly unlisted: { name: string; said?: Excerpt; isBroken: boolean }[] = []
  /** By name, in the order of the tests that share it. */
  private readonly explanations = new Map<string, Excerpt[]>()
  private explained = 0
  private chars = 0
  private seen = false
  private complete = true

  constructor(readonly source: OutputSource) {}

  /** For a runner that prints no totals: lists a test and counts it. */
  add(test: TestResult): void {
    this.name(test)
    this.count({ [test.status]: 1 })
  }

  /** Lists a test without counting it, since the runner's own totals would count it twice. */
  name({ name, file, status, scope = this.source.scope }: TestResult): void {
    if (!this.tests) return
    const local = this.cleaned(name)
    this.chars += local.length + (file?.length ?? 0)
    // A clone, since a slice would keep its whole block of output alive.
    this.tests.push(structuredClone({ name: local, ...(file && { file }), ...(scope && { scope }), status }))
    if (this.tests.length > MAX_NAMED_TESTS || this.chars > MAX_TOTAL_CHARS) this.tests = undefined
  }

  /** Gives the message of a test that has failed, or is about to be listed as failed. */
  explain(name: string, said: Excerpt): Excerpt {
    const key = structuredClone(this.cleaned(name))
    if (this.explained++ < MAX_EXPLAINED) this.explanations.set(key, [...(this.explanations.get(key) ?? []), said])
    return said
  }

  /** Names a failed test of a runner that lists no others. It does not count it. */
  failed(name: string, said: Excerpt, isBroken = false): Excerpt {
    const kept = this.explained++ < MAX_EXPLAINED ? said : undefined
    const full = structuredClone(this.cleaned(this.source.scope ? `${this.source.scope}: ${name}` : name))
    if (this.unlisted.length < MAX_NAMED_TESTS) this.unlisted.push({ name: full, said: kept, isBroken })
    return said
  }

  /** Names a file, package or hook that failed outside any test. It does not count it. */
  broke(name: string, said = new Excerpt()): Excerpt {
    return this.failed(name, said, true)
  }

  /** With no counts, it still records that a runner ran. */
  count({ passed = 0, failed = 0, skipped = 0, deselected }: Partial<TestCounts> = {}): void {
    this.seen = true
    this.counts.passed += passed
    this.counts.failed += failed
    this.counts.skipped += skipped
    if (deselected) this.counts.deselected = (this.counts.deselected ?? 0) + deselected
  }

  endedEarly(): void {
    this.seen = true
    this.complete = false
  }

  /** Adds all that `other` has. */
  take(other: TestTally): void {
    for (const test of other.tests ?? []) this.name(test)
    for (const [name, all] of other.explanations) for (const said of all) this.explain(name, said)
    for (const each of other.unlisted) this.unlisted.push(each)
    if (other.seen) this.count(other.counts)
    if (!other.complete) this.endedEarly()
  }

  /** To be called once. */
  report(): TestReport | undefined {
    const { counts, tests = [], complete, picksByPattern } = this
    if (!this.seen) return undefined
    const failureOf = (name: string, said?: Excerpt, place?: string): CheckFailure => ({
      ...{ name, message: "", ...(place && { place }) },
      ...said?.read(this.source.clean),
    })
    const listed = tests
      .filter(({ status }) => status === "failed")
      .map(({ name, file }) => failureOf(name, this.explanations.get(name)?.shift(), file))
    const parents = new Set(listed.map(({ name }) => /^(.+)(\/| > )/.exec(name)?.[1]))
    for (const failure of listed) if (parents.has(failure.name)) failure.message ||= "A test inside it failed."
    const unlisted = this.unlisted.map(({ name, said }) => failureOf(name, said))
    const broken = unlisted.filter((_, at) => this.unlisted[at]?.isBroken)
    return {
      ...{ counts, tests, complete, ...(picksByPattern && { picksByPattern }) },
      ...(listed.length + unlisted.length > 0 && { failures: [...listed, ...unlisted] }),
      ...(broken.length > 0 && { broken }),
    }
  }

  private cleaned(name: string): string {
    return this.source.clean(name).slice(0, MAX_NAME_CHARS)
  }
}

/** Totals such as "2 failed, 5 passed, 1 xfailed", in the words of any runner. */
export function countsIn(text: string): TestCounts {
  const counts: TestCounts = { passed: 0, failed: 0, skipped: 0 }
  for (const [, number, word = ""] of text.matchAll(/\b(\d+) ([a-z]+)/g)) {
    if (/^pass(ed|ing)$/.test(word)) counts.passed += Number(number)
    else if (/^(fail(ed|ing)|errors?)$/.test(word)) counts.failed += Number(number)
    else if (/^(skipped|todo|pending|ignored|x(fail|pass)ed|expected)$/.test(word)) counts.skipped += Number(number)
    else if (/^(deselected|filtered)$/.test(word)) counts.deselected = Number(number)
  }
  return counts
}

export function totalOf({ passed, failed, skipped }: TestCounts): number {
  return passed + failed + skipped
}
