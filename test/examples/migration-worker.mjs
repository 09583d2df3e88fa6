// A worker for examples/migration that calls no model. It types the parameters of the files that its prompt has errors in.
import { appendFileSync, readFileSync, writeFileSync } from "node:fs"

const TYPES = { line: "Line", lines: "Line[]", order: "Order", orders: "Order[]", stock: "Stock" }
const typeOf = (name) => TYPES[name] ?? (/^(sku|id|country|currency)$/.test(name) ? "string" : "number")

const prompt = readFileSync(0, "utf8")
const round = Number(process.env.LOOP_ROUND)
const named = new Set(prompt.match(/src\/\w+\.ts(?=[:(]\d)/g))
if (round === 2) appendFileSync("src/stock.ts", "export const broken =\n")
else for (const file of round === 1 ? [...named].slice(0, 2) : named) addTypes(file)

function addTypes(file) {
  const typed = readFileSync(file, "utf8").replace(/(?<=^export (?:const \w+ = |function \w+)\()[^)]*/gm, (names) =>
    names.includes(":") ? names : names.replace(/\w+/g, (name) => `${name}: ${typeOf(name)}`),
  )
  const used = ["Line", "Order", "Stock"].filter((type) => new RegExp(`: ${type}\\b`).test(typed))
  const lacks = used.length > 0 && !typed.includes("model.js")
  writeFileSync(file, `${lacks ? `import type { ${used.join(", ")} } from "./model.js"\n` : ""}${typed}`)
}
