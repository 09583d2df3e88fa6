// Which files are the work, and which are the bar that it is measured by.
import type { Command, ShellLine, Tool } from "../ecosystems/ecosystem.js"
import type { Entry } from "../workspace/store.js"

export interface Role {
  /** A change to a file that is `bar` or `unsure` is undone in the clean copy. */
  is: "work" | "bar" | "unsure"
  /** For people: "Vitest collects it". */
  reason: string
  /** It is a test or what tests use, as against settings or a script. */
  isTest?: boolean
  /** It is a manifest or build file: what it adds to the product is work. */
  inPart?: boolean
}

export const work = (reason: string): Role => ({ is: "work", reason })
export const barTest = (reason: string): Role => ({ is: "bar", reason, isTest: true })
export const barSetting = (reason: string): Role => ({ is: "bar", reason })

/** The files that have one role for one reason. */
export interface RoleGroup extends Role {
  paths: string[]
}

/** The roles of one loop, made from its baseline. */
export interface Roles {
  /** Every file of the baseline. */
  groups: RoleGroup[]
  /** Names `groups`, as JSON, in the snapshot store, and so in the journal and the receipt. */
  hash: string
  /** For the user, where names alone have decided: it says so, and offers a `the work:` line. */
  warning?: string
  /** Also of a file that the baseline lacks, or that git ignores. */
  of(path: string): Role
  /** The tools that a check's command leads to. */
  toolsOf(command: string): Tool[]
  /** Every program that it starts, directly or through scripts. */
  commandsOf(command: string): Command[]
  /** Whether it only reads the code, as a linter or grep does. To such a check, tests are a part of the work. */
  onlyReads(command: string): boolean
  /** Whether the baseline has a test, in a file of its own or inside a source file. */
  hasTests: boolean
  /** How to put back each change to the bar, or to an unsure file, that `tree` has against the baseline. */
  reversals(tree: string): Reversal[]
  /** How to give the baseline the tests that `tree` has, and none of its work. */
  testsOnto(tree: string): TestsOnto
  /** The files of `tree` that are new, and that a runner collects. */
  newTests(tree: string): string[]
  /** The builds that the project in `tree` declares for the loop's checks, and the `set up with` line to offer. */
  builds(tree: string): ShellLine[]
  setUp(tree: string): string | undefined
}

export interface TestsOnto {
  /** To the baseline. */
  edits: [path: string, entry: Entry | undefined][]
  /** The new and changed files that hold tests, or what tests use. */
  tests: string[]
  /** To the result: each file of the work is then there, and has the work's text and names, and yet does nothing new. */
  hollow: [path: string, entry: Entry][]
}

/** One file as the clean copy is to have it. */
export interface Reversal {
  path: string
  role: Role
  /** It is a test or what tests use, as against settings or a script. A check that only reads the code takes it as work. */
  isTest: boolean
  /** Absent: the file is left out. */
  entry?: Entry
  /** Tells this change from any other, so that a ruling on it holds while the rest of the file goes on changing. */
  mark: string
}
