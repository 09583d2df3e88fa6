// Rust under Cargo.
import { shellQuote } from "../../process/run.js"
import { baseName, childOf, isWithin } from "../../workspace/names.js"
import { optionValue, programOf } from "../command.js"
import type { Command, Ecosystem, Project, ShellLine, Tool, TreeFiles } from "../ecosystem.js"
import { foldersUp, nearestFile, pathFrom } from "../paths.js"
import { tableOf } from "../values.js"
import { type Crates, cratesOf } from "./crates.js"
import { withOriginalTests } from "./embedded.js"
import { manifestRestorer, readToml, stringsOf } from "./manifest.js"
import { importOf, readRust } from "./source.js"
import { withTestsOf } from "./tests-onto.js"

const SETTINGS = /(^|\/)(Cargo\.toml|\.cargo\/config(\.toml)?|rust-toolchain(\.toml)?)$/
const TEST_SETTINGS =
  /(^|\/)(\.config\/(nextest\.toml|insta\.yaml)|\.?tarpaulin\.toml|proptest-regressions\/.+)$|\.snap$/
const LINT_SETTINGS = /(^|\/)\.?(clippy|rustfmt|deny)\.toml$/
const RUNS_TESTS = /^(t|test|nextest|bench|miri|llvm-cov|tarpaulin|insta|hack)$/
const ONLY_READS = /^(c|check|clippy|fmt|doc|deny|audit)$/

export const rust: Ecosystem = {
  name: "Rust",
  isSource: (path) => path.endsWith(".rs"),
  readSource: (_, text) => readRust(text),
  open: (files, source) =>
    files.named("Cargo.toml").length > 0 ? projectOf(files, cratesOf(files, source)) : undefined,
  withTestsOf,
  barPartOf(path, trees) {
    if (baseName(path) === "Cargo.toml") return manifestRestorer(path, trees)
    return path.endsWith(".rs") ? withOriginalTests : undefined
  },
}

function projectOf(files: TreeFiles, crates: Crates): Project {
  const hasManifest = (cwd: string): boolean => nearestFile(files, cwd, "Cargo.toml") !== undefined
  return {
    expand: (command) => aliasOf(files, command),
    tool: (command) => (aliasOf(files, command) ? undefined : toolOf(crates, command)),
    program(command) {
      if (!/^(r|run)$/.test(cargoArguments(command)?.[0] ?? "")) return undefined
      const [member, bin, example] = [["-p", "--package"], ["--bin"], ["--example"]].map((names) =>
        optionValue(command.words, ...names),
      )
      const manifest = pathFrom(command.cwd, optionValue(command.words, "--manifest-path") ?? "Cargo.toml") ?? ""
      const candidates = crates.all.filter(({ name }) => !member || name === member)
      const programs = [...(member ? [] : [crates.of(manifest) ?? []].flat()), ...candidates].flatMap((crate) => [
        ...crate.targets(example ? "example" : "bin"),
      ])
      return programs.find(([name]) => name === (example ?? bin ?? name))?.[1]
    },
    resolve: (from, written) => crates.resolve(from, importOf(written)),
    ships(path) {
      const crate = crates.of(path)
      if (!crate || !path.endsWith(".rs") || crates.isTest(path) || crates.isHelper(crate)) return undefined
      return `it is a source of the crate ${crate.name}`
    },
    namesakes: () => [],
    // Cargo makes its own folder again, but a check may start a program in it.
    build(cwd, commands) {
      const profile = /\btarget\/(debug|release)\//.exec(commands.flatMap(({ words }) => words).join(" "))?.[1]
      if (!hasManifest(cwd) || (!profile && commands.some(cargoArguments))) return undefined
      return { line: `cargo build --offline${profile === "release" ? " --release" : ""}`, cwd }
    },
    setUp: (cwd) => (hasManifest(cwd) ? "cargo build" : undefined),
  }
}

function toolOf(crates: Crates, command: Command): Tool | undefined {
  const task = programOf(command) === "rustfmt" ? "fmt" : cargoArguments(command)?.[0]
  if (task === undefined) return undefined
  const kind = RUNS_TESTS.test(task) ? "tests" : ONLY_READS.test(task) ? "lint" : "build"
  return {
    name: `cargo ${task}`,
    kind,
    collects(path) {
      const crate = kind === "tests" ? crates.of(path) : undefined
      if (!crate) return false
      if (task === "bench" && isWithin(childOf(crate.folder, "benches"), path)) return true
      return crates.isTest(path) || (path.endsWith(".rs") && crates.isHelper(crate))
    },
    isConfiguredBy: (path) => SETTINGS.test(path) || (kind === "tests" ? TEST_SETTINGS : LINT_SETTINGS).test(path),
    sharesProcess: false,
  }
}

/** The subcommand and what follows it. */
function cargoArguments(command: Command): string[] | undefined {
  if (!/^(cargo|cross)$/.test(programOf(command))) return undefined
  const { words } = command
  const at = words.findIndex(
    (word, n) => n > 0 && !/^[-+]/.test(word) && !/^(-[CZ]|--config|--color)$/.test(words[n - 1] ?? ""),
  )
  return at < 0 ? undefined : words.slice(at)
}

function aliasOf(files: TreeFiles, command: Command): ShellLine[] | undefined {
  const [task = "", ...rest] = cargoArguments(command) ?? []
  // Cargo ignores an alias that has the name of one of its own commands.
  if (/^(|test|build|check|run|bench|doc)$/.test(task)) return undefined
  const settings = foldersUp(command.cwd).flatMap((folder) =>
    [".cargo/config", ".cargo/config.toml"].map((name) => childOf(folder, name)),
  )
  const alias = settings.map((path) => tableOf(readToml(files.text(path))?.alias)[task]).find(Boolean)
  const words = typeof alias === "string" ? alias.split(/\s+/) : stringsOf(alias)
  return alias ? [{ line: ["cargo", ...words, ...rest].map(shellQuote).join(" "), cwd: command.cwd }] : undefined
}
