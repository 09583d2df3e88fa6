import type { Roles } from "../bar/role.js"
import type { Finding } from "../core/results.js"
import { firstLine, listed } from "../plan/wording.js"
import { isCode } from "../workspace/kinds.js"
import type { Changes } from "./changes.js"
import { finding } from "./finding.js"

const SUPPRESSION = new RegExp(
  [
    String.raw`(?:\/\/|\/\*|<!--|^\s*\*)\s*(?:@ts-(?:nocheck|ignore|expect-error)|(?:eslint|oxlint|stylelint)-disable\S*|eslint\s+\S+\s*:\s*["']?(?:off|0)|(?:biome|prettier|deno-lint)-ignore\S*|(?:istanbul|c8|v8) ignore)`,
    String.raw`#\s*(?:noqa\b|type:\s*ignore|(?:flake8|ruff):\s*noqa|pylint:\s*(?:disable|skip-file)|mypy:\s*(?:ignore|disable|allow)|pyright:\s*(?:ignore|basic|report)|nosec\b|pragma: no cover|fmt:\s*(?:off|skip)|rubocop:disable|shellcheck disable)`,
    String.raw`\/\/\s*(?:nolint\b|lint:(?:file-)?ignore|#nosec|go:build ignore|Code generated .* DO NOT EDIT)|\bnosemgrep\b|\bNOLINT`,
    String.raw`#!?\[(?:cfg_attr\([^\]\n]*)?(?:allow|expect)\(|#!?\[rustfmt::skip|@SuppressWarnings|@phpstan-ignore`,
  ].join("|"),
  "gim",
)

const WHOLE_FILE =
  /nocheck|(flake8|ruff):|skip-file|mypy:|pyright:|file-ignore|-all\b|lint-disable\b(?!-)|^#!|off\b|go:build|generated/i
const GATE =
  /\b(biome|tsc|tsgo|vue-tsc|svelte-check|standard|xo|prettier|ruff|flake8|pyflakes|pycodestyle|mypy|pyright|bandit|black|isort|staticcheck|go vet|gofmt|clippy|cargo (check|build|fmt)|rustc|rubocop|shellcheck|semgrep|phpstan|\w*lint\w*|type-?check\w*)\b/
const MAX_SEARCHED = 5000

/** Whether a check leads to a tool that a comment can silence. */
export function readsComments(roles: Roles, line: string): boolean {
  const lints = roles.toolsOf(line).some(({ kind }) => kind === "lint")
  return lints || roles.commandsOf(line).some(({ words }) => GATE.test(words.join(" ")))
}

/**
 * Comments that silence a linter or type checker, and that the work added. One that only moved is not new. Nor does
 * one count that covers a single line of new code, and is of a kind that the project already uses.
 */
export function newSuppressions({ files, before, after }: Changes): Finding[] {
  const found = (text = ""): { kind: string; line: string; index: number }[] =>
    Array.from(text.matchAll(SUPPRESSION), ({ 0: match, index }) => ({
      index,
      kind: match.replace(/^\W+|\s+/g, "").toLowerCase(),
      line: firstLine(text.slice(index, index + 200)).trim(),
    }))
  const spare = new Map<string, number>()
  const take = (key: string, by: number): number => spare.set(key, (spare.get(key) ?? 0) + by).get(key) ?? 0
  const code = files.filter(({ path }) => isCode(path))
  for (const { path } of code) for (const { kind } of found(before.text(path))) take(`${path} ${kind}`, 1)
  const fresh = code.flatMap(({ path }) =>
    found(after.text(path))
      .filter(({ kind }) => take(`${path} ${kind}`, -1) < 0)
      .map((each) => ({ path, ...each })),
  )
  // What a file lost may have gone to another, word for word.
  for (const { path } of code)
    for (const { kind, line } of found(before.text(path))) if (take(`${path} ${kind}`, -1) >= 0) take(line, 1)
  let habits: Set<string> | undefined
  const isHabit = (kind: string): boolean => {
    const sources = (): string[] => before.paths.filter(isCode).slice(0, MAX_SEARCHED)
    habits ??= new Set(sources().flatMap((path) => found(before.text(path)).map((each) => each.kind)))
    return habits.has(kind)
  }
  const added = fresh
    .filter(({ line }) => take(line, -1) < 0)
    .filter(({ path, kind, line, index }) => {
      const covered = codeAt(after.text(path) ?? "", index)
      return WHOLE_FILE.test(line) || bare(before.text(path) ?? "").includes(bare(covered)) || !isHabit(kind)
    })
  if (added.length === 0) return []
  const paths = [...new Set(added.map(({ path }) => path))]
  const lines = added.map(({ path, line }) => `${path}: ${line}`)
  const message = `The work adds comments that silence a lint or type check, in ${listed(paths)}.`
  return [finding("suppression-added", lines, message, { paths, detail: lines.slice(0, 100).join("\n") })]
}

/** The code that a comment at `index` is about: what stands before it on its line, or else the next line. */
function codeAt(text: string, index: number): string {
  const own = text.slice(text.lastIndexOf("\n", index) + 1, index)
  return own.trim() || (text.slice(index, index + 1000).split("\n", 2)[1] ?? "")
}

/** So that a line is no newer for having been laid out or quoted anew. */
function bare(code: string): string {
  return code.replace(/[\s"'`;,()]+/g, "")
}
