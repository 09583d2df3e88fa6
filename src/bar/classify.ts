// Which files are the bar, told by path. All else is the work.
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join, relative, sep } from "node:path"
import { isShellCheck } from "../plan/checks.js"
import type { LoopPlan, ShellCheck } from "../plan/plan.js"
import { outerCommands } from "../process/shell-syntax.js"
import { isCode, isConfiguration } from "../workspace/kinds.js"
import { inTree } from "../workspace/names.js"
import { openSnapshots, type Snapshots } from "../workspace/snapshots.js"
import { fileAt } from "../workspace/trees.js"
import { fromTop, matcher } from "./globs.js"
import { type Files, type Reach, reachOf } from "./reach.js"

export type BarKind = "test" | "configuration" | "script"

const TEST_FOLDER =
  /(^|\/)((\w+[-_])?tests?|specs?|e2e|cypress|fixtures?|test[-_]?(data|cases|files|utils?|helpers?|support|lib|kit)|snapshots?|goldens?|expected|__(tests?|mocks|fixtures|\w*snapshots)__)\//i
const TEST_NAME =
  /(^|\/)(tests?\.\w+|test[-_][^/]+|[^/]+[-_.](test|spec|cy|e2e|test-d|tst)s?\.\w+|[^/]+(Tests?|Spec)\.(java|kt|cs|php|swift|scala)|([^/]*[-_.])?(expected|golden|approved)([-_.][^/]*)?|[^/]+\.(snap|snapshot|ambr|feature|bats))$/
const PROSE = /\.(md|mdx|rst|adoc)$/i
const COMPARED = /fixture|snapshot|golden|expected|approved|test[-_]?data/i

/** Tools that read code, tests included, without running it. */
const GATE =
  /\b(eslint|oxlint|biome|tsc|tsgo|vue-tsc|svelte-check|standard|xo|prettier|stylelint|ruff|flake8|pyflakes|pycodestyle|pylint|mypy|pyright|bandit|black|isort|golangci-lint|staticcheck|go vet|gofmt|clippy|cargo (check|build|fmt)|rustc|rubocop|shellcheck|semgrep|phpstan|\w*lint\w*|type-?check\w*)\b/
const SEARCH = /^\s*(!\s*)?((git )?grep|egrep|rg|wc|ls|find|test -[a-z]|\[ -[a-z])\s/
const RUNNER =
  /\b(vitest|jest|mocha|ava|tap|pytest|unittest|tox|nox|(go|cargo|deno|bun|playwright) test|nextest|rspec|phpunit|bats)\b|--test\b/

/** The files of `plan`'s bar in the work tree as it is, relative to `workspace`. Nothing is stored. */
export async function barFiles(plan: LoopPlan, workspace: string): Promise<string[]> {
  const scratch = mkdtempSync(join(tmpdir(), "untilmet-bar-"))
  try {
    const snapshots = await openSnapshots({ workspace, treeDir: scratch, loopDir: scratch })
    const tree = await snapshots.peek()
    const files = filesOn(snapshots, [tree])
    const checks = [...plan.checks.filter(isShellCheck), ...plan.hooks.map(({ check }) => check)]
    const scripts = new Set(checks.flatMap((check) => [...reachOfCheck(check, files, plan).scripts]))
    const [isProtected, mayChange] = [
      matcher(fromTop(snapshots, plan.protect)),
      matcher(fromTop(snapshots, plan.mayChange)),
    ]
    return (await snapshots.files(tree))
      .filter(
        (path) => isProtected(path) || (checks.length > 0 && !mayChange(path) && barKind(path, files.cwd, scripts)),
      )
      .map((path) => relative(snapshots.workspace, join(snapshots.top, path)).replaceAll(sep, "/"))
  } finally {
    rmSync(scratch, { recursive: true, force: true })
  }
}

/** `cwd` is the work tree's place in its repository, whose own name says nothing of the files in it. */
export function barKind(path: string, cwd: string, scripts: ReadonlySet<string>): BarKind | undefined {
  if (isConfiguration(path)) return "configuration"
  if (scripts.has(path)) return "script"
  const local = cwd && path.startsWith(`${cwd}/`) ? path.slice(cwd.length + 1) : path
  if (!TEST_FOLDER.test(local) && !TEST_NAME.test(local)) return undefined
  return PROSE.test(local) && !COMPARED.test(local) ? undefined : "test"
}

export function reachOfCheck(check: ShellCheck, files: Files, { goal }: LoopPlan): Reach {
  // A named test runs with what the package's own test script sets up.
  const command = check.kind === "test" ? (check.runWith ?? "npm test") : check.command
  return reachOf(command, files, "text" in goal ? goal.text : "", check.kind === "metric")
}

export function isGate({ lines }: Reach): boolean {
  return lines.some((line) => GATE.test(line))
}

/** Whether the runner gives each test file a process or a sandbox of its own. */
export function isolatesFiles({ lines }: Reach): boolean {
  const text = lines.join("\n")
  return (
    /\b(vitest|jest|ava|cargo|playwright)\b|--test\b/.test(text) && !/mocha|pytest|unittest|go test|isolat/.test(text)
  )
}

/** For a check that only reads the code, as a linter or grep does, tests are a part of the work. */
export function onlyReads({ lines, scripts }: Reach): boolean {
  const commands = lines
    .flatMap(outerCommands)
    .map(({ pipeline }) => pipeline)
    .filter((part) => !/^(set|cd|echo) /.test(part))
  const leads = (part: string): boolean => /^\s*(npm|pnpm|yarn|make)\s/.test(part) && lines.length > 1
  const reads = (part: string): boolean => GATE.test(part) || (SEARCH.test(part) && !part.includes("$("))
  return (
    !lines.some((line) => RUNNER.test(line)) &&
    commands.every((part) => reads(part) || leads(part)) &&
    ![...scripts].some((path) => isCode(path) && !GATE.test(path))
  )
}

/** Reads small text files from the first of `trees` that has them. */
export function filesOn({ store, top, workspace }: Snapshots, trees: string[]): Files {
  return {
    cwd: inTree(top, workspace) ?? "",
    text(path) {
      const entry = trees.map((tree) => fileAt(store, tree, path.replace(/^\.\//, ""))).find(Boolean)
      return entry && (store.isLarge(entry.id) ? "" : new TextDecoder().decode(store.get(entry.id)))
    },
  }
}
