export interface Line {
  sku: string
  cents: number
  quantity: number
  grams: number
}

export interface Order {
  id: string
  country: string
  day: number
  lines: Line[]
}

/** Units on the shelf, by SKU. */
export type Stock = Record<string, number>
