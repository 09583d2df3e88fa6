// Commands that do not mean what their check takes them to mean.
import { basename } from "node:path"
import { preflightCheck } from "../../checks/preflight.js"
import { LoopError } from "../../errors.js"
import type { CommandCheck, MetricCheck, ShellCheck } from "../../plan/plan.js"
import { outerCommands, type SimpleCommand } from "../../process/shell-syntax.js"
import type { LintFinding } from "./finding.js"

export function lintCommand(check: ShellCheck, context: { cwd: string; env: NodeJS.ProcessEnv }): LintFinding[] {
  const found = preflight(check, context)
  if (check.kind === "test") return found
  const missing = found.some(({ rule }) => rule === "program-not-found")
  if (readsLikeProse(check.command, missing)) {
    return [
      {
        rule: "prose-command",
        level: missing ? "error" : "warning",
        problem: `"${check.command}" reads like a sentence, but it is run word for word as a shell command.`,
        suggestion: "Give the command alone, or put the wish in the goal and add `judged by claude`.",
      },
    ]
  }
  if (/[“”‘’]|\s[–—]\w/.test(check.command)) {
    found.push({
      rule: "typographic-marks",
      level: "warning",
      problem: `"${check.command}" holds curly quotes or long dashes, which the shell takes for ordinary letters.`,
      suggestion: "Type straight quotes and hyphens in their place.",
    })
  }
  const commands = outerCommands(check.command)
  if (check.kind === "metric") return [...found, ...lintCount(check, commands)]
  if (check.expect === "no new failures") return found
  return [...found, ...(check.expect === "passes" ? lintPasses(check, commands) : lintFindsNothing(check, commands))]
}

function preflight(check: ShellCheck, context: { cwd: string; env: NodeJS.ProcessEnv }): LintFinding[] {
  try {
    return preflightCheck(check, context).map((problem) => ({ rule: "not-runnable-yet", level: "warning", problem }))
  } catch (error) {
    if (!(error instanceof LoopError)) throw error
    return [{ rule: error.code, level: "error", problem: error.problem, suggestion: error.next }]
  }
}

const FUNCTION_WORD = /^(the|an?|is|are|should|must|that|there|every|sure|looks?|works?|passes|succeeds)$/i
const COMMON_WORD = /^(all|no|and|tests|pass|green|it|of|to|with)$/i

/** Where the first word is a program, as in "make sure it works", it takes a clearer sign. */
function readsLikeProse(command: string, programIsMissing: boolean): boolean {
  const words = command.trim().replace(/\.$/, "").split(/\s+/)
  if (words.length < 2 || words[0] === "echo" || !words.every((word) => /^\p{L}[\p{L}\d'’]*,?$/u.test(word)))
    return false
  return words.some((word) => FUNCTION_WORD.test(word) || (programIsMissing && COMMON_WORD.test(word)))
}

/** Programs that exit 0 whatever they find, unless they are given `flag`. */
const SCANNERS: { runs: RegExp; unless?: RegExp; flag?: string }[] = [
  { runs: /^semgrep(?! ci\b)/, unless: / --error\b/, flag: "--error" },
  { runs: /^trivy /, unless: / --exit-code\b/, flag: "--exit-code 1" },
  { runs: /^grype /, unless: / (--fail-on|-f)\b/, flag: "--fail-on high" },
  { runs: /^trufflehog /, unless: / --fail\b/, flag: "--fail" },
  { runs: /^cppcheck /, unless: / --error-exitcode\b/, flag: "--error-exitcode=1" },
  { runs: /^ts-prune\b/, unless: / (--error|-e)\b/, flag: "--error" },
  { runs: /^git diff\b/, unless: / --(exit-code|quiet|check)\b/, flag: "--exit-code" },
  { runs: /^(gofmt|goimports) (.* )?-l\b/ },
  { runs: /^git (status|ls-files)\b/, unless: / --error-unmatch\b/ },
  { runs: /^find /, unless: / -exec\b.* \+| -delete\b/ },
]

/** What people search for in order to be rid of it. */
const UNWANTED = /\b(TODO|FIXME|XXX|HACK|debugger|console\\?\.log|ts-ignore|eslint-disable)\b/

function lintPasses({ command }: CommandCheck, commands: SimpleCommand[]): LintFinding[] {
  const findings = commands.flatMap((simple): LintFinding[] => {
    const line = invocation(simple)
    const scanner =
      (simple === commands.at(-1) || !["|", ";"].includes(simple.next)) &&
      SCANNERS.find(({ runs, unless }) => runs.test(line) && !unless?.test(line))
    if (!scanner) return []
    const problem = `"${command}" exits 0 even when it finds something, so \`passes\` does not show that it is clean.`
    const suggestion = scanner.flag ? `Add ${scanner.flag} to it.` : "Write `finds nothing` in place of `passes`."
    return [{ rule: "scanner-passes", level: "warning", problem, suggestion }]
  })
  // The last branch of an `if` is not always the last to run.
  const [last, before] = commands.at(-1)?.within === "branch" ? [] : [commands.at(-1), commands.at(-2)]
  if (last && isSearch(last) && !isNegated(commands) && last.words.some((word) => UNWANTED.test(word))) {
    findings.push({
      rule: "scanner-passes",
      level: "warning",
      problem: `"${command}" exits 0 when it finds a match, so it passes only while there is one.`,
      suggestion: `To be rid of the matches, write "! ${command}" in its place.`,
    })
  }
  const swallows = before?.next === "|" ? /^(tee|tail|head|cat)\b/ : /^(true|:|exit 0)$|^echo\b/
  if (
    last &&
    before &&
    before.next !== "&&" &&
    swallows.test(invocation(last)) &&
    !/pipefail|\bset -e|\bexit 1/.test(command)
  ) {
    findings.push({
      rule: "cannot-fail",
      level: "warning",
      problem: `"${command}" ends with the exit code of \`${last.words[0]}\`, so it passes whatever happened before.`,
      suggestion: "End it with the command whose failure matters.",
    })
  }
  return findings
}

function lintFindsNothing({ command }: CommandCheck, commands: SimpleCommand[]): LintFinding[] {
  const last = commands.at(-1)
  if (last?.within !== "line" || isNegated(commands) || !isSearch(last)) return []
  const problem = `"${command}" fails when nothing matches, and \`finds nothing\` needs exit 0.`
  return [{ rule: "grep-finds-nothing", level: "error", problem, suggestion: `Write "! ${command}" in its place.` }]
}

/** A count of what is left to mend fails at the very moment that it reaches zero. */
function lintCount({ command, bound, target }: MetricCheck, commands: SimpleCommand[]): LintFinding[] {
  const last = commands.at(-1)
  if (last?.within !== "line" || bound !== "at most" || isNegated(commands) || !isSearch(last)) return []
  if (!last.words.some((word) => /^(-[a-zA-Z]*c[a-zA-Z]*|--count(-matches)?)$/.test(word))) return []
  return [
    {
      rule: "grep-count",
      level: typeof target === "number" && target < 1 ? "error" : "warning",
      problem: `"${command}" ends with \`grep -c\`, which exits 1 when the count is 0, so the check fails just then.`,
      suggestion:
        "Count with `grep … | wc -l`. For a compiler or linter write `passes`: its errors are counted for you, and a crash is not taken for zero.",
    },
  ]
}

function isSearch(simple: SimpleCommand): boolean {
  return /^(xargs (-\S+ )*)?([ef]?grep|rg|ag|ack|git grep)( |$)/.test(invocation(simple))
}

function isNegated(commands: SimpleCommand[]): boolean {
  return commands.some(({ pipeline }) => pipeline.startsWith("!"))
}

/** The program and its arguments, without its folder or a launcher such as npx. */
function invocation({ words: [program = "", ...args] }: SimpleCommand): string {
  return [basename(program), ...args].join(" ").replace(/^(npx|bunx|uvx|(pnpm|npm) exec|(uv|poetry|pipx) run) /, "")
}
