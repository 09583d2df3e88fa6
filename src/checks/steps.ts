// A command such as `tsc && jest` ends at the step that fails, so its report says nothing of the steps after that.
import { basename } from "node:path"
import { BUILTINS, outerCommands } from "../process/shell-syntax.js"
import { nearest, scriptOf } from "../workspace/project.js"
import type { Observed } from "./observed.js"
import { packageScript } from "./preflight.js"

interface ShellStep {
  line: string
  /** If it fails, the steps after it do not run. */
  guards: boolean
}

const MAX_DEPTH = 5
const CHECKS_NOTHING = /^(rm|rimraf|mkdir|cp|mv|ln|touch|chmod|cat|tee|sleep)$/
const LAUNCHER = /^((npx|bunx|uvx|pnpm( exec)?|yarn|(uv|poetry) run|python[\d.]* -m|cross-env|nyc|c8|\w+=\S*|-\S+) )+/
const BAILS = / (--?(bail|fail-?fast)(=(true|[1-9]\d*))?)(?= |$)/
/** What a known program's failure is read as: failed tests, or the diagnostics of the tool of that name. */
const REPORTS: [program: RegExp, from: RegExp][] = [
  [/^(jest|vitest|mocha|pytest|unittest|ctest|gotestsum)\b|^(node|tsx) (.* )?--test\b/, /^tests$/],
  [/^(vue-)?ts(c|go)\b/, /tsc/],
  [/^eslint\b/, /ESLint/],
  [/^biome\b/, /Biome/],
  [/^mypy\b/, /mypy/],
  [/^(ruff|flake8|pylint)\b/, /ruff|linter/i],
  [/^go (vet|build)\b/, /Go/],
  [/^cargo (clippy|check|build)\b/, /rustc/],
]

/** What a run that failed has left unchecked, by its command line and the package's scripts that this leads to. */
export function uncheckedBy(
  command: string,
  cwd: string,
  { tests, diagnostics }: Pick<Observed, "tests" | "diagnostics">,
): string | undefined {
  const from = tests?.failures ? "tests" : diagnostics?.counts.from
  if (!from) return undefined
  const steps = stepsOf(command, nearest(cwd, "package.json") ?? cwd)
  const reportOf = ({ line }: ShellStep): RegExp | undefined =>
    REPORTS.find(([program]) => program.test(line.replace(LAUNCHER, "")))?.[1]
  const failed =
    steps.find((step) => reportOf(step)?.test(from)) ??
    steps.find((step) => !reportOf(step) && (from !== "tests" || /test|spec|unit|e2e/.test(step.line)))
  if (!failed) return undefined
  const [next, flag] = [steps[steps.indexOf(failed) + 1], BAILS.exec(failed.line)?.[1]]
  if (failed.guards && next)
    return `\`${next.line}\` does not run while \`${failed.line}\` fails: give each a check of its own`
  return flag && `it stops at a failure, and leaves the rest unchecked: run it without \`${flag}\``
}

function stepsOf(line: string, dir: string, guards = false, depth = 0): ShellStep[] {
  return outerCommands(line).flatMap(({ words, next }) => {
    const [program = "", ...args] = words
    if (BUILTINS.has(program) || CHECKS_NOTHING.test(program)) return []
    const step = { line: [basename(program), ...args].join(" "), guards: guards || next === "&&" }
    // After a `cd`, the script is another package's.
    const name = depth < MAX_DEPTH && !/\bcd /.test(line) && packageScript(words)
    if (!name || !scriptOf(dir, name)) return step
    const scripts = [`pre${name}`, name, `post${name}`].flatMap((each) => scriptOf(dir, each) ?? [])
    return scripts.flatMap((script, at) => stepsOf(script, dir, step.guards || at < scripts.length - 1, depth + 1))
  })
}
