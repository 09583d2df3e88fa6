import { expect, test } from "vitest"
import { readScorecard } from "../../src/checks/scorecard.js"
import { project } from "../support/project.js"

const read = (name: string, content) => readScorecard(project({ [name]: content }, { git: false }).path(name))
const ROWS = [
  { name: "Contrast", how: "Text meets AA, also in the dark" },
  { name: "Größe", how: "Targets are 44 px" },
]
const [A, B] = ROWS.map(({ how }) => how)

test.each([
  [
    "a.md",
    `# UI\n\n- a remark\n\n| # | Row | How |\n|--|:--|--|\n| 1 | **Contrast** | ${A} |\n\n| 2 | Größe | ${B} |\n`,
  ],
  ["a.md", `Score | Meaning\n--|--\n10 | flawless\n\nRows:\n\nRow | How\n--|--\nContrast | ${A}\nGröße | ${B}`],
  ["a.md", `\uFEFF1. **Contrast:** ${A}\r\n2. Größe — ${B}\r\n<!--\n- not this\n-->\n\`\`\`\n- nor this\n\`\`\``],
  ["a.md", `- [ ] Contrast\n  ${A}\n* Größe: ${B}\n`],
  ["a.csv", `Contrast,"${A}"\nGröße,${B}`],
  ["a.csv", `\uFEFFUI scorecard;;\r\n;;\r\nNo.;Criterion;How to measure\r\n1;Contrast;${A}\r\n;;\r\n2;Größe;${B}\r\n`],
  ["a.csv", `sep=;\nNr;Kriterium;Messung\n1;Contrast;${A}\n2;Größe;${B}\n`],
  ["a.csv", `How,Name,Score\n"${A}",Contrast,7\n${B},Größe,8\n,Total,15`],
  ["a.csv", `UI, first pass\nCriterion;How\nContrast;${A}\nGröße;${B}\n`],
  ["a.csv", `Here it is:\n\n\`\`\`csv\nCriterion,How\nContrast,"${A}"\nGröße,${B}\n\`\`\`\n\nGood luck, all!`],
  ["a.md", `\`\`\`\nCriterion;How\nContrast;${A}\nGröße;${B}\n\`\`\`\n`],
  ["a.md", `\`\`\`markdown\n- Contrast: ${A}\n- Größe: ${B}\n\`\`\`\n`],
  ["a.md", `<div>\n    | Contrast | ${A} |\n    | Größe | ${B} |\n</div>`],
  ["a.md", `| Was | Wie |\n\n|--|\n\n| Contrast | ${A} |\n\n| Größe | ${B} |\nThat is all.`],
  ["a.md", `Rows:\n• Contrast: ${A}\n• Größe: ${B}\nThat is all.`],
  ["a.md", `**Colour**\n1. Contrast: ${A}\n\n**Layout**\n2. Größe\n  ${B}\n\n* * *\n`],
  ["a.md", `- Contrast: ${A}\nLayout\n  - Größe: ${B}`],
  ["a.tsv", `Criterion\tDescription\nContrast\t${A}\nGröße\t${B}\n`],
])("reads %s: %j", (name, content) => expect(read(name, content)).toEqual(ROWS))

test("keeps quoted line breaks, and labels further columns", () => {
  expect(read("a.csv", 'Area,Criterion,How\r\nForms,Labels,"Each field\r\nhas ""one"""')).toEqual([
    { name: "Labels", how: 'Area: Forms; How: Each field\nhas "one"' },
  ])
})

test("weights in the first column are no numbering", () => {
  expect(read("a.csv", "Weight,Was,How\n2,Contrast,AA")).toEqual([{ name: "Contrast", how: "Weight: 2; How: AA" }])
})

test("commas in prose do not outvote the semicolons between the cells", () => {
  expect(read("a.csv", "Size;44, 48, 52")).toEqual([{ name: "Size", how: "44, 48, 52" }])
})

test("a fence inside a quoted cell is that cell's text", () => {
  const how = "Run\n```\nnpm start\n```\nand look"
  expect(read("a.csv", `Criterion,How\nStart,"${how}"`)).toEqual([{ name: "Start", how }])
})

test.each([
  ["several code fences", "a.csv", "```\nA,b\n```\n```\nC,d\n```"],
  ["has no rows", "a.md", "# Nothing yet\n"],
  ["has no rows", "a.csv", "Criterion,How\n"],
  ['two rows named "speed"', "a.md", "- Speed\n- speed"],
  ["a row with no name", "a.csv", "Name,How\nA,b\n,c"],
  ["may be a title or a row", "a.csv", "Speed\nContrast,AA\nSize,44 px"],
  ["quote that is not closed", "a.csv", 'Name,How\nA,"b\nC,d'],
  ["not UTF-8", "a.csv", Buffer.from("Größe,b", "latin1")],
  ["the limit is 200", "a.md", Array.from({ length: 201 }, (_, i) => `- row ${i}\n`).join("")],
  ["over 10000 lines", "a.md", "- a\n".repeat(200_000)],
  ["limit of 1 MB", "a.md", "-".repeat(1_000_001)],
])("refuses a file: %s", (message, name, content) => expect(() => read(name, content)).toThrow(message))
