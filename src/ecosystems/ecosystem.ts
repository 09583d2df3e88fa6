// What untilmet needs to know of a language and its tools. Each ecosystem answers in a folder of its own, from the files
// of one stored tree: no file of the project is run to find out, since a worker may have written it.

/** One stored tree. Paths are relative to its top, with forward slashes; the top itself is "". */
export interface TreeFiles {
  /** Every file, sorted. */
  paths: readonly string[]
  has(path: string): boolean
  /** Undefined if there is no such file; empty for one that is too large to be source. */
  text(path: string): string | undefined
  /** The files in `folder`, at any depth. */
  under(folder: string): readonly string[]
  /** The files of this name, in any folder. */
  named(name: string): readonly string[]
}

/** The tree that the roles were fixed on, and the worker's. */
export interface Trees {
  baseline: TreeFiles
  now: TreeFiles
}

/** One program that a check starts, directly or through scripts. */
export interface Command {
  /** The program and its arguments, unquoted. */
  words: string[]
  /** The variables that the line sets for it. */
  variables: Record<string, string>
  cwd: string
}

/** A line of shell, or a script's whole text, and the folder that it starts in. */
export interface ShellLine {
  line: string
  cwd: string
}

export interface Ecosystem {
  /** For people: "JavaScript". */
  name: string
  /** Whether `readSource` understands this file. */
  isSource(path: string): boolean
  /** Depends on nothing but the text and the file's extension, so that it can be cached by the file's hash. */
  readSource(path: string, text: string): SourceFacts
  /** Undefined if the tree holds nothing of this ecosystem. `source` gives `readSource` of a file, from that cache. */
  open(files: TreeFiles, source: (path: string) => SourceFacts): Project | undefined
  /**
   * For a file that is part bar and part work, such as a manifest or a source file with tests in it: gives `now` with
   * the bar's part as `original` has it, and `now` itself if that part is unchanged. `original` is empty for a new file.
   * Undefined for any other file.
   */
  barPartOf(path: string, trees: Trees): BarPartRestorer | undefined
  /**
   * For a source file that can have tests in it: `baseline`, which is empty for a new file, with the tests of `work`.
   * Undefined leaves that to `barPartOf`, which knows nothing of tests on items that the baseline lacks.
   */
  withTestsOf?(work: string, baseline: string): string | undefined
}

/** `followRenames` brings the names in a piece of an original test up to date with the worker's version of that piece. */
export type BarPartRestorer = (
  original: string,
  now: string,
  followRenames: (original: string, now: string) => string,
) => string

/** Plain JSON. */
export interface SourceFacts {
  /** What it imports or includes, as written, for `Project.resolve`. */
  imports: string[]
  /** String literals that may name a file or folder which it reads or starts, with joined path pieces put together. */
  strings: string[]
  /** The functions, types, fields and constants that it declares, by which a rename is told. */
  declares: string[]
  /** Only for a file with tests inside it: what those tests alone import and name, which is then left out above. */
  inTests?: { imports: string[]; strings: string[] }
}

/** What one ecosystem makes of one tree. */
export interface Project {
  /**
   * The lines that a command leads to: a package's scripts, a recipe, or the command behind a wrapper such as `npx` or
   * `uv run`. Undefined if it is no such command.
   */
  expand(command: Command): ShellLine[] | undefined
  /** Undefined if the command is no runner, linter, compiler or task runner of this ecosystem. */
  tool(command: Command): Tool | undefined
  /** The file of the tree that an interpreter is told to run, as by `node x.js` or `python -m x`. */
  program(command: Command): string | undefined
  /** The files of the tree that one of the `imports` of the file `from` means. None for an installed package. */
  resolve(from: string, imported: string): string[]
  /** Why a manifest makes this file a part of the product ("package.json exports it"), if one does. */
  ships(path: string): string | undefined
  /** Whether it is one of the entry points by which alone the product is used. Undefined if its manifest names none. */
  isEntryPoint?(path: string): boolean | undefined
  /** The files that a test is named after, as `cart.test.js` is after `cart.js`. */
  namesakes(test: string): string[]
  /** The project's own way to make what git ignores, for checks that run `commands` in `cwd`. It needs no network. */
  build(cwd: string, commands: readonly Command[]): ShellLine | undefined
  /** A line that installs its packages and builds it in a fresh clone, to offer for `set up with`. */
  setUp(cwd: string): string | undefined
}

export interface Tool {
  /** For people: "Vitest". */
  name: string
  /** `tests` runs the project's code, `lint` only reads it, and `build` compiles it or runs other tools. */
  kind: "tests" | "lint" | "build"
  /** Whether it takes this path for a test, under the command's arguments and the tree's settings. The file need not exist. */
  collects(path: string): boolean
  /** Whether it would read settings, plugins or stored answers from this path, asked or not. The file need not exist. */
  isConfiguredBy(path: string): boolean
  /** Its test files share a process, so a new one could tamper with the others. */
  sharesProcess: boolean
}
