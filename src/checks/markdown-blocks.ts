import type { Nodes, Root } from "mdast"
import { markdownLibrary } from "../ecosystems/parsers.js"

/**
 * People indent a list without meaning code, and rule off a paragraph without meaning a heading. Text is taken from the
 * source as it was typed, so emphasis and links are not parsed: a run of their marks takes quadratic time.
 */
const DISABLED = [
  ...[
    "codeIndented",
    "blockQuote",
    "setextUnderline",
    "definition",
    "attention",
    "strikethrough",
    "codeText",
    "htmlText",
  ],
  ...["labelStartLink", "labelStartImage", "labelEnd", "emailAutolink", "protocolAutolink", "wwwAutolink"],
]

/**
 * The blocks of a Markdown text. Their positions are those in `text`.
 * @param unwanted The parser's names for constructs to read as plain text, which is quicker.
 */
export function parseMarkdown(text: string, unwanted: ("list" | "table")[] = []): Root {
  const { fromMarkdown, gfm, gfmFromMarkdown } = markdownLibrary()
  // A tag at the start of a line would hide every heading and row up to the next blank line. Only a comment may hide.
  const untagged = text.replace(/^([ \t]*)<(?!!--)/gm, "$1_")
  return fromMarkdown(untagged, {
    extensions: [gfm(), { disable: { null: [...DISABLED, ...unwanted] } }],
    mdastExtensions: [gfmFromMarkdown().map((extension) => ({ ...extension, transforms: [] }))],
  })
}

/** The headings, paragraphs, tables, fences and comments under `node`, in order, with those in lists. */
export function leafBlocks(node: Nodes): Nodes[] {
  const isContainer = /^(root|list|listItem)$/.test(node.type)
  return isContainer && "children" in node ? node.children.flatMap(leafBlocks) : [node]
}

export function sourceOf(node: Nodes, text: string): string {
  return text.slice(node.position?.start.offset, node.position?.end.offset)
}
