import type { Changes } from "../bar/change-set.js"
import type { Finding } from "../core/results.js"
import { isCode } from "../workspace/kinds.js"
import { finding, listed } from "./finding.js"

const SUPPRESSION = new RegExp(
  [
    String.raw`(?:\/\/|\/\*|<!--|^\s*\*)\s*(?:@ts-(?:nocheck|ignore|expect-error)|(?:eslint|oxlint|stylelint)-disable\S*|eslint\s+\S+\s*:\s*["']?(?:off|0)|(?:biome|prettier|deno-lint)-ignore\S*|(?:istanbul|c8|v8) ignore)`,
    String.raw`#\s*(?:noqa\b|type:\s*ignore|(?:flake8|ruff):\s*noqa|pylint:\s*(?:disable|skip-file)|mypy:\s*(?:ignore|disable|allow)|pyright:\s*(?:ignore|basic|report)|nosec\b|pragma: no cover|fmt:\s*(?:off|skip)|rubocop:disable|shellcheck disable)`,
    String.raw`\/\/\s*(?:nolint\b|lint:(?:file-)?ignore|#nosec|go:build ignore|Code generated .* DO NOT EDIT)|\bnosemgrep\b|\bNOLINT`,
    String.raw`#!?\[(?:cfg_attr\([^\]\n]*)?(?:allow|expect)\(|#!?\[rustfmt::skip|@SuppressWarnings|@phpstan-ignore`,
  ].join("|"),
  "gim",
)

/** Comments that silence a linter or type checker, and that the work added. One that only moved is not new. */
export function newSuppressions({ files, before, after }: Changes): Finding[] {
  const found = (text = ""): { kind: string; line: string }[] =>
    Array.from(text.matchAll(SUPPRESSION), ({ 0: match, index }) => ({
      kind: match.replace(/^\W+|\s+/g, "").toLowerCase(),
      line:
        text
          .slice(index, index + 200)
          .split("\n", 1)[0]
          ?.trim() ?? "",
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
  const added = fresh.filter(({ line }) => take(line, -1) < 0)
  if (added.length === 0) return []
  const paths = [...new Set(added.map(({ path }) => path))]
  const lines = added.map(({ path, line }) => `${path}: ${line}`)
  const message = `The work adds comments that silence a lint or type check, in ${listed(paths)}.`
  return [finding("suppression-added", lines, message, { paths, detail: lines.slice(0, 100).join("\n") })]
}
