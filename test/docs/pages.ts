// Reads the manual's Markdown: its fenced blocks, its links and its headings.
import { existsSync, readdirSync, readFileSync } from "node:fs"

export const PAGES = [
  "README.md",
  ...readdirSync("docs", { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
  ...readdirSync("examples")
    .map((name) => `examples/${name}/README.md`)
    .filter((path) => existsSync(path)),
]

const FENCE = /^( *)(`{3,})(\w*).*\n([\s\S]*?)^\1\2$/gm

export function blocksOf(page: string) {
  const source = readFileSync(page, "utf8")
  return [...source.matchAll(FENCE)].map(({ 1: indent, 3: language, 4: body, index }) => ({
    page,
    where: `${page}:${source.slice(0, index).split("\n").length}`,
    language,
    text: body.replace(new RegExp(`^${indent}`, "gm"), ""),
  }))
}

export const blocksIn = (language: string) => PAGES.flatMap(blocksOf).filter((block) => block.language === language)

export const proseOf = (page: string) => readFileSync(page, "utf8").replace(FENCE, "")

export function linksOf(page: string): string[] {
  const prose = proseOf(page).replace(/(`+).*?\1/g, "code")
  return [...prose.matchAll(/\]\(([^)\s]+)\)/g)].map(([, target]) => target)
}

/** As GitHub names them. */
export function anchorsOf(page: string): string[] {
  const slugs = [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, "")
      .replaceAll(" ", "-"),
  )
  return slugs.map((slug, n) => {
    const earlier = slugs.slice(0, n).filter((other) => other === slug).length
    return earlier > 0 ? `${slug}-${earlier}` : slug
  })
}
