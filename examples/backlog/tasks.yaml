- id: cents
  title: read a price as cents
  acceptanceCriteria:
    - Reading "12.50" gives 1250
  done: false
- id: price
  title: write cents as a price
  acceptanceCriteria:
    - Writing 1250 gives "12.50"
  done: false
- id: total
  title: add up a basket
  dependencies: [line]
  acceptanceCriteria:
    - An empty basket costs 0
  done: false
- id: line
  title: price one line of a basket
  dependencies: [cents]
  acceptanceCriteria:
    - The price is multiplied by the count
  done: false
- id: split
  title: split a bill into equal shares
  acceptanceCriteria:
    - The shares are whole cents, are equal, and add up to the bill
  done: false
- id: discount
  title: take a percentage off
  acceptanceCriteria:
    - The result is rounded to whole cents
  done: false
- id: tax
  title: add the sales tax
  dependencies: [total]
  acceptanceCriteria:
    - The rate is the one that the shop pays
  done: false
- id: shipping
  title: charge for shipping
  dependencies: [total]
  acceptanceCriteria:
    - It costs 4.90, and is free from 50.00
  done: false
- id: round
  title: round cash to five cents
  acceptanceCriteria:
    - Negative amounts round away from zero, like positive ones
  done: false
- id: coupon
  title: apply a coupon code
  dependencies: [discount]
  acceptanceCriteria:
    - TEN takes 10% off, and any other code nothing
  done: false
- id: due
  title: work out what is due
  dependencies: [total, shipping]
  acceptanceCriteria:
    - It is the total with shipping
  done: false
- id: receipt
  title: print a receipt
  dependencies: [due, price]
  acceptanceCriteria:
    - Its last line gives what is due
  done: false
