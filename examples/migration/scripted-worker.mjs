// A stand-in for a model, so that the migration can be tried for free.
// It types the parameters of the files in which tsc finds errors, but leaves a syntax error in round 2.
import { spawnSync } from "node:child_process"
import { appendFileSync, readFileSync, writeFileSync } from "node:fs"

const TYPES = { line: "Line", lines: "Line[]", order: "Order", orders: "Order[]", stock: "Stock" }
const typeOf = (name) => TYPES[name] ?? (/^(sku|id|country|currency)$/.test(name) ? "string" : "number")

const round = Number(process.env.LOOP_ROUND)
if (round === 1 && !readFileSync(0, "utf8").includes("TS7006")) throw new Error("The prompt holds no error.")
const errors = spawnSync("node_modules/.bin/tsc", ["--noEmit"], { encoding: "utf8" }).stdout
const named = new Set(errors.match(/^src\/\w+\.ts/gm))
if (round === 2) appendFileSync("src/stock.ts", "export const broken =\n")
else for (const file of round === 1 ? [...named].slice(0, 2) : named) addTypes(file)
console.log(JSON.stringify({ note: "Added types.", usd: 0 }))

function addTypes(file) {
  const typed = readFileSync(file, "utf8").replace(/(?<=^export (?:const \w+ = |function \w+)\()[^)]*/gm, (names) =>
    names.includes(":") ? names : names.replace(/\w+/g, (name) => `${name}: ${typeOf(name)}`),
  )
  const used = ["Line", "Order", "Stock"].filter((type) => new RegExp(`: ${type}\\b`).test(typed))
  const lacks = used.length > 0 && !typed.includes("model.js")
  writeFileSync(file, `${lacks ? `import type { ${used.join(", ")} } from "./model.js"\n` : ""}${typed}`)
}
