// What the readers of runners' reports have in common. They load in every round, so none may import a source parser.
import type { TestCounts } from "../core/results.js"

export const MAX_NAMED_TESTS = 100_000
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
}

export interface TestResult {
  /** With its suites, but without its file, so that it survives a rename. */
  name: string
  /** Relative to `cwd`, where the runner says. */
  file?: string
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

/** The results of all the runners that one command starts. Past its limits it keeps only the counts. */
export class TestTally {
  picksByPattern = false
  private readonly counts: TestCounts = { passed: 0, failed: 0, skipped: 0 }
  private tests: TestResult[] | undefined = []
  private chars = 0
  private seen = false
  private complete = true

  /** @param roots The checkout's absolute paths, which are taken out of names. */
  constructor(private readonly roots: string[]) {}

  /** For a runner that prints no totals: lists a test and counts it. */
  add(test: TestResult): void {
    this.name(test)
    this.count({ [test.status]: 1 })
  }

  /** Lists a test without counting it, since the runner's own totals would count it twice. */
  name({ name, file, status }: TestResult): void {
    if (!this.tests) return
    const local = this.roots.reduce((text, root) => text.replaceAll(root, "."), name).slice(0, MAX_NAME_CHARS)
    this.chars += local.length + (file?.length ?? 0)
    // A clone, since a slice would keep its whole block of output alive.
    this.tests.push(structuredClone({ name: local, ...(file && { file }), status }))
    if (this.tests.length > MAX_NAMED_TESTS || this.chars > MAX_TOTAL_CHARS) this.tests = undefined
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

  report(): TestReport | undefined {
    const { counts, tests = [], complete, picksByPattern } = this
    return this.seen ? { counts, tests, complete, ...(picksByPattern && { picksByPattern }) } : undefined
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
