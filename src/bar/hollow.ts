// A file that has the names and the text of the work's, and none of its behaviour. A test that passes on it shows nothing.
import { SCRIPT } from "../ecosystems/javascript/extensions.js"

const HASH_COMMENTS = /\.(py[iw]?|sh|bash|rb|pl|r|exs?)$/i
const SLASH_COMMENTS = /\.([cm]?[jt]sx?|go|rs|java|kts?|scala|groovy|[ch](c|h|pp|xx)?|cs|swift|dart)$/

/** For the languages in which a test can import a name and not use it: a line for each name that a file offers. */
const STAND_INS: [file: RegExp, standIns: (text: string) => string[]][] = [
  [SCRIPT, scriptStandIns],
  [/\.py$/, pythonStandIns],
  [/\.rs$/, rustStandIns],
]

/** It does what `old` did, and yet is there, has changed, holds all the words of `now`, and lets its new names be imported. */
export function hollowFile(path: string, old: string | undefined, now: string): string | undefined {
  const mark = HASH_COMMENTS.test(path) ? "# " : SLASH_COMMENTS.test(path) ? "// " : undefined
  if (!mark) return old === undefined ? "" : undefined
  const head = old ?? (path.endsWith(".go") ? /^package \w+/m.exec(now)?.[0] : undefined) ?? ""
  const standInsOf = STAND_INS.find(([file]) => file.test(path))?.[1] ?? (() => [])
  const known = new Set(standInsOf(head))
  const added = new Set(standInsOf(now).filter((line) => !known.has(line)))
  return `${[head, ...added, now.replace(/^/gm, mark)].join("\n")}\n`
}

function scriptStandIns(text: string): string[] {
  const names = [
    ...captured(
      text,
      /^export\s+(?:async\s+|abstract\s+)?(?:function[\s*]+|(?:const|let|var|class|enum)\s+)([\w$]+)/gm,
    ),
    ...captured(text, /^export\s+(?:\*\s+as\s+([\w$]+)|(default)\b)/gm),
    ...captured(text, /^export\s*\{([^{}]*)\}/gm).flatMap(namesInList),
  ]
  const assigned = [
    ...captured(text, /^(?:module\.)?exports\.([\w$]+)\s*=/gm),
    ...captured(text, /^module\.exports\s*=\s*\{([^{}:]*)\}/gm).flatMap(namesInList),
  ]
  return [
    ...assigned.map((name) => `;module.exports.${name} = function () {}`),
    ...names.map((name) => `function hollow_${name}() {}; export { hollow_${name} as ${name} }`),
    ...captured(text, /^(export \* from\s*["'][^"'\n]+["'])/gm),
  ]
}

function pythonStandIns(text: string): string[] {
  const names = [
    ...captured(text, /^(?:(?:async )?def|class) +(\w+)|^([A-Za-z]\w*) *(?::[^=\n]+)?=/gm),
    ...captured(text, /^from \S+ import +(?:\(([^()]*)\)|(.*))/gm).flatMap(namesInList),
  ]
  return names.map((name) => `def ${name}(*_, **__): pass`)
}

function rustStandIns(text: string): string[] {
  const item = /^pub(?:\(\w+\))? (?:async |const |unsafe )*(?:fn|struct|enum|trait|type|const|static) (\w+)/gm
  return captured(text, item).map((name) => `#[allow(warnings)] pub fn ${name}() {}`)
}

/** The names that `a, b as c` binds. */
function namesInList(list: string): string[] {
  return captured(list.replace(/(#|\/\/).*/g, ""), /([\w$]+)\s*(?:,|$)/g)
}

/** Of each match, the group that took part in it. */
function captured(text: string, pattern: RegExp): string[] {
  return [...text.matchAll(pattern)].flatMap(([, ...groups]) => groups.find(Boolean) ?? [])
}
