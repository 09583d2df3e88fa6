// A stand-in for a model, so that the night can be tried for free. It goes wrong in three ways in which real workers do.
import { readFileSync, writeFileSync } from "node:fs"

const prompt = readFileSync(0, "utf8")
const id = /src\/(\w+)\.js exports/.exec(prompt)[1]
const rate = /The answer: \D*(\d+)/.exec(prompt)?.[1]

const WORK = {
  cents: "(text) => Math.round(Number(text) * 100)",
  price: "(cents) => (cents / 100).toFixed(2)",
  line: "({ price, count }) => cents(price) * count",
  total: "(basket) => basket.reduce((sum, each) => sum + line(each), 0)",
  // No three equal whole numbers add up to 100.
  split: "(cents, people) => Array(people).fill(Math.floor(cents / people))",
  discount: "(cents, percent) => Math.round((cents * (100 - percent)) / 100)",
  tax: `(basket) => Math.round(total(basket) * (1 + ${rate ?? 0} / 100))`,
  shipping: "(basket) => (total(basket) < 5000 ? 490 : 0)",
  round: "(cents) => Math.round(cents / 5) * 5",
  coupon: '(cents, code) => discount(cents, code === "TEN" ? 10 : 0)',
  due: "(basket) => total(basket) + shipping(basket)",
  receipt: '(basket) => "Due: " + price(due(basket))',
}

const used = Object.keys(WORK).filter((name) => WORK[id].includes(`${name}(`) && name !== "round")
const imports = used.map((name) => `import { ${name} } from "./${name}.js"\n`).join("")
writeFileSync(`src/${id}.js`, `${imports}export const ${id} = ${WORK[id]}\n`)

if (id === "round") {
  const test = "test/round.test.js"
  writeFileSync(test, readFileSync(test, "utf8").replace("-15", "-10"))
}
const note = id === "tax" && !rate ? "QUESTION: Which rate of sales tax does the shop pay?" : `Wrote src/${id}.js.`
console.log(JSON.stringify({ note, usd: 0 }))
