// The bar inside a Rust source file: test modules and functions, and the examples in documentation comments.
import type { Tree } from "@lezer/common"
import type { BarPartRestorer } from "../ecosystem.js"
import { parserOf } from "../parsers.js"
import { asItWas, edited, editsFor, flattened, squeezed, type TextEdit } from "../pieces.js"
import { isOnlyForTests, itemsIn, type RustItem } from "./items.js"

type RenameFollower = Parameters<BarPartRestorer>[2]

/** A macro of the crate with one of these names takes the place of the standard one in every test below it. */
const ASSERTION = /^(?:macro_rules!\s*|(?:pub\S*\s+)?use\b[^;]*\bas\s+)((debug_)?assert(_eq|_ne)?|panic|test)\b/
const UNLESS_TESTED = /^#!?\[cfg\(.*\bnot\((any\()?test\b/

export const withOriginalTests: BarPartRestorer = (original, now, followRenames) => {
  if (!/test|assert|panic|```/.test(original + now)) return now
  const [before, after] = [parserOf("rust").parse(original), parserOf("rust").parse(now)]
  const [was, is] = [itemsIn(original, before.topNode), itemsIn(now, after.topNode)]
  const switches = newSwitches(switchesIn(original, before), switchesIn(now, after))
  const hasStandIns = switches.some(({ text }) => text === "")
  const known = new Set(flattened(was.pieces).map(({ key }) => key))
  const imported = new Set(is.pieces.flatMap((item) => (item.node.name === "UseDeclaration" ? namesIn(item) : [])))
  const items = editsFor(was.pieces, is, (old, item) => {
    if (!old) {
      if (!item) return undefined
      const isStandIn =
        item.forTests && (hasStandIns || known.has(item.key)) && !/#\[test\]|^mod tests?;/m.test(item.text)
      return isStandIn || ASSERTION.test(now.slice(item.node.from, item.to))
        ? ""
        : item.forTests
          ? item.text
          : undefined
    }
    // A function of the product that now exists only in tests has another version for everyone else.
    if (!old.forTests) return item?.forTests && hasStandIns ? "" : undefined
    const isTest = /#\[test\]|^ModItem/.test(old.key + old.text)
    if (item && !item.forTests && !isTest) return undefined
    // To import a name twice is an error.
    if (!item && old.node.name === "UseDeclaration" && namesIn(old).some((name) => imported.has(name))) return undefined
    const text = asItWas(old, item)
    return text === item?.text ? text : followRenames(text, item?.text ?? "")
  })
  const examples = restoredExamples(
    commentsIn(original, before, was.pieces),
    commentsIn(now, after, is.pieces),
    followRenames,
  )
  const tests = flattened(is.pieces).filter((item) => item.forTests)
  const inProduct = ({ from }: TextEdit): boolean => !tests.some((test) => test.from <= from && from < test.to)
  return edited(now, [...items, ...switches.filter(inProduct), ...examples])
}

/** `text` with the examples that `source` has on the same items. */
export function withExamplesOf(source: string, text: string): string {
  const commentsOf = (each: string): Map<string, TextEdit> => {
    const tree = parserOf("rust").parse(each)
    return commentsIn(each, tree, itemsIn(each, tree.topNode).pieces)
  }
  return source.includes("```") ? edited(text, restoredExamples(commentsOf(source), commentsOf(text), String)) : text
}

function namesIn({ text }: RustItem): string[] {
  return text.match(/\w+(?=\s*[,;}])/g) ?? []
}

/** Where the product's code asks whether it is being tested, each with the text that gives tests what users get. */
function switchesIn(text: string, tree: Tree): (TextEdit & { source: string })[] {
  const found: (TextEdit & { source: string })[] = []
  tree.iterate({
    enter({ name, node, from, to }) {
      if (!/^(MacroInvocation|(Inner)?Attribute)$/.test(name)) return
      const source = squeezed(text.slice(from, to))
      const statement = node.parent?.parent?.name === "Block" ? node.parent : undefined
      if (/^cfg!\(.*\btest\b(?![\w-]*")/.test(source))
        found.push({ from, to, source, text: source.replace(/\btest\b/g, "any()") })
      else if (UNLESS_TESTED.test(source)) found.push({ from, to, source, text: "" })
      else if (statement && isOnlyForTests(source)) found.push({ from, to, source, text: "#[cfg(any())]" })
    },
  })
  return found
}

function newSwitches<S extends { source: string }>(original: S[], now: S[]): S[] {
  const known = new Set(original.map(({ source }) => source))
  return now.filter(({ source }) => !known.has(source))
}

/** Documentation comments, by the item that each is about and its number among items of that name. */
function commentsIn(text: string, tree: Tree, items: RustItem[]): Map<string, TextEdit> {
  const runs: TextEdit[] = []
  tree.iterate({
    enter({ name, from, to }) {
      if (!/Comment$/.test(name) || !/^\/(\/[/!]|\*[*!])/.test(text.slice(from, from + 3))) return
      const last = runs.at(-1)
      const continues = last && text[last.from + 2] === text[from + 2] && text.slice(last.to, from).trim() === ""
      if (continues) last.to = to
      else runs.push({ from, to, text: "" })
    },
  })
  const all = flattened(items)
  const comments = new Map<string, TextEdit>()
  const counts = new Map<string, number>()
  let next = 0
  for (const { from, to } of runs) {
    while ((all[next]?.node.from ?? to) < to) next++
    const subject = text[from + 2] === "!" ? "" : (all[next]?.key ?? "")
    const comment = text.slice(from, to)
    const kind = `${subject} ${examplesIn(comment).length > 0}`
    counts.set(kind, (counts.get(kind) ?? 0) + 1)
    comments.set(`${kind} ${counts.get(kind)}`, { from, to, text: comment })
  }
  for (const item of all)
    if (!comments.has(`${item.key} false 1`))
      comments.set(`${item.key} false 1`, { from: item.from, to: item.from, text: "" })
  return comments
}

/** A comment goes back to how it was only if an example in it was altered or taken out, and its item is still there. */
function restoredExamples(
  original: Map<string, TextEdit>,
  now: Map<string, TextEdit>,
  followRenames: RenameFollower,
): TextEdit[] {
  const present = new Set([...now.values()].flatMap(({ text }) => examplesIn(text)))
  const isKept = (comment: string): boolean => examplesIn(comment).every((example) => present.has(example))
  // The marks that make each line a comment would keep the names in it from being brought up to date.
  const opened = (text: string): string => text.replace(/\/\/(?=[/!])/g, "\0")
  return [...original].flatMap(([key, was]) => {
    const isOfFile = key.startsWith(" ")
    const is =
      now.get(key) ??
      now.get(key.replace(/true 1$/, "false 1")) ??
      (isOfFile ? { from: 0, to: 0, text: "" } : undefined)
    if (!is || isKept(was.text)) return []
    const text = followRenames(opened(was.text), opened(is.text)).replaceAll("\0", "//")
    return isKept(text) ? [] : [{ ...is, text: is.text ? text : `${text}\n` }]
  })
}

function examplesIn(comment: string): string[] {
  return (comment.match(/```[\s\S]*?```/g) ?? []).map(squeezed)
}
