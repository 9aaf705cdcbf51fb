// The stored forms of the order in test_orders.py, written out from the manual's rules.
// Checks that standard input holds this order, and then writes it with Node's own builder.
const assert = require("node:assert");
const fs = require("node:fs");
const { Builder, ByteBuffer } = require("flatbuffers");
const flexbuffers = require("flatbuffers/js/flexbuffers.js");
const shop = require("./generated/shop.js");

const days = (text) => Date.parse(text) / 86_400_000;
const extra = { deep: [1, -2.5, "é", null, { yes: true }] };
const order = Object.assign(new shop.OrderT(), {
  id: new shop.UUIDT(0xffeeddccbbaa9988n, 0x0011223344556677n),
  placed: BigInt(Date.parse("1969-12-31T23:59:59.999+05:30")) * 1000n + 999n,
  state: "open",
  currency: "JPY",
  lines: [new shop.LineT("😀", "-1.50E+30", 65535), new shop.LineT("", "0.000", 1)],
  address: [
    new shop.Order_AddressEntryT("", "empty"),
    new shop.Order_AddressEntryT("Z", ""),
    // By UTF-8 bytes, unlike JavaScript's own order of these two.
    new shop.Order_AddressEntryT("\uff5e", "wave"),
    new shop.Order_AddressEntryT("😀", "face"),
  ],
  due: days("0001-01-01"),
  opens: 86_399_999_999n,
  staysOpen: -1n,
  closedOn: [days("1969-12-31"), days("9999-12-31")],
  priority: shop.Priority.EXPRESS,
  parcels: [new shop.Order_ParcelsListT([]), new shop.Order_ParcelsListT(["a", ""])],
  labels: [new shop.Order_LabelsListT([0, 255]), new shop.Order_LabelsListT([])],
  vouchers: [
    new shop.Order_VouchersEntryT(new shop.UUIDT(0n, 2n ** 64n - 1n), "Infinity"),
    new shop.Order_VouchersEntryT(new shop.UUIDT(1n, 0n), "1"),
  ],
  remarks: new shop.Page_StringT(["x"], true),
  discounts: [new shop.Order_DiscountsEntryT("a", 0), new shop.Order_DiscountsEntryT("b", 255)],
  handling: ["B", "a"],
});

const read = shop.Order.getRootAsOrder(new ByteBuffer(fs.readFileSync(0))).unpack();
assert.deepStrictEqual(flexbuffers.toObject(new Uint8Array(read.extra).buffer), extra);
assert.deepStrictEqual({ ...read, extra: [] }, { ...order });

order.extra = [...flexbuffers.encode(extra)];
const builder = new Builder();
builder.finish(order.pack(builder));
process.stdout.write(builder.asUint8Array());
